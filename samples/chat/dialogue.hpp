// Frames the turns of a dialogue, as a model's chat template would: ChatML's, or Llama 3's.
#pragma once
#include <fmt/format.h>

#include <array>
#include <ctime>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "tokenizer.hpp"

namespace samples {

/// transformers 5 saves it in a file of its own, and earlier ones among the tokenizer's settings.
inline std::string read_chat_template(const ModelFiles& files) {
  const char* const own_file = "chat_template.jinja";
  const auto in_settings = [](const nlohmann::json& json) -> std::string {
    const nlohmann::json given = json.value("chat_template", nlohmann::json(""));
    if (!given.is_array()) return given.is_null() ? "" : given;
    for (const nlohmann::json& named : given) {
      if (named.at("name") == "default") return named.at("template");
    }
    return "";
  };
  std::string text =
      files.has(own_file) ? "" : read_json(files["tokenizer_config.json"], in_settings);
  if (!text.empty()) return text;
  try {
    return read_file(files[own_file], [](std::istream& file) {
      return std::string(std::istreambuf_iterator<char>(file), {});
    });
  } catch (const weft::Error& error) {
    throw weft::Error(
        fmt::format("the model has no chat template in tokenizer_config.json, so it may not be "
                    "tuned for chat; {}",
                    error.what()));
  }
}

class Dialogue {
 public:
  /// With no `system` message, that of the template serves.
  Dialogue(const std::string& chat_template, const ChatTokenizer& tokenizer, std::string system)
      : tokenizer_(tokenizer) {
    const auto has = [&](const char* text) {
      return chat_template.find(text) != std::string::npos;
    };
    const auto first_match = [&](std::string_view pattern) {
      const auto found = Pattern(pattern).matches(chat_template);
      return found.empty() ? std::string() : std::string(found[0]);
    };
    is_llama_ = has("<|start_header_id|>") && has("<|eot_id|>");
    if (!is_llama_ && (!has("<|im_start|>") || !has("<|im_end|>") || has("<|im_sep|>")))
      throw weft::Error(
          "the chat template is neither ChatML nor Llama 3's, which are all that this sample does");
    for (const char* feature : {"bos_token", "<think>"}) {
      if (!is_llama_ && has(feature))
        throw weft::Error(
            fmt::format("the chat template uses {}, which plain ChatML doesn't", feature));
    }
    end_of_turn_ = tokenizer.control(is_llama_ ? "<|eot_id|>" : "<|im_end|>");
    if (is_llama_) {
      unread_.push_back(tokenizer.control("<|begin_of_text|>"));
      system = trimmed(system);
      // From Llama 3.1 on, the system's turn starts with two dates.
      if (const std::string known = first_match(R"(Cutting Knowledge Date: [\w ]+)");
          !known.empty()) {
        const std::string today =
            has("strftime_now") ? local_date() : first_match(R"(date_string = "\K[\w ]+)");
        system = fmt::format("{}\nToday Date: {}\n\n{}", known, today, system);
      }
    } else if (system.empty()) {
      system = unescaped(first_match(
          R"((?s)<\|im_start\|>system(?:\n|\\n)\K(?!['"])(?:(?!<\||\{[{%]).)+(?=<\|im_end\|>))"));
    }
    if (system.empty()) return;
    open_turn("system", system);
    close_turn();
  }

  /// What the model is to read before it answers. Its last answer has been left open.
  std::vector<int> ask(const std::string& question) {
    if (std::exchange(has_answered_, true)) close_turn();
    open_turn("user", is_llama_ ? trimmed(question) : question);
    close_turn();
    open_turn("assistant", "");
    return std::exchange(unread_, {});
  }

  /// The last token of an answer that was cut short, which the model hasn't read.
  void leave_unread(int token) { unread_.push_back(token); }

 private:
  static std::string trimmed(const std::string& text) {
    const auto found = Pattern(R"((?s)\S(?:.*\S)?)").matches(text);
    return found.empty() ? "" : std::string(found[0]);
  }

  /// Of a string in Jinja.
  static std::string unescaped(const std::string& written) {
    std::string text;
    for (std::size_t at = 0; at < written.size(); ++at) {
      const bool is_escape = written[at] == '\\' && at + 1 < written.size();
      at += is_escape ? 1 : 0;
      text += is_escape && written[at] == 'n' ? '\n' : written[at];
    }
    return text;
  }

  static std::string local_date() {
    const std::time_t now = std::time(nullptr);
    std::tm parts{};
    std::array<char, 32> text{};
    return {text.data(),
            std::strftime(text.data(), text.size(), "%d %b %Y", localtime_r(&now, &parts))};
  }

  void open_turn(const std::string& role, const std::string& text) {
    unread_.push_back(tokenizer_.control(is_llama_ ? "<|start_header_id|>" : "<|im_start|>"));
    if (!is_llama_) return tokenizer_.encode(role + '\n' + text, unread_);
    tokenizer_.encode(role, unread_);
    unread_.push_back(tokenizer_.control("<|end_header_id|>"));
    tokenizer_.encode("\n\n" + text, unread_);
  }

  void close_turn() {
    unread_.push_back(end_of_turn_);
    if (!is_llama_) tokenizer_.encode("\n", unread_);
  }

  const ChatTokenizer& tokenizer_;
  int end_of_turn_ = 0;
  bool is_llama_ = false, has_answered_ = false;
  std::vector<int> unread_;
};

}  // namespace samples
