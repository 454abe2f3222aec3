// Reads the words and numbers of a spec or a shape, in the compiler and at run time.
#pragma once
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace weft::detail {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_word_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }
constexpr bool is_space(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }

/// A cursor over text. Each reading function first skips white space.
struct Scanner {
  std::string_view text;
  std::size_t at = 0;

  constexpr char peek() {
    while (at < text.size() && is_space(text[at])) ++at;
    return at < text.size() ? text[at] : '\0';
  }
  constexpr bool done() { return peek() == '\0' && at == text.size(); }
  constexpr bool sees(std::string_view token) {
    return peek() == token[0] && text.substr(at, token.size()) == token;
  }
  constexpr bool eat(std::string_view token) {
    if (!sees(token)) return false;
    at += token.size();
    return true;
  }
  /// The one at the cursor, with all its bytes of UTF-8.
  constexpr std::string_view character() const {
    std::size_t size = 1;
    while (size < 4 && at + size < text.size() && (text[at + size] & 0xc0) == 0x80) ++size;
    return text.substr(at, size);
  }
  constexpr std::string_view word() {
    peek();
    const std::size_t start = at;
    while (at < text.size() && is_word_character(text[at])) ++at;
    return text.substr(start, at - start);
  }
  /// A run of digits, or -1 if it doesn't fit 63 bits.
  constexpr std::int64_t number() {
    peek();
    std::int64_t value = 0;
    for (; at < text.size() && is_digit(text[at]); ++at) {
      if (value < 0 || __builtin_mul_overflow(value, 10, &value) ||
          __builtin_add_overflow(value, text[at] - '0', &value)) {
        value = -1;
      }
    }
    return value;
  }
};

}  // namespace weft::detail
