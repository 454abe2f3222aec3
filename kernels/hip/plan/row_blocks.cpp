// Finds tasks around a reduction along rows that one block can run, one after another, on rows of
// its own. So softmax, the norms and attention are one launch, and read memory once.
#include "dsl/plan/axes.hpp"
#include "kernels/hip/plan/methods.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

namespace weft::detail::hip {
namespace {

constexpr std::size_t most_tasks = 12;
/// One to four vectors for each thread, which stay in L1 from one task to the next. Within that, a
/// large GPU has work for this many blocks.
constexpr double least_points_a_block = 1024, most_points_a_block = 4096, busy_blocks = 512;
/// A product reads its other operand once for each block, so it takes a whole tile of rows.
constexpr std::int64_t product_rows = 64;
/// Fewer blocks than this are a loss, unless each is quick anyway.
constexpr std::int64_t enough_blocks = 64;
constexpr double quick_points = 1 << 16, quick_product_points = 1 << 22;

/// Takes tasks for as long as every block reads only what it has written itself.
class RowBlocks {
 public:
  RowBlocks(std::int64_t blocks, const std::vector<Buffer>& buffers)
      : bundle{{}, blocks}, buffers_(buffers) {}

  bool add(Task task) {
    const Access* pivot = pivot_of(task.kernel);
    if (pivot == nullptr || !cut(task, *pivot) || !note_accesses(task)) return false;
    bundle.tasks.push_back(std::move(task));
    return true;
  }

  /// Makes local the temporaries that only these tasks touch. They are those from `first` on.
  void find_locals(std::size_t first, std::span<const Lifetime> lifetimes) {
    for (const auto& [group, use] : uses_) {
      if (buffers_[group].is_argument || use.tasks < 2 || use.share == 0 ||
          lifetimes[group].first < first || lifetimes[group].second >= first + bundle.tasks.size())
        continue;
      bundle.locals.push_back({group, use.share});
      for (Task& task : bundle.tasks) {
        for (Access* access : task.kernel.accesses()) {
          if (access->buffer == group) std::fill_n(access->strides.begin(), task.outer, 0);
        }
      }
    }
  }

  Bundle bundle;

 private:
  struct Use {
    int buffer;
    /// Block b reaches only the elements from `b * share` to the next block's; 0 if it isn't so.
    std::int64_t share;
    int tasks = 0;
    bool is_written = false;
  };

  const Access* pivot_of(const Kernel& kernel) const {
    if (bundle.tasks.empty()) return targets_of(kernel).front();
    const Access* pivot = nullptr;
    for (const Access* access : kernel.accesses()) {
      if (access->buffer == no_buffer) continue;
      const auto use = uses_.find(buffers_[access->buffer].group);
      if (use == uses_.end() || !use->second.is_written) continue;
      if (pivot == nullptr || footprint(kernel.space, *access) > footprint(kernel.space, *pivot))
        pivot = access;
    }
    return pivot;
  }

  /// Takes the digits of the block's number from the pivot's leading axes.
  bool cut(Task& task, Access pivot) const {
    Kernel& kernel = task.kernel;
    std::int64_t left = bundle.row_blocks;
    for (const int original : stride_order(pivot)) {
      const int axis = original + task.outer;
      const std::int64_t extent = kernel.space[axis].extent, parts = std::min(extent, left);
      if (left == 1) break;
      if (extent == 1) continue;
      if (pivot.strides[original] == 0 || extent % parts != 0 || left % parts != 0 ||
          kernel.space[axis].length != no_buffer || is_reduced_or_finest(kernel, axis))
        return false;
      split_axis(kernel, axis, extent / parts);
      move_axis_forward(kernel, axis, task.outer++);
      left /= parts;
    }
    return left == 1;
  }

  /// Blocks that divide the finest axis of a reduction's operand would have columns, not rows.
  static bool is_reduced_or_finest(const Kernel& kernel, int axis) {
    if (!kernel.head) return false;
    const Access* largest =
        largest_load(kernel.space, kernel.head->formula, kernel.head->operand());
    return kernel.head->target.strides[axis] == 0 ||
           (largest != nullptr && std::abs(largest->strides[axis]) == 1);
  }

  std::int64_t share_of(const Task& task, const Access& access) const {
    if (task.outer == 0) return buffers_[access.buffer].size;
    const std::int64_t share = access.strides[task.outer - 1];
    for (int axis = task.outer; --axis > 0;) {
      if (access.strides[axis - 1] != access.strides[axis] * task.kernel.space[axis].extent)
        return 0;
    }
    Access in_block = access;
    std::fill_n(in_block.strides.begin(), task.outer, 0);
    const auto [lowest, highest] = reach(task.kernel.space, in_block);
    return lowest >= 0 && highest < share && access.index_stride == 0 ? share : 0;
  }

  bool note_accesses(const Task& task) {
    std::map<int, Use> uses = uses_;
    std::set<int> touched, written;
    for (const Access* target : targets_of(task.kernel)) written.insert(target->buffer);
    for (const Access* access : task.kernel.accesses()) {
      if (access->buffer == no_buffer) continue;
      const std::int64_t share = share_of(task, *access);
      const int group = buffers_[access->buffer].group;
      Use& use = uses.try_emplace(group, Use{access->buffer, share}).first->second;
      if (use.buffer != access->buffer || use.share != share) use.share = 0;
      use.is_written = use.is_written || written.contains(access->buffer);
      use.tasks += touched.insert(group).second ? 1 : 0;
      // Atomic stores go past the cache that the next task would read from.
      if (use.is_written && facts(buffers_[access->buffer].type).bits < 8) return false;
      if (use.is_written && use.tasks > 1 && use.share == 0) return false;
    }
    uses_ = std::move(uses);
    return true;
  }

  const std::vector<Buffer>& buffers_;
  /// For each group of buffers.
  std::map<int, Use> uses_;
};

/// Those from the first on that could share a launch. A product may only be at both ends.
std::span<const Task> candidates_in(std::span<const Task> tasks) {
  const bool opens = method_of(tasks[0]) == Method::contraction;
  std::size_t count = 0;
  for (; count < std::min(tasks.size(), most_tasks); ++count) {
    const Method method = method_of(tasks[count]);
    if (method == Method::ordered || tasks[count].judges != no_check ||
        tasks[count].guard != tasks[0].guard)
      break;
    if (method == Method::contraction && count > 0) return tasks.first(count + (opens ? 1 : 0));
  }
  return tasks.first(opens ? 0 : count);
}

RowBlocks take_tasks(std::span<const Task> tasks, std::int64_t blocks,
                     const std::vector<Buffer>& buffers) {
  RowBlocks taken(blocks, buffers);
  for (const Task& task : tasks) {
    if (!taken.add(task)) break;
  }
  return taken;
}

}  // namespace

std::optional<Bundle> find_row_blocks(std::span<const Task> all, std::size_t first,
                                      const std::vector<Buffer>& buffers,
                                      std::span<const Lifetime> lifetimes) {
  std::span<const Task> tasks = candidates_in(all.subspan(first));
  const auto reduction = std::ranges::find(tasks, Method::reduction, method_of);
  if (tasks.size() < 2 || reduction == tasks.end()) return std::nullopt;
  const std::int64_t rows = count_of(reduction->kernel.space, kept_axes(*reduction));
  const bool has_products = method_of(tasks[0]) == Method::contraction;
  const auto count = std::ssize(take_tasks(tasks, rows, buffers).bundle.tasks);
  if (count < 2 || count <= reduction - tasks.begin() ||
      (has_products && count < std::ssize(tasks)))
    return std::nullopt;
  tasks = tasks.first(count);

  double points = 0;
  for (const Task& task : tasks) {
    points = std::max(points, point_count(task.kernel.space));
    // Products are faster on their own, so they join only to keep the scores out of memory.
    for (const Access* target : targets_of(task.kernel)) {
      const bool leaves =
          buffers[target->buffer].is_argument || lifetimes[target->buffer].second >= first + count;
      if (has_products && leaves && &task != &tasks.back()) return std::nullopt;
    }
  }
  const double row_points = points / static_cast<double>(rows);
  const double points_a_block =
      std::clamp(points / busy_blocks, least_points_a_block, most_points_a_block);
  const std::int64_t wanted =
      has_products ? product_rows : static_cast<std::int64_t>(points_a_block / row_points);
  for (std::int64_t each = std::clamp<std::int64_t>(wanted, 1, rows); each > 0; --each) {
    if (rows % each != 0) continue;
    RowBlocks taken = take_tasks(tasks, rows / each, buffers);
    if (std::ssize(taken.bundle.tasks) < count) continue;
    const double block_points = row_points * static_cast<double>(each);
    const bool is_slow = block_points > (has_products ? quick_product_points : quick_points);
    const bool is_mostly_idle = block_points < 64 && points > quick_points;
    if (is_mostly_idle || (rows / each < enough_blocks && is_slow)) break;
    taken.find_locals(first, lifetimes);
    return std::move(taken.bundle);
  }
  return std::nullopt;
}

}  // namespace weft::detail::hip
