// Cuts a space with bounds or colliding writes into boxes that have neither, so that the inner
// loops never test anything. A padded 3×3 window becomes its interior and eight borders.
#include "dsl/plan/axes.hpp"
#include "kernels/cpu/execute/executors.hpp"

namespace weft::detail::cpu {
namespace {

constexpr std::size_t max_boxes = 4096;

Kernel restricted(Kernel kernel, int axis, std::int64_t begin, std::int64_t end) {
  restrict_axis(kernel, axis, begin, end - begin);
  return kernel;
}

/// Whether it reduces over the places of its windows, as the gradient of their weights does.
bool keeps_only_taps(const Kernel& kernel) {
  const Write& head = *kernel.head;
  const auto reduces_places = [&](const Bound& bound) {
    std::int64_t kept = 1, reduced = 1;
    for (std::size_t axis = 0; axis < kernel.space.size(); ++axis) {
      if (bound.position.strides[axis] != 0)
        (head.target.strides[axis] != 0 ? kept : reduced) *= kernel.space[axis].extent;
    }
    return reduced > 2 * kept;
  };
  return head.clears() && !head.bounds.empty() && !has_lengths(kernel.space) &&
         std::ranges::all_of(head.bounds, reduces_places);
}

class Splitter {
 public:
  std::vector<Kernel> boxes;

  bool split(const Kernel& kernel) {
    if (!kernel.head->bounds.empty()) return split_bound(kernel);
    if (may_collide(kernel.space, kernel.head->target)) return split_collision(kernel);
    boxes.push_back(kernel);
    return boxes.size() <= max_boxes;
  }

 private:
  using Range = std::pair<std::int64_t, std::int64_t>;

  bool split_bound(Kernel kernel) {
    Write& head = *kernel.head;
    const Bound bound = head.bounds.back();
    head.bounds.pop_back();
    AxisList axes = moving_axes(kernel.space, bound.position);
    if (axes.empty())
      return (bound.position.offset < 0 || bound.position.offset >= bound.limit) || split(kernel);
    // A clearing head is cut along the axis that it keeps, so that each element is in one box. Cuts
    // along the short axis part colliding writes, and along the long one they leave a large
    // interior.
    const int sign = may_collide(kernel.space, head.target) ? 1 : -1;
    std::ranges::sort(axes, {}, [&](int axis) {
      return std::pair(head.clears() && head.target.strides[axis] == 0,
                       sign * kernel.space[axis].extent);
    });
    const int outer = axes.front(), inner = axes.back();
    const auto range_at = [&](std::int64_t index) {
      return bound.indices_inside(bound.position.offset + index * bound.position.strides[outer],
                                  inner, kernel.space[inner].extent);
    };
    const auto split_part = [&](Kernel part, Range range) {
      if (range != Range())
        return split(restricted(std::move(part), inner, range.first, range.second));
      // Where nothing is folded, a clearing head still has to leave the neutral element.
      return !head.clears() || split(emptied(std::move(part)));
    };
    if (outer == inner) return split_part(kernel, range_at(0));
    for (std::int64_t begin = 0, end = 0; begin < kernel.space[outer].extent; begin = end) {
      const Range range = range_at(begin);
      while (end < kernel.space[outer].extent && range_at(end) == range) ++end;
      if (!split_part(restricted(kernel, outer, begin, end), range)) return false;
    }
    return true;
  }

  /// Takes one index at a time of the shortest axis that helps.
  bool split_collision(const Kernel& kernel) {
    const Access& target = kernel.head->target;
    std::vector<int> axes = stride_order(target);
    std::ranges::stable_sort(axes, {}, [&](int axis) { return -kernel.space[axis].extent; });
    Space apart(kernel.space.size());
    for (const int axis : axes) {
      apart[axis] = kernel.space[axis];
      if (!may_collide(apart, target)) continue;
      if (kernel.space[axis].length != no_buffer) return false;
      for (std::int64_t index = 0; index < kernel.space[axis].extent; ++index) {
        if (!split(restricted(kernel, axis, index, index + 1))) return false;
      }
      break;
    }
    return true;
  }
};

}  // namespace

Kernel emptied(Kernel kernel) {
  Write& head = *kernel.head;
  const Type type = head.formula[head.value].type;
  head.formula = {};
  head.value = head.formula.constant(neutral_of(*head.fold(), type), type);
  head.bounds.clear();
  kernel.space = kernel.store_space();
  return kernel;
}

std::optional<std::vector<Kernel>> split_into_boxes(const Kernel& kernel) {
  Splitter splitter;
  if (!keeps_only_taps(kernel)) {
    const auto phases = kernel.head->is<kind::Windows>() && !has_lengths(kernel.space)
                            ? without_collisions(kernel)
                            : std::nullopt;
    for (const Kernel& phase : phases ? std::span(*phases) : std::span(&kernel, 1)) {
      if (!splitter.split(phase)) return std::nullopt;
    }
    return std::move(splitter.boxes);
  }
  // A box for each tap would read everything once for each. Boxes of places add up instead.
  Kernel sum = kernel;
  Kernel epilogue = sum.split_off_stores();
  splitter.boxes.push_back(emptied(sum));
  sum.head->fold_by(sum.head->fold());
  if (!splitter.split(sum)) return std::nullopt;
  if (!epilogue.stores.empty()) splitter.boxes.push_back(std::move(epilogue));
  return std::move(splitter.boxes);
}

}  // namespace weft::detail::cpu
