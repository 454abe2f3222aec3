// The chain rule within one formula.
#pragma once
#include "dsl/ir/statement.hpp"

#include <vector>

namespace weft::detail {

/// Writes each guard as the product of its gradient and the rest, which `differentiate_steps`
/// needs.
void expose_guards(Write& write);

struct StepsToDifferentiate {
  /// The steps from this one on were added for the gradient.
  int count;
  int root;
  /// The root's gradient.
  int incoming;
  /// If it is a step, it has the root's value without computing it.
  int result;
  bool guards;
};

/// Adds the gradient of each step to the formula, and gives them; `no_step` where there is none.
std::vector<int> differentiate_steps(Formula& formula, const StepsToDifferentiate& steps);

}  // namespace weft::detail
