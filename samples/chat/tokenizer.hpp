// A byte-level tokenizer, from `tokenizer.json`. No text becomes a control token.
#pragma once
#include <utf8proc.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "../hub/model_files.hpp"
#include "../text/byte_pairs.hpp"
#include "../text/pattern.hpp"

namespace samples {

class ChatTokenizer {
 public:
  /// The control tokens are those that are called special, and those that the template uses.
  ChatTokenizer(const nlohmann::json& json, std::int64_t size, std::string_view chat_template)
      : pairs_(size) {
    const nlohmann::json& model = json.at("model");
    require_setting(model, "type", "BPE");
    require_setting(model, "byte_fallback", false);
    for (const char* affix : {"continuing_subword_prefix", "end_of_word_suffix"})
      require_setting(model, affix, "");
    takes_whole_words_ = model.value("ignore_merges", false);
    for (const nlohmann::json& step : steps_of(json, "normalizer", "normalizers")) {
      require_setting(step, "type", "NFC");
      composes_ = true;
    }
    read_splitters(steps_of(json, "pre_tokenizer", "pretokenizers"));
    read_added(json.at("added_tokens"), size, chat_template);
    for (const auto& entry : model.at("vocab").items()) {
      if (!added_.contains(entry.value()))
        pairs_.add_token(entry.value(), bytes_spelt_by(entry.key()));
    }
    for (const nlohmann::json& merge : model.at("merges")) read_merge(merge);
  }

  int control(const std::string& name) const {
    const auto found = controls_.find(name);
    if (found == controls_.end()) throw weft::Error("the tokenizer has no token " + name);
    return found->second;
  }

  bool is_control(int token) const {
    return added_.contains(token) && controls_.contains(added_.at(token));
  }
  const std::string& bytes(int token) const {
    return added_.contains(token) ? added_.at(token) : pairs_.bytes(token);
  }

  void encode(std::string_view text, std::vector<int>& tokens) const {
    for (std::size_t begin = 0, at = 0; at <= text.size();) {
      const auto* const added = longest_added(text.substr(at));
      if (added != nullptr || at == text.size())
        encode_words(text.substr(begin, at - begin), tokens);
      at += added != nullptr ? added->second.size() : 1;
      if (added == nullptr) continue;
      tokens.push_back(added->first);
      begin = at;
    }
  }

 private:
  static nlohmann::json steps_of(const nlohmann::json& json, const char* key, const char* list) {
    const nlohmann::json step = json.value(key, nlohmann::json());
    if (step.is_null()) return nlohmann::json::array();
    return step.at("type") == "Sequence" ? step.at(list) : nlohmann::json::array({step});
  }

  void read_splitters(const nlohmann::json& steps) {
    if (steps.empty() || steps.back().at("type") != "ByteLevel")
      throw weft::Error(
          "its pre_tokenizer doesn't end in ByteLevel, the only kind that this sample does");
    for (const nlohmann::json& step : steps) {
      if (&step == &steps.back()) {
        require_setting(step, "add_prefix_space", false);
        if (step.value("use_regex", true)) splitters_.emplace_back(gpt2_words);
      } else if (step.at("type") == "Digits") {
        splitters_.emplace_back(step.at("individual_digits") ? R"(\p{N})" : R"(\p{N}+)");
      } else {
        require_setting(step, "type", "Split");
        require_setting(step, "behavior", "Isolated");
        require_setting(step, "invert", false);
        splitters_.emplace_back(step.at("pattern").at("Regex").get<std::string>());
      }
    }
  }

  void read_added(const nlohmann::json& list, std::int64_t size, std::string_view chat_template) {
    for (const nlohmann::json& token : list) {
      const std::string text = token.at("content");
      const auto id = static_cast<int>(read_count(token.at("id"), "a token's id", size - 1, 0));
      added_[id] = text;
      if (token.at("special") || (text.starts_with('<') && chat_template.find(text) != text.npos)) {
        controls_[text] = id;
      } else if (!text.empty()) {
        for (const char* option : {"lstrip", "rstrip", "single_word"})
          require_setting(token, option, false);
        words_.emplace_back(id, text);
      }
    }
    std::ranges::sort(words_, std::greater(), [](const auto& word) { return word.second.size(); });
  }

  /// It is `["a", "b"]`, or in older files `"a b"`.
  void read_merge(const nlohmann::json& merge) {
    const std::string first = merge.is_array() ? merge.at(0) : merge;
    const std::size_t space = first.find(' ');
    const std::string left = bytes_spelt_by(first.substr(0, space)),
                      right = bytes_spelt_by(merge.is_array() ? merge.at(1).get<std::string>()
                                                              : first.substr(space + 1));
    // No merge may give an added token, so those aren't among the pairs' own.
    const auto is_added = [&](const std::string& bytes) {
      return std::ranges::count(added_, bytes, &std::pair<const int, std::string>::second) > 0;
    };
    try {
      pairs_.add_merge(left, right);
    } catch (const weft::Error&) {
      if (!is_added(left) && !is_added(right) && !is_added(left + right)) throw;
    }
  }

  const std::pair<int, std::string>* longest_added(std::string_view text) const {
    const auto found = std::ranges::find_if(
        words_, [&](const auto& word) { return text.starts_with(word.second); });
    return found == words_.end() ? nullptr : &*found;
  }

  std::string composed(std::string_view text) const {
    if (!composes_) return std::string(text);
    std::uint8_t* bytes = nullptr;
    const auto size =
        utf8proc_map(reinterpret_cast<const std::uint8_t*>(text.data()), std::ssize(text), &bytes,
                     static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
    const std::unique_ptr<void, void (*)(void*)> owner(bytes, std::free);
    if (size < 0) throw weft::Error("the text isn't UTF-8");
    return {bytes, bytes + size};
  }

  void encode_words(std::string_view given, std::vector<int>& tokens) const {
    const std::string text = composed(given);
    std::vector<std::string_view> words{text};
    for (const Pattern& splitter : splitters_) {
      for (const std::string_view word : std::exchange(words, {}))
        std::ranges::copy(splitter.split(word), std::back_inserter(words));
    }
    for (const std::string_view word : words) {
      const int whole = takes_whole_words_ ? pairs_.find(std::string(word)) : BytePairs::none;
      whole != BytePairs::none ? tokens.push_back(whole) : pairs_.encode(word, tokens);
    }
  }

  BytePairs pairs_;
  std::vector<Pattern> splitters_;
  std::map<int, std::string> added_;
  std::map<std::string, int> controls_;
  /// The added tokens that text may spell, the longest first.
  std::vector<std::pair<int, std::string>> words_;
  bool composes_ = false, takes_whole_words_ = false;
};

}  // namespace samples
