// BERT's tokenizer: it cuts text into words and signs, and each word into the longest known pieces.
#pragma once
#include <weft/core/error.hpp>

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "../hub/model_files.hpp"

namespace samples {

class WordPieces {
 public:
  /// From `tokenizer.json`.
  explicit WordPieces(const nlohmann::json& json)
      : ids_(json.at("model").at("vocab")), lowers_(json.at("normalizer").at("lowercase")) {
    require_setting(json.at("model"), "type", "WordPiece");
    require_setting(json.at("model"), "continuing_subword_prefix", "##");
    const nlohmann::json& normalizer = json.at("normalizer");
    require_setting(normalizer, "type", "BertNormalizer");
    require_setting(normalizer, "handle_chinese_chars", true);
    const nlohmann::json strips = normalizer.value("strip_accents", nlohmann::json());
    strips_accents_ = strips.is_null() ? lowers_ : strips.get<bool>();
    for (const char* name : {"[CLS]", "[SEP]", "[UNK]"}) {
      if (!ids_.contains(name)) throw weft::Error(fmt::format("has no token {}", name));
    }
  }

  /// Between the marks of a text's start and end. Brackets are signs, so no text spells a mark.
  std::vector<int> encode(std::string_view text) const {
    std::vector<int> tokens{ids_.at("[CLS]")};
    std::u32string word;
    for (const char32_t letter : normalised(text)) {
      const bool is_alone = is_sign(letter) || is_han(letter);
      if (letter == ' ' || is_alone) add_word(std::exchange(word, {}), tokens);
      if (letter != ' ') word += letter;
      if (is_alone) add_word(std::exchange(word, {}), tokens);
    }
    add_word(word, tokens);
    tokens.push_back(ids_.at("[SEP]"));
    return tokens;
  }

 private:
  static utf8proc_category_t category(char32_t letter) {
    return utf8proc_category(static_cast<std::int32_t>(letter));
  }
  static bool is_sign(char32_t letter) {
    if (letter < 128) return std::ispunct(static_cast<int>(letter)) != 0;
    return category(letter) >= UTF8PROC_CATEGORY_PC && category(letter) <= UTF8PROC_CATEGORY_PO;
  }
  static bool is_han(char32_t letter) {
    constexpr std::pair<char32_t, char32_t> blocks[] = {
        {0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},  {0x20000, 0x2A6DF},
        {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF}, {0x2F800, 0x2FA1F}};
    return std::ranges::any_of(
        blocks, [&](const auto& block) { return letter >= block.first && letter <= block.second; });
  }

  /// With one kind of space, and no controls.
  std::u32string normalised(std::string_view text) const {
    const auto decompose = [&](std::vector<std::int32_t>& into) {
      return utf8proc_decompose(reinterpret_cast<const std::uint8_t*>(text.data()),
                                std::ssize(text), into.data(), std::ssize(into),
                                strips_accents_ ? UTF8PROC_DECOMPOSE : utf8proc_option_t{});
    };
    std::vector<std::int32_t> codes;
    const std::ptrdiff_t count = decompose(codes);
    if (count < 0) throw weft::Error("the text isn't UTF-8");
    codes.resize(count);
    decompose(codes);
    std::u32string letters;
    for (const std::int32_t code : codes) {
      const utf8proc_category_t kind = utf8proc_category(code);
      if (code == '\t' || code == '\n' || code == '\r' ||
          (kind >= UTF8PROC_CATEGORY_ZS && kind <= UTF8PROC_CATEGORY_ZP)) {
        letters += ' ';
      } else if (code != 0xFFFD && kind < UTF8PROC_CATEGORY_CC &&
                 !(strips_accents_ && kind == UTF8PROC_CATEGORY_MN)) {
        letters += static_cast<char32_t>(lowers_ ? utf8proc_tolower(code) : code);
      }
    }
    return letters;
  }

  static std::string spelling(std::u32string_view piece, bool continues) {
    std::string text = continues ? "##" : "";
    for (const char32_t letter : piece) {
      std::array<std::uint8_t, 4> bytes{};
      const auto count = utf8proc_encode_char(static_cast<std::int32_t>(letter), bytes.data());
      text.append(bytes.begin(), bytes.begin() + count);
    }
    return text;
  }

  /// A word that is very long, or has a part that no piece spells, is one unknown token.
  void add_word(std::u32string_view word, std::vector<int>& tokens) const {
    constexpr std::size_t longest_word = 100;
    const std::size_t count_before = tokens.size();
    for (std::size_t begin = 0, size = 0; begin < word.size(); begin += size) {
      auto piece = ids_.end();
      for (size = word.size() > longest_word ? 0 : word.size() - begin; size > 0; --size) {
        piece = ids_.find(spelling(word.substr(begin, size), begin > 0));
        if (piece != ids_.end()) break;
      }
      if (size == 0) {
        tokens.resize(count_before);
        return tokens.push_back(ids_.at("[UNK]"));
      }
      tokens.push_back(piece->second);
    }
  }

  std::unordered_map<std::string, int> ids_;
  bool lowers_, strips_accents_;
};

}  // namespace samples
