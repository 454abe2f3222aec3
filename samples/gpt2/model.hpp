// GPT-2 (Radford and others, 2019) with a key-value cache, on the weights that `transformers`
// saves.
#pragma once
#include <weft/nn.hpp>

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <vector>

#include "../hub/model_files.hpp"

namespace samples {

struct Gpt2Config {
  explicit Gpt2Config(const nlohmann::json& json) {
    require_setting(json, "model_type", "gpt2");
    require_setting(json, "activation_function", "gelu_new");
    require_setting(json, "scale_attn_weights", true);
    require_setting(json, "scale_attn_by_inverse_layer_idx", false);
    require_setting(json, "tie_word_embeddings", true);
    vocabulary = count_at(json, "vocab_size");
    context = count_at(json, "n_positions");
    layers = count_at(json, "n_layer");
    width = count_at(json, "n_embd");
    heads = count_at(json, "n_head");
    epsilon = json.at("layer_norm_epsilon");
    if (width % heads != 0) throw weft::Error("n_head doesn't divide n_embd");
  }

  std::int64_t vocabulary, context, layers, width, heads;
  double epsilon;
};

/// From new tokens and their positions, both of `n|`, to the logits of the token that follows.
inline auto gpt2(const Gpt2Config& config) {
  using namespace weft;
  using Features = Tensor<float>;
  const auto dense = [](const std::string& name, const Features& x, std::int64_t width) {
    return einsum<"n|i;i,o=>n|o">(x, param(name + ".weight", {no_axes, {-1, width}})) +
           param(name + ".bias", {no_axes, {width}});
  };
  const auto norm = [=](const std::string& name, const Features& x) {
    return nn::LayerNorm(name, config.epsilon)(x);
  };
  const auto block = [=](const Features& x, const Tensor<int>& positions) {
    const Features heads =
        einsum<"n|(p,h,d)=>n|p,h,d">(dense("attn.c_attn", norm("ln_1", x), 3 * config.width),
                                     dim<"p">(3), dim<"h">(config.heads));
    const Shape past(
        fmt::format("past<={}|{},{}", config.context, config.heads, config.width / config.heads));
    const nn::KeyValueCache<float> cache{state("keys", past), state("values", past)};
    const Features mixed = flatten(
        cache.attend(select(heads, 1, 0), select(heads, 1, 1), select(heads, 1, 2), positions), 1);
    const Features h = x + dense("attn.c_proj", mixed, config.width);
    const Features wide = nn::gelu(dense("mlp.c_fc", norm("ln_2", h), 4 * config.width));
    return h + dense("mlp.c_proj", wide, config.width);
  };
  return nn::layer("gpt2", [=](const Tensor<int>& tokens, const Tensor<int>& positions) {
    const Features words = param("wte.weight", {no_axes, {config.vocabulary, config.width}});
    const Features places = param("wpe.weight", {no_axes, {config.context, config.width}});
    Features x = take(words, 0, tokens) + take(places, 0, positions);
    for (int i = 0; i < config.layers; ++i)
      x = nn::layer("h." + std::to_string(i), block)(x, positions);
    return einsum<"d;v,d=>v">(norm("ln_f", select(x, 0, -1)), words);
  });
}

/// Reads one text, a few tokens at a time.
class Gpt2 {
 public:
  Gpt2(const Gpt2Config& config, const weft::Safetensors& weights)
      : logits_(gpt2(config)(tokens_, positions_)) {
    // The published file lacks the prefix that `transformers` now writes, and has causal masks.
    const std::string prefix = weights.contains("wte.weight") ? "" : "transformer.";
    load_parameters(weights, parameters(logits_),
                    [&](const std::string& label) { return prefix + name_in_model(label); },
                    {.unused = {"*.attn.bias", "*.attn.masked_bias", "lm_head.weight"}});
    routine_ = compile(forward(logits_));
  }

  /// Reads more tokens, and gives the logits of the one that follows.
  weft::Array<float> read(const std::vector<int>& tokens) {
    const std::int64_t count = std::ssize(tokens);
    tokens_.set(weft::Array<int>({count}, tokens));
    positions_.set(weft::arange<int>(length_, length_ + count));
    length_ += count;
    routine_.set_length("past", length_);
    routine_();
    return logits_.value();
  }

 private:
  weft::Tensor<int> tokens_ = weft::input<int>("tokens", "n|");
  weft::Tensor<int> positions_ = weft::input<int>("positions", "n|");
  weft::Tensor<float> logits_;
  weft::Routine routine_;
  std::int64_t length_ = 0;
};

}  // namespace samples
