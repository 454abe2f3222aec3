// Chooses how a block's threads share its sheets, and counts what that takes.
#include "dsl/ir/product.hpp"
#include "kernels/hip/plan/methods.hpp"
#include "kernels/hip/plan/sheets.hpp"
#include "kernels/hip/runtime/gpu.hpp"

#include <algorithm>

namespace weft::detail::hip {
namespace {

/// Of NVIDIA's 255. The rest are for addresses, operands and the steps of formulas. Teams need more
/// of those, since the compiler loads their rows ahead.
constexpr std::int64_t most_for_fragments = 208, most_for_teams = 144;
/// Each loop over a sheet is written out, so this bounds the code too.
constexpr std::int64_t most_items = 64;

void form_teams(HeldBlock& block, const Region& region, const std::vector<Buffer>& buffers) {
  block.team = static_cast<int>(
      std::max<std::int64_t>(block_threads / power_of_2_above(region.rows.block), 1));
  std::int64_t width = 8, longest = 1;
  for (const Task& task : block.tasks) {
    const SpaceAxis columns = task.kernel.space.back();
    longest = std::max(longest, columns.extent);
    if (columns.extent == 1) continue;
    while (columns.extent % width != 0 || (columns.length != no_buffer && width > 1)) width /= 2;
    for (const Access* access : task.kernel.accesses()) {
      if (access->buffer != no_buffer && !buffers[access->buffer].is_per_block &&
          access->strides.back() == 1)
        width = std::min(width, vector_bytes / size_of(buffers[access->buffer].type));
    }
  }
  // Narrower vectors are better than idle threads.
  block.width =
      static_cast<int>(std::clamp<std::int64_t>(power_of_2_above(longest) / block.team, 1, width));
}

std::int64_t items_of(const HeldBlock& block, const Region& region, std::int64_t columns) {
  if (block.has_fragments()) {
    // A lane has up to two rows.
    return columns == 1 ? 2 : fragment_rows * round_up(columns, fragment_side) / block_threads;
  }
  const std::int64_t slots = divide_up(region.rows.block, block_threads / block.team);
  return slots * (columns == 1 ? 1 : round_up(columns, block.granule()) / block.team);
}

std::int64_t count_registers(const HeldBlock& block, const Region& region,
                             const std::vector<Buffer>& buffers) {
  const std::vector<Task>& tasks = block.tasks;
  std::vector<std::int64_t> bytes(tasks.size());
  for (const Sheet& sheet : block.sheets) {
    const auto uses = [&](const Task& task) {
      return std::ranges::count(task.kernel.accesses(), sheet.buffer, &Access::buffer) > 0;
    };
    const auto first = std::ranges::find_if(tasks, uses);
    const auto end = std::find_if(tasks.rbegin(), tasks.rend(), uses).base();
    // What the loop over the columns doesn't make for itself lasts through all of it.
    const bool spans_loop = region.columns && sheet.scope != Stage::each_block && first < end &&
                            first->stage != Stage::after_columns &&
                            std::prev(end)->stage != Stage::before_columns;
    for (auto task = tasks.begin(); task != tasks.end(); ++task) {
      if (sheet.scope == Stage::each_task || (task >= first && task + 1 < end) ||
          (spans_loop && task->stage == Stage::each_block)) {
        bytes[task - tasks.begin()] +=
            bytes_for(buffers[sheet.buffer].type, items_of(block, region, sheet.columns));
      }
    }
  }
  return std::ranges::max(bytes) / 4;
}

std::int64_t count_panel_bytes(const HeldBlock& block) {
  std::int64_t bytes = 0;
  for (const Task& task : block.tasks) {
    if (!is_held_product(task)) continue;
    const Space& space = task.kernel.space;
    bytes += round_up(space[task.outer + 1].extent, fragment_side) *
             round_up(space[task.outer + 2].extent, fragment_side) *
             size_of(factor_of(*task.kernel.head, 1 - held_factor(task)).stored);
  }
  return bytes;
}

}  // namespace

std::int64_t HeldBlock::granule() const { return has_fragments() ? fragment_side : team * width; }

bool lay_out_sheets(HeldBlock& block, const Region& region, const std::vector<Buffer>& buffers) {
  if (std::ranges::none_of(block.tasks, is_held_product)) form_teams(block, region, buffers);
  block.registers = count_registers(block, region, buffers);
  const auto is_short = [&](const Task& task) {
    return items_of(block, region, task.kernel.space[task.outer + 1].extent) <= most_items;
  };
  return (!block.has_fragments() ? !region.columns : region.rows.block <= fragment_rows) &&
         block.registers <= (!block.has_fragments() ? most_for_teams : most_for_fragments) &&
         std::ranges::all_of(block.tasks, is_short) && 2 * count_panel_bytes(block) <= shared_limit;
}

}  // namespace weft::detail::hip
