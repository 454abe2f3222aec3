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

/// The shape with more indices along an axis. Either count may be bound later.
Shape lengthened(const Shape& shape, int axis, std::int64_t more) {
  const std::int64_t extent = fixed_extent(shape, axis);
  if (more == 0) return shape;
  return with_extent(shape, axis,
                     extent < 0 || more < 0 ? Axis::dynamic : checked_sum(extent, more));
}

struct Join {
  AxisId along;

  Shape shape(Shapes parts) const {
    const int axis = find_axis(parts[0], along);
    const Sketch rest = sketch_of(with_extent(parts[0], axis, 0));
    Shape result = lengthened(parts[0], axis, 0);
    for (const Shape& part : parts.subspan(1)) {
      if (part.rank() != result.rank() ||
          !sketches_fit(sketch_of(with_extent(part, axis, 0)), rest))
        fail("parts of shapes {} and {} differ outside axis {}", parts[0], part, axis);
      result = lengthened(result, axis, fixed_extent(part, axis));
    }
    return result;
  }

  Value lower(Builder& builder, Values parts) const {
    const int axis = find_axis(parts[0].shape, along);
    Value result = blank_like(builder, parts[0], shape(shapes_of(parts)));
    std::int64_t next = 0;
    for (const Value& part : parts) {
      if (is_quantised(part.type) && !same_codes(builder, part, parts[0]))
        fail("the parts have different quantisations; quantise them alike, or cast them to float");
      builder.copy(part, narrowed(result, axis, next, part.shape[axis]));
      next += part.shape[axis];
    }
    return result;
  }
};

struct Stack {
  int position;

  Shape shape(Shapes parts) const {
    std::vector<Shape> layers;
    for (const Shape& part : parts)
      layers.push_back(unsqueezed(Value::hollow(part), position).shape);
    return Join{position}.shape(layers);
  }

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

  Shape shape(Shapes x) const {
    if (before < 0 || after < 0) fail("padding can't be negative; use slice");
    return lengthened(x[0], find_axis(x[0], axis), checked_sum(before, after));
  }

  Value lower(Builder& builder, Values x) const {
    const Value& inner = x[0];
    const int place = find_axis(inner.shape, axis);
    const std::int64_t extent = inner.shape[place];
    Value result = blank_like(builder, inner, shape(shapes_of(x)));
    builder.copy(Value::number(value), narrowed(result, place, 0, before));
    builder.copy(inner, narrowed(result, place, before, extent));
    builder.copy(Value::number(value), narrowed(result, place, before + extent, after));
    return result;
  }
};

struct Reflection {
  AxisId axis;
  std::int64_t before, after;

  Shape shape(Shapes x) const {
    Shape padded = Pad{axis, before, after, {}}.shape(x);
    const std::int64_t extent = x[0].axes()[find_axis(x[0], axis)].extent,
                       most = std::max(before, after);
    if (extent >= 0 && most > 0 && most >= extent)
      fail("reflecting {} elements needs an axis of at least {}, not {}", most, most + 1, extent);
    return padded;
  }

  Value lower(Builder& builder, Values x) const {
    const Value& inner = x[0];
    const int place = find_axis(inner.shape, axis);
    const std::int64_t extent = inner.shape[place];
    Value result = blank_like(builder, inner, shape(shapes_of(x)));
    builder.copy(narrowed(inner, place, before, before, -1), narrowed(result, place, 0, before));
    builder.copy(inner, narrowed(result, place, before, extent));
    builder.copy(narrowed(inner, place, extent - 2, after, -1),
                 narrowed(result, place, before + extent, after));
    return result;
  }
};

struct Roll {
  std::int64_t shift;
  AxisId axis;
  /// All the elements move as one line, in memory order.
  bool is_flat;

  Shape shape(Shapes x) const {
    if (!is_flat) fixed_extent(x[0], find_axis(x[0], axis));
    for (int place = 0; is_flat && place < x[0].rank(); ++place) fixed_extent(x[0], place);
    return x[0];
  }

  Value lower(Builder& builder, Values x) const {
    Value result = blank_like(builder, x[0], shape(shapes_of(x)));
    if (!is_flat) {
      rotate(builder, x[0], result, find_axis(result.shape, axis));
      return result;
    }
    const Value packed = blank_like(builder, x[0], result.shape);
    builder.copy(x[0], packed);
    const Dimensions line{{{result.shape.size()}, output_row, 1}};
    rotate(builder, packed.viewed(line), result.viewed(line), 0);
    return result;
  }

  void rotate(Builder& builder, const Value& from, const Value& to, int place) const {
    const std::int64_t extent = from.shape[place];
    const std::int64_t wrapped = extent == 0 ? 0 : (shift % extent + extent) % extent,
                       rest = extent - wrapped;
    builder.copy(narrowed(from, place, rest, wrapped), narrowed(to, place, 0, wrapped));
    builder.copy(narrowed(from, place, 0, rest), narrowed(to, place, wrapped, rest));
  }
};

struct Fold {
  AxisId axis;
  std::int64_t extent;
  Window window;
  Type type;

  Shape shape(Shapes x) const {
    const int place = find_axis(x[0], axis), points = find_axis(x[0], place + 1);
    if (extent < 0) fail("an axis can't have the extent {}", extent);
    for (const int folded : {place, points}) fixed_extent(x[0], folded);
    Shape result = with_extent(selected(Value::hollow(x[0]), points, 0).shape, place, extent);
    const Shape windows = unfolded(Value::hollow(result), place, window).shape;
    const auto fit = [](std::int64_t a, std::int64_t b) { return axes_fit({a}, {b}); };
    if (!std::ranges::equal(windows.axes(), x[0].axes(), fit, &Axis::extent, &Axis::extent))
      fail("these windows of an axis of {} have shape {}, not {}", extent, windows, x[0]);
    return result;
  }

  Value lower(Builder& builder, Values x) const {
    const Value& windows = x[0];
    Value result = builder.temporary(compute_type(type), shape(shapes_of(x)));
    Value spread = unfolded(result, find_axis(windows.shape, axis), window);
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

NodeRef reflection_node(const NodeRef& x, const AxisId& axis, std::int64_t before,
                        std::int64_t after) {
  return of_parts("pad", {&x, 1}, Reflection{axis, before, after});
}

NodeRef roll_node(const NodeRef& x, std::int64_t shift, const AxisId* axis) {
  return of_parts("roll", {&x, 1},
                  Roll{shift, axis != nullptr ? *axis : AxisId(0), axis == nullptr});
}

NodeRef stack_node(const std::vector<NodeRef>& parts, int position) {
  return of_parts("stack", parts, Stack{position});
}

NodeRef join_node(const std::vector<NodeRef>& parts, const AxisId& axis) {
  return of_parts("join", parts, Join{axis});
}

}  // namespace weft::detail
