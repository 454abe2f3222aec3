#include "dsl/plan/framing.hpp"
#include "dsl/ir/product.hpp"
#include "dsl/plan/axes.hpp"

#include <algorithm>
#include <map>

namespace weft::detail {
namespace {

/// Fewer blocks can't be shared between threads.
constexpr std::int64_t least_blocks = 8;

/// Whether the index along this axis is a digit of the element's number: then accesses with the
/// same stride there meet only at the same index.
bool owns_digit(const Space& space, const Access& access, std::size_t axis) {
  const std::int64_t stride = access.strides[axis], period = stride * space[axis].extent;
  if (stride <= 0 || access.index_stride != 0 || access.offset < 0) return false;
  Access finer = access;
  finer.offset %= period;
  finer.strides[axis] = 0;
  for (std::int64_t& other : finer.strides) other = other % period == 0 ? 0 : other;
  const auto [lowest, highest] = reach(space, finer);
  return lowest >= 0 && highest < stride;
}

bool is_batched_product(const Kernel& kernel) {
  return is_product(kernel) && !ProductAxes(kernel.space, *kernel.head).batch.empty();
}

bool can_run_in_blocks(const Plan& plan, const Kernel& kernel, const Caches& caches) {
  if (has_lengths(kernel.space)) return false;
  if (kernel.head && (!kernel.head->reduces() || !kernel.head->bounds.empty())) return false;
  // Each block packs the weights again, which pays only where the whole would spill from the
  // caches.
  const std::int64_t least_product_bytes = caches.shared_bytes / 2;
  if (is_product(kernel) && !is_batched_product(kernel) &&
      largest_bytes(plan, kernel) < least_product_bytes)
    return false;
  return std::ranges::all_of(kernel.accesses(), [&](const Access* access) {
    return access->buffer == no_buffer ? fits_index_table(kernel.space, *access)
                                       : facts(plan.buffers[access->buffer].type).bits >= 8;
  });
}

}  // namespace

bool accumulates_along(const Kernel& kernel, std::size_t axis) {
  return kernel.head && kernel.head->target.strides[axis] == 0;
}

bool is_product(const Kernel& kernel) { return kernel.head && is_matrix_product(*kernel.head); }

std::int64_t largest_bytes(const Plan& plan, const Kernel& kernel) {
  std::int64_t largest = 0;
  for (const Access* access : kernel.accesses()) {
    if (access->buffer == no_buffer) continue;
    largest = std::max(
        largest, bytes_for(plan.buffers[access->buffer].type, footprint(kernel.space, *access)));
  }
  return largest;
}

FramedKernels::FramedKernels(const Plan& plan, const Caches& caches)
    : plan_(plan), caches_(caches) {
  kernels_.reserve(most_kernels);
}

bool FramedKernels::add(const Kernel& original) {
  if (size() == most_kernels || !can_run_in_blocks(plan_, original, caches_)) return false;
  Kernel& kernel = kernels_.emplace_back(original);
  const Pivot pivot = find_pivot(kernel);
  const std::int64_t largest_before =
      std::exchange(largest_, std::max(largest_, largest_bytes(plan_, kernel)));
  std::size_t depth = 0;
  if (pivot.own != nullptr) {
    rearrange_axes(kernel.space, kernel.accesses(), stride_order(*pivot.own));
    depth = size() == 1 ? kernel.space.size() - std::ranges::count(pivot.own->strides, 0)
                        : align(kernel, pivot);
    depth = independent_depth(depth);
  }
  // Rows that run in turn are what lets a mask skip blocks, so a later kernel may not undo them.
  const auto sums_rows = [&](const Kernel& earlier) {
    return accumulates_along(earlier, depth_ - 1);
  };
  if (depth < depth_ && std::ranges::any_of(std::span(kernels_).first(size() - 1), sums_rows))
    depth = 0;
  // The blocks of several cores, with several values each, must stay in the last cache.
  const std::int64_t largest_block_bytes = caches_.shared_bytes / 8;
  if (points(depth) >= least_blocks && largest_ / points(depth) <= largest_block_bytes) {
    depth_ = depth;
    return true;
  }
  kernels_.pop_back();
  largest_ = largest_before;
  return false;
}

/// The kernel's largest access to what an earlier one wrote.
FramedKernels::Pivot FramedKernels::find_pivot(Kernel& kernel) {
  if (size() == 1) return {&kernel.first_target()};
  Pivot best;
  for (const Access* access : kernel.accesses()) {
    for (const Kernel& earlier : std::span(kernels_).first(size() - 1)) {
      const Access* written = earlier.write_to(access->buffer);
      if (written != nullptr && (best.own == nullptr || footprint(kernel.space, *access) >
                                                            footprint(kernel.space, *best.own)))
        best = {access, written};
    }
  }
  // Two products that make matrices of one size, such as scores and their gradient, are siblings.
  const Kernel& last = kernels_[size() - 2];
  if (best.own == nullptr && is_batched_product(kernel) && is_batched_product(last) &&
      plan_.buffers[kernel.head->target.buffer].size ==
          plan_.buffers[last.head->target.buffer].size)
    return {&kernel.head->target, &last.head->target};
  return best;
}

/// Splits axes, of the kernel and of the frame, until the two accesses move alike along as many of
/// the frame's as they can.
std::size_t FramedKernels::align(Kernel& kernel, const Pivot& pivot) {
  const Strides &own = pivot.own->strides, &theirs = pivot.earlier->strides;
  for (std::size_t at = 0; at < depth_; ++at) {
    const std::int64_t step = theirs[at], top = step * kernels_[0].space[at].extent;
    const auto own_top = [&](std::size_t axis) { return own[axis] * kernel.space[axis].extent; };
    std::size_t axis = at;
    while (axis < own.size() && (own[axis] <= 0 || own[axis] >= top || own_top(axis) < top)) ++axis;
    if (step <= 0 || axis == own.size() || top % own[axis] != 0 || own_top(axis) % top != 0 ||
        std::max(step, own[axis]) % std::min(step, own[axis]) != 0)
      return at;
    if (own_top(axis) > top) {
      split_axis(kernel, axis, top / own[axis]);
      ++axis;
    }
    if (own[axis] < step) split_axis(kernel, axis, step / own[axis]);
    if (own[axis] > step) {
      for (Kernel& earlier : std::span(kernels_).first(size() - 1))
        split_axis(earlier, at, own[axis] / step);
      ++depth_;
    }
    move_axis_forward(kernel, axis, at);
  }
  return depth_;
}

std::size_t FramedKernels::independent_depth(std::size_t depth) {
  for (std::size_t axis = 0; axis < depth; ++axis) {
    bool in_turn = false, all_are_sums = true;
    for (const Kernel& kernel : kernels_) {
      if (!accumulates_along(kernel, axis)) continue;
      in_turn = true;
      all_are_sums = all_are_sums && is_product(kernel) && kernel.head->fold() == op_of<ops::Add>();
    }
    // Summing block by block is only for products that would otherwise need large blocks.
    const std::int64_t small_block_bytes = caches_.own_bytes / 64;
    // With this much at stake, one thread is better than storing it all.
    const std::int64_t vast_bytes = 8 * caches_.shared_bytes;
    const bool pays = all_are_sums && largest_ / points(axis) > small_block_bytes &&
                      (points(axis) >= least_blocks || largest_ >= vast_bytes);
    if ((in_turn && !pays) || !keeps_apart(axis, in_turn)) return axis;
    if (in_turn) return axis + 1;
  }
  return depth;
}

bool FramedKernels::keeps_apart(std::size_t axis, bool in_turn) {
  struct Use {
    const Kernel* kernel;
    const Access* access;
  };
  std::map<int, std::vector<Use>> groups;
  for (Kernel& kernel : kernels_) {
    for (const Access* access : kernel.accesses()) {
      if (access->buffer != no_buffer)
        groups[plan_.buffers[access->buffer].group].push_back({&kernel, access});
    }
  }
  return std::ranges::all_of(groups, [&](const auto& group) {
    const std::vector<Use>& uses = group.second;
    const auto all = [&](auto holds) { return std::ranges::all_of(uses, holds); };
    const auto only_reads = [](Use use) { return !use.kernel->write_to(use.access->buffer); };
    // Within one kernel, the planner has already made reads and writes meet point by point.
    const auto is_first_kernel = [&](Use use) { return use.kernel == uses[0].kernel; };
    const auto only_adds = [](Use use) {
      const std::optional<Write>& head = use.kernel->head;
      return head && use.access == &head->target && head->fold() == op_of<ops::Add>() &&
             !head->clears();
    };
    const auto stays_in_block = [&](Use use) {
      return use.access->buffer == uses[0].access->buffer &&
             use.access->strides[axis] == uses[0].access->strides[axis] &&
             owns_digit(use.kernel->space, *use.access, axis);
    };
    return all(only_reads) || all(is_first_kernel) || (in_turn && all(only_adds)) ||
           all(stays_in_block);
  });
}

std::int64_t FramedKernels::points(std::size_t depth) const {
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < depth; ++axis) count *= kernels_[0].space[axis].extent;
  return count;
}

std::pair<std::vector<Kernel>, std::size_t> FramedKernels::release() {
  std::vector<Access*> accesses;
  for (Kernel& kernel : kernels_)
    std::ranges::copy(kernel.accesses(), std::back_inserter(accesses));
  for (std::size_t axis = depth_; axis-- > 1;) {
    const std::int64_t extent = kernels_[0].space[axis].extent;
    const auto walks_as_one = [&](const Access* access) {
      return access->strides[axis - 1] == access->strides[axis] * extent;
    };
    if (!std::ranges::all_of(accesses, walks_as_one)) continue;
    for (Access* access : accesses) access->strides.erase(access->strides.begin() + axis - 1);
    for (Kernel& kernel : kernels_) {
      kernel.space[axis - 1].extent *= extent;
      kernel.space.erase(kernel.space.begin() + axis);
    }
    --depth_;
  }
  return {std::move(kernels_), depth_};
}

}  // namespace weft::detail
