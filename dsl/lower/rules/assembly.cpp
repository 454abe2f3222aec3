// The ops that put values together in a new buffer.
#include <weft/expr/movement.hpp>
#include <weft/shape/extents.hpp>
#include "dsl/ir/views.hpp"
#include "dsl/lower/rules/procedure.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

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

struct Join {
  AxisId along;

  Value lower(Builder& builder, Values parts) const {
    const int axis = find_axis(parts[0].shape, along);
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
};

struct Stack {
  int position;

  Value lower(Builder& builder, Values parts) const {
    std::vector<Value> layers;
    for (const Value& part : parts) layers.push_back(unsqueezed(part, position));
    return Join{position}.lower(builder, layers);
  }
};

struct Pad {
  AxisId axis;
  std::int64_t before, after;
  Number value;

  Value lower(Builder& builder, Values x) const {
    if (before < 0 || after < 0) fail("padding can't be negative; use slice");
    const Value& inner = x[0];
    const int place = find_axis(inner.shape, axis);
    const std::int64_t extent = fixed_extent(inner.shape, place);
    Value result = blank_like(
        builder, inner,
        with_extent(inner.shape, place, checked_sum(checked_sum(before, extent), after)));
    builder.copy(Value::number(value), narrowed(result, place, 0, before));
    builder.copy(inner, narrowed(result, place, before, extent));
    builder.copy(Value::number(value), narrowed(result, place, before + extent, after));
    return result;
  }
};

struct Fold {
  AxisId axis;
  std::int64_t extent;
  Window window;
  Type type;

  Value lower(Builder& builder, Values x) const {
    const Value& windows = x[0];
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
  }
};

template <class Op>
NodeRef of_parts(std::string_view name, std::span<const NodeRef> parts, Op op) {
  if (parts.empty()) fail("{} needs at least one part", name);
  NodeRef node = make_procedure(name, node_in(parts[0]).type, parts, {}, std::move(op));
  node->rounded = true;
  return node;
}

}  // namespace

NodeRef fold_node(const NodeRef& x, const AxisId& axis, std::int64_t extent, const Window& window) {
  const Type type = total_type(node_in(x).type, false);
  return make_procedure("fold", type, {x}, {}, Fold{axis, extent, window, type});
}

NodeRef pad_node(const NodeRef& x, const AxisId& axis, std::int64_t before, std::int64_t after,
                 const Number& value) {
  check_constant(value, node_in(x).type);
  return of_parts("pad", {&x, 1}, Pad{axis, before, after, value});
}

NodeRef stack_node(const std::vector<NodeRef>& parts, int position) {
  return of_parts("stack", parts, Stack{position});
}

NodeRef join_node(const std::vector<NodeRef>& parts, const AxisId& axis) {
  return of_parts("join", parts, Join{axis});
}

}  // namespace weft::detail
