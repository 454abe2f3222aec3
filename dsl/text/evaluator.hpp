// Runs the routines that give a program its values.
#pragma once
#include <weft/expr/handle.hpp>

#include <set>

namespace weft::detail::text {

/// Variables keep their values, so that a statement computes only what is new.
class Evaluator {
 public:
  /// Of a variable that is defined. Either node may be null.
  void replace_variable(const Node* before, const Node* after);

  /// The array that a bound tensor stands for.
  NodeRef value(const NodeRef& tensor);

 private:
  std::multiset<const Node*> variables_;
};

}  // namespace weft::detail::text
