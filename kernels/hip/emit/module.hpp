// A schedule as one HIP source text, and how to launch its kernels.
#pragma once
#include "kernels/hip/plan/schedule.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace weft::detail::hip {

/// Eight bytes: an address in a buffer, or the buffer's quantisation.
struct Argument {
  int buffer;
  std::int64_t byte_offset = 0;
  bool is_quantisation = false;
  bool is_written = false;
};

/// CUDA takes 4096 bytes of arguments. A kernel with more than this takes the address of a table.
inline constexpr std::size_t most_arguments = 256;

inline constexpr int no_function = -1;

struct Launch {
  int function;
  unsigned blocks;
  std::vector<Argument> arguments;
  /// For `explain`.
  std::string method;
  /// With this, it has no function or blocks.
  std::shared_ptr<BlasCall> call{};
};

struct Module {
  std::string source;
  /// The text of each. Launches that would have the same text share one.
  std::vector<std::string> functions;
  /// One for each bundle.
  std::vector<Launch> launches;
};

/// Sets the sizes of the buffers of which each block has its own part.
Module emit_module(const Schedule& schedule, std::vector<Buffer>& buffers);
std::string function_name(int function);

}  // namespace weft::detail::hip
