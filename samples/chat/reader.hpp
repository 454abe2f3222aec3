// Runs a Llama over one text: a single routine, and a single plan, for any tokens at any position.
#pragma once
#include <weft/weft.hpp>

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "model.hpp"

namespace samples {

class Reader {
 public:
  /// A longer run of tokens takes several calls.
  static constexpr std::int64_t most_tokens = 256;

  /// At 4 bits, a table that also gives the logits stays at 8.
  Reader(const LlamaSettings& sizes, FrozenWeights weights)
      : context_(sizes.context),
        output_(weights.matrix(sizes.is_tied ? table_name : "lm_head.weight",
                               {sizes.vocabulary, sizes.width},
                               sizes.is_tied && weights.bits ? 8 : weights.bits)),
        features_(llama(sizes, weights,
                        sizes.is_tied ? output_
                                      : weights.matrix(table_name, {sizes.vocabulary, sizes.width},
                                                       weights.bits),
                        tokens_, positions_)),
        logits_(as_matrix(output_) * take(features_, 0, chosen_)),
        routine_(
            compile(forward(logits_), weft::default_device(),
                    {.precision = weights.bits ? weft::Precision::fast : weft::Precision::exact})) {
    weights.require_all_read();
  }

  std::int64_t room() const { return context_ - length_; }
  void forget() { length_ = 0; }

  /// Gives the logits after each of the last `wanted` tokens, which are at most `most_tokens`.
  weft::Array<float> read(std::span<const int> tokens, std::int64_t wanted = 1) {
    while (!tokens.empty()) {
      // The last call is the full one.
      const std::int64_t count = (std::ssize(tokens) - 1) % most_tokens + 1;
      tokens_.set(weft::Array<int>({count}, std::vector(tokens.begin(), tokens.begin() + count)));
      positions_.set(weft::arange<int>(length_, length_ + count));
      tokens = tokens.subspan(count);
      chosen_.set(weft::arange<int>(count - (tokens.empty() ? wanted : 1), count));
      routine_.set_length("past", length_ += count);
      routine_();
    }
    return logits_.value();
  }

  const weft::Routine& routine() const { return routine_; }

 private:
  static constexpr const char* table_name = "model.embed_tokens.weight";

  static weft::Tensor<int> input(const char* name, const char* length) {
    return weft::input<int>(name, weft::Shape(fmt::format("{}<={}|", length, most_tokens)));
  }

  std::int64_t context_, length_ = 0;
  weft::Tensor<int> tokens_ = input("tokens", "n"), positions_ = input("positions", "n"),
                    chosen_ = input("chosen", "wanted");
  weft::Tensor<float> output_, features_, logits_;
  weft::Routine routine_;
};

}  // namespace samples
