// Activations beyond the op table's. Each is an expression, so it fuses with its neighbours.
#pragma once
#include <weft/nn/precise.hpp>
#include <weft/weft.hpp>

#include <numbers>

namespace weft::detail {

/// What a softmax subtracts, so that nothing overflows. Added back, it would swamp the result.
template <class X>
auto highest(const X& x, const Axes& axes) {
  return stop_gradient(amax(x, axes, Reduced::keep));
}

}  // namespace weft::detail

namespace weft::nn {

/// The tanh form, as in GPT-2.
template <Shaped X>
auto gelu(const X& x) {
  constexpr double root_two_over_pi = 0.7978845608028654, cubic = 0.044715;
  return mul(0.5 * x, 1 + tanh(mul(x, root_two_over_pi + root_two_over_pi * cubic * mul(x, x))));
}

/// x times the normal distribution function, as in BERT.
template <Shaped X>
auto gelu_exact(const X& x) {
  return mul(0.5 * x, 1 + erf(x * (1 / std::numbers::sqrt2)));
}

template <Shaped X>
auto silu(const X& x) {
  return mul(x, sigmoid(x));
}

template <Shaped X>
auto softmax(const X& x, const Axes& axes = -1) {
  const auto powers = exp(detail::difference(x, detail::highest(x, axes)));
  return mul(powers, recip(sum(powers, axes, Reduced::keep)));
}

template <Shaped X>
auto log_softmax(const X& x, const Axes& axes = -1) {
  const auto shifted = detail::difference(x, detail::highest(x, axes));
  return shifted - log(sum(exp(shifted), axes, Reduced::keep));
}

}  // namespace weft::nn
