// Text as it was typed, the plain form that the grammar reads, and errors that point into both.
#pragma once
#include "dsl/core/fail.hpp"

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace weft::detail::text {

inline constexpr std::size_t max_text_bytes = std::size_t{64} << 20U;
/// Only brackets make the grammar recurse, so this bounds its stack.
inline constexpr std::size_t max_nesting = 100;

/// A reason, and the part of a Source's plain text that it is about.
class TextError : public Error {
 public:
  TextError(std::string_view where, const std::string& reason) : Error(reason), place(where) {}
  std::string_view place;
};

/// More lines could mend the text, so a prompt asks for them.
class UnfinishedText : public Error {
 public:
  using Error::Error;
};

template <class... Arguments>
[[noreturn]] void fail_in(std::string_view place, fmt::format_string<Arguments...> format,
                          Arguments&&... arguments) {
  throw TextError(place, fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// `name:line:column: reason`, then that line of the text, with a caret under the offset.
std::string with_caret(std::string_view name, std::string_view text, std::size_t offset,
                       std::string_view reason);
/// In quotes, printable and cut short.
std::string in_quotes(std::string_view text);

class Source {
 public:
  enum class Kind : bool { literal, program };

  /// Throws unless the text is within the limits, and its brackets and quotes pair up.
  Source(std::string_view name, std::string_view text, Kind kind);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  /// Of the same length, with spaces for comments, for other blanks, and for the line ends that end
  /// no statement. The other line ends are `\n`.
  std::string_view plain() const { return plain_; }

  /// Runs `work`, and gives each TextError its caret.
  template <class Work>
  auto pointing(Work work) const {
    try {
      return work();
    } catch (const TextError& error) {
      report(error.place.data() - plain_.data(), error.what());
    }
  }

 private:
  void simplify(Kind kind);
  std::size_t closing_quote(std::size_t opening) const;
  [[noreturn]] void report(std::size_t offset, std::string_view reason) const;

  std::string_view name_, text_;
  std::string plain_;
};

}  // namespace weft::detail::text
