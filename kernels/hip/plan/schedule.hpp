// From a plan's kernels to launches: the passes that are the GPU's own.
#pragma once
#include "dsl/plan/plan.hpp"

#include <cstddef>
#include <cstdint>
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
  /// The first so many axes are the digits of a row block's number.
  int outer = 0;
  /// The buffers of its head that only its epilogue reads.
  std::vector<int> unstored{};
};

/// A buffer of which a block needs only the part for its own rows.
struct Local {
  int buffer;
  std::int64_t size;
};

/// What one launch runs: one task, or several that each block takes its rows through.
struct Bundle {
  std::vector<Task> tasks;
  std::int64_t row_blocks = 0;
  std::vector<Local> locals{};
};

struct Schedule {
  std::vector<Bundle> bundles;
  /// Has two u64 for each check: its largest index, and whether it or an earlier check failed.
  int verdicts = no_buffer;
};

/// Adds the buffers that it needs to the plan. Only one that is fused gets row blocks.
Schedule schedule_of(Plan& plan);

/// Reductions that do the same as a fold into windows, if there are few enough.
std::optional<std::vector<Kernel>> without_collisions(const Kernel& kernel);
/// A pointwise kernel in parts that are quick to compile, as far as its stores are independent.
std::vector<Kernel> with_few_stores(Kernel kernel, const std::vector<Buffer>& buffers);
/// Itself, or one task for partial results and one to fold those, if that fills the GPU better.
std::vector<Task> split_if_long(Task task, std::vector<Buffer>& buffers);
/// The first and the last task to touch a buffer.
using Lifetime = std::pair<std::size_t, std::size_t>;
/// Tasks from `first` on that run well a block of rows at a time, if there are two or more.
std::optional<Bundle> find_row_blocks(std::span<const Task> tasks, std::size_t first,
                                      const std::vector<Buffer>& buffers,
                                      std::span<const Lifetime> lifetimes);

std::vector<const Access*> targets_of(const Kernel& kernel);

}  // namespace weft::detail::hip
