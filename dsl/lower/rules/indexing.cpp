#include <weft/expr/indexing.hpp>
#include <weft/shape/extents.hpp>
#include "dsl/ir/views.hpp"
#include "dsl/lower/rules/rules.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

using Arrange = Indexed (*)(const Value& x, int axis, const Value& indices);

NodeRef selection_node(std::string_view name, Arrange arrange, const NodeRef& x, const AxisId& axis,
                       const NodeRef& indices) {
  const auto along_axis = [=](const Value& whole, const Value& places) {
    return arrange(whole, find_axis(whole.shape, axis), places);
  };
  const Type type = node_in(x).type;
  return make_op(name, promote(type, type), std::make_shared<Selection>(along_axis),
                 std::array{x, indices});
}

/// Values have the indices' extents in any rows, or are a scalar.
Value shaped_like(const Value& values, const Shape& shape) {
  if (values.shape.rank() == 0) return values;
  if (!std::ranges::equal(values.shape.axes(), shape.axes(),
                          [](const Axis& a, const Axis& b) { return axes_fit(a, b); })) {
    fail("values of shape {} don't match indices of shape {}", values.shape, shape);
  }
  return values.viewed(dimensions_of(shape, values.strides));
}

}  // namespace

Selection::Selection(const Arrangement& arrangement)
    : Procedure({},
                [=](Builder& builder, Values operands) {
                  const Indexed at = arrangement(operands[0], operands[1]);
                  check_indices(builder, operands[1], at.along.axis.extent);
                  return read_indexed(builder, at);
                }),
      arrange(arrangement) {}

NodeRef take_node(const NodeRef& x, const AxisId& axis, const NodeRef& indices) {
  return selection_node("take", arrange_take, x, axis, indices);
}

NodeRef gather_node(const NodeRef& x, const AxisId& axis, const NodeRef& indices) {
  return selection_node("gather", arrange_gather, x, axis, indices);
}

NodeRef scatter_node(const NodeRef& x, const AxisId& axis, const NodeRef& indices,
                     const NodeRef& values, bool adds) {
  const Type type = promote(node_in(x).type, x->type);
  if (node_in(values).kind == Node::Kind::number) check_constant(values->number, type);
  const auto lower = [=](Builder& builder, Values operands) {
    const int place = find_axis(operands[0].shape, axis);
    check_indices(builder, operands[1], operands[0].shape[place]);
    const bool rounds_now = !adds && rounds_twice(compute_type(operands[2].type), type);
    const Value written = rounds_now ? builder.as(type, operands[2]) : operands[2];
    Value result = builder.copy_as(compute_type(type), operands[0]);
    write_indexed(builder, arrange_gather(result, place, operands[1]),
                  shaped_like(written, operands[1].shape), adds ? op_of<ops::Add>() : nullptr);
    return result;
  };
  return make_procedure(adds ? "scatter_add" : "scatter", type, {x, indices, values},
                        {.same_shape = true}, lower);
}

NodeRef axis_index_node(const NodeRef& x, const AxisId& axis) {
  return make_procedure("axis_index", Type::i64, {x}, {}, [=](Builder& builder, Values operands) {
    const int place = find_axis(operands[0].shape, axis);
    Dimensions dimensions = operands[0].dimensions();
    Strides weights(dimensions.size(), 0);
    weights[place] = 1;
    for (int i = 0; i < std::ssize(dimensions); ++i)
      dimensions[i].axis = i == place ? dimensions[i].axis : Axis{1};
    Loop loop(builder, shape_from(dimensions));
    return loop.result(loop.index(weights), Type::i64);
  });
}

}  // namespace weft::detail
