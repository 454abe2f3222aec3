// A region: kernels that follow each other, and run a block at a time, so that what passes between
// them is never stored whole. Softmax, the norms and attention become one pass. It runs as:
//
//   for each task, in parallel:       a point of the outer axes, and a group of blocks of rows
//     start the sums over rows
//     for each block of rows of the group, in turn:
//       start what is carried along the columns
//       for each block of columns that a mask leaves:  the kernels that have columns
//       finish what was carried
#pragma once
#include "dsl/core/rounding.hpp"
#include "dsl/ir/access.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace weft::detail {

/// Where a kernel is in those loops.
enum class Stage : std::uint8_t { each_task, before_columns, each_block, after_columns };

struct BlockedAxis {
  SpaceAxis whole;
  std::int64_t block = 1;
  /// A buffer for the extent of the block at hand, which kernels have as a run-time length.
  int cell = no_buffer;

  std::int64_t blocks() const { return divide_up(whole.extent, block); }
  bool has_equal_blocks() const { return whole.length == no_buffer && whole.extent % block == 0; }
};

struct ColumnRange {
  std::int64_t begin, end;
};

/// The columns of the matrices that pass between a region's kernels.
struct Columns : BlockedAxis {
  static constexpr int none = -1;

  struct Use {
    /// The kernel's axis that runs along them.
    int axis = none;
    Stage stage = Stage::each_block;
    /// It finds the running maximum, or is a sum that is rescaled when that grows.
    bool finds_maximum = false, is_rescaled = false;
  };

  /// For each kernel.
  std::vector<Use> uses{};
  /// For each block of rows, what a mask leaves. It is empty if that is nearly all.
  std::vector<ColumnRange> visible{};
  /// What the mask leaves depends on positions, and so is found in each call.
  bool follows_positions = false;
  /// With a running maximum, buffers for each row's last shift and for its sums' factor.
  int shifts = no_buffer, factors = no_buffer;
};

/// The leading axes of each of its kernels are the outer axes and then the rows.
struct Region {
  std::size_t first = 0, end = 0;
  std::size_t row_axis = 0;
  BlockedAxis rows{};
  /// Block b of rows is in group b % groups. Unless a kernel sums over the rows, each is alone.
  /// If one does and there are several groups, its target has a part for each.
  std::int64_t groups = 1;
  std::optional<Columns> columns{};

  /// The most blocks of rows in a group.
  std::int64_t turns() const { return divide_up(rows.blocks(), groups); }
  /// One column, if it has none.
  BlockedAxis column_axis() const {
    return columns ? static_cast<const BlockedAxis&>(*columns) : BlockedAxis();
  }
  ColumnRange visible_in(std::int64_t row_block) const {
    const bool has_mask = columns && !columns->visible.empty();
    return has_mask ? columns->visible[row_block] : ColumnRange{0, column_axis().whole.extent};
  }
};

}  // namespace weft::detail
