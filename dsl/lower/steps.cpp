// Lowers a routine's steps in order. A tensor is computed once, at its first use, unless the code
// that uses it appears again: `{step, step}` is two whole steps.
#include "dsl/ir/notes.hpp"
#include "dsl/lower/lowering.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail {
namespace {

/// Two `forward`s of one tensor are the same code, and so are two `backprop`s.
std::pair<const Node*, bool> identity_of(const Node& step) {
  if (!is_step(step) || step.effect == Node::Effect::assign) return {&step, false};
  return {step.inputs[0].get(), is_backprop(step)};
}

const TensorState* guard_of(const Node& step) {
  const TensorState* state = step.tensor_if_made();
  return is_step(step) && state != nullptr && state->parameter ? state : nullptr;
}

}  // namespace

void Lowering::lower_code(std::span<const NodeRef> steps) {
  struct Places {
    std::size_t first, last;
  };
  boost::unordered_flat_map<std::pair<const Node*, bool>, Places> appearances;
  survey(steps);
  for (current_step_ = 0; current_step_ < steps.size(); ++current_step_) {
    Node& step = *steps[current_step_];
    const auto [known, is_new] =
        appearances.emplace(identity_of(step), Places{current_step_, current_step_});
    Places& places = known->second;
    if (!is_new) forget_values(step, places.first, std::exchange(places.last, current_step_));
    if (!passes_guard(step)) continue;
    if (has_carried_steps_) lower_carried_steps(step);
    clear_stale_gradient(step);
    lower_step(step);
    note_gradient_use(step);
  }
  check_divisions(*this);
}

void Lowering::lower_step(Node& step) {
  std::vector<const Node*> outer = std::exchange(unbound_, {});
  value_of(step);
  for (const Node* node : unbound_) values_.erase(node);
  unbound_ = std::move(outer);
}

void Lowering::survey(std::span<const NodeRef> steps) {
  is_routine_ = true;
  for (std::size_t place = 0; place < steps.size(); ++place) {
    Node& step = *steps[place];
    if (step.effect != Node::Effect::assign) roots_.insert(identity_of(step).first);
    if (step.effect == Node::Effect::backprop) gradients.expect_backprop(step.inputs[0]);
    const auto enter = [&](const Node& node) -> std::int64_t {
      if (!first_users_.emplace(&node, place).second) return -1;
      return std::ssize(node.inputs) - std::ssize(gradient_steps(node));
    };
    walk(step, enter, [&](const Node& node) {
      if (node.kind == Node::Kind::gradient) mentioned_.insert(node.inputs[0].get());
      for (const NodeRef& variable :
           node.rule ? node.rule->variables(node) : std::span<const NodeRef>())
        variables_.insert(variable.get());
      has_carried_steps_ = has_carried_steps_ || node.carries_steps;
    });
  }
  if (notes) notes->roots = roots_;
  values_.reserve(first_users_.size());
  // Most nodes take one statement, and two more for their gradients.
  const bool differentiates =
      std::ranges::any_of(steps, [](const NodeRef& step) { return is_backprop(*step); });
  program.statements.reserve(first_users_.size() * (differentiates ? 3 : 1));
}

/// Forgets what a step has seen before, and what it was the first to need. It keeps what the steps
/// just ahead of it have computed anew, such as the one scale that all of a clipping shares.
void Lowering::forget_values(Node& step, std::size_t first_place, std::size_t last_place) {
  boost::unordered_flat_set<const Node*> seen;
  const auto enter = [&](const Node& node) -> std::int64_t {
    if (node.kind != Node::Kind::op || !seen.insert(&node).second) return -1;
    if (const auto known = values_.find(&node); known != values_.end()) {
      if (known->second.step > last_place && first_users_.at(&node) != first_place) return -1;
      values_.erase(known);
    }
    return std::ssize(node.inputs) - std::ssize(gradient_steps(node));
  };
  walk(step, enter, [](Node& /*node*/) {});
}

bool Lowering::passes_guard(const Node& step) {
  const TensorState* state = guard_of(step);
  if (state == nullptr) return true;
  return state->guard == Guard::may_have_gradient ? wants_gradient(*state->parameter)
                                                  : has_current_gradient(*state->parameter);
}

/// In the order of their making, which is the order that the user would list them in.
void Lowering::lower_carried_steps(Node& step) {
  std::vector<Node*> carried;
  boost::unordered_flat_set<const Node*> seen;
  const auto enter = [&](const Node& node) -> std::int64_t {
    if (values_.contains(&node) || !seen.insert(&node).second) return -1;
    return node.carries_steps ? std::ssize(node.inputs) : node.operand_count;
  };
  walk(step, enter, [&](Node& node) {
    if (is_step(node) && &node != &step) carried.push_back(&node);
  });
  std::ranges::stable_sort(carried, {}, &Node::id);
  for (Node* each : carried) lower_step(*each);
}

/// An assignment makes a gradient current, so what another loss left there must not be part of it.
void Lowering::clear_stale_gradient(const Node& step) {
  const Node* const target = assigned_by(step);
  if (target == nullptr || target->kind != Node::Kind::gradient) return;
  Node& parameter = *target->inputs[0];
  if (!parameter.is_leaf() || !wants_gradient(parameter) || !gradients.is_stale(parameter)) return;
  const Origin outer = std::exchange(origin, {&step});
  const bool was_differentiable = std::exchange(differentiable, false);
  const Value stored = gradient_of(parameter);
  protect_views(stored.buffer);
  fill(stored, {});
  differentiable = was_differentiable;
  origin = outer;
}

void Lowering::note_gradient_use(const Node& step) {
  Node* const target = assigned_by(step);
  if (target == nullptr) return;
  if (const TensorState* state = guard_of(step)) {
    if (target == state->parameter.get()) gradients.note_applied(*target);
  } else if (target->kind == Node::Kind::gradient) {
    gradients.note_written(*target->inputs[0]);
  }
}

}  // namespace weft::detail
