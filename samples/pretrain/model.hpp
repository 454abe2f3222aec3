// GPT-2 in bf16, with the first weights that Radford and others (2019) give it.
#pragma once
#include <weft/nn.hpp>

#include <fmt/format.h>

#include <cmath>
#include <cstdint>
#include <vector>

namespace samples {

struct Gpt2Size {
  std::int64_t layers, width, heads, context;
};

struct UntrainedGpt2 {
  using Half = weft::bf16;

  /// The table has rows to spare, so that its products fill whole tiles: 50,257 becomes 50,304.
  UntrainedGpt2(const Gpt2Size& size, std::int64_t vocabulary)
      : words("words", (vocabulary + 127) / 128 * 128, size.width, weft::Init::normal(deviation)),
        places(weft::param<Half>("places.table", {.in = weft::no_axes,
                                                  .out = {size.context, size.width},
                                                  .init = weft::Init::normal(deviation / 2)})) {
    // Each block adds to the residual stream twice, which shouldn't grow with their number.
    const double of_residuals = deviation / std::sqrt(2.0 * static_cast<double>(size.layers));
    for (std::int64_t i = 0; i < size.layers; ++i) {
      auto& block = blocks.emplace_back(fmt::format("block{}", i), size.width,
                                        weft::nn::AttentionOptions{.heads = size.heads});
      draw(block.attention.project, {3, size.heads, size.width / size.heads}, deviation);
      draw(block.attention.join, {size.width}, of_residuals);
      draw(block.up, {4 * size.width}, deviation);
      draw(block.down, {size.width}, of_residuals);
    }
  }

  /// Both are `batch,context|`. The softmax and the loss are in `float`.
  weft::Tensor<float> loss(const weft::Tensor<int>& tokens, const weft::Tensor<int>& next) const {
    weft::Tensor<Half> x = words(tokens) + as_batch(places);
    for (const auto& block : blocks) x = block(x);
    return weft::nn::cross_entropy(weft::cast<float>(words.logits(norm(x))), next);
  }

  weft::nn::Embedding<Half> words;
  weft::Tensor<Half> places;
  std::vector<weft::nn::TransformerBlock<Half>> blocks;
  weft::nn::LayerNorm<Half> norm{"norm"};

 private:
  static constexpr double deviation = 0.02;

  static void draw(weft::nn::Dense<Half>& layer, const weft::RowHint& out, double spread) {
    layer.weights =
        weft::param<Half>(layer.weights.label(), {.out = out, .init = weft::Init::normal(spread)});
  }
};

}  // namespace samples
