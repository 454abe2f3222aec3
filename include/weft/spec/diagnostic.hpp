// Turns a message that was computed while compiling into exactly one compile error.
#pragma once
#include <weft/core/text.hpp>

#include <cstddef>
#include <string_view>
#include <utility>

namespace weft {

/// Never defined: the compiler's complaint about it shows the text in its arguments.
template <detail::Text... Why>
struct CompileError;

namespace detail {

// Clang cuts a template argument's text short, so there the message is split over several.
#if defined(__clang__)
inline constexpr std::size_t diagnostic_piece = 32;
#else
inline constexpr std::size_t diagnostic_piece = 1024;
#endif

/// Where piece `n` starts. Pieces end at line breaks, or else at spaces, so that words stay whole.
constexpr std::size_t piece_start(std::string_view text, std::size_t n) {
  std::size_t start = 0;
  for (; n > 0 && start < text.size(); --n) {
    const std::string_view rest = text.substr(start, diagnostic_piece);
    std::size_t end = find_in(rest, "\n");
    if (end == rest.npos && start + rest.size() < text.size()) end = rest.rfind(' ');
    start += end == rest.npos ? rest.size() : end + 1;
  }
  return start;
}

constexpr std::size_t piece_count(std::string_view text) {
  std::size_t count = 0;
  while (piece_start(text, count) < text.size()) ++count;
  return count;
}

template <class Check, std::size_t N>
constexpr auto piece() {
  constexpr std::size_t start = piece_start(Check::error.view(), N);
  constexpr std::size_t end = piece_start(Check::error.view(), N + 1);
  constexpr std::size_t size = end - start - (Check::error.view()[end - 1] == '\n' ? 1 : 0);
  return Text<size + 1>(Check::error.view().substr(start, size));
}

template <class Check, std::size_t... N>
auto error_type(std::index_sequence<N...>) -> CompileError<piece<Check, N>()...>*;

template <class Pointer>
struct Complete;
template <class T>
struct Complete<T*> {
  static constexpr void require() { static_cast<void>(sizeof(T)); }
};

/// Fails to compile if `Check::error` has text. The caller's type is unharmed, so nothing follows.
template <class Check>
constexpr void report() {
  if constexpr (!Check::error.empty()) {
    using Pieces = std::make_index_sequence<piece_count(Check::error.view())>;
    Complete<decltype(error_type<Check>(Pieces{}))>::require();
  }
}

}  // namespace detail
}  // namespace weft
