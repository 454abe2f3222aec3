// A backprop is a `vjp` of a tensor, through users' own gradients, whose results are stored.
#include <weft/expr/operators.hpp>
#include "dsl/ir/notes.hpp"
#include "dsl/lower/lowering.hpp"
#include "dsl/transform/vjp.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace weft::detail {
namespace {

std::vector<ValueAndGradient> lower_custom_gradients(Lowering& lowering, const CustomCall& call,
                                                     const Value& incoming) {
  const Node* self = &placeholder_of(*call.node);
  boost::unordered_flat_map<const Node*, Value> gradients{{self, incoming}};
  lowering.local_gradients = &gradients;
  for (const NodeRef& step : gradient_steps(*call.node)) lowering.lower_step(*step);
  lowering.local_gradients = nullptr;

  // In the order of their buffers, so that sums don't depend on addresses.
  std::vector<std::pair<const Node*, Value>> parts(gradients.begin(), gradients.end());
  std::ranges::sort(parts, {}, [](const auto& part) { return part.second.buffer; });
  lowering.origin = {call.node, true};
  std::vector<ValueAndGradient> received;
  for (const auto& [operand, gradient] : parts) {
    if (operand != self) received.push_back({*lowering.find(*operand), gradient});
  }
  return received;
}

/// A stored gradient has no derivative, and taking that as 0 would pass for one.
[[noreturn]] void refuse_to_go_through(const Node& gradient) {
  fail_at(gradient.where,
          "{0} is a stored value, so backprop can't go through it; to take it as a constant, write "
          "stop_gradient({0})",
          gradient.name());
}

/// The backward pass reads leaves again, and would be wrong if one has been assigned to since.
/// `read_at` has, for the statements of a custom op's gradients, where its forward code ended.
void require_unchanged_leaves(const Program& program, std::size_t first, std::size_t first_backward,
                              const std::map<std::size_t, std::size_t>& read_at) {
  const std::vector<Statement>& statements = program.statements;
  boost::unordered_flat_map<int, std::size_t> assigned_at;
  for (std::size_t at = first; at < first_backward; ++at) {
    const Statement& statement = statements[at];
    if (statement.derivative == Statement::Derivative::none && !statement.is<kind::Check>() &&
        program.buffers[statement.target.buffer].is_argument)
      assigned_at[program.buffers[statement.target.buffer].group] = at;
  }
  if (assigned_at.empty()) return;
  boost::unordered_flat_map<const Node*, std::size_t> computed_at;
  for (std::size_t at = first; at < first_backward; ++at) {
    if (!statements[at].origins[0].backward)
      computed_at.emplace(statements[at].origins[0].node, at);
  }
  // A gradient that leads to no tensor is never computed.
  std::vector<bool> is_needed(program.buffers.size());
  for (std::size_t at = statements.size(); at-- > first_backward;) {
    const int target = statements[at].target.buffer;
    if (target != no_buffer && !program.buffers[target].is_argument && !is_needed[target]) continue;
    const Node& reader = *statements[at].origins[0].node;
    const std::size_t read = read_at.contains(at)            ? read_at.at(at)
                             : computed_at.contains(&reader) ? computed_at.at(&reader)
                                                             : at;
    for (const Step& step : statements[at].formula.steps) {
      if (step.kind != Step::load) continue;
      is_needed[step.access.buffer] = true;
      const auto assigned = assigned_at.find(program.buffers[step.access.buffer].group);
      if (assigned == assigned_at.end() || assigned->second <= read) continue;
      fail_at(statements[assigned->second].origins[0].node->where,
              "this changes a value that the gradient of {} still needs; put it after the backprop",
              reader.name());
    }
  }
}

/// The nodes under a root that take part in its backprop.
struct Participants {
  Participants(const Lowering& lowering, const NodeRef& root) {
    std::vector<Value> stored;
    for (Node* node : reachable({&root, 1})) {
      if (lowering.notes) lowering.notes->differentiated.push_back(node);
      const int kept = lowering.kept_buffer(*node);
      if (kept != no_buffer) kept_buffers.push_back(kept);
      if (kept != no_buffer && node->kind == Node::Kind::gradient) {
        stored_gradients.push_back(node);
        stored.push_back({kept, node->type, {}, 0, {}});
      }
      const Value* value = lowering.find(*node);
      if (value == nullptr || !lowering.wants_gradient(*node)) continue;
      receivers.push_back(node);
      inputs.push_back(*value);
    }
    inputs.insert(inputs.end(), stored.begin(), stored.end());
  }

  std::vector<Node*> receivers, stored_gradients;
  /// The values of both, in that order.
  std::vector<Value> inputs;
  std::vector<int> kept_buffers;
};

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
  const Participants nodes(lowering, root);
  const std::vector<Statement>& statements = lowering.program.statements;
  // Earlier steps have nothing to do with this root, and there may be thousands of them.
  const std::size_t first = lowering.first_statement_of(*root), first_backward = statements.size();

  std::map<std::size_t, std::size_t> read_at;
  std::vector<OwnRule> rules;
  const auto& calls = lowering.custom_calls;
  for (auto call = std::ranges::upper_bound(calls, first, {}, &CustomCall::end);
       call != calls.end(); ++call) {
    rules.push_back({call->end, call->self, [&, own = *call](const Value& incoming) {
                       std::size_t at = statements.size();
                       auto received = lower_custom_gradients(lowering, own, incoming);
                       for (; at < statements.size(); ++at) read_at[at] = own.end - 1;
                       return received;
                     }});
  }
  lowering.origin = {root.get(), true};
  const std::vector<Value> gradients =
      vjp(lowering, {first, {result, Value::number(1)}, nodes.inputs, nodes.kept_buffers, rules});
  for (std::size_t i = 0; i < nodes.stored_gradients.size(); ++i) {
    if (gradients[nodes.receivers.size() + i].buffer != no_buffer)
      refuse_to_go_through(*nodes.stored_gradients[i]);
  }

  const bool outer = std::exchange(lowering.differentiable, false);
  if (!accumulates) lowering.gradients.start_afresh();
  for (std::size_t i = 0; i < nodes.receivers.size(); ++i)
    store_gradient(lowering, *nodes.receivers[i], gradients[i], accumulates);
  lowering.differentiable = outer;
  require_unchanged_leaves(lowering.program, first, first_backward, read_at);
}

}  // namespace weft::detail
