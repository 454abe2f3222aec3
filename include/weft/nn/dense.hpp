// A fully connected layer.
#pragma once
#include <weft/weft.hpp>

#include <cstdint>
#include <source_location>
#include <string>

namespace weft::nn {

/// `weights * x + bias`, from the whole output row of `x`, which the first use infers.
template <Element T = float>
struct Dense {
  Dense(const std::string& name, std::int64_t width,
        std::source_location where = std::source_location::current())
      : weights(param<T>(name + ".w", {.out = {width}}, where)),
        bias(param<T>(name + ".b", {.in = no_axes, .out = {width}, .init = Init::constant(0)},
                      where)) {}

  template <TensorLike X>
  Tensor<T> operator()(const X& x,
                       std::source_location where = std::source_location::current()) const {
    return {weights * x + bias, where};
  }

  Tensor<T> weights, bias;
};

}  // namespace weft::nn
