// Llama (Touvron and others, 2023), with a cache of keys and values. Qwen2 adds a few biases.
#pragma once
#include <weft/nn.hpp>

#include <string>

#include "settings.hpp"
#include "weights.hpp"

namespace samples {

/// From new tokens and their positions, both of `n|`, to the features that `table` meets.
inline weft::Tensor<float> llama(const LlamaSettings& sizes, FrozenWeights& weights,
                                 const Matrix& table, const weft::Tensor<int>& tokens,
                                 const weft::Tensor<int>& positions) {
  using namespace weft;
  using Features = Tensor<float>;
  const auto dense = [&](const std::string& name, const Features& x, std::int64_t width) {
    const Context scope(name);
    Features y = weights.matrix(name + ".weight", {width, x.shape()[-1]}, weights.bits) * x;
    return weights.contains(name + ".bias") ? Features(y + weights.vector(name + ".bias", width))
                                            : y;
  };
  const auto norm = [&](const std::string& name, const Features& x) -> Features {
    const auto size = recip_sqrt(mean(pow(x, 2), -1, Reduced::keep) + sizes.epsilon);
    return mul(mul(x, size), weights.vector(name + ".weight", sizes.width));
  };
  const auto angles = mul(positions, sizes.speeds);
  const Features cosine = cast<float>(cos(angles));
  const Features sine = mul(cast<float>(sin(angles)), Array<float>({2, 1}, {-1, 1}));
  const auto rotated = [&](const Features& x) -> Features {
    const auto pairs = einsum<"n|h,(p,d)=>n|h,p,d">(x, dim<"p">(2));
    return flatten(mul(pairs, cosine) + mul(flip(pairs, -2), sine), -2);
  };
  const Shape past(fmt::format("past<={}|{},{}", sizes.context, sizes.key_heads, sizes.head_width));
  const auto attention = [&](const std::string& name, const Features& x) {
    const auto heads = [&](const char* part, std::int64_t count) -> Features {
      return einsum<"n|(h,d)=>n|h,d">(dense(name + part, x, count * sizes.head_width),
                                      dim<"h">(count));
    };
    const Features keys = state(name + "keys", past), values = state(name + "values", past);
    const Features queries = nn::Pass().carry(
        rotated(heads("q_proj", sizes.heads)),
        {assign<"=:">(take(keys, 0, positions), rotated(heads("k_proj", sizes.key_heads))),
         assign<"=:">(take(values, 0, positions), heads("v_proj", sizes.key_heads))});
    const auto sees = [&](const auto& scores) { return axis_index(scores, -1) <= positions; };
    return dense(name + "o_proj", flatten(nn::attend(queries, keys, values, sees), 1), sizes.width);
  };
  Features x = table.rows(tokens);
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
