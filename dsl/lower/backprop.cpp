// Runs the tape over a graph: from the seed, through users' own gradients, to the stored results.
#include <weft/expr/operators.hpp>
#include <weft/internal/lower/lowering.hpp>
#include <weft/internal/lower/notes.hpp>
#include <weft/internal/lower/tape.hpp>

#include <algorithm>
#include <utility>

namespace weft::detail {
namespace {

void lower_custom_gradients(Lowering& lowering, Tape& tape, const CustomCall& call) {
  const Value incoming = tape.gradient_of(call.self);
  if (incoming.buffer == no_buffer) return;
  const Node* self = call.node->inputs[0].get();
  boost::unordered_flat_map<const Node*, Value> gradients{{self, incoming}};
  lowering.local_gradients = &gradients;
  for (const NodeRef& step : gradient_steps(*call.node)) lowering.lower_step(*step);
  lowering.local_gradients = nullptr;

  // In the order of their buffers, so that sums don't depend on addresses.
  std::vector<std::pair<const Node*, Value>> parts(gradients.begin(), gradients.end());
  std::ranges::sort(parts, {}, [](const auto& part) { return part.second.buffer; });
  lowering.origin = {call.node, true};
  for (const auto& [operand, gradient] : parts) {
    if (operand != self) tape.add(*lowering.find(*operand), gradient);
  }
}

}  // namespace

void lower_backprop(Lowering& lowering, const NodeRef& root, bool accumulates) {
  const Value result = lowering.value_of(*root);
  std::vector<std::pair<Node*, Value>> receivers;
  Tape tape(lowering);
  for (const Output& output : lowering.outputs) {
    if (const Value* kept = lowering.find(*output.node)) tape.watch(kept->buffer);
  }
  for (Node* node : reachable({&root, 1})) {
    if (lowering.notes) lowering.notes->differentiated.push_back(node);
    const Value* value = lowering.find(*node);
    if (value == nullptr || !lowering.wants_gradient(*node)) continue;
    tape.watch(value->buffer);
    receivers.emplace_back(node, *value);
  }

  const bool outer = std::exchange(lowering.differentiable, false);
  std::size_t end = lowering.program.statements.size();
  lowering.origin = {root.get(), true};
  tape.add(result, Value::number(1));
  for (std::size_t i = lowering.custom_calls.size(); i-- > 0;) {
    const CustomCall call = lowering.custom_calls[i];
    tape.propagate(call.end, end);
    end = call.end;
    lower_custom_gradients(lowering, tape, call);
  }
  tape.propagate(0, end);

  for (const auto& [node, value] : receivers) {
    lowering.origin = {node, true};
    const Value stored = lowering.gradient_of(*node);
    lowering.protect_views(stored.buffer);
    Loop loop(lowering, stored.shape);
    const Term gradient = loop.read(tape.gradient_of(value));
    loop.store(stored, accumulates && node->is_leaf() ? loop.read(stored) + gradient : gradient);
  }
  lowering.differentiable = outer;
}

}  // namespace weft::detail
