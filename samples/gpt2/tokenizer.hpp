// GPT-2's tokenizer, from `vocab.json` and `merges.txt`.
#pragma once
#include <weft/core/error.hpp>

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "../hub/model_files.hpp"
#include "../text/byte_pairs.hpp"
#include "../text/pattern.hpp"

namespace samples {

class Tokenizer {
 public:
  Tokenizer(const ModelFiles& files, std::int64_t size) : pairs_(size) {
    read_json(files["vocab.json"],
              [&](const nlohmann::json& json) { read_vocabulary(json, size); });
    read_file(files["merges.txt"], [&](std::istream& file) { read_merges(file, size); });
  }

  int end_of_text() const { return end_of_text_; }
  const std::string& bytes(int token) const { return pairs_.bytes(token); }

  std::vector<int> encode(std::string_view text) const {
    std::vector<int> tokens;
    while (true) {
      const std::size_t end = text.find(end_marker);
      for (const std::string_view word : words_.split(text.substr(0, end)))
        pairs_.encode(word, tokens);
      if (end == std::string_view::npos) return tokens;
      tokens.push_back(end_of_text_);
      text.remove_prefix(end + end_marker.size());
    }
  }

 private:
  static constexpr std::string_view end_marker = "<|endoftext|>";
  static constexpr int byte_count = 0x100;

  void read_vocabulary(const nlohmann::json& json, std::int64_t size) {
    if (std::ssize(json) != size) {
      throw weft::Error(fmt::format("holds {} tokens, but the model has {}", json.size(), size));
    }
    for (const auto& entry : json.items())
      pairs_.add_token(entry.value(), bytes_spelt_by(entry.key()));
    for (int byte = 0; byte < byte_count; ++byte) pairs_.token_of({char(byte)});
    end_of_text_ = pairs_.token_of(std::string(end_marker));
  }

  void read_merges(std::istream& file, std::size_t size) {
    for (std::string left, right; file >> left;) {
      if (pairs_.merge_count() == 0 && left == "#version:") {
        std::getline(file, right);
        continue;
      }
      if (!(file >> right)) throw weft::Error("is cut off inside a pair");
      pairs_.add_merge(bytes_spelt_by(left), bytes_spelt_by(right));
    }
    // Without this, a file that is cut off after a line would quietly give other tokens.
    const std::size_t merged_tokens = size - byte_count - 1;
    if (pairs_.merge_count() < merged_tokens) {
      throw weft::Error(
          fmt::format("is cut off: it has {} of {} pairs", pairs_.merge_count(), merged_tokens));
    }
  }

  Pattern words_{gpt2_words};
  BytePairs pairs_;
  int end_of_text_ = 0;
};

}  // namespace samples
