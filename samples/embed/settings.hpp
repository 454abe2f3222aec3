// The sizes of a BERT and of its adapters. The defaults are those of all-MiniLM-L6-v2.
#pragma once
#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace samples {

struct BertSettings {
  std::int64_t vocabulary = 30'522, positions = 512, token_types = 2;
  std::int64_t layers = 6, width = 384, inner_width = 1536, heads = 12;
  double epsilon = 1e-12;
  int padding = 0;
};

struct LoraSettings {
  /// The ends of the adapted layers' names within a block. With none, there are no adapters.
  std::vector<std::string> targets{};
  std::int64_t rank = 8;
  double alpha = 16;

  double scale() const { return alpha / static_cast<double>(rank); }
  bool adapts(const std::string& layer) const {
    return std::ranges::any_of(
        targets, [&](const std::string& target) { return ('.' + layer).ends_with('.' + target); });
  }
};

inline bool is_adapter(std::string_view label) { return label.find(".lora_") != label.npos; }

}  // namespace samples
