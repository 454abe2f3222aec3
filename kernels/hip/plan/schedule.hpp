// From a plan's kernels to launches: the passes that are the GPU's own.
#pragma once
#include "dsl/plan/plan.hpp"
#include "kernels/hip/plan/sorting.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace weft::detail::hip {

inline constexpr int no_check = -1;

/// A kernel, as the GPU runs it.
struct Task {
  Kernel kernel;
  /// The kernel of the plan that it is, is part of, or checks indices for.
  std::size_t position = 0;
  /// It does nothing once this check has failed.
  int guard = no_check;
  /// The check whose verdict it gives.
  int judges = no_check;
  /// In a region: the first so many axes say which block it is at, and where it is in the loops.
  int outer = 0;
  Stage stage = Stage::each_block;
  /// The buffers of its head that only its epilogue reads.
  std::vector<int> unstored{};
  /// Its kernel is a scatter, of which it does only this.
  std::optional<SortStep> sort_step{};
  /// As `Precision::fast` allows.
  bool may_round_factors = false;
};

struct HeldBlock;

/// What one launch runs: one task, or those of a region.
struct Bundle {
  std::vector<Task> tasks;
  std::optional<Region> region{};
  /// The region's kernels, before they were cut into blocks.
  std::vector<Kernel> whole{};
  /// A table with the first and the end of the blocks of columns that each block of rows sees.
  int visible = no_buffer;
  /// What it runs in place of the tasks, if its block fits in registers.
  std::shared_ptr<const HeldBlock> held{};

  /// The kernels that it is the work of.
  std::vector<Kernel> kernels() const { return region ? whole : std::vector{tasks[0].kernel}; }
};

struct Schedule {
  std::vector<Bundle> bundles;
  /// Has two u64 for each check: its largest index, and whether it or an earlier check failed.
  int verdicts = no_buffer;
};

/// Adds the buffers that it needs to the plan.
Schedule schedule_of(Plan& plan);

/// A pointwise kernel in parts that are quick to compile, as far as its stores are independent.
std::vector<Kernel> with_few_stores(Kernel kernel, const std::vector<Buffer>& buffers);
/// Itself, or one task for partial results and one to fold those, if that fills the GPU better.
std::vector<Task> split_if_long(Task task, std::vector<Buffer>& buffers);

std::vector<const Access*> targets_of(const Kernel& kernel);

}  // namespace weft::detail::hip
