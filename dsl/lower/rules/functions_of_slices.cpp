#include "dsl/lower/rules/functions_of_slices.hpp"
#include <weft/graph/structures.hpp>
#include <weft/shape/extents.hpp>
#include "dsl/graph/inference.hpp"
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
    Dimensions rest = dimensions_of(shape);
    rest.erase(rest.begin());
    const Shape of_slice = shape_from(rest);
    slices.push_back(
        placeholder_node(fmt::format("slice of {}", whole->name()), whole->type, &of_slice, where));
  }
  return slices;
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
