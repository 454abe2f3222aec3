#include "dsl/lower/rules/several_results.hpp"
#include "dsl/graph/inference.hpp"

namespace weft::detail {
namespace {

const SeveralResults& rule_of(const Node& node) {
  return static_cast<const SeveralResults&>(*node.rule);
}

/// Its operand is the op, and its other inputs are the sources of its shape.
class LaterResult final : public Rule {
 public:
  explicit LaterResult(std::size_t number) : number_(number) {}

  Shape result_shape(const Node& node, std::span<const Shape> inputs) const override {
    return rule_of(*node.inputs[0]).shape_from_sources(inputs.subspan(1));
  }
  Value lower(Lowering& lowering, const Node& node, Values /*operands*/) const override {
    return lowering.results.at(node.inputs[0].get())[number_];
  }

 private:
  std::size_t number_;
};

}  // namespace

Shape SeveralResults::result_shape(const Node& node, std::span<const Shape> inputs) const {
  check(node, inputs);
  std::vector<Shape> sources;
  for (const std::size_t source : sources_of(node, 0)) sources.push_back(inputs[source]);
  return shape_from_sources(sources);
}

Value SeveralResults::lower(Lowering& lowering, const Node& node, Values operands) const {
  std::vector<Value> all = lower_all(lowering, node, operands);
  return (lowering.results[&node] = std::move(all))[0];
}

std::vector<NodeRef> results_of(const NodeRef& node, std::size_t count, Where where) {
  std::vector<NodeRef> results;
  for (std::size_t number = 0; number < count; ++number) {
    std::vector<NodeRef> inputs{node};
    for (const std::size_t source : rule_of(*node).sources_of(*node, number))
      inputs.push_back(node->inputs[source]);
    NodeRef result = node;
    if (number > 0) {
      result = make_op(node->op_name, {}, std::make_shared<LaterResult>(number), inputs);
      result->operand_count = 1;
    }
    result->type = inputs[1]->type;
    result->rounded = result->bound = true;
    seal(*result, Family::tensor, where);
    results.push_back(std::move(result));
  }
  return results;
}

}  // namespace weft::detail
