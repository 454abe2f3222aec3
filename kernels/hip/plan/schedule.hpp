// From a plan's kernels to launches: the passes that are the GPU's own.
#pragma once
#include "dsl/plan/plan.hpp"
#include "kernels/hip/plan/sorting.hpp"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace weft::detail::hip {

struct BlasProduct;
class BlasCall;
/// It gives null if there is no library, or that has no algorithm for the product.
using Blas = std::function<std::shared_ptr<BlasCall>(const BlasProduct&)>;

/// A kernel, as the GPU runs it.
struct Task {
  Kernel kernel;
  /// The kernel of the plan that it is, is part of, or checks indices for.
  std::size_t position = 0;
  /// In a region: the first so many axes say which block it is at, and where it is in the loops.
  int outer = 0;
  Stage stage = Stage::each_block;
  /// The buffers of its head that only its epilogue reads.
  std::vector<int> unstored{};
  /// Its kernel is a scatter, of which it does only this.
  std::optional<SortStep> sort_step{};
  bool has_fast_precision = false;
  /// With this, the vendor's BLAS does all of its kernel.
  std::shared_ptr<BlasCall> call{};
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

  /// It is a loop or a function of the library, and has no source of its own.
  bool is_call() const { return tasks[0].kernel.call() != nullptr; }
  /// The kernels that it is the work of.
  std::vector<Kernel> kernels() const { return region ? whole : std::vector{tasks[0].kernel}; }
};

/// The u64s in which a GPU keeps the verdict of its last check, of whichever plan.
struct VerdictCell {
  /// No kernel does anything while this is set, so the first failure stays.
  static constexpr int has_failed = 0;
  /// The largest index, and the ticket of the check that saw it.
  static constexpr int index = 1, ticket = 2;
  static constexpr int count = 3;
};

struct Schedule {
  std::vector<Bundle> bundles;
  /// Stands for the GPU's `VerdictCell`s.
  int verdict = no_buffer;
  /// A u64 for each check, by which the runtime knows it. As data, they leave the source the same.
  int tickets = no_buffer;
  /// The vendor's BLAS writes what the user may have seen, and wouldn't stop at an earlier failure.
  bool needs_verdicts_first = false;
};

/// Adds the buffers that it needs to the plan.
Schedule schedule_of(Plan& plan, const Blas& blas = {});

/// A pointwise kernel in parts that are quick to compile, as far as its stores are independent.
std::vector<Kernel> with_few_stores(Kernel kernel, const std::vector<Buffer>& buffers);
/// Itself, or one task for partial results and one to fold those, if that fills the GPU better.
std::vector<Task> split_if_long(Task task, std::vector<Buffer>& buffers);

std::vector<const Access*> targets_of(const Kernel& kernel);

}  // namespace weft::detail::hip
