// Layers that are a table of weights.
#pragma once
#include <weft/nn/pass.hpp>
#include <weft/weft.hpp>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>

namespace weft::nn {

/// `weights * x + bias`, from the whole output row of `x`, which the first use infers.
template <Element T = float>
struct Dense {
  Dense(const std::string& name, std::int64_t width, Where where = Where::current())
      : Dense(name, {width}, where) {}
  Dense(const std::string& name, std::initializer_list<std::int64_t> output,
        Where where = Where::current())
      : weights(param<T>(name + ".w", {.out = output}, where)),
        bias(param<T>(name + ".b", {.in = no_axes, .out = output, .init = Init::constant(0)},
                      where)) {}

  /// Narrow weights give floats for floats.
  template <TensorLike X>
  auto operator()(const X& x, Where where = Where::current()) const {
    constexpr bool widens =
        std::is_same_v<typename X::value_type, float> && sizeof(T) < sizeof(float);
    const Context scope = detail::layer_context(weights, ".w");
    return Tensor<std::conditional_t<widens, float, T>>(weights * x + bias, where);
  }

  Tensor<T> weights, bias;
};

/// A vector for each token: tokens of `b,t|` give `b,t|width`.
template <Element T = float>
struct Embedding {
  Embedding(const std::string& name, std::int64_t tokens, std::int64_t width,
            Init init = Init::normal(0.02), Where where = Where::current())
      : table(param<T>(name + ".table", {.in = no_axes, .out = {tokens, width}, .init = init},
                       where)) {}

  template <Indices I>
  Tensor<T> operator()(const I& tokens, Where where = Where::current()) const {
    const Context scope = detail::layer_context(table, ".table");
    return {take(table, 0, tokens), where};
  }

  /// How well `x` matches each token's vector: an output layer that shares the table.
  template <TensorLike X>
  Tensor<T> logits(const X& x, Where where = Where::current()) const {
    const Context scope = detail::layer_context(table, ".table");
    return {einsum<"...|d;v,d=>...|v">(x, table), where};
  }

  Tensor<T> table;
};

}  // namespace weft::nn
