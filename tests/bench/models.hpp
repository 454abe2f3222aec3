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

struct GptSize {
  std::int64_t layers, width, heads, batch, length, vocabulary;

  std::int64_t tokens() const { return batch * length; }
};
inline constexpr GptSize small_gpt{
    .layers = 4, .width = 128, .heads = 4, .batch = 16, .length = 128, .vocabulary = 256};

/// The softmax and the loss are in `float`, whatever `T` is.
template <class T = float>
weft::Tensor<float> gpt_loss(const GptSize& size, std::int64_t tokens) {
  using namespace weft;
  const std::int64_t length = std::min(tokens, size.length);
  const Shape shape(fmt::format("{},{}|", tokens / length, length));
  const nn::Embedding<T> embedding("tokens", size.vocabulary, size.width),
      places("places", length, size.width);
  Tensor<T> x = embedding(labels(shape, size.vocabulary)) +
                reshape(places.table, Shape(fmt::format("{}|{}", length, size.width)));
  for (int i = 0; i < size.layers; ++i)
    x = nn::TransformerBlock<T>(fmt::format("block{}", i), size.width, {.heads = size.heads})(x);
  const Tensor<float> logits(embedding.logits(nn::LayerNorm<T>("last")(x)));
  return nn::cross_entropy(logits, labels(shape, size.vocabulary));
}

}  // namespace bench
