// The networks that both the timed workloads and the whole programs train.
#pragma once
#include <weft/nn.hpp>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace bench {

inline weft::Array<float> normal(const weft::Shape& shape, double scale = 1) {
  return scale * weft::random_normal<float>(shape);
}

inline weft::Tensor<int> labels(const weft::Shape& shape, std::int64_t classes) {
  return constant(weft::cast<int>(random_uniform(shape) * classes));
}

// Templates, so that a program's compile time has only the network that it uses.

template <class T = float>
weft::Tensor<T> mlp_loss(std::int64_t examples, const std::vector<std::int64_t>& widths) {
  using namespace weft;
  Tensor<T> x = constant(normal(Shape(fmt::format("{}|{}", examples, widths[0]))));
  for (std::size_t i = 1; i < widths.size(); ++i) {
    x = nn::Dense<T>(fmt::format("layer{}", i), widths[i])(x);
    if (i + 1 < widths.size()) x = relu(x);
  }
  return nn::cross_entropy(x, labels({examples}, widths.back()));
}

inline constexpr std::int64_t gpt_width = 128, gpt_vocabulary = 256, gpt_layers = 4,
                              gpt_length = 128, gpt_tokens = 16 * gpt_length;

template <class T = float>
weft::Tensor<T> gpt_loss(std::int64_t tokens) {
  using namespace weft;
  const std::int64_t length = std::min(tokens, gpt_length);
  const Shape shape(fmt::format("{},{}|", tokens / length, length));
  const nn::Embedding<T> embedding("tokens", gpt_vocabulary, gpt_width),
      places("places", length, gpt_width);
  Tensor<T> x = embedding(labels(shape, gpt_vocabulary)) +
                reshape(places.table, Shape(fmt::format("{}|{}", length, gpt_width)));
  for (int i = 0; i < gpt_layers; ++i)
    x = nn::TransformerBlock<T>(fmt::format("block{}", i), gpt_width, {.heads = 4})(x);
  return nn::cross_entropy(embedding.logits(nn::LayerNorm<T>("last")(x)),
                           labels(shape, gpt_vocabulary));
}

}  // namespace bench
