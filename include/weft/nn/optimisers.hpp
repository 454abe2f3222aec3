// Optimisers. Each makes its state and returns the code of one update, to follow `backprop`.
#pragma once
#include <weft/nn/precise.hpp>
#include <weft/weft.hpp>

#include <type_traits>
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
  /// Added to the gradient, times the parameter.
  double weight_decay = 0;
};

struct AdamOptions {
  Rate rate = 0.001;
  double beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8;
  /// Added to the gradient, times the parameter.
  double weight_decay = 0;
};

struct AdamWOptions {
  Rate rate = 0.001;
  double beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8;
  /// Each step shrinks the parameter by this, times the rate.
  double weight_decay = 0.01;
};

}  // namespace weft::nn

namespace weft::detail {

/// Adds the code that replaces a parameter by `next(value, gradient)`. A narrow one would lose
/// small steps to rounding, so it follows a precise copy.
template <class T, class Next>
void update(Code& code, const Tensor<T>& p, double added_decay, Next next) {
  Tensor<Precise<T>> value, gradient = grad(p);
  if constexpr (std::is_same_v<T, Precise<T>>) {
    value = p;
  } else {
    value = state(p.label() + ".precise", Array<Precise<T>>(p.value()));
  }
  if (added_decay != 0) gradient = gradient + added_decay * value;
  const Code assignment = assign<"=:">(value, next(value, gradient));
  code += assignment;
  if constexpr (!std::is_same_v<T, Precise<T>>) code += assign<"=:">(p, value);
}

template <class T, class Options>
Code adam_update(const std::vector<Tensor<T>>& params, const Options& options, bool decouples) {
  using State = Precise<T>;
  const double beta1 = options.beta1, beta2 = options.beta2;
  // At 1, the bias corrections would make every parameter NaN.
  if (!(beta1 >= 0 && beta1 < 1 && beta2 >= 0 && beta2 < 1))
    throw Error("Adam's beta1 and beta2 must be at least 0 and less than 1");
  if (params.empty()) return {};
  const Tensor<double> steps = state<double>(params[0].label() + ".steps", Shape());
  const Tensor<double>& rate = options.rate.value;
  // Both bias corrections are moved out of the loop over elements.
  const Tensor<double> correction = sqrt(1 - pow(beta2, steps));
  const Tensor<State> step_size = cast<State>(mul(rate, correction) / (1 - pow(beta1, steps)));
  const Tensor<State> epsilon = cast<State>(options.epsilon * correction);
  const Tensor<State> shrink = cast<State>(1 - (decouples ? options.weight_decay : 0) * rate);

  Code code = assign<"=+">(steps, 1);
  for (const Tensor<T>& p : params) {
    const Tensor<State> mean = state<State>(p.label() + ".mean", p.shape());
    const Tensor<State> square = state<State>(p.label() + ".square", p.shape());
    update(code, p, decouples ? 0 : options.weight_decay, [&](const auto& value, const auto& g) {
      // A dead unit's mean would decay into denormals, which are slow, and stay there.
      code += assign<"=:">(mean, where(abs(mean) < 1e-30, 0, beta1 * mean) + (1 - beta1) * g);
      code += assign<"=:">(square, beta2 * square + (1 - beta2) * mul(g, g));
      return mul(shrink, value) - mul(step_size, mean) / (sqrt(square) + epsilon);
    });
  }
  return code;
}

}  // namespace weft::detail

namespace weft::nn {

template <Element T>
Code sgd(const std::vector<Tensor<T>>& params, const SgdOptions& options = {}) {
  using State = detail::Precise<T>;
  const Tensor<State> rate = cast<State>(options.rate.value);
  Code code;
  for (const Tensor<T>& p : params) {
    detail::update(code, p, options.weight_decay, [&](const auto& value, Tensor<State> direction) {
      if (options.momentum != 0) {
        const Tensor<State> velocity = state<State>(p.label() + ".velocity", p.shape());
        code += assign<"=:">(velocity, options.momentum * velocity + direction);
        direction = velocity;
      }
      return value - mul(rate, direction);
    });
  }
  return code;
}

/// Kingma and Ba, 2015.
template <Element T>
Code adam(const std::vector<Tensor<T>>& params, const AdamOptions& options = {}) {
  return detail::adam_update(params, options, false);
}

/// Loshchilov and Hutter, 2019.
template <Element T>
Code adamw(const std::vector<Tensor<T>>& params, const AdamWOptions& options = {}) {
  return detail::adam_update(params, options, true);
}

}  // namespace weft::nn
