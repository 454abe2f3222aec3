#include "dsl/lower/rules/functions_of_slices.hpp"
#include <weft/graph/structures.hpp>
#include <weft/shape/extents.hpp>
#include "dsl/graph/inference.hpp"
#include "dsl/lower/binding.hpp"
#include "dsl/transform/batch.hpp"

namespace weft::detail {

Dimension first_axis_of(const Shape& whole) {
  if (whole.rank() == 0) fail("a scalar has no axis to take slices along");
  Dimension first = dimensions_of(whole)[0];
  if (first.row != batch_row) first.row = output_row;
  return first;
}

void require_same_count(const Shape& first, const Shape& other) {
  if (!axes_fit(first_axis_of(first).axis, first_axis_of(other).axis))
    fail("the first axes of shapes {} and {} differ", first, other);
}

Shape stacked_shape(const Shape& slice, const Shape& whole) {
  return shape_from(stacked_dimensions(dimensions_of(slice), first_axis_of(whole)));
}

std::vector<Value> results_of_no_slices(Lowering& lowering, Values carries,
                                        std::span<const NodeRef> outputs, const Shape& whole,
                                        Values operands) {
  std::vector<Value> results;
  for (const Value& carry : carries) results.push_back(lowering.copy_as(carry.type, carry));
  for (const NodeRef& output : outputs) {
    const Shape shape = stacked_shape(lowering.resolve(output->shape), whole);
    results.push_back(lowering.temporary(output->type, shape));
  }
  // It is stored, since a rule is found by the statements that it ends.
  const Value zero = lowering.copy_as(Type::f32, Value::number(0));
  std::vector<ValueAndGradient> zeros;
  for (const Value& operand : operands) zeros.push_back({operand, zero});
  lowering.own_rules.push_back(
      {lowering.program.statements.size(), results, [zeros](Values) { return zeros; }});
  return results;
}

std::vector<NodeRef> slice_nodes(std::string_view op, std::span<const NodeRef> wholes,
                                 Where where) {
  std::vector<Shape> shapes;
  for (const NodeRef& whole : wholes) shapes.push_back(shape_of(whole, where));
  std::vector<NodeRef> slices;
  for (const NodeRef& whole : wholes) {
    const Shape& shape = shapes[slices.size()];
    try {
      require_same_count(shapes[0], shape);
    } catch (const Error& error) {
      fail_at(where, "{}: {}", op, error.what());
    }
    const Shape of_slice = Value::hollow(shape).first_slice().shape;
    slices.push_back(
        placeholder_node(fmt::format("slice of {}", whole->name()), whole->type, &of_slice, where));
  }
  return slices;
}

NodeRef result_node(const NodeRef& node, Type type, Where where) {
  const NodeRef bound = bind_lazily(node, Family::tensor, type, where);
  return bound->kind == Node::Kind::array ? constant_node(bound, where) : bound;
}

std::vector<NodeRef> nodes_for(std::string_view op, std::shared_ptr<const SeveralResults> rule,
                               const SliceFunction& function, const Body& body, Where where) {
  std::vector<NodeRef> inputs;
  for (const std::span<const NodeRef> more :
       {function.given, std::span(body.captured), function.placeholders, function.results})
    inputs.insert(inputs.end(), more.begin(), more.end());
  const NodeRef node = make_op(op, {}, std::move(rule), inputs);
  node->operand_count = static_cast<std::uint32_t>(function.given.size() + body.captured.size());
  return results_of(node, function.results.size(), where);
}

}  // namespace weft::detail
