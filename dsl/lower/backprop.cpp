// A backprop pulls 1 back from a tensor, and stores the gradients that are wanted.
#include <weft/expr/operators.hpp>
#include "dsl/ir/notes.hpp"
#include "dsl/lower/pull_back.hpp"

#include <utility>

namespace weft::detail {
namespace {

void store_gradient(Lowering& lowering, Node& node, const Value& gradient, bool accumulates) {
  if (gradient.buffer != no_buffer) {
    lowering.gradients.note_written(node);
  } else if (!accumulates) {
    lowering.gradients.note_cleared(node);
  }
  lowering.origin = {&node, true};
  const Value stored = lowering.gradient_of(node);
  lowering.protect_views(stored.buffer);
  Loop loop(lowering, stored.shape);
  const Term term = loop.read(gradient);
  loop.store(stored, accumulates && node.is_leaf() ? loop.read(stored) + term : term);
}

}  // namespace

void lower_backprop(Lowering& lowering, const NodeRef& root, bool accumulates) {
  const Value result = lowering.value_of(*root);
  const PullBack pull_back(lowering, root);
  std::vector<Node*> receivers;
  std::vector<Value> inputs;
  for (Node* node : pull_back.nodes()) {
    if (lowering.notes) lowering.notes->differentiated.push_back(node);
    const Value* value = lowering.find(*node);
    if (value == nullptr || !lowering.wants_gradient(*node)) continue;
    receivers.push_back(node);
    inputs.push_back(*value);
  }
  lowering.origin = {root.get(), true};
  const std::vector<Value> gradients = pull_back({result, Value::number(1)}, inputs);

  const bool outer = std::exchange(lowering.differentiable, false);
  if (!accumulates) lowering.gradients.start_afresh();
  for (std::size_t i = 0; i < receivers.size(); ++i)
    store_gradient(lowering, *receivers[i], gradients[i], accumulates);
  lowering.differentiable = outer;
}

}  // namespace weft::detail
