// Measuring text, finding the terminal, and writing to streams.
#include <weft/internal/view/terminal.hpp>
#include <weft/view/values.hpp>

#include <sys/ioctl.h>
#include <unistd.h>
#include <boost/nowide/utf/convert.hpp>

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <cwchar>
#include <iostream>

namespace weft::detail {
namespace {

std::u32string decoded(std::string_view text) {
  return boost::nowide::utf::convert_string<char32_t>(text.data(), text.data() + text.size());
}

std::string encoded(std::u32string_view text) {
  return boost::nowide::utf::convert_string<char>(text.data(), text.data() + text.size());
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
  std::u32string characters = decoded(text);
  for (char32_t& character : characters) {
    if (character < 0x20 || (character >= 0x7f && character < 0xa0)) character = U' ';
    // XML forbids these two.
    if (character == 0xfffe || character == 0xffff) character = 0xfffd;
  }
  return encoded(characters);
}

int display_width(std::string_view text) {
  int columns = 0;
  for (const char32_t character : decoded(text)) columns += columns_of(character);
  return columns;
}

std::string clipped(std::string_view text, int columns) {
  std::u32string kept;
  for (const char32_t character : decoded(text)) {
    columns -= columns_of(character);
    if (columns < 0) break;
    kept += character;
  }
  return encoded(kept);
}

std::string copies(std::string_view text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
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
