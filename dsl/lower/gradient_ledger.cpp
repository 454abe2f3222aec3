#include "dsl/lower/gradient_ledger.hpp"

namespace weft::detail {

void GradientLedger::start_afresh() {
  has_started_ = true;
  for (Node* parameter : applied_) current_.erase(parameter);
  applied_.clear();
}

void GradientLedger::note_written(Node& parameter) {
  current_.insert(&parameter);
  written.insert(&parameter);
  cleared.erase(&parameter);
}

void GradientLedger::note_cleared(Node& parameter) {
  current_.erase(&parameter);
  cleared.insert(&parameter);
}

bool GradientLedger::is_current(Node& parameter) {
  if (current_.contains(&parameter)) return true;
  // An optimiser ahead of its backprop applies what the last call left.
  if (has_started_ || (!roots_.empty() && !is_under_a_backprop(parameter))) return false;
  relied_on.insert(&parameter);
  return !without_gradient.contains(&parameter);
}

bool GradientLedger::is_under_a_backprop(Node& parameter) {
  if (!under_roots_) {
    const std::vector<Node*> nodes = reachable(roots_);
    under_roots_.emplace(nodes.begin(), nodes.end());
  }
  return under_roots_->contains(&parameter);
}

}  // namespace weft::detail
