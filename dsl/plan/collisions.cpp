// A window in the target, as in a convolution's gradient, sends many points to one element. With
// that element's place as an axis, the window becomes a reduction, which threads can share.
//
//   a0[2*o+k] =+ a1[o] * a2[k], k<3    ->    a0[2*p] =+ a1[p-j] * a2[2*j], j<2;  a0[2*o+1] =+ …
#include "dsl/plan/axes.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace weft::detail {
namespace {

/// Strides of 2 and 3 in three dimensions take 8 and 27.
constexpr std::size_t most_phases = 64;

/// Turns each bound on one axis into a shorter axis. False if no point is left.
bool tighten(Kernel& kernel) {
  std::vector<Bound>& bounds = kernel.head->bounds;
  for (std::size_t at = bounds.size(); at-- > 0;) {
    const Bound bound = bounds[at];
    const auto [lowest, highest] = reach(kernel.space, bound.position);
    if (highest < 0 || lowest >= bound.limit) return false;
    if (lowest < 0 || highest >= bound.limit) {
      const AxisList axes = moving_axes(kernel.space, bound.position);
      if (axes.size() != 1 || kernel.space[axes[0]].length != no_buffer) continue;
      const auto [begin, end] =
          bound.indices_inside(bound.position.offset, axes[0], kernel.space[axes[0]].extent);
      if (begin == end) return false;
      restrict_axis(kernel, axes[0], begin, end - begin);
    }
    bounds.erase(bounds.begin() + static_cast<std::ptrdiff_t>(at));
  }
  return true;
}

struct Overlap {
  /// The longer axis, and the window's.
  int along, window;
};

/// The finest two axes of which one reaches past a step of the other.
std::optional<Overlap> find_overlap(const Kernel& kernel) {
  const Access& target = kernel.head->target;
  std::vector<int> order = stride_order(target);
  std::erase_if(order, [&](int axis) {
    return target.strides[axis] == 0 || kernel.space[axis].extent == 1 ||
           kernel.space[axis].length != no_buffer;
  });
  for (auto coarse = order.rbegin(); coarse != order.rend(); ++coarse) {
    for (auto fine = order.rbegin(); fine != coarse; ++fine) {
      const std::int64_t extent = kernel.space[*fine].extent;
      if (std::abs(target.strides[*fine]) * (extent - 1) < std::abs(target.strides[*coarse]))
        continue;
      return extent >= kernel.space[*coarse].extent ? Overlap{*fine, *coarse}
                                                    : Overlap{*coarse, *fine};
    }
  }
  return std::nullopt;
}

/// Replaces `along` by `along + ratio * window`. False if a bound that keeps the target in its
/// buffer would come to depend on the window.
bool fold_window(Kernel& kernel, Overlap overlap) {
  Write& head = *kernel.head;
  const auto [along, window] = overlap;
  const std::int64_t ratio = head.target.strides[window] / head.target.strides[along];
  const auto is_kept = [&](int axis) { return head.target.strides[axis] != 0; };
  for (const Bound& bound : head.bounds) {
    const Strides& strides = bound.position.strides;
    if (std::ranges::all_of(moving_axes(kernel.space, bound.position), is_kept) &&
        strides[window] != ratio * strides[along])
      return false;
  }
  Bound inside{{.strides = Strides(kernel.space.size(), 0)}, kernel.space[along].extent};
  inside.position.strides[along] = 1;
  head.bounds.push_back(inside);
  const std::int64_t span = ratio * (kernel.space[window].extent - 1);
  for (Access* access : kernel.accesses())
    access->strides[window] -= ratio * access->strides[along];
  restrict_axis(kernel, along, std::min<std::int64_t>(span, 0), inside.limit + std::abs(span));
  return true;
}

bool add_phases(Kernel kernel, std::vector<Kernel>& phases) {
  if (!tighten(kernel)) return true;
  if (!may_collide(kernel.space, kernel.head->target)) {
    kernel.head->classify(kernel.space);
    phases.push_back(std::move(kernel));
    return phases.size() <= most_phases;
  }
  const std::optional<Overlap> overlap = find_overlap(kernel);
  if (!overlap) return false;
  // Only every so many points of the window land on the other axis's grid.
  const Strides& strides = kernel.head->target.strides;
  const std::int64_t extent = kernel.space[overlap->window].extent,
                     period = std::abs(strides[overlap->along]) /
                              std::gcd(strides[overlap->along], strides[overlap->window]);
  if (period == 1) return fold_window(kernel, *overlap) && add_phases(std::move(kernel), phases);
  for (std::int64_t first = 0; first < std::min(period, extent); ++first) {
    Kernel phase = kernel;
    restrict_axis(phase, overlap->window, first, divide_up(extent - first, period), period);
    if (!add_phases(std::move(phase), phases)) return false;
  }
  return true;
}

}  // namespace

std::optional<std::vector<Kernel>> without_collisions(const Kernel& kernel) {
  std::vector<Kernel> phases;
  if (!add_phases(kernel, phases)) return std::nullopt;
  return phases;
}

}  // namespace weft::detail
