#include "dsl/ir/views.hpp"
#include "dsl/core/fail.hpp"

#include <algorithm>

#include <numeric>

namespace weft::detail {
namespace {

struct Cut {
  std::int64_t first, count, step;
};

Cut cut_of(const Range& range, std::int64_t extent) {
  const std::int64_t step = std::clamp(range.step, -max_extent, max_extent);
  const std::int64_t lowest = step > 0 ? 0 : -1, highest = lowest + extent;
  const auto place = [&](std::int64_t given, std::int64_t open) {
    return given == Range::open ? open
                                : std::clamp(given < 0 ? given + extent : given, lowest, highest);
  };
  const std::int64_t begin = place(range.begin, step > 0 ? lowest : highest);
  const std::int64_t end = place(range.end, step > 0 ? highest : lowest);
  return {begin, std::max<std::int64_t>((end - begin + step + (step > 0 ? -1 : 1)) / step, 0),
          step};
}

/// An axis that is bound later is taken to hold a range whose limits both count from one end.
Value sliced_before_binding(const Value& x, int axis, const Range& range) {
  // People write a larger limit to mean the far end.
  constexpr std::int64_t far = 1 << 20;
  const auto follows_end = [](std::int64_t limit, bool if_open) {
    return limit == Range::open ? if_open : limit >= far || (limit < 0 && limit > -far);
  };
  const std::int64_t count = cut_of(range, far).count;
  if (count == far) return x;
  const bool is_fixed =
      follows_end(range.begin, range.step < 0) == follows_end(range.end, range.step > 0);
  return narrowed(x, axis, 0, is_fixed ? count : Axis::dynamic);
}

}  // namespace

Value narrowed(const Value& x, int axis, std::int64_t first, std::int64_t count,
               std::int64_t step) {
  Dimensions dimensions = x.dimensions();
  Dimension& cut = dimensions[axis];
  const std::int64_t skipped = count > 0 ? first * cut.stride : 0;
  cut.axis = {count, cut.axis.label};
  if (count > 1) cut.stride *= step;
  return x.viewed(dimensions, skipped);
}

Value sliced(const Value& x, int axis, const Range& range) {
  if (range.step == 0) fail("a slice's step can't be 0");
  const auto is_from_end = [](std::int64_t given) { return given < 0 && given != Range::open; };
  const bool needs_end = range.step < 0 || is_from_end(range.begin) || is_from_end(range.end);
  const std::int64_t extent = needs_end ? fixed_extent(x.shape, axis) : x.shape.axes()[axis].extent;
  if (extent < 0) return sliced_before_binding(x, axis, range);
  const auto [first, count, step] = cut_of(range, extent);
  return narrowed(x, axis, first, count, step);
}

Value selected(const Value& x, int axis, std::int64_t index) {
  const std::int64_t extent = index < 0 ? fixed_extent(x.shape, axis) : x.shape.axes()[axis].extent;
  if (extent >= 0 && (index < -extent || index >= extent))
    fail("index {} is outside axis {} of shape {}", index, axis, x.shape);
  Dimensions dimensions = x.dimensions();
  const std::int64_t skipped = (index < 0 ? index + extent : index) * dimensions[axis].stride;
  dimensions.erase(dimensions.begin() + axis);
  return x.viewed(dimensions, skipped);
}

Value squeezed(const Value& x, const std::vector<int>& axes) {
  const Dimensions all = x.dimensions();
  Dimensions kept;
  for (int axis = 0; axis < x.shape.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) kept.push_back(all[axis]);
  }
  return x.viewed(kept);
}

Value unsqueezed(const Value& x, int position) {
  const int rank = x.shape.rank(), place = position < 0 ? position + rank + 1 : position;
  if (place < 0 || place > rank) fail("shape {} can't gain an axis at {}", x.shape, position);
  Dimensions dimensions = x.dimensions();
  // It joins the row of the axis that it displaces; at the end, the output row if it can.
  const int row = place < rank              ? dimensions[place].row
                  : x.shape.input().empty() ? output_row
                                            : input_row;
  dimensions.insert(dimensions.begin() + place, {{1}, row, 0});
  return x.viewed(dimensions);
}

Value unfolded(const Value& x, int axis, const Window& window) {
  if (window.size < 1 || window.step < 1 || window.dilation < 1) {
    fail("a window's size, step and dilation must be positive");
  }
  const std::int64_t span = checked_product(window.dilation, window.size - 1) + 1,
                     extent = fixed_extent(x.shape, axis);
  if (extent >= 0 && span > extent)
    fail("a window that spans {} doesn't fit axis {} of shape {}", span, axis, x.shape);
  Dimensions dimensions =
      sliced(x, axis, {0, span > 1 ? 1 - span : Range::open, window.step}).dimensions();
  const Dimension points = narrowed(x, axis, 0, window.size, window.dilation).dimensions()[axis];
  dimensions.insert(dimensions.begin() + axis + 1, {{window.size}, points.row, points.stride});
  return x.viewed(dimensions);
}

std::optional<Value> reshaped(const Value& x, const Shape& shape) {
  Space runs;
  for (const Axis& axis : x.shape.axes()) runs.push_back({axis.extent});
  Access access{.strides = x.strides};
  std::vector<int> order(runs.size());
  std::iota(order.begin(), order.end(), 0);
  rearrange_axes(runs, std::array{&access}, order);

  // Each new axis must lie within one run of evenly spaced elements.
  Dimensions dimensions = dimensions_of(shape, packed_strides(shape));
  for (std::size_t axis = dimensions.size(); axis-- > 0 && shape.size() > 0;) {
    const std::int64_t extent = dimensions[axis].axis.extent;
    if (extent == 1) continue;
    if (runs.back().extent % extent != 0) return std::nullopt;
    dimensions[axis].stride = access.strides.back();
    access.strides.back() *= extent;
    runs.back().extent /= extent;
    if (runs.back().extent > 1) continue;
    runs.pop_back();
    access.strides.pop_back();
  }
  return x.viewed(dimensions);
}

std::int64_t fixed_extent(const Shape& shape, int axis) {
  if (shape.axes()[axis].has_length())
    fail("axis {} of shape {} has a run-time length, so its end isn't known", axis, shape);
  return shape.axes()[axis].extent;
}

Shape with_extent(const Shape& shape, int axis, std::int64_t extent) {
  Dimensions dimensions = dimensions_of(shape);
  dimensions[axis].axis = {extent, dimensions[axis].axis.label};
  return shape_from(dimensions);
}

}  // namespace weft::detail
