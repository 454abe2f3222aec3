// The steps of code other than assignments, and the nodes that stand for a tensor's by-products.
#include <weft/graph/code.hpp>
#include "dsl/graph/inference.hpp"
#include "dsl/graph/shape_rules.hpp"
#include "dsl/lower/lowering.hpp"

namespace weft::detail {
namespace {

class StepRule final : public Rule {
 public:
  Shape result_shape(const Node& /*node*/, std::span<const Shape> /*inputs*/) const override {
    return {};
  }
  Value lower(Lowering& lowering, const Node& node, Values /*operands*/) const override {
    if (is_backprop(node))
      lower_backprop(lowering, node.inputs[0], node.effect == Node::Effect::accumulate);
    return {};
  }
};

/// Its inputs are a tensor, whose shape it has, and then any steps.
class StandInRule final : public Rule {
 public:
  Shape result_shape(const Node& /*node*/, std::span<const Shape> inputs) const override {
    return inputs[0];
  }
  void refine(const Node& /*node*/, std::span<Sketch> sides, bool /*guessing*/) const override {
    unify_with_result(sides);
  }
  Value lower(Lowering& lowering, const Node& node, Values operands) const override {
    for (const NodeRef& step : node.all_inputs().subspan(1)) lowering.lower_step(*step);
    return operands[0];
  }
};

NodeRef step_of(Node::Effect effect, const NodeRef& tensor, Where where) {
  NodeRef step = make_op(effect == Node::Effect::forward ? "forward" : "backprop",
                         node_in(tensor).type, lasting_rule<StepRule>(), {&tensor, 1});
  step->effect = effect;
  seal(*step, Family::array, where);
  return step;
}

}  // namespace

NodeRef forward_step(const NodeRef& tensor, Where where) {
  return step_of(Node::Effect::forward, tensor, where);
}

NodeRef backprop_step(const NodeRef& tensor, const BackpropOptions& options, Where where) {
  return step_of(options.accumulate ? Node::Effect::accumulate : Node::Effect::backprop, tensor,
                 where);
}

NodeRef carrier_node(const NodeRef& tensor, const Code& code, Where where) {
  std::vector<NodeRef> inputs{tensor};
  for (const NodeRef& step : steps_of(code)) {
    if (step->effect != Node::Effect::assign)
      fail_at(where, "a layer's updates may only be assignments, not {}", step->op_name);
    inputs.push_back(step);
  }
  NodeRef node = make_op("carry", node_in(tensor).type, lasting_rule<StandInRule>(), inputs);
  node->operand_count = 1;
  node->rounded = node->bound = node->carries_steps = true;
  seal(*node, Family::tensor, where);
  for (const NodeRef& step : steps_of(code)) step->bound = true;
  return node;
}

NodeRef gradient_node(const NodeRef& tensor, Where where) {
  NodeRef node = make_op("grad", node_in(tensor).type, lasting_rule<StandInRule>(), {&tensor, 1});
  node->kind = Node::Kind::gradient;
  node->label = fmt::format("grad({})", tensor->name());
  node->operand_count = 0;
  node->rounded = true;
  seal(*node, Family::tensor, where);
  return node;
}

}  // namespace weft::detail
