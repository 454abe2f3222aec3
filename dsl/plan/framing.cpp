#include "dsl/plan/framing.hpp"
#include "dsl/ir/product.hpp"
#include "dsl/plan/axes.hpp"
#include "dsl/plan/traffic.hpp"

#include <algorithm>
#include <map>

namespace weft::detail {
namespace {

/// These two bound the time that it takes to plan a region, and to compile it for a GPU.
constexpr std::size_t most_kernels = 24, most_stores = 32;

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

/// Whether blocks along this axis would give a reduction columns, and so a sliver of each line.
bool cuts_lines(const Kernel& kernel, std::size_t axis) {
  if (!kernel.head || multiplies_matrices(kernel)) return false;
  const Access* const largest = largest_load(kernel.space, kernel.head->formula);
  if (largest == nullptr) return false;
  // The elements of a few cache lines.
  constexpr std::int64_t sliver = 64;
  const std::int64_t step = std::abs(largest->strides[axis]);
  for (std::size_t other = 0; step > 0 && step < sliver && other < kernel.space.size(); ++other) {
    if (kernel.folds_along(other) && std::abs(largest->strides[other]) > step) return true;
  }
  return step == 1;
}

/// Its access that has an element of the buffer for each point, or null.
const Access* whole_read(const Kernel& kernel, int buffer) {
  for (const Access* access : kernel.accesses()) {
    if (access->buffer == buffer && buffer != no_buffer && access->index_stride == 0 &&
        !stands_still(kernel.space, *access))
      return access;
  }
  return nullptr;
}

/// Whether it is a product with one matrix for all of its rows, as a layer's weights are.
bool shares_a_matrix(const Kernel& kernel) {
  return multiplies_matrices(kernel) && ProductAxes(kernel.space, *kernel.head).batch.empty();
}

/// A run-time length is mostly well below its capacity, and then cuts a region's blocks short. At a
/// quarter of it, blocks made a step of BERT 12% slower.
std::int64_t likely_bytes(const Plan& plan, const Kernel& kernel) {
  constexpr std::int64_t capacity_over_length = 4;
  return largest_bytes(plan, kernel) / (has_lengths(kernel.space) ? capacity_over_length : 1);
}

/// Puts first the axes of a quadratic product's batch and then its rows, and gives their number.
/// The rows are the side that isn't the finest in memory.
std::size_t put_rows_first(Kernel& kernel) {
  const auto frame = [&] {
    const Strides& strides = kernel.head->target.strides;
    const ProductAxes axes(kernel.space, *kernel.head);
    const bool m_is_finer = strides[axes.m.back()] < strides[axes.n.back()];
    const std::vector<int>&rows = m_is_finer ? axes.n : axes.m,
          &columns = m_is_finer ? axes.m : axes.n;
    std::vector<int> order;
    std::ranges::copy_if(axes.batch, std::back_inserter(order),
                         [&](int axis) { return strides[axis] > strides[columns.front()]; });
    order.insert(order.end(), rows.begin(), rows.end());
    return order;
  }();
  for (std::size_t at = 0; at < frame.size(); ++at) {
    // Each axis that has been moved past this one has put it a place further back.
    const auto passed = std::count_if(frame.begin(), frame.begin() + at,
                                      [&](int moved) { return moved > frame[at]; });
    move_axis_forward(kernel, frame[at] + passed, at);
  }
  return frame.size();
}

}  // namespace

std::int64_t largest_bytes(const Plan& plan, const Kernel& kernel) {
  std::int64_t largest = 0;
  for (const Access* access : kernel.accesses()) {
    largest = std::max(largest, plan.bytes_reached(kernel, *access));
  }
  return largest;
}

bool multiplies_matrices(const Kernel& kernel) {
  if (!kernel.head || !kernel.head->is<kind::Product>()) return false;
  const ProductAxes axes(kernel.space, *kernel.head);
  return !axes.m.empty() && !axes.n.empty();
}

bool makes_scores(const Plan& plan, const Kernel& kernel, const Blocking& blocking) {
  return kernel.head &&
         is_quadratic(kernel.space, *kernel.head, plan.buffers, blocking.deepest_scores);
}

bool FramedKernels::Link::can_defer() const {
  if (!kernel.head || kernel.head->fold() != op_of<ops::Add>() || !kernel.stores.empty())
    return false;
  // Each task has its own copy of the sums, which must stay small beside what is summed.
  constexpr double least_terms = 512;
  return has_scores ||
         (kernel.head->is<kind::Reduce>() &&
          point_count(kernel.space) >= least_terms * point_count(kernel.store_space()));
}

std::optional<std::int64_t> FramedKernels::Link::rows_for_weights() const {
  if (has_scores || !shares_a_matrix(kernel)) return std::nullopt;
  const ProductAxes axes(kernel.space, *kernel.head);
  // The rows are the side that has the first axis.
  return static_cast<std::int64_t>(
      point_count(kernel.space, axes.m.front() < axes.n.front() ? axes.m : axes.n));
}

FramedKernels::FramedKernels(const Plan& plan, const Blocking& blocking,
                             std::span<const int> accesses)
    : plan_(plan), blocking_(blocking), accesses_(accesses) {}

bool FramedKernels::add(const Kernel& kernel) {
  if (size() == most_kernels || !can_run_in_blocks(kernel)) return false;
  links_.push_back({kernel});
  const std::int64_t largest_before =
      std::exchange(largest_, std::max(largest_, largest_bytes(plan_, kernel)));
  if (const std::optional<std::size_t> aligned = frame_newest()) {
    std::size_t depth = 0;
    while (depth < *aligned && keeps_apart(depth)) ++depth;
    if (pays(depth)) {
      depth_ = depth;
      return true;
    }
  }
  links_.pop_back();
  largest_ = largest_before;
  return false;
}

bool FramedKernels::can_run_in_blocks(const Kernel& kernel) const {
  if (kernel.head && (!kernel.head->reduces() || !kernel.head->bounds.empty())) return false;
  const auto has_addresses = [&](const Access* access) {
    return access->buffer == no_buffer || is_addressable(plan_.buffers[access->buffer].type);
  };
  return kernel.stores.size() <= most_stores &&
         std::ranges::all_of(kernel.accesses(), has_addresses);
}

std::optional<std::size_t> FramedKernels::frame_newest() {
  Link& link = links_.back();
  Kernel& kernel = link.kernel;
  const bool starts_scores = makes_scores(plan_, kernel, blocking_);
  if (size() == 1) scores_ = starts_scores ? footprint(kernel.space, kernel.head->target) : 0;
  Pivot pivot = size() == 1 ? Pivot{&kernel.first_target()} : find_pivot(kernel);
  const bool stands_apart = starts_scores ? !is_as_large_as_scores(kernel, pivot.own)
                                          : !kernel.head && pivot.own == nullptr;
  if (stands_apart) {
    // It joins only to meet scores that are still waiting, as their gradient or a dropout does.
    if (footprint(kernel.space, kernel.first_target()) != scores_ || !has_open_scores())
      return std::nullopt;
    pivot = {&kernel.first_target(), &links_[0].kernel.head->target};
  }
  link.has_scores =
      starts_scores ? is_as_large_as_scores(kernel, pivot.own) : follows_scores(kernel, pivot);
  if (pivot.own == nullptr ||
      (link.rows_for_weights() && likely_bytes(plan_, kernel) < blocking_.least_product_bytes))
    return std::nullopt;

  rearrange_axes(kernel.space, kernel.accesses(), stride_order(*pivot.own));
  if (size() > 1) return align(kernel, pivot);
  if (starts_scores) return put_rows_first(kernel);
  return kernel.space.size() - std::ranges::count(pivot.own->strides, 0);
}

bool FramedKernels::is_as_large_as_scores(const Kernel& kernel, const Access* access) const {
  return scores_ > 0 && access != nullptr && 2 * footprint(kernel.space, *access) >= scores_;
}

/// Scores end in a product that shrinks them again. One that takes them through a matrix to a value
/// just as large is a layer, and they were its features, as the result of a low-rank product is.
bool FramedKernels::follows_scores(const Kernel& kernel, const Pivot& pivot) const {
  const auto is_large = [&](const Access* access) { return is_as_large_as_scores(kernel, access); };
  if (!is_large(pivot.own)) return false;
  return !shares_a_matrix(kernel) || std::ranges::count_if(kernel.head->accesses(), is_large) <= 1;
}

bool FramedKernels::pays(std::size_t depth) const {
  // Whole rows of scores are what keeps memory linear. Only a fold that can't be deferred, as in a
  // softmax down their columns, may take that away.
  const Link& newest = links_.back();
  const bool must_fold =
      newest.has_scores && newest.kernel.head && newest.kernel.head->fold() != op_of<ops::Add>();
  if (scores_ > 0 && depth < depth_ && !must_fold) return false;
  std::int64_t points = 1;
  for (std::size_t axis = 0; axis < depth; ++axis) points *= links_[0].kernel.space[axis].extent;
  // A block takes enough rows to use each weight well, which may leave few blocks.
  std::int64_t blocks = points;
  for (const Link& link : links_) {
    if (const auto rows = link.rows_for_weights())
      blocks = std::min(blocks, *rows / blocking_.product_rows);
  }
  return largest_ / points <=
         (blocks >= blocking_.least_blocks ? blocking_.largest_block_bytes : blocking_.quick_bytes);
}

bool FramedKernels::has_open_scores() const {
  std::map<int, int> outside;
  for (const Link& link : links_) {
    for (const Access* access : link.kernel.accesses()) {
      const int buffer = access->buffer;
      if (buffer == no_buffer || plan_.buffers[buffer].is_argument) continue;
      if (link.has_scores && link.kernel.write_to(buffer) != nullptr &&
          2 * plan_.buffers[buffer].size >= scores_)
        outside.try_emplace(buffer, accesses_[buffer]);
      if (outside.contains(buffer)) --outside[buffer];
    }
  }
  return std::ranges::any_of(outside, [](const auto& entry) { return entry.second > 0; });
}

/// The kernel's largest access to what an earlier one wrote. Where registers hold what was read, a
/// reduction gains as much from that.
FramedKernels::Pivot FramedKernels::find_pivot(const Kernel& kernel) const {
  const bool shares_reads =
      blocking_.registers && scores_ == 0 && kernel.head && kernel.head->is<kind::Reduce>();
  Pivot best;
  std::int64_t most = 0;
  for (const Access* access : kernel.accesses()) {
    for (const Link& link : std::span(links_).first(size() - 1)) {
      const Access* earlier = link.kernel.write_to(access->buffer);
      if (earlier == nullptr && shares_reads) earlier = whole_read(link.kernel, access->buffer);
      if (earlier == nullptr || footprint(kernel.space, *access) <= most) continue;
      best = {access, earlier};
      most = footprint(kernel.space, *access);
    }
  }
  return best;
}

/// Splits axes, of the kernel and of the frame, until the two accesses move alike along as many of
/// the frame's as they can.
std::size_t FramedKernels::align(Kernel& kernel, const Pivot& pivot) {
  const Strides &own = pivot.own->strides, &theirs = pivot.earlier->strides;
  for (std::size_t at = 0; at < depth_; ++at) {
    const SpaceAxis framed = links_[0].kernel.space[at];
    const std::int64_t step = theirs[at], top = step * framed.extent;
    const auto own_top = [&](std::size_t axis) { return own[axis] * kernel.space[axis].extent; };
    const auto holds_top = [&](std::size_t axis) {
      return own[axis] > 0 && own[axis] < top && own_top(axis) >= top;
    };
    std::size_t axis = at;
    while (axis < own.size() && !holds_top(axis)) ++axis;
    if (step <= 0 || axis == own.size()) return at;
    const bool divides = top % own[axis] == 0 && own_top(axis) % top == 0 &&
                         std::max(step, own[axis]) % std::min(step, own[axis]) == 0;
    // An axis with a run-time length can't be split.
    const bool has_length = framed.length != no_buffer || kernel.space[axis].length != no_buffer;
    if (has_length ? kernel.space[axis] != framed || own[axis] != step : !divides) return at;

    if (own_top(axis) > top) {
      split_axis(kernel, axis, top / own[axis]);
      ++axis;
    }
    if (own[axis] < step) split_axis(kernel, axis, step / own[axis]);
    if (own[axis] > step) {
      const std::int64_t inner = own[axis] / step;
      for (Link& link : earlier()) split_axis(link.kernel, at, inner);
      ++depth_;
    }
    move_axis_forward(kernel, axis, at);
  }
  return depth_;
}

bool FramedKernels::keeps_apart(std::size_t axis) const {
  struct Use {
    const Kernel* kernel;
    const Access* access;
  };
  std::map<int, std::vector<Use>> groups;
  for (const Link& link : links_) {
    const Kernel& kernel = link.kernel;
    if (kernel.folds_along(axis) ? !link.can_defer() : cuts_lines(kernel, axis)) return false;
    for (const Access* access : kernel.accesses()) {
      if (access->buffer != no_buffer)
        groups[plan_.buffers[access->buffer].group].push_back({&kernel, access});
    }
  }
  const auto only_reads = [](Use use) { return !use.kernel->write_to(use.access->buffer); };
  const auto adds = [](Use use) { return only_adds(*use.kernel, use.access); };
  const auto is_deferred = [&](Use use) { return use.kernel->folds_along(axis); };
  return std::ranges::all_of(groups, [&](auto& group) {
    std::vector<Use>& uses = group.second;
    if (std::ranges::all_of(uses, adds)) std::erase_if(uses, is_deferred);
    // Within one kernel, the planner has already made reads and writes meet point by point.
    const auto is_first_kernel = [&](Use use) { return use.kernel == uses[0].kernel; };
    const auto stays_in_block = [&](Use use) {
      return use.access->buffer == uses[0].access->buffer &&
             use.access->strides[axis] == uses[0].access->strides[axis] &&
             owns_digit(use.kernel->space, *use.access, axis);
    };
    return std::ranges::all_of(uses, only_reads) || std::ranges::all_of(uses, is_first_kernel) ||
           std::ranges::all_of(uses, stays_in_block);
  });
}

std::pair<std::vector<Kernel>, std::size_t> FramedKernels::release() {
  std::vector<Kernel> kernels;
  for (Link& link : links_) kernels.push_back(std::move(link.kernel));
  if (depth_ == 0) {
    for (Kernel& kernel : kernels) insert_axis(kernel, 0, {});
    return {std::move(kernels), 1};
  }
  std::vector<Access*> accesses;
  for (Kernel& kernel : kernels) std::ranges::copy(kernel.accesses(), std::back_inserter(accesses));
  for (std::size_t axis = depth_; axis-- > 1;) {
    const SpaceAxis outer = kernels[0].space[axis - 1], inner = kernels[0].space[axis];
    const auto walks_as_one = [&](const Access* access) {
      return access->strides[axis - 1] == access->strides[axis] * inner.extent;
    };
    if (outer.length != no_buffer || inner.length != no_buffer ||
        !std::ranges::all_of(accesses, walks_as_one))
      continue;
    for (Access* access : accesses) access->strides.erase(access->strides.begin() + axis - 1);
    for (Kernel& kernel : kernels) {
      kernel.space[axis - 1].extent *= inner.extent;
      kernel.space.erase(kernel.space.begin() + axis);
    }
    --depth_;
  }
  return {std::move(kernels), depth_};
}

}  // namespace weft::detail
