// A window in the target, as in a convolution's gradient, sends many points to one element. With
// that element's place as an axis, the window becomes a reduction, which needs no atomics.
#include "dsl/plan/axes.hpp"
#include "kernels/hip/plan/methods.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

namespace weft::detail::hip {
namespace {

/// Strides of 2 and 3 in three dimensions take 8 and 27.
constexpr std::size_t most_phases = 64;

std::int64_t quotient_below(std::int64_t a, std::int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

/// Turns each bound on one axis into a shorter axis. False if no point is left.
bool tighten(Kernel& kernel) {
  std::vector<Bound>& bounds = kernel.head->bounds;
  for (std::size_t at = bounds.size(); at-- > 0;) {
    const Bound bound = bounds[at];
    const auto [lowest, highest] = reach(kernel.space, bound.position);
    if (highest < 0 || lowest >= bound.limit) return false;
    if (lowest < 0 || highest >= bound.limit) {
      const AxisSet axes = axes_moving(kernel.space, bound.position);
      const int axis = std::countr_zero(axes);
      if (!std::has_single_bit(axes) || kernel.space[axis].length != no_buffer) continue;
      const std::int64_t stride = bound.position.strides[axis], step = std::abs(stride);
      // Seen from the other end, a falling position rises.
      const std::int64_t start =
          stride > 0 ? bound.position.offset : bound.limit - 1 - bound.position.offset;
      const std::int64_t first = std::max<std::int64_t>(-quotient_below(start, step), 0),
                         last = std::min(quotient_below(bound.limit - 1 - start, step),
                                         kernel.space[axis].extent - 1);
      if (last < first) return false;
      restrict_axis(kernel, axis, first, last - first + 1);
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
  const AxisSet kept = axes_moving(kernel.space, head.target);
  for (const Bound& bound : head.bounds) {
    const Strides& strides = bound.position.strides;
    if ((axes_moving(kernel.space, bound.position) & ~kept) == 0 &&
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

}  // namespace weft::detail::hip
