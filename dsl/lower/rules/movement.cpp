#include <weft/expr/movement.hpp>
#include <weft/shape/extents.hpp>
#include "dsl/ir/views.hpp"
#include "dsl/lower/rules/rules.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

template <class Lower>
NodeRef movement(std::string_view name, const NodeRef& x, Procedure::Traits traits,
                 const Lower& lower) {
  NodeRef node = make_procedure(
      name, node_in(x).type, {x}, traits,
      [lower](Builder& builder, Values operands) { return lower(builder, operands[0]); });
  node->rounded = true;
  return node;
}

constexpr Procedure::Traits view{.view = true}, same_view{.view = true, .same_shape = true};

Quantisation quantisation_in(const Builder& builder, const Value& x) {
  return x.buffer != no_buffer ? builder.program.buffers[x.buffer].quantisation : Quantisation();
}

bool same_codes(const Builder& builder, const Value& a, const Value& b) {
  const Quantisation first = quantisation_in(builder, a), second = quantisation_in(builder, b);
  return first.scale == second.scale && first.zero_point == second.zero_point;
}

/// A new buffer for elements like those of `x`.
Value blank_like(Builder& builder, const Value& x, const Shape& shape) {
  return builder.temporary(x.type, shape, quantisation_in(builder, x));
}

Value reshape(Builder& builder, const Value& x, const Shape& shape) {
  if (has_lengths(x.shape) || has_lengths(shape))
    fail("shape {} can't become {}: a run-time length keeps its axis; use rearrange", x.shape,
         shape);
  if (shape.size() != x.shape.size()) {
    fail("shape {} has {} elements, but shape {} has {}", x.shape, x.shape.size(), shape,
         shape.size());
  }
  const std::optional<Value> same_buffer = reshaped(x, shape);
  return same_buffer ? *same_buffer : *reshaped(builder.copy_as(x.type, x), shape);
}

/// A lone axis that has no number takes what the others leave; several are all looked up by name.
Shape fill_in(Builder& builder, const Shape& shape, const Shape& source) {
  const auto is_open = [](const Axis& axis) { return axis.extent < 0; };
  if (std::ranges::count_if(shape.axes(), is_open) != 1) return builder.resolve(shape);
  const auto open =
      static_cast<int>(std::ranges::find_if(shape.axes(), is_open) - shape.axes().begin());
  const std::int64_t others = with_extent(shape, open, 1).size();
  if (others == 0 || source.size() % others != 0)
    fail("the {} elements of shape {} don't fill shape {}", source.size(), source, shape);
  return with_extent(shape, open, source.size() / others);
}

Value join(Builder& builder, Values parts, int axis) {
  const Shape rest = with_extent(parts[0].shape, axis, 0);
  std::int64_t total = 0;
  for (const Value& part : parts) {
    if (part.shape.rank() != rest.rank() ||
        !sketches_fit(sketch_of(with_extent(part.shape, axis, 0)), sketch_of(rest))) {
      fail("parts of shapes {} and {} differ outside axis {}", parts[0].shape, part.shape, axis);
    }
    if (is_quantised(part.type) && !same_codes(builder, part, parts[0]))
      fail("the parts have different quantisations; quantise them alike, or cast them to float");
    total = checked_sum(total, fixed_extent(part.shape, axis));
  }
  Value result = blank_like(builder, parts[0], with_extent(rest, axis, total));
  std::int64_t next = 0;
  for (const Value& part : parts) {
    builder.copy(part, narrowed(result, axis, next, part.shape[axis]));
    next += part.shape[axis];
  }
  return result;
}

NodeRef of_parts(std::string_view name, const std::vector<NodeRef>& parts, Procedure::Lower lower) {
  if (parts.empty()) fail("{} needs at least one part", name);
  NodeRef node = make_op(name, node_in(parts[0]).type,
                         std::make_shared<Procedure>(Procedure::Traits(), std::move(lower)), parts);
  node->rounded = true;
  return node;
}

}  // namespace

NodeRef reshape_node(const NodeRef& x, const Shape& shape) {
  return movement("reshape", x, view, [=](Builder& builder, const Value& value) {
    return reshape(builder, value, fill_in(builder, shape, value.shape));
  });
}

NodeRef flatten_node(const NodeRef& x, const AxisId& first, const AxisId& last) {
  return movement("flatten", x, view, [=](Builder& builder, const Value& value) {
    if (value.shape.rank() == 0) return unsqueezed(value, 0);
    const int begin = find_axis(value.shape, first), end = find_axis(value.shape, last) + 1;
    if (begin >= end) fail("axis {} of shape {} comes after axis {}", begin, value.shape, end - 1);
    Dimensions dimensions = value.dimensions();
    Dimension joined{
        {1}, dimensions[begin].row == dimensions[end - 1].row ? dimensions[begin].row : output_row};
    for (int axis = begin; axis < end; ++axis) joined.axis.extent *= dimensions[axis].axis.extent;
    dimensions.insert(dimensions.erase(dimensions.begin() + begin, dimensions.begin() + end),
                      joined);
    return reshape(builder, value, shape_from(dimensions));
  });
}

NodeRef permute_node(const NodeRef& x, const Axes& order) {
  return movement("permute", x, view, [=](Builder& /*builder*/, const Value& value) {
    const std::vector<int> places = find_axes(value.shape, order);
    const Dimensions before = value.dimensions();
    if (places.size() != before.size())
      fail("shape {} has {} axes, but the order has {}", value.shape, before.size(), places.size());
    Dimensions after;
    for (const int place : places)
      after.push_back({before[place].axis, before[after.size()].row, before[place].stride});
    return value.viewed(after);
  });
}

NodeRef expand_node(const NodeRef& x, const Shape& shape) {
  return movement("expand", x, view, [=](Builder& builder, const Value& value) {
    const Shape full = builder.resolve(shape);
    for (int row = 0; row < row_count; ++row) {
      const std::span<const Axis> from = row_of(value.shape, row), to = row_of(full, row);
      const auto fits = [](const Axis& a, const Axis& b) { return axes_fit(a, b, a.extent == 1); };
      if (from.size() > to.size() || !std::ranges::equal(from, to.last(from.size()), fits)) {
        fail("shape {} doesn't broadcast to {}", value.shape, full);
      }
    }
    return value.viewed(dimensions_of(full, value.access(full).strides));
  });
}

NodeRef slice_node(const NodeRef& x, const AxisId& axis, const Range& range) {
  return movement("slice", x, view, [=](Builder& /*builder*/, const Value& value) {
    return sliced(value, find_axis(value.shape, axis), range);
  });
}

NodeRef select_node(const NodeRef& x, const AxisId& axis, std::int64_t index) {
  return movement("select", x, view, [=](Builder& /*builder*/, const Value& value) {
    return selected(value, find_axis(value.shape, axis), index);
  });
}

NodeRef unsqueeze_node(const NodeRef& x, int position) {
  return movement("unsqueeze", x, view, [=](Builder& /*builder*/, const Value& value) {
    return unsqueezed(value, position);
  });
}

NodeRef as_batch_node(const NodeRef& x, int count) {
  return movement("as_batch", x, view, [=](Builder& /*builder*/, const Value& value) {
    const std::ptrdiff_t first = std::ssize(value.shape.batch()),
                         outputs = std::ssize(value.shape.output());
    if (count < 0 || count > outputs)
      fail("shape {} has {} output axes, so {} can't move", value.shape, outputs, count);
    Dimensions dimensions = value.dimensions();
    for (int i = 0; i < count; ++i) dimensions[first + i].row = batch_row;
    return value.viewed(dimensions);
  });
}

NodeRef flip_node(const NodeRef& x, const Axes& axes) {
  return movement("flip", x, same_view, [=](Builder& /*builder*/, Value value) {
    for (const int axis : find_axes(value.shape, axes)) value = sliced(value, axis, {.step = -1});
    return value;
  });
}

NodeRef unfold_node(const NodeRef& x, const AxisId& axis, const Window& window) {
  return movement("unfold", x, view, [=](Builder& /*builder*/, const Value& value) {
    return unfolded(value, find_axis(value.shape, axis), window);
  });
}

NodeRef contiguous_node(const NodeRef& x, bool always_copies) {
  return movement(always_copies ? "copy" : "contiguous", x, same_view,
                  [=](Builder& builder, const Value& value) {
                    return !always_copies && are_packed(value.shape, value.strides)
                               ? value
                               : builder.copy_as(value.type, value);
                  });
}

NodeRef fold_node(const NodeRef& x, const AxisId& axis, std::int64_t extent, const Window& window) {
  const Type type = total_type(node_in(x).type, false);
  return make_procedure("fold", type, {x}, {}, [=](Builder& builder, Values operands) {
    const Value& windows = operands[0];
    const int place = find_axis(windows.shape, axis);
    if (extent < 0) fail("an axis can't have the extent {}", extent);
    for (const int folded : {place, find_axis(windows.shape, place + 1)})
      fixed_extent(windows.shape, folded);
    const Shape shape =
        with_extent(selected(windows, find_axis(windows.shape, place + 1), 0).shape, place, extent);
    Value result = builder.temporary(compute_type(type), shape);
    Value spread = unfolded(result, place, window);
    if (!std::ranges::equal(spread.shape.axes(), windows.shape.axes(), {}, &Axis::extent,
                            &Axis::extent)) {
      fail("these windows of an axis of {} have shape {}, not {}", extent, spread.shape,
           windows.shape);
    }
    spread.shape = windows.shape;
    builder.fill(result, {});
    Loop loop(builder, windows.shape);
    loop.accumulate(spread, loop.read(windows), op_of<ops::Add>());
    return result;
  });
}

NodeRef pad_node(const NodeRef& x, const AxisId& axis, std::int64_t before, std::int64_t after,
                 const Number& value) {
  check_constant(value, node_in(x).type);
  return movement("pad", x, {}, [=](Builder& builder, const Value& inner) {
    if (before < 0 || after < 0) fail("padding can't be negative; use slice");
    const int place = find_axis(inner.shape, axis);
    const std::int64_t extent = fixed_extent(inner.shape, place);
    Value result = blank_like(
        builder, inner,
        with_extent(inner.shape, place, checked_sum(checked_sum(before, extent), after)));
    builder.copy(Value::number(value), narrowed(result, place, 0, before));
    builder.copy(inner, narrowed(result, place, before, extent));
    builder.copy(Value::number(value), narrowed(result, place, before + extent, after));
    return result;
  });
}

NodeRef stack_node(const std::vector<NodeRef>& parts, int position) {
  return of_parts("stack", parts, [=](Builder& builder, Values values) {
    std::vector<Value> layers;
    for (const Value& value : values) layers.push_back(unsqueezed(value, position));
    return join(builder, layers, find_axis(layers[0].shape, position));
  });
}

NodeRef join_node(const std::vector<NodeRef>& parts, const AxisId& axis) {
  return of_parts("join", parts, [=](Builder& builder, Values values) {
    return join(builder, values, find_axis(values[0].shape, axis));
  });
}

}  // namespace weft::detail
