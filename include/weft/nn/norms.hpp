// Normalisation. The features are the last axis, whose extent the first use infers.
#pragma once
#include <weft/nn/pass.hpp>
#include <weft/weft.hpp>

#include <cstdint>
#include <string>

namespace weft::detail {

template <class T>
Tensor<T> per_feature(const std::string& name, double value, Where where,
                      std::int64_t features = -1) {
  return param<T>(name, {.in = no_axes, .out = {features}, .init = Init::constant(value)}, where);
}

}  // namespace weft::detail

namespace weft::nn {

template <Element T = float>
struct LayerNorm {
  explicit LayerNorm(const std::string& name, double added_to_variance = 1e-5,
                     Where where = Where::current())
      : gain(detail::per_feature<T>(name + ".gain", 1, where)),
        bias(detail::per_feature<T>(name + ".bias", 0, where)),
        epsilon(added_to_variance) {}

  template <TensorLike X>
  Tensor<T> operator()(const X& x, Where where = Where::current()) const {
    const Context scope = detail::layer_context(gain, ".gain");
    const auto centred = x - mean(x, -1, Reduced::keep);
    const auto scale = recip_sqrt(mean(pow(centred, 2), -1, Reduced::keep) + epsilon);
    return {mul(mul(centred, scale), gain) + bias, where};
  }

  Tensor<T> gain, bias;
  double epsilon;
};

template <Element T = float>
struct RmsNorm {
  explicit RmsNorm(const std::string& name, double added_to_square = 1e-6,
                   Where where = Where::current())
      : gain(detail::per_feature<T>(name + ".gain", 1, where)), epsilon(added_to_square) {}

  template <TensorLike X>
  Tensor<T> operator()(const X& x, Where where = Where::current()) const {
    const Context scope = detail::layer_context(gain, ".gain");
    return {mul(mul(x, recip_sqrt(mean(pow(x, 2), -1, Reduced::keep) + epsilon)), gain), where};
  }

  Tensor<T> gain;
  double epsilon;
};

struct BatchNormOptions {
  /// The weight of each batch in the running statistics.
  double momentum = 0.1;
  double epsilon = 1e-5;
};

/// Over all axes but the last: by the batch's statistics in training, and by running ones
/// otherwise.
template <Element T = float>
struct BatchNorm {
  BatchNorm(const std::string& name, std::int64_t features, BatchNormOptions chosen = {},
            Where where = Where::current())
      : gain(detail::per_feature<T>(name + ".gain", 1, where, features)),
        bias(detail::per_feature<T>(name + ".bias", 0, where, features)),
        running_mean(state(name + ".mean", zeros<T>({features}), where)),
        running_variance(state(name + ".variance", ones<T>({features}), where)),
        options(chosen) {}

  template <TensorLike X>
  Tensor<T> operator()(const X& x, Pass& pass, Where where = Where::current()) const {
    const Context scope = detail::layer_context(gain, ".gain");
    if (!pass.training()) return normalised(x, running_mean, running_variance, where);
    const Dim n;
    const auto rows = rearrange<"... c -> (...) c">(x);
    const Tensor<T> average(einsum<"nc=>c">(rows, dim<"n">(n)) / n, where);
    const Tensor<T> variance(mean(pow(rows - average, 2), 0), where);
    // The running variance estimates the population's, so it divides by n - 1.
    pass.updates += assign<"=+">(running_mean, options.momentum * (average - running_mean), where);
    pass.updates += assign<"=+">(
        running_variance, options.momentum * (variance * n / maximum(n - 1, 1) - running_variance),
        where);
    return normalised(x, average, variance, where);
  }

  Tensor<T> gain, bias, running_mean, running_variance;
  BatchNormOptions options;

 private:
  template <class X>
  Tensor<T> normalised(const X& x, const Tensor<T>& average, const Tensor<T>& variance,
                       Where where) const {
    return {mul(x - average, mul(gain, recip_sqrt(variance + options.epsilon))) + bias, where};
  }
};

}  // namespace weft::nn
