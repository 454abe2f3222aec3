// Code, and its steps other than assignments.
#include <weft/graph/code.hpp>
#include <weft/graph/custom.hpp>
#include <weft/internal/graph/inference.hpp>
#include <weft/internal/lower/lowering.hpp>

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

 private:
  bool propagates_, accumulates_;
};

class CustomOp final : public Rule {
 public:
  explicit CustomOp(std::size_t forward_steps) : first_gradient(1 + forward_steps) {}

  Shape result_shape(const Node& /*node*/, std::span<const Shape> inputs) const override {
    return inputs[0];
  }

  void refine(const Node& /*node*/, std::span<Sketch> sides, bool /*guessing*/) const override {
    if (!unify(sides.front(), sides.back())) {
      fail("its code gives it shape {}, but another use needs {}", to_string(sides.front()),
           to_string(sides.back()));
    }
  }

  Value lower(Lowering& lowering, const Node& node, Values /*operands*/) const override {
    Value self = lowering.temporary(node.type, lowering.resolve(node.inputs[0]->shape));
    lowering.differentiable = false;
    lowering.fill(self, {});
    lowering.define(*node.inputs[0], self);
    for (std::size_t i = 1; i < first_gradient; ++i) lowering.lower_step(*node.inputs[i]);
    lowering.custom_calls.push_back({lowering.program.statements.size(), &node, self});
    lowering.differentiable = true;
    return self;
  }

  const std::size_t first_gradient;
};

NodeRef evaluation(std::string_view name, const NodeRef& tensor, Evaluation rule, Where where) {
  NodeRef step = make_op(name, node_in(tensor).type, std::make_shared<Evaluation>(std::move(rule)),
                         {&tensor, 1});
  seal(*step, Family::array, where);
  tensor->root = true;
  return step;
}

}  // namespace

NodeRef forward_step(const NodeRef& tensor, Where where) {
  return evaluation("forward", tensor, {false, false}, where);
}

NodeRef backprop_step(const NodeRef& tensor, const BackpropOptions& options, Where where) {
  return evaluation("backprop", tensor, {true, options.accumulate}, where);
}

NodeRef custom_node(const NodeRef& self, const Code& forward, const Code& gradients, Where where) {
  std::vector<NodeRef> inputs{self};
  for (const Code* code : {&forward, &gradients}) {
    for (const NodeRef& step : steps_of(*code)) {
      if (step->op_name != "assign")
        fail_at(where, "the code of op {} may only have assignments, not {}", self->name(),
                step->op_name);
      inputs.push_back(step);
    }
  }
  NodeRef node = make_op("custom_op", self->type,
                         std::make_shared<CustomOp>(steps_of(forward).size()), inputs);
  node->label = self->label;
  node->operand_count = 0;
  node->rounded = node->bound = true;
  seal(*node, Family::tensor, where);
  return node;
}

std::span<const NodeRef> gradient_steps(const Node& custom) {
  if (custom.op_name != "custom_op") return {};
  return std::span(custom.inputs.data(), custom.inputs.size())
      .subspan(static_cast<const CustomOp&>(*custom.rule).first_gradient);
}

}  // namespace detail
}  // namespace weft
