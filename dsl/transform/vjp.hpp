// Reverse mode, from statements to more statements. They are like any others, so they can be
// differentiated in turn.
//
//   y[i] =: sin(x[i])    ->    …;  ∇x[i] =: where(∇y[i], ∇y[i] * cos(x[i]), 0)
//
// The gradient of a buffer is a buffer of the same layout. So the gradient of a load is a write
// through the same access, and views need no rule.
#pragma once
#include "dsl/ir/builder.hpp"

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

namespace weft::detail {

struct ValueAndGradient {
  Value value, gradient;
};

/// A value whose statements have no derivative, since a rule gives its operands' gradients.
struct OwnRule {
  /// The place just after its statements.
  std::size_t end;
  Value result;
  /// Emits what each operand receives, from what the result has.
  std::function<std::vector<ValueAndGradient>(const Value& gradient)> pull_back;
};

struct VjpRequest {
  /// The result depends on no statement before this.
  std::size_t first = 0;
  /// The result, and the gradient that it starts with.
  ValueAndGradient seed;
  std::span<const Value> inputs;
  /// Arguments that statements write on the way. Any other that is no input is a constant.
  std::span<const int> passed_buffers{};
  /// In the order of their places.
  std::span<const OwnRule> rules{};
};

/// Gives each input's gradient, which is a constant 0 with no buffer if nothing reaches it.
std::vector<Value> vjp(Builder& builder, const VjpRequest& request);

}  // namespace weft::detail
