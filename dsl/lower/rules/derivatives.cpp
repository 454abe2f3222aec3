// The rules of derivatives that are values. Each one's inputs are y, its variables, and any
// direction.
#include <weft/expr/operators.hpp>
#include <weft/graph/derivatives.hpp>
#include <weft/shape/extents.hpp>
#include "dsl/ir/views.hpp"
#include "dsl/lower/pull_back.hpp"
#include "dsl/lower/rules/several_results.hpp"
#include "dsl/lower/slices.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

void require_direction(const Shape& direction, const Shape& shape, std::string_view name,
                       std::string_view of) {
  const auto fit = [](const Axis& a, const Axis& b) { return axes_fit(a, b); };
  if (direction.rank() > 0 && !std::ranges::equal(direction.axes(), shape.axes(), fit))
    fail("the {} has shape {}, but {} has shape {}", name, direction, of, shape);
}

/// With the rows of that shape.
Value direction_like(const Value& direction, const Shape& shape, std::string_view name,
                     std::string_view of) {
  require_direction(direction.shape, shape, name, of);
  return direction.shape.rank() == 0 ? direction
                                     : direction.viewed(dimensions_of(shape, direction.strides));
}

/// A gradient is linear in its cotangent, and its own gradient by that is the change of y. So
/// forward mode needs no rules of its own, and the first pass is never run.
Value push_forward(Lowering& lowering, const PullBack& pull_back, const Value& result,
                   const Value& x, const Value& tangent) {
  const Value cotangent = lowering.temporary(compute_type(result.type), result.shape);
  lowering.copy(Value::number(1), cotangent);
  const std::size_t first = lowering.program.statements.size();
  const Value gradient = pull_back({result, cotangent}, {&x, 1})[0];
  return pull_back.from(first, {gradient, tangent}, {&cotangent, 1})[0];
}

class Gradients final : public SeveralResults {
 public:
  std::span<const NodeRef> variables(const Node& node) const override {
    return node.all_inputs().subspan(1, node.inputs.size() - 2);
  }
  std::vector<std::size_t> sources_of(const Node& /*node*/, std::size_t result) const override {
    return {1 + result};
  }
  Shape shape_from_sources(std::span<const Shape> sources) const override { return sources[0]; }
  void check(const Node& /*node*/, std::span<const Shape> inputs) const override {
    require_direction(inputs.back(), inputs[0], "cotangent", "y");
  }

  std::vector<Value> lower_all(Lowering& lowering, const Node& node,
                               Values operands) const override {
    const Value cotangent = direction_like(operands.back(), operands[0].shape, "cotangent", "y");
    std::vector<Value> found = PullBack(lowering, node.inputs[0], variables(node))(
        {operands[0], cotangent}, operands.subspan(1, operands.size() - 2));
    for (std::size_t at = 0; at < found.size(); ++at)
      found[at] = lowering.as(node.inputs[1 + at]->type, found[at]);
    return found;
  }
};

class Jvp final : public Rule {
 public:
  std::span<const NodeRef> variables(const Node& node) const override {
    return node.all_inputs().subspan(1, 1);
  }
  Shape result_shape(const Node& /*node*/, std::span<const Shape> inputs) const override {
    require_direction(inputs[2], inputs[1], "tangent", "x");
    return inputs[0];
  }
  Value lower(Lowering& lowering, const Node& node, Values operands) const override {
    const Value tangent = direction_like(operands[2], operands[1].shape, "tangent", "x");
    const PullBack pull_back(lowering, node.inputs[0], variables(node));
    return lowering.as(node.type,
                       push_forward(lowering, pull_back, operands[0], operands[1], tangent));
  }
};

class Jacobian final : public Rule {
 public:
  std::span<const NodeRef> variables(const Node& node) const override {
    return node.all_inputs().subspan(1);
  }
  Shape result_shape(const Node& /*node*/, std::span<const Shape> inputs) const override {
    for (const Shape& shape : inputs) {
      for (int axis = 0; axis < shape.rank(); ++axis) fixed_extent(shape, axis);
    }
    return {{}, inputs[1].axes(), inputs[0].axes()};
  }

  /// A row at a time in reverse mode, or a column at a time in forward mode, whichever are fewer.
  Value lower(Lowering& lowering, const Node& node, Values operands) const override {
    const Value &y = operands[0], &x = operands[1];
    const Shape shape = result_shape(node, std::array{y.shape, x.shape});
    if (shape.size() == 0) return lowering.temporary(node.type, shape);
    const PullBack pull_back(lowering, node.inputs[0], variables(node));
    // Forward mode needs more of a custom op than that it has a gradient.
    const bool goes_forward = x.shape.size() < y.shape.size() && !pull_back.has_custom_op();
    const Value& basis = goes_forward ? x : y;
    const Value lines =
        for_all_slices(lowering, {basis.shape.size()}, output_row, {}, [&](Batch& batch) {
          const Value index = batch.index();
          Loop loop(lowering, basis.shape);
          const Value unit =
              loop.result(loop.index(packed_strides(basis.shape)) == loop.read(index),
                          compute_type(basis.type));
          return goes_forward ? std::vector{push_forward(lowering, pull_back, y, x, unit)}
                              : pull_back({y, unit}, {&x, 1});
        })[0];

    Strides strides = packed_strides(basis.shape);
    for (std::int64_t& stride : strides) stride *= lines.strides[0];
    strides.insert(goes_forward ? strides.begin() : strides.end(), lines.strides.begin() + 1,
                   lines.strides.end());
    return lowering.as(node.type, lines.viewed(dimensions_of(shape, strides)));
  }
};

NodeRef rounded_to_type(NodeRef node) {
  node->rounded = true;
  return node;
}

}  // namespace

std::vector<NodeRef> gradient_nodes(const NodeRef& y, std::span<const NodeRef> xs,
                                    const NodeRef& cotangent, Where where) {
  std::vector<NodeRef> inputs{y};
  inputs.insert(inputs.end(), xs.begin(), xs.end());
  inputs.push_back(cotangent ? cotangent : number_node(1));
  return results_of(make_op(cotangent ? "vjp" : "gradient", {}, lasting_rule<Gradients>(), inputs),
                    xs.size(), where);
}

NodeRef jvp_node(const NodeRef& y, const NodeRef& x, const NodeRef& tangent) {
  return rounded_to_type(make_op("jvp", node_in(y).type, lasting_rule<Jvp>(), {y, x, tangent}));
}

NodeRef jacobian_node(const NodeRef& y, const NodeRef& x) {
  return rounded_to_type(make_op("jacobian", node_in(x).type, lasting_rule<Jacobian>(), {y, x}));
}

}  // namespace weft::detail
