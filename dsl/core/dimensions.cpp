#include "dsl/core/dimensions.hpp"
#include "dsl/core/fail.hpp"

#include <algorithm>

namespace weft::detail {

std::span<const Axis> row_of(const Shape& shape, int row) {
  return row == batch_row ? shape.batch() : row == output_row ? shape.output() : shape.input();
}

Dimensions dimensions_of(const Shape& shape, const Strides& strides) {
  Dimensions dimensions;
  for (int row = 0; row < row_count; ++row) {
    for (const Axis& axis : row_of(shape, row)) {
      dimensions.push_back({axis, row, strides.empty() ? 0 : strides[dimensions.size()]});
    }
  }
  return dimensions;
}

Shape shape_from(const Dimensions& dimensions) {
  SmallVector<Axis, 5> rows[row_count];
  for (const Dimension& dimension : dimensions) rows[dimension.row].push_back(dimension.axis);
  const auto axes = [&](int row) {
    return std::span<const Axis>(rows[row].data(), rows[row].size());
  };
  return {axes(batch_row), axes(input_row), axes(output_row)};
}

Sketch sketch_of(const Shape& shape) {
  Sketch sketch;
  for (int row = 0; row < row_count; ++row) {
    const std::span<const Axis> axes = row_of(shape, row);
    sketch.rows[row] = {true, {axes.begin(), axes.end()}};
  }
  return sketch;
}

Shape shape_from(const Sketch& sketch) {
  return {sketch.rows[batch_row].axes, sketch.rows[input_row].axes, sketch.rows[output_row].axes};
}

std::string to_string(const Sketch& sketch) {
  std::string text;
  write_sketch(sketch, "_", [&](std::string_view piece) { text += piece; });
  return text;
}

bool is_static(const Shape& shape) {
  return std::ranges::all_of(shape.axes(), [](const Axis& axis) { return axis.extent >= 0; });
}

bool has_lengths(const Shape& shape) {
  return std::ranges::any_of(shape.axes(), &Axis::has_length);
}

Shape without_lengths(const Shape& shape) {
  if (!has_lengths(shape)) return shape;
  Dimensions dimensions = dimensions_of(shape);
  for (Dimension& dimension : dimensions) {
    if (dimension.axis.has_length()) dimension.axis.name = {};
  }
  return shape_from(dimensions);
}

Strides packed_strides(const Shape& shape) {
  const std::span<const Axis> axes = shape.axes();
  Strides strides(axes.size(), 1);
  for (std::size_t i = axes.size(); i > 1; --i) {
    strides[i - 2] = strides[i - 1] * std::max<std::int64_t>(axes[i - 1].extent, 1);
  }
  return strides;
}

bool are_packed(const Shape& shape, const Strides& strides) {
  const std::span<const Axis> axes = shape.axes();
  std::int64_t expected = 1;
  for (std::size_t i = axes.size(); i-- > 0; expected *= axes[i].extent) {
    if (axes[i].extent != 1 && strides[i] != expected) return shape.size() == 0;
  }
  return true;
}

int find_axis(const Shape& shape, const AxisId& axis) {
  const int rank = shape.rank();
  if (axis.label.empty()) {
    if (axis.position < -rank || axis.position >= rank)
      fail("shape {} has no axis {}", shape, axis.position);
    return axis.position < 0 ? axis.position + rank : axis.position;
  }
  const auto count = std::ranges::count(shape.axes(), axis.label, &Axis::label);
  if (count != 1)
    fail("shape {} has {} labelled {}", shape, count == 0 ? "no axis" : "several axes", axis.label);
  return static_cast<int>(std::ranges::find(shape.axes(), axis.label, &Axis::label) -
                          shape.axes().begin());
}

std::vector<int> find_axes(const Shape& shape, const Axes& axes) {
  std::vector<int> places;
  for (const AxisId& axis : axes.ids) {
    const int place = find_axis(shape, axis);
    if (std::ranges::count(places, place) > 0)
      fail("axis {} of shape {} is named twice", place, shape);
    places.push_back(place);
  }
  return places;
}

std::int64_t checked_product(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product > max_extent || product < -max_extent) {
    fail("a size overflows: {} times {} is more than 2^58", a, b);
  }
  return product;
}

std::int64_t checked_sum(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum) || sum > max_extent)
    fail("a size overflows: {} plus {} is more than 2^58", a, b);
  return sum;
}

}  // namespace weft::detail

weft::Axes::Axes(const char* label) : ids{label} {}
weft::Axes::Axes(std::initializer_list<AxisId> list) : ids(list) {}
weft::Axes::Axes(const std::vector<int>& places) : ids(places.begin(), places.end()) {}
