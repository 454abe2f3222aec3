// What the planner needs to know of the machine that a back end runs on.
#pragma once
#include <weft/core/element.hpp>

#include <cstdint>
#include <limits>
#include <optional>

namespace weft::detail {

/// For a machine whose threads hold a block in their registers, which gives blocks fixed shapes.
struct RegisterBlocks {
  /// The rows of a block of matrices, and the fewest and the most columns.
  std::int64_t rows, least_columns, most_columns;
  /// The room for the operands that all those rows share, for one block of columns.
  std::int64_t operand_bytes;
};

/// What it costs to run kernels a block at a time, where one core or one group of threads takes
/// each block through all of them.
struct Blocking {
  /// A smaller value is as well stored whole.
  std::int64_t least_bytes;
  /// What one value of a block should take, and the most that it may.
  std::int64_t block_bytes, largest_block_bytes;
  /// What a block of a matrix between two products should take. Longer rows are cut.
  std::int64_t matrix_bytes;
  /// Fewer blocks leave the machine idle, which is borne only if each has at most `quick_bytes`.
  std::int64_t least_blocks, quick_bytes;
  /// Blocks shrink, to a quarter at most, so that there are this many.
  std::int64_t busy_blocks;
  /// The rows that it takes for a product to use well an operand that they all share.
  std::int64_t product_rows;
  /// A product with weights reads them again for each block, which pays only from this size.
  std::int64_t least_product_bytes;
  /// The result of a deeper product is stored whole, however large, and is never computed again.
  std::int64_t deepest_scores = std::numeric_limits<std::int64_t>::max();
  /// With these, a product's sum over rows gets a region of its own, and other sums join any.
  std::optional<RegisterBlocks> registers{};
};

struct Caches {
  /// The largest that a core has to itself.
  std::int64_t own_bytes;
  /// The last, which the cores share.
  std::int64_t shared_bytes;
  /// A sweep that reads and writes this much stores faster past the caches than through them.
  std::int64_t least_streamed_bytes = shared_bytes / 2;
};

struct Machine {
  /// Whether a kernel may do the work of several statements.
  bool fuses = true;
  /// With this, kernels may form regions.
  std::optional<Blocking> blocking{};
  /// Whether a product widens narrow operands as it fetches them.
  bool widens_operands = false;
  /// If not, whether it multiplies words of these types as they are.
  bool (*multiplies_words)(Type a, Type b) = [](Type, Type) { return false; };
  /// Whether it runs scans. If not, they become pointwise statements.
  bool scans = true;
  /// Whether a loop can give its body other addresses in each turn, so that slices need no copies.
  bool moves_arguments = false;
  /// A product whose padding would be cut into more boxes reads a padded copy instead.
  std::int64_t most_boxes = std::numeric_limits<std::int64_t>::max();
  /// With these, large values reuse memory that is in the caches, or go past them.
  std::optional<Caches> caches{};
  /// From this size, the backward pass may compute a value again instead of having it stored.
  std::int64_t least_recomputed_bytes = 512 << 10;
  /// A longer row doesn't stay in the cache from one pass over it to the next.
  std::int64_t longest_row_bytes = 256 << 10;
  /// Kernels take every argument to start at a multiple of this many bytes of its storage.
  std::int64_t argument_alignment = 1;
};

}  // namespace weft::detail
