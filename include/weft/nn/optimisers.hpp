// Optimisers. Each makes its state and returns the code of one update, to follow `backprop`.
// It leaves out a parameter that is frozen, or that has no current gradient.
#pragma once
#include <weft/nn/parameter_list.hpp>
#include <weft/weft.hpp>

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
  /// Steps along the gradient plus the momentum times the new velocity.
  bool nesterov = false;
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

Code sgd(ParameterList params, const SgdOptions& options = {}, Where where = Where::current());
/// Kingma and Ba, 2015.
Code adam(ParameterList params, const AdamOptions& options = {}, Where where = Where::current());
/// Loshchilov and Hutter, 2019.
Code adamw(ParameterList params, const AdamWOptions& options = {}, Where where = Where::current());

// One vector needs no braces.
template <Element T>
Code sgd(const std::vector<Tensor<T>>& params, const SgdOptions& options = {},
         Where where = Where::current()) {
  return sgd({params}, options, where);
}
template <Element T>
Code adam(const std::vector<Tensor<T>>& params, const AdamOptions& options = {},
          Where where = Where::current()) {
  return adam({params}, options, where);
}
template <Element T>
Code adamw(const std::vector<Tensor<T>>& params, const AdamWOptions& options = {},
           Where where = Where::current()) {
  return adamw({params}, options, where);
}

}  // namespace weft::nn
