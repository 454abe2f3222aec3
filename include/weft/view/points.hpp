// Points for a plot, from an array or from a tensor's `value()` or `grad()`.
// One axis holds each point's coordinates, and every index of the others is a point.
#pragma once
#include <weft/array/array.hpp>
#include <weft/expr/movement.hpp>
#include <weft/expr/pointwise.hpp>

#include <cstdint>
#include <source_location>
#include <vector>

namespace weft {

/// Coordinate `x` of each point: shape `n`.
template <ArrayLike X>
Array<double> points_1d(const X& values, std::int64_t x, const AxisId& axis = -1,
                        std::source_location where = std::source_location::current()) {
  return reshape(cast<double>(select(values, axis, x, where)), Shape{-1}, where);
}

/// Coordinates `x` and `y` of each point: shape `n,2`, as `Plot::scatter` takes.
template <ArrayLike X>
Array<double> points_2d(const X& values, std::int64_t x, std::int64_t y, const AxisId& axis = -1,
                        std::source_location where = std::source_location::current()) {
  const Array<typename X::value_type> array(values, where);
  return stack(std::vector{points_1d(array, x, axis, where), points_1d(array, y, axis, where)}, 1,
               where);
}

}  // namespace weft
