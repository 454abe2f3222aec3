// BERT (Devlin and others, 2019) as a sentence encoder, with LoRA (Hu and others, 2022). Past its
// own name, each label is the weight's name in the files of transformers and PEFT.
#pragma once
#include <weft/nn.hpp>

#include <string>

#include "settings.hpp"

namespace samples {

/// From tokens of `...,t|`, which end in padding, to unit vectors of `...|width`.
inline auto sentence_encoder(const BertSettings& bert, const LoraSettings& lora) {
  using namespace weft;
  using Features = Tensor<float>;
  const auto dense = [=](const std::string& name, const Features& x, std::int64_t width) {
    return nn::layer(name, [&]() -> Features {
      const auto y = param("weight", {.out = {width}}) * x + param("bias", {no_axes, {width}});
      if (!lora.adapts(name)) return y;
      const auto low = lora.scale() * (param("lora_A.weight", {.out = {lora.rank}}) * x);
      return y + param("lora_B.weight", {.out = {width}, .init = Init::constant(0)}) * low;
    })();
  };
  const auto norm = [=](const std::string& name, const Features& x) {
    return nn::LayerNorm(name + ".LayerNorm", bert.epsilon)(x);
  };
  const auto block = [=](const Features& x, const Tensor<int>& is_real) {
    const auto heads = [&](const std::string& name) {
      return einsum<"...|(h,d)=>...|h,d">(dense("attention.self." + name, x, bert.width),
                                          dim<"h">(bert.heads));
    };
    const auto queries = heads("query"), keys = heads("key"), values = heads("value");
    const Features mixed = flatten(nn::attend(queries, keys, values, nn::sees_keys(is_real)), -2);
    const auto h = norm("attention.output", x + dense("attention.output.dense", mixed, bert.width));
    const auto wide = nn::gelu_exact(dense("intermediate.dense", h, bert.inner_width));
    return norm("output", h + dense("output.dense", wide, bert.width));
  };
  const auto table = [=](const std::string& name, std::int64_t rows) {
    return param("embeddings." + name + "_embeddings.weight", {no_axes, {rows, bert.width}});
  };
  return nn::layer("bert", [=](const Tensor<int>& tokens) {
    const Tensor<int> is_real = tokens != bert.padding;
    Features x = take(table("word", bert.vocabulary), 0, tokens);
    x = x + select(table("token_type", bert.token_types), 0, 0);
    x = norm("embeddings", x + take(table("position", bert.positions), 0, axis_index(x, -2)));
    for (int i = 0; i < bert.layers; ++i)
      x = nn::layer("encoder.layer." + std::to_string(i), block)(x, is_real);
    const Features total = einsum<"...,t|d=>...|d">(where(is_real, x, 0));
    return mul(total, recip_sqrt(sum(pow(total, 2), -1, Reduced::keep)));
  });
}

/// Each query of `n,2|width` is to pick its own answer from all of the batch's.
inline weft::Tensor<float> ranking_loss(const weft::Tensor<float>& pairs) {
  const auto scores = 20 * weft::einsum<"q,0|d;a,1|d=>q|a">(pairs, pairs);
  return weft::nn::cross_entropy(scores, axis_index(scores, 0));
}

}  // namespace samples
