// Strings and lists that live in constant expressions and template arguments.
#pragma once
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace weft::detail {

/// A string literal as a template argument.
template <std::size_t N>
struct Text {
  char chars[N]{};

  constexpr Text(const char (&literal)[N]) : Text(std::string_view(literal, N - 1)) {}
  constexpr explicit Text(std::string_view text) {
    // The terminator too, or Clang shows some lengths as lists of numbers.
    for (std::size_t i = 0; i < N; ++i) chars[i] = i < text.size() && i + 1 < N ? text[i] : '\0';
  }
  constexpr std::string_view view() const { return {chars, N - 1}; }
};

/// A sentence built piece by piece. What doesn't fit is dropped.
class Message {
 public:
  template <class... Pieces>
  static constexpr Message of(const Pieces&... pieces) {
    Message message;
    (message.append(pieces), ...);
    return message;
  }

  constexpr void append(std::string_view text) {
    for (const char c : text) {
      if (size_ < capacity) chars_[size_++] = c;
    }
  }
  constexpr void append(std::int64_t number) {
    if (number < 0) append("-");
    if (number / 10 != 0) append(number < 0 ? -(number / 10) : number / 10);
    const char digit = static_cast<char>('0' + (number < 0 ? -(number % 10) : number % 10));
    append(std::string_view(&digit, 1));
  }
  constexpr void append(const Message& other) { append(other.view()); }

  constexpr std::string_view view() const { return {chars_, size_}; }
  constexpr bool empty() const { return size_ == 0; }

 private:
  static constexpr std::size_t capacity = 320;
  char chars_[capacity]{};
  std::size_t size_ = 0;
};

/// A list with a fixed capacity. Compilers evaluate it several times faster than std::vector.
template <class T, int Capacity>
struct Bounded {
  T items[static_cast<std::size_t>(Capacity)]{};
  int count = 0;

  constexpr bool push(const T& item) {
    if (count == Capacity) return false;
    items[count++] = item;
    return true;
  }
  constexpr T& operator[](int i) { return items[i]; }
  constexpr const T& operator[](int i) const { return items[i]; }
  constexpr const T* begin() const { return items; }
  constexpr const T* end() const { return items + count; }
};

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
