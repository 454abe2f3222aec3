// Reverse mode, from statements to more statements. They are like any others, so they can be
// differentiated in turn.
//
//   y[i] =: sin(x[i])    ->    …;  ∇x[i] =: where(∇y[i], ∇y[i] * cos(x[i]), 0)
//
// The gradient of a buffer is a buffer of the same layout. So the gradient of a load is a write
// through the same access, and views need no rule.
#pragma once
#include "dsl/ir/builder.hpp"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

namespace weft::detail {

struct ValueAndGradient {
  Value value, gradient;
  /// The gradient is only added to, by a loop. So the slices of a batch may add to the same one.
  bool is_sum = false;
};

/// Values whose statements have no derivative, since a rule gives their operands' gradients.
struct OwnRule {
  /// The place just after its statements.
  std::size_t end;
  std::vector<Value> results;
  /// Emits what each operand receives, from what each result has. At least one has a buffer.
  std::function<std::vector<ValueAndGradient>(std::span<const Value> gradients)> pull_back;
  /// Code that a user wrote gives some of that, and may have no derivative.
  bool has_custom_op = false;
};

inline bool has_custom_op(std::span<const OwnRule> rules) {
  return std::ranges::any_of(rules, &OwnRule::has_custom_op);
}

struct VjpRequest {
  /// The results depend on no statement before this.
  std::size_t first = 0;
  /// Each result, and the gradient that it starts with.
  std::span<const ValueAndGradient> seeds;
  std::span<const Value> inputs;
  /// Arguments that statements write on the way. Any other that is no input is a constant.
  std::span<const int> passed_buffers{};
  /// In the order of their places.
  std::span<const OwnRule> rules{};
  /// Inputs whose gradients will be added to ones that are stored already.
  std::span<const Value> summed{};
};

/// Gives each input's gradient, which is a constant 0 with no buffer if nothing reaches it.
std::vector<Value> vjp(Builder& builder, const VjpRequest& request);

}  // namespace weft::detail
