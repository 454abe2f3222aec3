// Follows which gradients are current as a routine's steps are lowered, so that no optimiser
// applies one that is left over from another loss.
#pragma once
#include "dsl/graph/node.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

#include <optional>
#include <vector>

namespace weft::detail {

class GradientLedger {
 public:
  using Nodes = boost::unordered_flat_set<Node*>;

  /// Before any step is lowered, for each backprop that doesn't accumulate.
  void expect_backprop(const NodeRef& root) { roots_.push_back(root); }
  /// As such a backprop starts.
  void start_afresh();
  void note_written(Node& parameter);
  /// A backprop has zeroed its gradient, without reaching it.
  void note_cleared(Node& parameter);
  void note_applied(Node& parameter) { applied_.push_back(&parameter); }

  bool is_current(Node& parameter);
  /// Whether a backprop of this call has left its gradient from an earlier one.
  bool is_stale(Node& parameter) const { return has_started_ && !current_.contains(&parameter); }

  /// Given: the parameters that have no gradient.
  Nodes without_gradient;
  /// Found: those for which that mattered, those whose gradients the code writes, and those that it
  /// leaves without one.
  Nodes relied_on, written, cleared;

 private:
  bool is_under_a_backprop(Node& parameter);

  std::vector<NodeRef> roots_;
  std::optional<Nodes> under_roots_;
  bool has_started_ = false;
  Nodes current_;
  std::vector<Node*> applied_;
};

}  // namespace weft::detail
