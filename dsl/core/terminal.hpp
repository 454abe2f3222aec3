// Text on a grid of characters: how wide it is, and what the stream that shows it can do.
#pragma once
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

namespace weft::detail {

/// One line of valid UTF-8: control characters become spaces, and stray bytes U+FFFD.
std::string printable(std::string_view text);
/// In columns: wide characters take two, and combining marks none.
int display_width(std::string_view text);
std::string clipped(std::string_view text, int columns);
std::string right_aligned(std::string_view text, int columns);
std::string copies(std::string_view text, int count);
/// Each line, and the last ends in one line feed.
std::string indented(std::string_view text, std::string_view indent);

/// The width of the terminal behind a standard stream, if there is one that obeys escapes.
std::optional<int> terminal_columns(const std::ostream& stream);

}  // namespace weft::detail
