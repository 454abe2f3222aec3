// Llama (Touvron and others, 2023), with a cache of keys and values. Qwen2 adds a few biases.
#pragma once
#include <weft/nn.hpp>

#include <string>

#include "settings.hpp"
#include "weights.hpp"

namespace samples {

/// From new tokens and their positions, both of `n|`, to the features that `table` meets.
inline weft::Tensor<float> llama(const LlamaSettings& sizes, FrozenWeights& weights,
                                 const weft::Tensor<float>& table, const weft::Tensor<int>& tokens,
                                 const weft::Tensor<int>& positions) {
  using namespace weft;
  using Features = Tensor<float>;
  const auto dense = [&](const std::string& name, const Features& x, std::int64_t width) {
    const Context scope(name);
    Features y =
        as_matrix(weights.matrix(name + ".weight", {width, x.shape()[-1]}, weights.bits)) * x;
    return weights.contains(name + ".bias") ? Features(y + weights.vector(name + ".bias", width))
                                            : y;
  };
  const auto norm = [&](const std::string& name, const Features& x) -> Features {
    const auto size = recip_sqrt(mean(pow(x, 2), -1, Reduced::keep) + sizes.epsilon);
    return mul(mul(x, size), weights.vector(name + ".weight", sizes.width));
  };
  const Shape past(fmt::format("past<={}|{},{}", sizes.context, sizes.key_heads, sizes.head_width));
  const auto attention = [&](const std::string& name, const Features& x) {
    const auto heads = [&](const char* part, std::int64_t count) -> Features {
      return einsum<"n|(h,d)=>n|h,d">(dense(name + part, x, count * sizes.head_width),
                                      dim<"h">(count));
    };
    const Features queries = nn::rotate(heads("q_proj", sizes.heads), positions, sizes.speeds);
    const Features keys = nn::rotate(heads("k_proj", sizes.key_heads), positions, sizes.speeds);
    const nn::KeyValueCache<float> cache{state(name + "keys", past), state(name + "values", past)};
    const auto mixed = cache.attend(queries, keys, heads("v_proj", sizes.key_heads), positions);
    return dense(name + "o_proj", flatten(mixed, 1), sizes.width);
  };
  Features x = take(table, 0, tokens);
  for (int i = 0; i < sizes.layers; ++i) {
    const std::string block = fmt::format("model.layers.{}.", i);
    x = x + attention(block + "self_attn.", norm(block + "input_layernorm", x));
    const Features h = norm(block + "post_attention_layernorm", x);
    const auto gated = mul(nn::silu(dense(block + "mlp.gate_proj", h, sizes.inner_width)),
                           dense(block + "mlp.up_proj", h, sizes.inner_width));
    x = x + dense(block + "mlp.down_proj", gated, sizes.width);
  }
  return norm("model.norm", x);
}

}  // namespace samples
