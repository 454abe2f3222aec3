#include "dsl/nn/parameters.hpp"
#include <weft/array/create.hpp>
#include <weft/graph/assign.hpp>
#include <weft/nn/norms.hpp>
#include "dsl/graph/inference.hpp"
#include "dsl/lower/lowering.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// Its inputs are the value and the parameter.
class IfCurrent final : public Rule {
 public:
  Shape result_shape(const Node& /*node*/, std::span<const Shape> /*inputs*/) const override {
    return {};
  }
  Value lower(Lowering& lowering, const Node& node, Values /*operands*/) const override {
    return lowering.has_current_gradient(*node.inputs[1]) ? lowering.value_of(*node.inputs[0])
                                                          : Value::number(0.0);
  }
};

/// 1 for each parameter that has a current gradient. Its inputs are their counts of steps.
class WhichAreCurrent final : public Rule {
 public:
  Shape result_shape(const Node& /*node*/, std::span<const Shape> inputs) const override {
    return {std::ssize(inputs)};
  }
  Value lower(Lowering& lowering, const Node& node, Values /*operands*/) const override {
    std::vector<double> marks;
    for (const NodeRef& count : node.inputs)
      marks.push_back(lowering.has_current_gradient(*count->tensor().parameter) ? 1 : 0);
    if (std::ranges::count(marks, marks[0]) == std::ssize(marks)) return Value::number(marks[0]);
    return lowering.external(node_of(Array<double>(node.shape, marks))->value);
  }
};

/// An op that lowers its own inputs, if it needs them.
template <class OwnRule>
Tensor<double> lazy_op(std::string_view name, std::span<const NodeRef> inputs, Where where) {
  const NodeRef node = make_op(name, Type::f64, std::make_shared<OwnRule>(), inputs);
  node->operand_count = 0;
  return read_as<double>(node, where);
}

}  // namespace

std::vector<NodeRef> distinct_parameters(nn::ParameterList list, Where where) {
  std::vector<NodeRef> parameters;
  boost::unordered_flat_set<const Node*> seen;
  for (const SomeParameters& some : list) {
    for (const NodeRef& handle : some.nodes) {
      const Node& node = node_in(handle);
      if (!node.is_leaf())
        fail_at(where, "{} is computed, so it can't be trained; list its parameters", node.name());
      const bool is_frozen = node.kind == Node::Kind::param && is_inexact(node.type);
      if (!is_inexact(node.type) || (node.need == Gradient::prohibited && !is_frozen))
        fail_without_gradient(node, where);
      if (seen.insert(&node).second) parameters.push_back(handle);
    }
  }
  settle(parameters);
  return parameters;
}

Tensor<double> if_current(const NodeRef& parameter, const Tensor<double>& value, Where where) {
  return lazy_op<IfCurrent>("if_current", std::array{node_of(value), parameter}, where);
}

NodeRef state_for(const NodeRef& parameter, std::string_view suffix, Type type, const Shape& shape,
                  Where where) {
  NodeRef state = state_node(fmt::format("{}{}", parameter->name(), suffix), type, shape, where);
  state->tensor().parameter = parameter;
  return state;
}

NodeRef running_statistic(const std::string& name, Type type, const NodeRef& gain, double first,
                          Where where) {
  NodeRef state = copied_leaf(name, filled_array(type, shape_of(gain, where), first),
                              Gradient::prohibited, where);
  state->tensor().parameter = gain;
  state->tensor().duty = Duty::running_statistic;
  state->tensor().first_value = first;
  return state;
}

StepCounts::StepCounts(std::span<const NodeRef> parameters, Where where)
    : counts(constant(zeros<double>({std::ssize(parameters)}), where)) {
  counts.set_label("steps");
  std::vector<NodeRef> scalars;
  for (const NodeRef& parameter : parameters) {
    NodeRef scalar = state_for(parameter, ".steps", Type::f64, {}, where);
    scalar->value = {node_of(counts)->value.storage, {}, std::ssize(scalars), {}};
    scalar->tensor().duty = Duty::step_count;
    scalars.push_back(std::move(scalar));
  }
  advance = assign<"=+">(counts, lazy_op<WhichAreCurrent>("has_gradient", scalars, where), where);
}

}  // namespace weft::detail
