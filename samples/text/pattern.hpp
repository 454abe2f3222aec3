// A regular expression that cuts UTF-8 text into words.
#pragma once
#include <weft/core/error.hpp>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <pcre2.h>

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace samples {

/// Contractions, runs of letters, digits or signs with the space before them, and other spaces.
inline constexpr std::string_view gpt2_words =
    R"('(?:s|t|re|ve|m|ll|d)| ?(?:\p{L}+|\p{N}+|[^\s\p{L}\p{N}]+)|\s+(?!\S)|\s+)";

class Pattern {
 public:
  explicit Pattern(std::string_view written) {
    // PCRE2's own \s also takes U+180E, which those of the tokenizers don't.
    std::string text;
    for (std::size_t at = 0; at < written.size();) {
      const std::string_view next = written.substr(at, written[at] == '\\' ? 2 : 1);
      text += next == R"(\s)"   ? R"(\p{White_Space})"
              : next == R"(\S)" ? R"(\P{White_Space})"
                                : next;
      at += next.size();
    }
    int code = 0;
    PCRE2_SIZE offset = 0;
    code_ = {
        pcre2_compile(units(text), text.size(), PCRE2_UTF | PCRE2_UCP, &code, &offset, nullptr),
        pcre2_code_free};
    if (!code_) throw failure("can't read a pattern for words", code);
  }

  /// The matches, and what lies between them.
  std::vector<std::string_view> split(std::string_view text) const {
    std::vector<std::string_view> words;
    std::size_t done = 0;
    for (const std::string_view match : matches(text)) {
      const std::size_t begin = match.data() - text.data();
      if (begin > done) words.push_back(text.substr(done, begin - done));
      words.push_back(match);
      done = begin + match.size();
    }
    if (done < text.size()) words.push_back(text.substr(done));
    return words;
  }

  std::vector<std::string_view> matches(std::string_view text) const {
    const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
        pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    const PCRE2_SIZE* const ends = pcre2_get_ovector_pointer(match.get());
    std::vector<std::string_view> found;
    for (std::size_t begin = 0; begin < text.size(); begin = ends[1]) {
      // The first match checks that all of the text is UTF-8.
      const int code =
          pcre2_match(code_.get(), units(text), text.size(), begin,
                      PCRE2_NOTEMPTY | (begin > 0 ? PCRE2_NO_UTF_CHECK : 0), match.get(), nullptr);
      if (code == PCRE2_ERROR_NOMATCH) break;
      if (code < 0) throw failure("can't split the text into words", code);
      found.push_back(text.substr(ends[0], ends[1] - ends[0]));
    }
    return found;
  }

 private:
  static PCRE2_SPTR units(std::string_view text) {
    return reinterpret_cast<PCRE2_SPTR>(text.data());
  }
  static weft::Error failure(std::string_view what, int code) {
    std::array<char, 256> cause{};
    pcre2_get_error_message(code, reinterpret_cast<PCRE2_UCHAR*>(cause.data()), cause.size());
    return weft::Error(fmt::format("{}: {}", what, cause.data()));
  }

  std::shared_ptr<pcre2_code> code_;
};

}  // namespace samples
