#include "dsl/ir/access.hpp"
#include "dsl/core/rounding.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace weft::detail {

std::pair<std::int64_t, std::int64_t> Bound::indices_inside(std::int64_t start, int axis,
                                                            std::int64_t count) const {
  const std::int64_t step = std::abs(position.strides[axis]);
  // Seen from the other end, a falling position rises.
  if (position.strides[axis] < 0) start = limit - 1 - start;
  const auto first_to_reach = [&](std::int64_t value) {
    return value <= start ? 0 : step == 0 ? count : std::min(divide_up(value - start, step), count);
  };
  const std::int64_t begin = first_to_reach(0), end = first_to_reach(limit);
  if (begin >= end) return {0, 0};
  return {begin, end};
}

double point_count(const Space& space) {
  double count = 1;
  for (const SpaceAxis& axis : space) count *= static_cast<double>(axis.extent);
  return count;
}

double point_count(const Space& space, const AxisList& axes) {
  double points = 1;
  for (const int axis : axes) points *= static_cast<double>(space[axis].extent);
  return points;
}

bool has_lengths(const Space& space) {
  return std::ranges::any_of(space, [](const SpaceAxis& axis) { return axis.length != no_buffer; });
}

std::int64_t footprint(const Space& space, const Access& access) {
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < space.size(); ++axis) {
    if (access.strides[axis] != 0) count = checked_product(count, space[axis].extent);
  }
  return count;
}

AxisList all_axes(const Space& space) {
  AxisList axes(space.size());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

AxisList moving_axes(const Space& space, const Access& access) {
  AxisList axes;
  for (int axis = 0; axis < std::ssize(space); ++axis) {
    if (access.strides[axis] != 0 && space[axis].extent != 1) axes.push_back(axis);
  }
  return axes;
}

std::optional<std::int64_t> step_along(const Space& space, const Access& access,
                                       const Bound& bound) {
  std::optional<std::int64_t> step;
  for (const int axis : moving_axes(space, bound.position)) {
    step = step.value_or(access.strides[axis] / bound.position.strides[axis]);
    if (access.strides[axis] != *step * bound.position.strides[axis]) return std::nullopt;
  }
  return step;
}

std::pair<std::int64_t, std::int64_t> reach(const Space& space, const Access& access) {
  std::int64_t lowest = access.offset, highest = access.offset;
  for (std::size_t axis = 0; axis < space.size(); ++axis) {
    (access.strides[axis] < 0 ? lowest : highest) +=
        access.strides[axis] * (space[axis].extent - 1);
  }
  return {lowest, highest};
}

bool stands_still(const Space& space, const Access& access) {
  for (std::size_t axis = 0; axis < space.size(); ++axis) {
    if (access.strides[axis] == 0 && space[axis].extent != 1) return true;
  }
  return false;
}

bool may_collide(const Space& space, const Access& access) {
  // Each axis must step over all that the finer ones reach.
  for (std::size_t axis = 0; axis < space.size(); ++axis) {
    const std::int64_t stride = std::abs(access.strides[axis]);
    if (stride == 0 || space[axis].extent <= 1) continue;
    std::int64_t span = 0;
    for (std::size_t finer = 0; finer < space.size(); ++finer) {
      const std::int64_t step = std::abs(access.strides[finer]);
      if (finer != axis && step <= stride) span += step * (space[finer].extent - 1);
    }
    if (span >= stride) return true;
  }
  return false;
}

bool same_elements(const Space& space, const Access& a, const Access& b) {
  for (std::size_t axis = 0; axis < space.size(); ++axis) {
    if (a.strides[axis] != b.strides[axis] && space[axis].extent != 1) return false;
  }
  return a.buffer == b.buffer && a.offset == b.offset && a.index_stride == 0 && b.index_stride == 0;
}

bool same_lengths(const Space& first, const Access& a, const Space& second, const Access& b) {
  const auto lengths_of = [](const Space& space, const Access& access) {
    SmallVector<std::pair<int, std::int64_t>, 2> lengths;
    for (std::size_t axis = 0; axis < space.size(); ++axis) {
      if (space[axis].length != no_buffer && space[axis].extent != 1 && access.strides[axis] != 0)
        lengths.emplace_back(space[axis].length, access.strides[axis]);
    }
    return lengths;
  };
  return std::ranges::is_permutation(lengths_of(first, a), lengths_of(second, b));
}

Space moving_space(Space space, const Access& access) {
  for (std::size_t axis = 0; axis < space.size(); ++axis) {
    if (access.strides[axis] == 0) space[axis] = {};
  }
  return space;
}

Access packed_like(const Space& space, const Access& access, int buffer) {
  Access packed{buffer, 0, Strides(space.size(), 0)};
  std::int64_t size = 1;
  const std::vector<int> order = stride_order(access);
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    if (access.strides[*axis] != 0 && space[*axis].extent != 1)
      packed.strides[*axis] = std::exchange(size, size * space[*axis].extent);
  }
  return packed;
}

void split_axis(Space& space, std::span<Access* const> accesses, std::size_t axis,
                std::int64_t inner) {
  for (Access* access : accesses) {
    const std::int64_t stride = access->strides[axis];
    access->strides.insert(access->strides.begin() + axis, stride * inner);
  }
  space[axis].extent /= inner;
  space.insert(space.begin() + axis + 1, {inner});
}

std::vector<int> stride_order(const Access& access) {
  std::vector<int> order(access.strides.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](int axis) { return std::pair(-std::abs(access.strides[axis]), axis); });
  return order;
}

AxisMap AxisMap::trivial(const Space& from, const Space& to) {
  AxisMap map;
  map.rank_ = to.size();
  map.axes_.assign(from.size(), {.strides = Strides(to.size(), 0)});
  return map;
}

std::optional<AxisMap> AxisMap::between(const Space& from, const Access& from_access,
                                        const Space& to, const Access& to_access) {
  // Writes the offset and each stride in the mixed radix of `from`, and checks that no digit
  // carries.
  AxisMap map = trivial(from, to);
  std::int64_t offset = to_access.offset - from_access.offset;
  Strides strides = to_access.strides;
  for (std::size_t axis = 0; axis < to.size(); ++axis)
    strides[axis] *= to[axis].extent == 1 ? 0 : 1;
  for (const int digit : stride_order(from_access)) {
    const std::int64_t radix = from_access.strides[digit];
    if (from[digit].extent == 1) continue;
    if (radix <= 0) return std::nullopt;
    Access& index = map.axes_[digit];
    index.offset = offset / radix;
    offset %= radix;

    for (std::size_t axis = 0; axis < to.size(); ++axis) {
      index.strides[axis] = strides[axis] / radix;
      strides[axis] %= radix;
    }
    const auto [lowest, highest] = reach(to, index);
    if (lowest < 0 || highest >= from[digit].extent) return std::nullopt;
  }
  if (offset != 0 || std::ranges::count(strides, 0) != std::ssize(strides)) return std::nullopt;
  return map;
}

Access AxisMap::operator()(const Access& access) const {
  Access mapped{access.buffer, access.offset, Strides(rank_, 0), access.index_stride,
                access.index_limit};
  for (std::size_t digit = 0; digit < axes_.size(); ++digit) {
    mapped.offset += access.strides[digit] * axes_[digit].offset;
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      mapped.strides[axis] += access.strides[digit] * axes_[digit].strides[axis];
    }
  }
  return mapped;
}

void rearrange_axes(Space& space, std::span<Access* const> accesses,
                    const std::vector<int>& order) {
  Space joined;
  SmallVector<int, 8> innermost;
  for (const int axis : order) {
    if (space[axis].extent == 1) continue;
    const auto walks_as_one = [&](const Access* access) {
      return access->strides[innermost.back()] == access->strides[axis] * space[axis].extent;
    };
    if (!joined.empty() && joined.back().length == no_buffer && space[axis].length == no_buffer &&
        std::ranges::all_of(accesses, walks_as_one)) {
      joined.back().extent = checked_product(joined.back().extent, space[axis].extent);
      innermost.back() = axis;
    } else {
      joined.push_back(space[axis]);
      innermost.push_back(axis);
    }
  }
  for (Access* access : accesses) {
    Strides strides;
    for (const int axis : innermost) strides.push_back(access->strides[axis]);
    access->strides = strides;
  }
  space = joined;
}

}  // namespace weft::detail
