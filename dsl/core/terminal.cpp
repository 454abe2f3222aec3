// Measuring text, finding the terminal, and writing to streams.
#include "dsl/core/terminal.hpp"
#include <weft/view/values.hpp>

#include <sys/ioctl.h>
#include <unistd.h>
#include <boost/nowide/utf/utf.hpp>

#include <clocale>
#include <cstdlib>
#include <cwchar>
#include <iostream>
#include <iterator>

namespace weft::detail {
namespace {

namespace utf = boost::nowide::utf;

/// Takes the first character off. A stray byte is U+FFFD.
char32_t take_character(std::string_view& text) {
  auto next = text.begin();
  const utf::code_point character = utf::utf_traits<char>::decode(next, text.end());
  const bool is_stray = character == utf::illegal || character == utf::incomplete;
  text.remove_prefix(is_stray ? 1 : next - text.begin());
  return is_stray ? 0xfffd : character;
}

void append_character(std::string& text, char32_t character) {
  utf::utf_traits<char>::encode(character, std::back_inserter(text));
}

int columns_of(char32_t character) {
  if (character < 0x80) return 1;
  // wcwidth reads the thread's locale, which the program may have left as ASCII.
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(unicode);
  const int columns = wcwidth(static_cast<wchar_t>(character));
  uselocale(before);
  return columns < 0 ? 1 : columns;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string line;
  while (!text.empty()) {
    char32_t character = take_character(text);
    if (character < 0x20 || (character >= 0x7f && character < 0xa0)) character = U' ';
    // XML forbids these two.
    if (character == 0xfffe || character == 0xffff) character = 0xfffd;
    append_character(line, character);
  }
  return line;
}

int display_width(std::string_view text) {
  int columns = 0;
  while (!text.empty()) columns += columns_of(take_character(text));
  return columns;
}

std::string clipped(std::string_view text, int columns) {
  std::string kept;
  while (!text.empty()) {
    const char32_t character = take_character(text);
    columns -= columns_of(character);
    if (columns < 0) break;
    append_character(kept, character);
  }
  return kept;
}

std::string copies(std::string_view text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

std::string indented(std::string_view text, std::string_view indent) {
  std::string lines(indent);
  for (const char character : text.substr(0, text.find_last_not_of('\n') + 1)) {
    lines += character;
    if (character == '\n') lines += indent;
  }
  return lines + '\n';
}

std::string right_aligned(std::string_view text, int columns) {
  return copies(" ", columns - display_width(text)).append(text);
}

std::optional<int> terminal_columns(const std::ostream& stream) {
  const bool is_error = &stream == &std::cerr || &stream == &std::clog;
  if (!is_error && &stream != &std::cout) return std::nullopt;
  const int file = is_error ? STDERR_FILENO : STDOUT_FILENO;
  const char* kind = std::getenv("TERM");
  if (isatty(file) == 0 || (kind != nullptr && std::string_view(kind) == "dumb")) {
    return std::nullopt;
  }
  winsize size{};
  return ioctl(file, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::ostream& write_text(std::ostream& stream, std::string_view text) {
  return stream.write(text.data(), static_cast<std::streamsize>(text.size()));
}

std::ostream& standard_output() { return std::cout; }

}  // namespace weft::detail
