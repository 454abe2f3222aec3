// Strings and lists that live in constant expressions and template arguments.
#pragma once
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace weft::detail {

/// As `string_view::find`, which GCC's UBSan keeps from being a constant expression.
constexpr std::size_t find_in(std::string_view text, std::string_view token, std::size_t from = 0) {
  for (std::size_t at = from; at + token.size() <= text.size(); ++at) {
    std::size_t alike = 0;
    while (alike < token.size() && text[at + alike] == token[alike]) ++alike;
    if (alike == token.size()) return at;
  }
  return std::string_view::npos;
}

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

}  // namespace weft::detail
