// Changes to a kernel's axes, which every access follows.
#pragma once
#include "dsl/plan/plan.hpp"

#include <cstddef>
#include <cstdint>

namespace weft::detail {

/// Keeps the `count` points `first + step * i` of an axis.
void restrict_axis(Kernel& kernel, std::size_t axis, std::int64_t first, std::int64_t count,
                   std::int64_t step = 1);

/// Makes one axis two, of which the second has the extent `inner`.
void split_axis(Kernel& kernel, std::size_t axis, std::int64_t inner);

/// Nothing moves along the new axis.
void insert_axis(Kernel& kernel, std::size_t place, SpaceAxis axis);

/// It has one point.
void erase_axis(Kernel& kernel, std::size_t axis);

void move_axis_forward(Kernel& kernel, std::size_t from, std::size_t to);

}  // namespace weft::detail
