// Runs the routines that give a program its values and gradients.
#pragma once
#include <weft/expr/handle.hpp>

#include <map>
#include <set>

namespace weft::detail::text {

/// Variables keep their values, so that a statement computes only what is new.
class Evaluator {
 public:
  /// Of a variable that is defined. Either node may be null.
  void replace_variable(const Node* before, const Node* after);

  /// The array that a bound tensor stands for.
  NodeRef value(const NodeRef& tensor);
  /// That of the sum of `y`, with respect to the variable `x`. Both are bound.
  NodeRef gradient(const NodeRef& y, const NodeRef& x);

 private:
  /// A gradient is a leaf, so the graph forgets its cause.
  struct Taken {
    NodeRef gradient, of;
  };
  bool needs_second_order(const NodeRef& y, const Node& x) const;

  std::multiset<const Node*> variables_;
  std::map<const Node*, Taken> taken_;
};

}  // namespace weft::detail::text
