// A region's kernels cut down to one block, with what starts and finishes the values that they
// carry. Every back end runs a region from these.
#pragma once
#include "dsl/plan/plan.hpp"

#include <cstddef>
#include <vector>

namespace weft::detail {

/// Its leading axes say which block it is at: the outer axes, and those of `BlockAxes`. The block's
/// own rows and columns have the region's cells as their lengths.
struct BlockKernel {
  Stage stage;
  Kernel kernel;
};

/// The block of rows is `turn * groups + group`, if the region has that many.
struct BlockAxes {
  explicit BlockAxes(const Region& region)
      : group(region.row_axis), turn(group + 1), column_block(group + 2), count(group + 3) {}

  std::size_t group, turn, column_block, count;
};

/// In the order that they run.
std::vector<BlockKernel> cut_into_blocks(const Plan& plan, const Region& region);

}  // namespace weft::detail
