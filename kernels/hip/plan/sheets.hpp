// Holds a region's block in its threads' registers. Each value that its kernels write, or read more
// than once, becomes a sheet: the block's rows, with one axis of columns or none. Tasks are added
// that fill sheets from memory and store them there.
#pragma once
#include "dsl/plan/blocks.hpp"
#include "kernels/hip/plan/schedule.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace weft::detail::hip {

struct Sheet {
  int buffer;
  /// It is 1 for a value that each row has one of.
  std::int64_t columns;
  /// The outermost of the loops in which it is used.
  Stage scope;
  /// It starts as a copy of memory.
  bool is_loaded = false;
};

/// The tasks' axes are those of `BlockAxes`, the rows, and the columns if they have any. A product
/// has its depth after those.
struct HeldBlock {
  /// The threads that share a row, and the width of their vectors. With products there is no team,
  /// and sheets are laid out as fragments.
  int team = 0, width = 2;
  std::vector<Sheet> sheets;
  std::vector<Task> tasks;
  /// Each thread sums over its own rows. These join such sums, after a task's last block.
  std::vector<Task> endings;
  /// The most that its sheets take at once, in each thread.
  std::int64_t registers = 0;

  bool has_fragments() const { return team == 0; }
  /// The columns that the threads of a row take in one step.
  std::int64_t granule() const;
};

/// Null if the tasks don't walk their values alike, or the registers are too few. It adds the
/// sheets to the buffers.
std::optional<HeldBlock> hold_in_registers(std::vector<Task> tasks, const Region& region,
                                           std::vector<Buffer>& buffers);

/// Sets its team, its width and its registers. False if it doesn't fit.
bool lay_out_sheets(HeldBlock& block, const Region& region, const std::vector<Buffer>& buffers);

inline bool is_held_product(const Task& task) {
  return std::ssize(task.kernel.space) > task.outer + 2;
}
/// The factor of a held product that moves with the rows. The other is staged in a panel.
int held_factor(const Task& product);

}  // namespace weft::detail::hip
