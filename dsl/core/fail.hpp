// Throws weft::Error with a formatted cause and, where it is known, the user's line.
#pragma once
#include <weft/core/error.hpp>

#include <fmt/format.h>

#include <source_location>
#include <string>
#include <string_view>
#include <utility>

namespace weft::detail {

/// An error that already names its line.
class LocatedError : public Error {
 public:
  using Error::Error;
};

template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// `model.cpp:14`, or nothing.
inline std::string line_text(std::source_location where) {
  const std::string_view path = where.file_name();
  if (where.line() == 0) return {};
  return fmt::format("{}:{}", path.substr(path.rfind('/') + 1), where.line());
}

inline std::string line_prefix(std::source_location where) {
  return where.line() == 0 ? "" : line_text(where) + ": ";
}

/// The first few, and how many more there are.
template <class Texts>
std::string some_of(const Texts& texts, std::string_view separator = ", ") {
  constexpr std::size_t most = 12;
  std::string list;
  for (std::size_t at = 0; at < texts.size() && at < most; ++at)
    list.append(at > 0 ? separator : "").append(texts[at]);
  return texts.size() > most ? fmt::format("{}{}and {} more", list, separator, texts.size() - most)
                             : list;
}

template <class... Arguments>
[[noreturn]] void fail_at(std::source_location where, fmt::format_string<Arguments...> format,
                          Arguments&&... arguments) {
  throw LocatedError(line_prefix(where) +
                     fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace weft::detail
