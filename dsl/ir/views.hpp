// Views of a value, which cost no statement. Those of a hollow value give an op's shape.
#pragma once
#include <weft/expr/movement.hpp>
#include "dsl/ir/builder.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace weft::detail {

/// `count` indices of an axis, from `first` on and `step` apart.
Value narrowed(const Value& x, int axis, std::int64_t first, std::int64_t count,
               std::int64_t step = 1);
Value sliced(const Value& x, int axis, const Range& range);
Value selected(const Value& x, int axis, std::int64_t index);
/// Drops these axes, which have extent 1.
Value squeezed(const Value& x, const std::vector<int>& axes);
Value unsqueezed(const Value& x, int position);
Value unfolded(const Value& x, int axis, const Window& window);
/// If the strides allow it.
std::optional<Value> reshaped(const Value& x, const Shape& shape);

/// Throws if the axis has a run-time length, for ops that need to know where it ends. It may give
/// `Axis::dynamic`.
std::int64_t fixed_extent(const Shape& shape, int axis);
/// The shape with another extent along one axis. A dynamic one has no name.
Shape with_extent(const Shape& shape, int axis, std::int64_t extent);

}  // namespace weft::detail
