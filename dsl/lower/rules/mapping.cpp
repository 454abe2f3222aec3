// The rule of `vmap`.
#include <weft/graph/vmap.hpp>
#include <weft/shape/extents.hpp>
#include "dsl/graph/body.hpp"
#include "dsl/graph/inference.hpp"
#include "dsl/lower/rules/several_results.hpp"
#include "dsl/lower/slices.hpp"

namespace weft::detail {
namespace {

Dimension first_axis_of(const Shape& whole) {
  if (whole.rank() == 0) fail("a scalar has no axis to map along");
  Dimension first = dimensions_of(whole)[0];
  if (first.row != batch_row) first.row = output_row;
  return first;
}

void require_same_count(const Shape& first, const Shape& other) {
  if (!axes_fit(first_axis_of(first).axis, first_axis_of(other).axis))
    fail("the first axes of shapes {} and {} differ", first, other);
}

/// Its operands are the mapped tensors and what the function captures. The placeholders of their
/// slices and the function's results follow.
class Vmap final : public SeveralResults {
 public:
  Vmap(std::size_t mapped, std::vector<const Node*> inner)
      : mapped_(mapped), inner_(std::move(inner)) {}

  std::vector<std::size_t> sources_of(const Node& node, std::size_t result) const override {
    return {node.operand_count + mapped_ + result, 0};
  }
  Shape shape_from_sources(std::span<const Shape> sources) const override {
    return shape_from(stacked_dimensions(dimensions_of(sources[0]), first_axis_of(sources[1])));
  }

  std::vector<Value> lower_all(Lowering& lowering, const Node& node,
                               Values operands) const override {
    for (const Value& whole : operands.first(mapped_))
      require_same_count(operands[0].shape, whole.shape);
    const std::span<const NodeRef> slices = node.all_inputs().subspan(node.operand_count, mapped_),
                                   results =
                                       node.all_inputs().subspan(node.operand_count + mapped_);
    const Dimension first = first_axis_of(operands[0].shape);
    std::vector<Value> values;
    if (first.axis.extent == 0) {
      for (const NodeRef& result : results) {
        const Shape shape =
            shape_from_sources(std::array{lowering.resolve(result->shape), operands[0].shape});
        values.push_back(lowering.temporary(result->type, shape));
      }
      return values;
    }
    return for_all_slices(lowering, first.axis, first.row, inner_, [&](Batch& batch) {
      for (std::size_t at = 0; at < mapped_; ++at)
        lowering.define(*slices[at], batch.slice_of(operands[at]));
      for (const NodeRef& result : results) values.push_back(lowering.value_of(*result));
      return values;
    });
  }

 private:
  std::size_t mapped_;
  std::vector<const Node*> inner_;
};

}  // namespace

std::vector<NodeRef> slice_nodes(std::span<const NodeRef> wholes, Where where) {
  std::vector<Shape> shapes;
  for (const NodeRef& whole : wholes) shapes.push_back(shape_of(whole, where));
  std::vector<NodeRef> slices;
  for (const NodeRef& whole : wholes) {
    const Shape& shape = shapes[slices.size()];
    try {
      require_same_count(shapes[0], shape);
    } catch (const Error& error) {
      fail_at(where, "vmap: {}", error.what());
    }
    Dimensions rest = dimensions_of(shape);
    rest.erase(rest.begin());
    const Shape of_slice = shape_from(rest);
    slices.push_back(
        placeholder_node(fmt::format("slice of {}", whole->name()), whole->type, &of_slice, where));
  }
  return slices;
}

std::vector<NodeRef> vmap_nodes(std::span<const NodeRef> wholes, std::span<const NodeRef> slices,
                                std::span<const NodeRef> results, Where where) {
  Body body = find_body(slices, results);
  std::vector<NodeRef> inputs(wholes.begin(), wholes.end());
  inputs.insert(inputs.end(), body.captured.begin(), body.captured.end());
  const auto operand_count = static_cast<std::uint32_t>(inputs.size());
  for (const std::span<const NodeRef> more : {slices, results})
    inputs.insert(inputs.end(), more.begin(), more.end());
  const NodeRef node =
      make_op("vmap", {}, std::make_shared<Vmap>(wholes.size(), std::move(body.inner)), inputs);
  node->operand_count = operand_count;
  return results_of(node, results.size(), where);
}

}  // namespace weft::detail
