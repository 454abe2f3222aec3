// Code, and its steps other than assignments.
#include <weft/graph/code.hpp>

#include "dsl/graph/inference.hpp"
#include "dsl/lower/lowering.hpp"
#include "dsl/lower/rules/rules.hpp"

namespace weft {

Code::Code(std::initializer_list<Code> parts) {
  for (const Code& part : parts) *this += part;
}

Code::Code(detail::Wrap step) : steps_{std::move(step.node)} {}

Code& Code::operator+=(const Code& next) {
  // By index, since `next` may be this.
  for (std::size_t i = 0, count = next.steps_.size(); i < count; ++i)
    steps_.push_back(next.steps_[i]);
  return *this;
}

namespace detail {
namespace {

class Evaluation final : public Rule {
 public:
  Evaluation(bool propagates, bool accumulates)
      : propagates_(propagates), accumulates_(accumulates) {}

  Shape result_shape(const Node& /*node*/, std::span<const Shape> /*inputs*/) const override {
    return {};
  }
  Value lower(Lowering& lowering, const Node& node, Values /*operands*/) const override {
    if (propagates_) lower_backprop(lowering, node.inputs[0], accumulates_);
    return {};
  }

  bool accumulates() const { return accumulates_; }

 private:
  bool propagates_, accumulates_;
};

/// Its inputs are the tensor that it stands for, and then the steps.
class Carrier final : public Procedure {
 public:
  Carrier() : Procedure({.same_shape = true}, {}) {}

  Value lower(Lowering& lowering, const Node& node, Values operands) const override {
    for (const NodeRef& step : node.all_inputs().subspan(1)) lowering.lower_step(*step);
    return operands[0];
  }
};

NodeRef evaluation(std::string_view name, const NodeRef& tensor, Evaluation rule, Where where) {
  NodeRef step = make_op(name, node_in(tensor).type, std::make_shared<Evaluation>(std::move(rule)),
                         {&tensor, 1});
  seal(*step, Family::array, where);
  return step;
}

}  // namespace

std::span<const NodeRef> steps_of(const Code& code) { return code.steps_; }

NodeRef forward_step(const NodeRef& tensor, Where where) {
  return evaluation("forward", tensor, {false, false}, where);
}

NodeRef backprop_step(const NodeRef& tensor, const BackpropOptions& options, Where where) {
  return evaluation("backprop", tensor, {true, options.accumulate}, where);
}

bool overwrites_gradients(const Node& step) {
  return step.op_name == "backprop" && !static_cast<const Evaluation&>(*step.rule).accumulates();
}

Code guarded(const Code& code, const NodeRef& parameter, Guard guard) {
  for (const NodeRef& step : steps_of(code)) {
    step->tensor().parameter = parameter;
    step->tensor().guard = guard;
  }
  return code;
}

NodeRef carrier_node(const NodeRef& tensor, const Code& code, Where where) {
  std::vector<NodeRef> inputs{tensor};
  for (const NodeRef& step : steps_of(code)) {
    if (step->op_name != "assign")
      fail_at(where, "a layer's updates may only be assignments, not {}", step->op_name);
    inputs.push_back(step);
  }
  NodeRef node = make_op("carry", node_in(tensor).type, std::make_shared<Carrier>(), inputs);
  node->operand_count = 1;
  node->rounded = node->bound = node->carries_steps = true;
  seal(*node, Family::tensor, where);
  for (const NodeRef& step : steps_of(code)) step->bound = true;
  return node;
}

}  // namespace detail
}  // namespace weft
