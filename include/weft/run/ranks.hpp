// What mpi.hpp needs from the library, which doesn't link MPI.
#pragma once
#include <weft/expr/handle.hpp>

#include <cstdint>
#include <source_location>

namespace weft::detail {

/// An MPI that doesn't understand its launcher makes each process a job of its own, with no error.
/// Each would then train on the whole batch, and all would save to one file.
void check_lone_rank(std::source_location where);

/// Gives this process its own dropout masks and keyless noise, from keys that all ranks share.
void set_noise_stream(std::uint32_t stream);

/// Whether an optimiser in a routine of its own would take the parameter to have a gradient.
bool& holds_gradient(const NodeRef& parameter);

}  // namespace weft::detail
