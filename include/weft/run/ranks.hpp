// What mpi.hpp needs from the library, which doesn't link MPI.
#pragma once
#include <weft/expr/handle.hpp>
#include <weft/run/device.hpp>
#include <weft/run/routine.hpp>

#include <cstdint>
#include <memory>
#include <source_location>
#include <span>
#include <string>
#include <vector>

namespace weft::detail {

/// An MPI that doesn't understand its launcher makes each process a job of its own, with no error.
/// Each would then train on the whole batch, and all would save to one file.
void check_lone_rank(std::source_location where);

/// From now on, `Device::gpu()` is the GPU that this rank has its turn at.
void set_rank_on_machine(int rank);

/// Gives this process its own dropout masks and keyless noise, from keys that all ranks share.
void set_noise_stream(std::uint32_t stream);

/// Whether an optimiser in a routine of its own would take the parameter to have a gradient.
bool& holds_gradient(const NodeRef& parameter);

/// A job, as one rank sees it.
struct Peers {
  int rank, size;
  std::string machine;
  /// Puts each rank's bytes in `all`, in their order. Every rank must call it.
  void (*gather)(const void* own, void* all, int bytes);
};

class Team;

/// How a job's gradients are summed.
struct Route {
  /// Null if that is left to MPI.
  std::shared_ptr<Team> team;
  std::string description;
};

/// Every rank must call it, and all make the same choice.
Route choose_route(Device device, const Peers& peers);

/// Gradients that a team sums at once.
struct Bucket {
  std::vector<NodeRef> parameters;
  /// An array for each, which `pack` fills from its gradient.
  std::vector<NodeRef> parts;
  Routine pack;
};

/// Packs the buckets, sums their parts over the ranks, and calls `deliver`. The host doesn't wait.
void sum_in_team(Team& team, std::span<const Bucket> buckets, const Routine& deliver);

}  // namespace weft::detail
