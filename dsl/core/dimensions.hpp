// A shape as a list that can be edited, with strides; and a shape as a sketch.
#pragma once
#include <weft/shape/axes.hpp>
#include <weft/shape/shape.hpp>
#include <weft/shape/sketch.hpp>
#include "dsl/core/small_vector.hpp"

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace weft::detail {

using Strides = SmallVector<std::int64_t, 5>;

struct Dimension {
  Axis axis;
  int row = output_row;
  std::int64_t stride = 0;
};
using Dimensions = SmallVector<Dimension, 5>;

/// With no strides given, they are 0.
Dimensions dimensions_of(const Shape& shape, const Strides& strides = {});
/// The dimensions are in memory order.
Shape shape_from(const Dimensions& dimensions);

Sketch sketch_of(const Shape& shape);
Shape shape_from(const Sketch& sketch);
std::string to_string(const Sketch& sketch);

/// Whether every extent is a number.
bool is_static(const Shape& shape);
bool has_lengths(const Shape& shape);
/// Each capacity becomes a plain extent.
Shape without_lengths(const Shape& shape);

Strides packed_strides(const Shape& shape);
bool are_packed(const Shape& shape, const Strides& strides);

/// The place of an axis in memory order. Throws if the shape has no such axis.
int find_axis(const Shape& shape, const AxisId& axis);
/// Each axis may come once.
std::vector<int> find_axes(const Shape& shape, const Axes& axes);

std::int64_t checked_product(std::int64_t a, std::int64_t b);
std::int64_t checked_sum(std::int64_t a, std::int64_t b);

}  // namespace weft::detail
