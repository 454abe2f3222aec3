// The rule of an op that the user defines by assignments.
#include <weft/graph/custom.hpp>
#include "dsl/graph/inference.hpp"
#include "dsl/lower/lowering.hpp"

namespace weft::detail {
namespace {

/// Its inputs are the operands, its placeholder, its forward steps and its gradients' steps.
class CustomOp final : public Rule {
 public:
  explicit CustomOp(std::size_t forward) : forward_steps(forward) {}

  Shape result_shape(const Node& node, std::span<const Shape> inputs) const override {
    return inputs[node.operand_count];
  }

  void refine(const Node& node, std::span<Sketch> sides, bool /*guessing*/) const override {
    Sketch& self = sides[node.operand_count];
    if (!unify(self, sides.back())) {
      fail("its code gives it shape {}, but another use needs {}", to_string(self),
           to_string(sides.back()));
    }
  }

  Value lower(Lowering& lowering, const Node& node, Values /*operands*/) const override {
    Value self = lowering.temporary(node.type, lowering.resolve(placeholder_of(node).shape));
    lowering.differentiable = false;
    lowering.fill(self, {});
    lowering.define(placeholder_of(node), self);
    for (const NodeRef& step : node.all_inputs().subspan(node.operand_count + 1, forward_steps))
      lowering.lower_step(*step);
    const std::size_t end = lowering.program.statements.size();
    lowering.give_gradient(self, [&lowering, &node, end](const Value& incoming) {
      return lower_custom_gradients(lowering, node, end, incoming);
    });
    lowering.own_rules.back().has_custom_op = true;
    lowering.differentiable = true;
    return self;
  }

  const std::size_t forward_steps;
};

/// The leaves and the older tensors that a custom op's code reads. As its operands they are lowered
/// before it, so a chain of such ops doesn't recurse.
std::vector<NodeRef> find_operands(const Node& self, const Code& forward) {
  std::vector<NodeRef> operands;
  boost::unordered_flat_set<const Node*> seen{&self};
  const auto enter = [&](Node& inner) -> std::int64_t {
    if (!seen.insert(&inner).second) return -1;
    const bool is_outside = inner.id != 0 && inner.id < self.id && !is_step(inner);
    if (is_outside || (inner.is_leaf() && inner.kind != Node::Kind::placeholder))
      operands.push_back(NodeRef::share(&inner));
    return is_outside ? -1 : std::ssize(inner.inputs);
  };
  for (const NodeRef& step : steps_of(forward)) walk(*step, enter, [](Node& /*inner*/) {});
  return operands;
}

}  // namespace

NodeRef custom_node(const NodeRef& self, const Code& forward, const Code& gradients, Where where) {
  std::vector<NodeRef> inputs = find_operands(*self, forward);
  const auto operand_count = static_cast<std::uint32_t>(inputs.size());
  inputs.push_back(self);
  for (const Code* code : {&forward, &gradients}) {
    for (const NodeRef& step : steps_of(*code)) {
      if (step->effect != Node::Effect::assign)
        fail_at(where, "the code of op {} may only have assignments, not {}", self->name(),
                step->op_name);
      inputs.push_back(step);
    }
  }
  // Its own code knows the result's shape better than a later use, which may broadcast or cut it.
  const auto is_open = [](const NodeRef& operand) { return operand->pending != nullptr; };
  if (std::ranges::none_of(std::span(inputs).first(operand_count), is_open))
    settle_if_only_open(self);
  NodeRef node = make_op("custom_op", self->type,
                         std::make_shared<CustomOp>(steps_of(forward).size()), inputs);
  node->label = self->label;
  node->operand_count = operand_count;
  node->rounded = node->bound = true;
  seal(*node, Family::tensor, where);
  return node;
}

bool is_custom_op(const Node& node) {
  const Rule* const rule = node.rule.get();
  return rule != nullptr && typeid(*rule) == typeid(CustomOp);
}

std::span<const NodeRef> gradient_steps(const Node& custom) {
  if (!is_custom_op(custom)) return {};
  const std::size_t forward_steps = static_cast<const CustomOp&>(*custom.rule).forward_steps;
  return custom.all_inputs().subspan(custom.operand_count + 1 + forward_steps);
}

}  // namespace weft::detail
