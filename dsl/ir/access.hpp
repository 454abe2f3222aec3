// The index model: an iteration space, and affine maps from it into buffers.
#pragma once
#include "dsl/core/dimensions.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace weft::detail {

inline constexpr int no_buffer = -1;

struct SpaceAxis {
  std::int64_t extent = 1;
  /// The buffer that holds the run-time length, if the extent is a capacity.
  int length = no_buffer;

  friend bool operator==(const SpaceAxis&, const SpaceAxis&) = default;
};
using Space = SmallVector<SpaceAxis, 5>;
/// Axes of a space. Where one flat number runs through them, the last is the fastest.
using AxisList = std::vector<int>;

/// The element `offset + Σ strides[axis] * point[axis]`, plus `index_stride` times any index that
/// is data. Without a buffer it is just that number.
struct Access {
  int buffer = no_buffer;
  std::int64_t offset = 0;
  Strides strides{};
  std::int64_t index_stride = 0;
  /// A check has made sure that such an index is at least 0 and below this.
  std::int64_t index_limit = 0;

  std::int64_t at(const std::int64_t* point) const {
    std::int64_t place = offset;
    for (std::size_t axis = 0; axis < strides.size(); ++axis) place += strides[axis] * point[axis];
    return place;
  }
  /// The same elements of another buffer.
  Access in(int other) const {
    Access moved = *this;
    moved.buffer = other;
    return moved;
  }
  /// Makes index i along an axis what `first + step * i` was.
  void resample(std::size_t axis, std::int64_t first, std::int64_t step) {
    offset += first * strides[axis];
    strides[axis] *= step;
  }
  friend bool operator==(const Access&, const Access&) = default;
};

/// Points at which the position is negative, or reaches the limit, are skipped.
struct Bound {
  Access position;
  std::int64_t limit = 0;

  /// The first of `count` steps along an axis from the position `start` that is inside, and the
  /// first after those. Both are 0 if none is.
  std::pair<std::int64_t, std::int64_t> indices_inside(std::int64_t start, int axis,
                                                       std::int64_t count) const;
};

/// To the next point in row-major order.
inline void advance(std::int64_t* point, std::span<const std::int64_t> extents) {
  for (std::size_t axis = extents.size(); axis-- > 0; point[axis] = 0) {
    if (++point[axis] < extents[axis]) return;
  }
}

/// As a double, since only costs are made of it.
double point_count(const Space& space);
double point_count(const Space& space, const AxisList& axes);
bool has_lengths(const Space& space);
/// The number of points along the axes that the access moves with.
std::int64_t footprint(const Space& space, const Access& access);

AxisList all_axes(const Space& space);
/// The axes of more than one point that it moves along.
AxisList moving_axes(const Space& space, const Access& access);
/// How far an access moves for each step of a bound's position, if it is the same along each of the
/// position's axes.
std::optional<std::int64_t> step_along(const Space& space, const Access& access,
                                       const Bound& bound);
/// The lowest and the highest element that it reaches.
std::pair<std::int64_t, std::int64_t> reach(const Space& space, const Access& access);
/// Whether it stands still along some axis: a load then broadcasts, and a target reduces.
bool stands_still(const Space& space, const Access& access);
/// Whether two points that differ along the axes it moves with may reach one element.
bool may_collide(const Space& space, const Access& access);
/// Whether both reach the same element at every point.
bool same_elements(const Space& space, const Access& a, const Access& b);

/// Whether two accesses, each in its own space, have the same run-time lengths at the same strides.
bool same_lengths(const Space& first, const Access& a, const Space& second, const Access& b);
/// The space with only the axes that the access moves with.
Space moving_space(Space space, const Access& access);
/// A packed layout of those axes, in the order that the access has them.
Access packed_like(const Space& space, const Access& access, int buffer);

/// Gives each axis of one space as an affine function of the axes of another.
class AxisMap {
 public:
  /// The map under which `from_access` reaches, at each point of `to`, the element that `to_access`
  /// does; if there is an affine one.
  static std::optional<AxisMap> between(const Space& from, const Access& from_access,
                                        const Space& to, const Access& to_access);
  /// For a space of one point.
  static AxisMap trivial(const Space& from, const Space& to);

  Access operator()(const Access& access) const;

 private:
  std::vector<Access> axes_;
  std::size_t rank_ = 0;
};

/// Puts the axes in this order, drops those of extent 1, and joins neighbours that every access
/// walks as one.
void rearrange_axes(Space& space, std::span<Access* const> accesses, const std::vector<int>& order);

/// Makes one axis two, of which the second has the extent `inner`.
void split_axis(Space& space, std::span<Access* const> accesses, std::size_t axis,
                std::int64_t inner);

/// The axes from the largest stride to the smallest; those of stride 0 come last.
std::vector<int> stride_order(const Access& access);

}  // namespace weft::detail
