#include "dsl/lower/pull_back.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// A stored gradient has no derivative, and taking that as 0 would pass for one.
[[noreturn]] void refuse_to_go_through(const Node& gradient) {
  fail_at(gradient.where,
          "{0} is a stored value, so no derivative can go through it; write gradient(y, x) for one "
          "that can, or stop_gradient({0}) to take it as a constant",
          gradient.name());
}

/// For each statement of a backward pass: whether it leads to a tensor. No other is ever run.
std::vector<bool> needed_statements(const Program& program, std::size_t first,
                                    std::span<const Value> gradients) {
  std::vector<bool> is_read(program.buffers.size()), is_needed(program.statements.size());
  for (const Value& gradient : gradients) {
    if (gradient.buffer != no_buffer) is_read[gradient.buffer] = true;
  }
  // In a loop, a statement may be needed only by the next turn.
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (std::size_t at = program.statements.size(); at-- > first;) {
      const int target = program.statements[at].target.buffer;
      if (is_needed[at] ||
          (target != no_buffer && !program.buffers[target].is_argument && !is_read[target]))
        continue;
      is_needed[at] = has_grown = true;
      for_each_load(program.statements[at].formula, [&](int buffer) { is_read[buffer] = true; });
    }
  }
  return is_needed;
}

/// The backward pass reads leaves again, and would be wrong if one has been assigned to since.
void require_unchanged_leaves(const Lowering& lowering, std::size_t first,
                              std::size_t first_backward, std::span<const Value> gradients) {
  const Program& program = lowering.program;
  const auto& read_at = lowering.read_at;
  const std::vector<Statement>& statements = program.statements;
  boost::unordered_flat_map<int, std::size_t> assigned_at;
  for (std::size_t at = first; at < first_backward; ++at) {
    const Statement& statement = statements[at];
    const int target = statement.target.buffer;
    if (statement.derivative == Statement::Derivative::none && lowering.is_external(target) &&
        lowering.kept_buffer(*statement.origins[0].node) != target)
      assigned_at[program.buffers[target].group] = at;
  }
  if (assigned_at.empty()) return;
  boost::unordered_flat_map<const Node*, std::size_t> computed_at;
  for (std::size_t at = first; at < first_backward; ++at) {
    if (!statements[at].origins[0].backward)
      computed_at.emplace(statements[at].origins[0].node, at);
  }
  const std::vector<bool> is_needed = needed_statements(program, first_backward, gradients);
  for (std::size_t at = statements.size(); at-- > first_backward;) {
    if (!is_needed[at]) continue;
    const Node& reader = *statements[at].origins[0].node;
    const std::size_t read = read_at.contains(at)            ? read_at.at(at)
                             : computed_at.contains(&reader) ? computed_at.at(&reader)
                                                             : at;
    for (const Step& step : statements[at].formula.steps) {
      if (step.kind != Step::load) continue;
      const auto assigned = assigned_at.find(program.buffers[step.access.buffer].group);
      if (assigned == assigned_at.end() || assigned->second <= read) continue;
      fail_at(
          statements[assigned->second].origins[0].node->where,
          "this changes a value that the gradient of {} still needs; put it after that gradient",
          reader.name());
    }
  }
}

}  // namespace

PullBack::PullBack(Lowering& lowering, const NodeRef& root, std::span<const NodeRef> variables)
    : lowering_(lowering), first_(lowering.first_statement_of(*root)) {
  std::size_t start = variables.empty() ? 0 : SIZE_MAX;
  for (const NodeRef& variable : variables) start = std::min(start, lowering.start_of(*variable));
  first_ = std::max(first_, start);
  boost::unordered_flat_set<const Node*> seen;
  const auto enter = [&](const Node& node) -> std::int64_t {
    const bool is_earlier = lowering.find(node) != nullptr && lowering.start_of(node) < start &&
                            node.kind == Node::Kind::op;
    return !is_earlier && seen.insert(&node).second ? std::ssize(node.inputs) : -1;
  };
  walk(*root, enter, [&](Node& node) { nodes_.push_back(&node); });
  for (Node* node : nodes_) {
    const int kept = lowering.kept_buffer(*node);
    if (kept == no_buffer) continue;
    kept_buffers_.push_back(kept);
    if (node->kind == Node::Kind::gradient) stored_gradients_.push_back(node);
  }
}

std::span<const OwnRule> PullBack::rules_from(std::size_t first) const {
  const std::vector<OwnRule>& all = lowering_.own_rules;
  return {std::ranges::upper_bound(all, first, {}, &OwnRule::end), all.end()};
}

std::vector<Value> PullBack::from(std::size_t first, const ValueAndGradient& seed,
                                  std::span<const Value> inputs) const {
  std::vector<Value> watched(inputs.begin(), inputs.end());
  for (const Node* stored : stored_gradients_)
    watched.push_back({lowering_.kept_buffer(*stored), stored->type, {}, 0, {}});
  // A copy, since following a rule may add others.
  const std::vector<OwnRule> rules(rules_from(first).begin(), rules_from(first).end());
  const std::size_t first_backward = lowering_.program.statements.size();
  std::vector<Value> gradients = vjp(lowering_, {first, {&seed, 1}, watched, kept_buffers_, rules});
  for (std::size_t at = 0; at < stored_gradients_.size(); ++at) {
    if (gradients[inputs.size() + at].buffer != no_buffer)
      refuse_to_go_through(*stored_gradients_[at]);
  }
  gradients.resize(inputs.size());
  require_unchanged_leaves(lowering_, first, first_backward, gradients);
  return gradients;
}

}  // namespace weft::detail
