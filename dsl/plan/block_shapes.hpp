// The steps that make a region of kernels whose frames match.
#pragma once
#include "dsl/plan/plan.hpp"

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace weft::detail {

/// Adds `each` to a buffer's count, for each of the kernels' accesses to it.
void count_accesses(std::span<const Kernel> kernels, int each, std::vector<int>& accesses);

/// Appends kernels whose first `depth` axes match, and chooses their blocks and the buffers that
/// exist only for a block. `accesses` has how many the plan has to each buffer.
void add_region(Plan& plan, std::vector<Kernel> kernels, std::size_t depth,
                const Blocking& blocking, std::vector<int>& accesses);

struct TurnedKernels {
  std::vector<Kernel> by_rows, by_columns;
};
/// The kernels of two regions that do the work of this one, if products sum over its rows.
std::optional<TurnedKernels> turn_sums_over_rows(Plan& plan, const Region& region);

/// The columns of the largest value of a block, if every kernel walks them plainly. They are all in
/// one block.
std::optional<Columns> find_columns(const Plan& plan, const Region& region);

/// The kernels' uses with their stages, if they can take a row's columns in several blocks.
std::optional<std::vector<Columns::Use>> stage_kernels(const Plan& plan, const Region& region);

/// Whether a kernel that has this axis for the columns reaches a matrix of the block.
inline bool is_matrix(const Plan& plan, const Access& access, int column_axis) {
  return column_axis != Columns::none && access.buffer != no_buffer &&
         plan.buffers[access.buffer].is_per_block && access.strides[column_axis] != 0;
}

}  // namespace weft::detail
