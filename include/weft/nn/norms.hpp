// Normalisation. The features are the last axis, whose extent the first use infers.
#pragma once
#include <weft/nn/fitting.hpp>
#include <weft/nn/pass.hpp>
#include <weft/nn/precise.hpp>
#include <weft/weft.hpp>

#include <cstdint>
#include <string>

namespace weft::detail {

template <class T>
Tensor<T> per_feature(const std::string& name, double value, Where where,
                      std::int64_t features = -1) {
  return param<T>(name, {.in = no_axes, .out = {features}, .init = Init::constant(value)}, where);
}

/// State for each feature that a gain has.
NodeRef running_statistic(const std::string& name, Type type, const NodeRef& gain, double first,
                          Where where);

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
    const auto gains = detail::fitted(detail::Fit::features, "LayerNorm", gain, x, where);
    // The mean of large values would be off by more than they differ.
    const auto first = stop_gradient(slice(x, -1, {0, 1}, where));
    const auto centred = x - (first + mean(x - first, -1, Reduced::keep));
    const auto scale = recip_sqrt(mean(pow(centred, 2), -1, Reduced::keep) + epsilon);
    return {mul(mul(centred, scale), gains) + bias, where};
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
    const auto gains = detail::fitted(detail::Fit::features, "RmsNorm", gain, x, where);
    const auto value = detail::converted<typename decltype(x + gains)::value_type>(x);
    return {mul(mul(value, recip_sqrt(mean(pow(value, 2), -1, Reduced::keep) + epsilon)), gains),
            where};
  }

  Tensor<T> gain;
  double epsilon;
};

/// Over all output axes of each example, apart for each of `groups` runs of its features.
template <Element T = float>
struct GroupNorm {
  GroupNorm(const std::string& name, std::int64_t group_count, double added_to_variance = 1e-5,
            Where where = Where::current())
      : gain(detail::per_feature<T>(name + ".gain", 1, where)),
        bias(detail::per_feature<T>(name + ".bias", 0, where)),
        groups(group_count),
        epsilon(added_to_variance) {}

  template <TensorLike X>
  Tensor<T> operator()(const X& x, Where where = Where::current()) const {
    const Context scope = detail::layer_context(gain, ".gain");
    const auto gains = detail::fitted(detail::Fit::features, "GroupNorm", gain, x, where);
    const auto grouped = einsum<"...|..s..,(g,c)=>...|..s..,g,c">(
        detail::converted<detail::Precise<T>>(x), dim<"g">(groups, where));
    const auto mean_of = [](const auto& values) {
      const Dim s, c;
      const auto sums = einsum<"...|..s..,g,c=>...|g,0">(values, dim<"s">(s), dim<"c">(c));
      return sums / maximum(s, 1) / c;
    };
    // The first sum of large values is off by more than they differ, and the second mends it.
    const auto shifted = grouped - stop_gradient(mean_of(grouped));
    const auto centred = shifted - mean_of(shifted);
    const auto scaled = mul(centred, recip_sqrt(mean_of(pow(centred, 2)) + epsilon));
    return {
        detail::converted<T>(mul(einsum<"...|..s..,g,c=>...|..s..,(g,c)">(scaled), gains) + bias),
        where};
  }

  Tensor<T> gain, bias;
  std::int64_t groups;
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
  /// A narrow type can't hold a variance, or take small steps.
  using Statistic = Tensor<detail::Precise<T>>;

  BatchNorm(const std::string& name, std::int64_t features, BatchNormOptions chosen = {},
            Where where = Where::current())
      : gain(detail::per_feature<T>(name + ".gain", 1, where, features)),
        bias(detail::per_feature<T>(name + ".bias", 0, where, features)),
        running_mean(statistic(name + ".mean", 0, where)),
        running_variance(statistic(name + ".variance", 1, where)),
        options(chosen) {}

  template <TensorLike X>
  Tensor<T> operator()(const X& input, Pass& pass, Where line = Where::current()) const {
    const Context scope = detail::layer_context(gain, ".gain");
    const Statistic x(input, line);
    const auto gains = detail::fitted(detail::Fit::features, "BatchNorm", gain, x, line);
    const auto [average, variance] =
        pass.training() ? of_batch(x, pass, line) : Moments{running_mean, running_variance};
    const auto scale = mul(gains, recip_sqrt(variance + options.epsilon));
    return {detail::converted<T>(mul(x - average, scale) + bias), line};
  }

  Tensor<T> gain, bias;
  Statistic running_mean, running_variance;
  BatchNormOptions options;

 private:
  struct Moments {
    Statistic average, variance;
  };

  Statistic statistic(const std::string& name, double first, Where where) const {
    return Statistic(detail::Wrap{
        detail::running_statistic(name, Statistic::Tree::type, node_of(gain), first, where)});
  }

  Moments of_batch(const Statistic& x, Pass& pass, Where line) const {
    const Dim n;
    const auto rows = rearrange<"... c -> (...) c">(x);
    // The first sum of large values is off by more than they differ, and the second mends it.
    const Statistic rough(stop_gradient(einsum<"nc=>c">(rows, dim<"n">(n)) / maximum(n, 1)), line);
    const Statistic average(rough + sum(rows - rough, 0) / maximum(n, 1), line);
    const Statistic squares(sum(pow(rows - average, 2), 0), line);
    // A mean needs one example, and an estimate of the population's variance needs two.
    const auto toward = [&](const Statistic& running, const auto& seen, int least) {
      return assign<"=+">(running, (seen - running) * (options.momentum * (n >= least)), line);
    };
    const Code updates{toward(running_mean, average, 1),
                       toward(running_variance, squares / maximum(n - 1, 1), 2)};
    return {pass.carry(average, updates, line), {squares / maximum(n, 1), line}};
  }
};

}  // namespace weft::nn
