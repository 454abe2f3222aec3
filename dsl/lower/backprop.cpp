// Runs the tape over a graph: from the seed, through users' own gradients, to the stored results.
#include <weft/expr/operators.hpp>
#include "dsl/ir/notes.hpp"
#include "dsl/lower/lowering.hpp"
#include "dsl/transform/tape.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace weft::detail {
namespace {

void lower_custom_gradients(Lowering& lowering, Tape& tape, const CustomCall& call) {
  const Value incoming = tape.gradient_of(call.self);
  if (incoming.buffer == no_buffer) return;
  const Node* self = &placeholder_of(*call.node);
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

/// A stored gradient has no derivative, and taking that as 0 would pass for one.
void require_unreached(const Lowering& lowering, const Tape& tape, const Node& gradient) {
  if (tape.gradient_of({lowering.kept_buffer(gradient), gradient.type, {}, 0, {}}).buffer ==
      no_buffer)
    return;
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
    if (statement.role == Statement::Role::effect &&
        program.buffers[statement.target.buffer].storage)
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
    if (target != no_buffer && !program.buffers[target].storage && !is_needed[target]) continue;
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

}  // namespace

void lower_backprop(Lowering& lowering, const NodeRef& root, bool accumulates) {
  const Value result = lowering.value_of(*root);
  std::vector<std::pair<Node*, Value>> receivers;
  Tape tape(lowering);
  std::vector<const Node*> stored_gradients;
  for (Node* node : reachable({&root, 1})) {
    if (lowering.notes) lowering.notes->differentiated.push_back(node);
    if (const int kept = lowering.kept_buffer(*node); kept != no_buffer) {
      tape.watch(kept);
      if (node->kind == Node::Kind::gradient) stored_gradients.push_back(node);
    }
    const Value* value = lowering.find(*node);
    if (value == nullptr || !lowering.wants_gradient(*node)) continue;
    tape.watch(value->buffer);
    receivers.emplace_back(node, *value);
  }
  // Earlier steps have nothing to do with this root, and there may be thousands of them.
  const std::size_t first = lowering.first_statement_of(*root);

  const bool outer = std::exchange(lowering.differentiable, false);
  const std::vector<Statement>& statements = lowering.program.statements;
  const std::size_t first_backward = statements.size();
  std::size_t end = first_backward;
  std::map<std::size_t, std::size_t> read_at;
  lowering.origin = {root.get(), true};
  tape.add(result, Value::number(1));
  for (std::size_t i = lowering.custom_calls.size(); i-- > 0;) {
    const CustomCall call = lowering.custom_calls[i];
    if (call.end <= first) break;
    tape.propagate(call.end, end);
    end = call.end;
    std::size_t at = statements.size();
    lower_custom_gradients(lowering, tape, call);
    for (; at < statements.size(); ++at) read_at[at] = call.end - 1;
  }
  tape.propagate(first, end);
  for (const Node* gradient : stored_gradients) require_unreached(lowering, tape, *gradient);

  if (!accumulates) lowering.gradients.start_afresh();
  for (const auto& [node, value] : receivers) {
    if (tape.gradient_of(value).buffer != no_buffer) {
      lowering.gradients.note_written(*node);
    } else if (!accumulates) {
      lowering.gradients.note_cleared(*node);
    }
    lowering.origin = {node, true};
    const Value stored = lowering.gradient_of(*node);
    lowering.protect_views(stored.buffer);
    Loop loop(lowering, stored.shape);
    const Term gradient = loop.read(tape.gradient_of(value));
    loop.store(stored, accumulates && node->is_leaf() ? loop.read(stored) + gradient : gradient);
  }
  lowering.differentiable = outer;
  require_unchanged_leaves(lowering.program, first, first_backward, read_at);
}

}  // namespace weft::detail
