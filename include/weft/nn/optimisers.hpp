// Optimisers. Each makes its state and returns the code of one update, to follow `backprop`.
#pragma once
#include <weft/weft.hpp>

#include <cstdint>
#include <vector>

namespace weft::nn {

/// A learning rate: a number, or a scalar tensor that is set or computed as training goes on.
struct Rate {
  Rate(double fixed) : value(constant(scalar(fixed))) {}
  template <TensorLike X>
  Rate(const X& varying) : value(cast<double>(varying)) {}

  Tensor<double> value;
};

struct SgdOptions {
  Rate rate = 0.01;
  double momentum = 0;
  double weight_decay = 0;
};

struct AdamOptions {
  Rate rate = 0.001;
  double beta1 = 0.9, beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0.01;
};

/// An optimiser's state is at least `float`, however narrow the parameters are.
template <Element T>
using StateOf = typename decltype(Array<T>() + Array<float>())::value_type;

template <Element T>
Code sgd(const std::vector<Tensor<T>>& params, const SgdOptions& options = {}) {
  using State = StateOf<T>;
  const Tensor<State> rate = cast<State>(options.rate.value);
  Code code;
  for (const Tensor<T>& p : params) {
    Tensor<State> direction = grad(p);
    if (options.weight_decay != 0) direction = direction + options.weight_decay * p;
    if (options.momentum != 0) {
      const Tensor<State> velocity = state<State>(p.label() + ".velocity", p.shape());
      code += assign<"=:">(velocity, options.momentum * velocity + direction);
      direction = velocity;
    }
    code += assign<"=-">(p, mul(rate, direction));
  }
  return code;
}

/// Adam with decoupled weight decay (Loshchilov and Hutter).
template <Element T>
Code adamw(const std::vector<Tensor<T>>& params, const AdamOptions& options = {}) {
  using State = StateOf<T>;
  const double beta1 = options.beta1, beta2 = options.beta2;
  const Tensor<double> steps = state<double>("adam.steps", Shape());
  const Tensor<double>& rate = options.rate.value;
  // Both bias corrections are moved out of the loop over elements.
  const Tensor<double> correction = sqrt(1 - pow(beta2, steps));
  const Tensor<State> step_size = cast<State>(mul(rate, correction) / (1 - pow(beta1, steps)));
  const Tensor<State> epsilon = cast<State>(options.epsilon * correction);
  const Tensor<State> decay = cast<State>(1 - options.weight_decay * rate);

  Code code = assign<"=+">(steps, 1);
  for (const Tensor<T>& p : params) {
    const Tensor<State> g = grad(p);
    const Tensor<State> mean = state<State>(p.label() + ".mean", p.shape());
    const Tensor<State> square = state<State>(p.label() + ".square", p.shape());
    // A dead unit's mean would decay into denormals, which are slow, and stay there.
    code += assign<"=:">(mean, where(abs(mean) < 1e-30, 0, beta1 * mean) + (1 - beta1) * g);
    code += assign<"=:">(square, beta2 * square + (1 - beta2) * mul(g, g));
    code += assign<"=:">(p, mul(decay, p) - mul(step_size, mean) / (sqrt(square) + epsilon));
  }
  return code;
}

}  // namespace weft::nn
