// What the planner needs to know of the machine that a back end runs on.
#pragma once
#include <cstdint>
#include <optional>

namespace weft::detail {

struct Caches {
  /// The largest that a core has to itself.
  std::int64_t own_bytes;
  /// The last, which the cores share.
  std::int64_t shared_bytes;
};

struct Machine {
  /// Whether a kernel may do the work of several statements.
  bool fuses = true;
  /// Whether a product widens narrow operands as it fetches them.
  bool widens_operands = false;
  /// With these, kernels run in blocks that stay in the caches, and values that would spill from
  /// them are computed again.
  std::optional<Caches> caches{};
  /// A longer row doesn't stay in the cache from one pass over it to the next.
  std::int64_t longest_row_bytes = 256 << 10;
  /// Kernels take every argument to start at a multiple of this many bytes of its storage.
  std::int64_t argument_alignment = 1;
};

}  // namespace weft::detail
