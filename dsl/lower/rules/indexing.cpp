#include <weft/expr/indexing.hpp>
#include <weft/shape/extents.hpp>
#include "dsl/ir/views.hpp"
#include "dsl/lower/indexed.hpp"
#include "dsl/lower/rules/procedure.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

NodeRef selection_node(std::string_view name, const NodeRef& x, const NodeRef& indices,
                       Selection selection) {
  const Type type = node_in(x).type;
  return make_procedure(name, promote(type, type), {x, indices}, {}, std::move(selection));
}

/// Values have the indices' extents in any rows, or are a scalar.
void check_values(const Shape& values, const Shape& indices) {
  const auto fit = [](const Axis& a, const Axis& b) { return axes_fit(a, b); };
  if (values.rank() > 0 && !std::ranges::equal(values.axes(), indices.axes(), fit))
    fail("values of shape {} don't match indices of shape {}", values, indices);
}

Value shaped_like(const Value& values, const Shape& shape) {
  check_values(values.shape, shape);
  return values.shape.rank() == 0 ? values : values.viewed(dimensions_of(shape, values.strides));
}

struct Scatter {
  AxisId axis;
  Type type;
  bool adds;

  Shape shape(Shapes operands) const {
    check_values(operands[2], Selection{axis, true}.shape(operands));
    return operands[0];
  }

  Value lower(Builder& builder, Values operands) const {
    const int place = find_axis(operands[0].shape, axis);
    check_indices(builder, operands[1], operands[0].shape[place]);
    const bool rounds_now = !adds && rounds_twice(compute_type(operands[2].type), type);
    const Value written = rounds_now ? builder.as(type, operands[2]) : operands[2];
    Value result = builder.copy_as(compute_type(type), operands[0]);
    write_indexed(builder, arrange_gather(result, place, operands[1]),
                  shaped_like(written, operands[1].shape), adds ? op_of<ops::Add>() : nullptr);
    return result;
  }
};

struct AxisIndex {
  AxisId axis;

  Shape shape(Shapes x) const {
    const int place = find_axis(x[0], axis);
    Dimensions dimensions = dimensions_of(x[0]);
    for (int i = 0; i < x[0].rank(); ++i)
      dimensions[i].axis = i == place ? x[0].axes()[i] : Axis{1};
    return shape_from(dimensions);
  }

  Value lower(Builder& builder, Values x) const {
    Strides weights(x[0].strides.size(), 0);
    weights[find_axis(x[0].shape, axis)] = 1;
    Loop loop(builder, shape(shapes_of(x)));
    return loop.result(loop.index(weights), Type::i64);
  }
};

}  // namespace

NodeRef take_node(const NodeRef& x, const AxisId& axis, const NodeRef& indices) {
  return selection_node("take", x, indices, {axis, false});
}

NodeRef gather_node(const NodeRef& x, const AxisId& axis, const NodeRef& indices) {
  return selection_node("gather", x, indices, {axis, true});
}

NodeRef scatter_node(const NodeRef& x, const AxisId& axis, const NodeRef& indices,
                     const NodeRef& values, bool adds) {
  const Type type = promote(node_in(x).type, x->type);
  if (node_in(values).kind == Node::Kind::number) check_constant(values->number, type);
  return make_procedure(adds ? "scatter_add" : "scatter", type, {x, indices, values},
                        {.same_shape = true}, Scatter{axis, type, adds});
}

NodeRef axis_index_node(const NodeRef& x, const AxisId& axis) {
  return make_procedure("axis_index", Type::i64, {x}, {}, AxisIndex{axis});
}

}  // namespace weft::detail
