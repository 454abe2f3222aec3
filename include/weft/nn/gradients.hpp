// Code that works on gradients between `backprop` and an optimiser.
#pragma once
#include <weft/nn/precise.hpp>
#include <weft/weft.hpp>

#include <vector>

namespace weft::nn {

/// Goes after the optimiser where `backprop` accumulates over several calls.
template <Element T>
Code zero_gradients(const std::vector<Tensor<T>>& params) {
  Code code;
  for (const Tensor<T>& p : params) code += assign<"=:">(grad(p), 0);
  return code;
}

/// The length of all the gradients together.
template <Element T>
Tensor<double> gradient_norm(const std::vector<Tensor<T>>& params) {
  Tensor<double> squares = constant(scalar(0.0));
  for (const Tensor<T>& p : params) squares = squares + sum(pow(grad(p), 2));
  return sqrt(squares);
}

/// Scales the gradients down, if need be, to this norm.
template <Element T>
Code clip_gradient_norm(const std::vector<Tensor<T>>& params, double limit) {
  if (!(limit >= 0)) throw Error("clip_gradient_norm: the limit must be at least 0");
  using Scale = detail::Precise<T>;
  const Tensor<Scale> scale = cast<Scale>(minimum(limit / (gradient_norm(params) + 1e-6), 1));
  Code code;
  for (const Tensor<T>& p : params) code += assign<"=*">(grad(p), scale);
  return code;
}

template <Element T>
Code clip_gradient_values(const std::vector<Tensor<T>>& params, double limit) {
  if (!(limit >= 0)) throw Error("clip_gradient_values: the limit must be at least 0");
  Code code;
  for (const Tensor<T>& p : params)
    code += assign<"=:">(grad(p), minimum(maximum(grad(p), -limit), limit));
  return code;
}

}  // namespace weft::nn
