// The steps that make a region of kernels whose frames match.
#pragma once
#include "dsl/plan/plan.hpp"

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace weft::detail {

/// Chooses the blocks of the plan's last kernels, whose first `depth` axes match, and the buffers
/// that exist only for a block. `accesses` has how many the plan has to each buffer.
void shape_blocks(Plan& plan, Region& region, std::size_t depth, const Blocking& blocking,
                  std::span<const int> accesses);

/// The columns of the largest value of a block, if every kernel walks them plainly. They are all in
/// one block.
std::optional<Columns> find_columns(const Plan& plan, const Region& region);

/// The kernels' uses with their stages, if they can take a row's columns in several blocks.
std::optional<std::vector<Columns::Use>> stage_kernels(const Plan& plan, const Region& region);

/// Empty unless a comparison of indices makes a good share of the columns count for nothing.
std::vector<ColumnRange> find_visible_columns(const Plan& plan, const Region& region);

/// Whether a kernel that has this axis for the columns reaches a matrix of the block.
inline bool is_matrix(const Plan& plan, const Access& access, int column_axis) {
  return column_axis != Columns::none && access.buffer != no_buffer &&
         plan.buffers[access.buffer].is_per_block && access.strides[column_axis] != 0;
}

}  // namespace weft::detail
