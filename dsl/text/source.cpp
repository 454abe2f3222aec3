#include "dsl/text/source.hpp"
#include "dsl/core/terminal.hpp"

#include <algorithm>
#include <vector>

namespace weft::detail::text {
namespace {

constexpr std::string_view line_ends = "\r\n", byte_order_mark = "\xEF\xBB\xBF",
                           no_break_space = "\xC2\xA0";

/// The start of the UTF-8 character that has this byte.
std::size_t character_start(std::string_view text, std::size_t at) {
  const auto continues = [&] { return (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U; };
  for (int i = 0; i < 3 && at > 0 && at < text.size() && continues(); ++i) --at;
  return at;
}

std::string first_part(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return printable(text);
  return printable(text.substr(0, character_start(text, bytes))) + "...";
}

std::string last_part(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return printable(text);
  return "..." + printable(text.substr(character_start(text, text.size() - bytes)));
}

std::size_t line_number(std::string_view text, std::size_t offset) {
  std::size_t line = 1;
  for (std::size_t at = 0; at < offset; ++at) {
    if (text[at] == '\n' || (text[at] == '\r' && text.substr(at, 2) != line_ends)) ++line;
  }
  return line;
}

}  // namespace

std::string in_quotes(std::string_view text) { return '\'' + first_part(text, 40) + '\''; }

std::string with_caret(std::string_view name, std::string_view text, std::size_t offset,
                       std::string_view reason) {
  constexpr std::size_t shown_before = 60, shown_after = 40;
  if (offset > 0 && text.substr(offset - 1, 2) == line_ends) --offset;
  std::string_view before = text.substr(0, offset), after = text.substr(offset);
  before.remove_prefix(before.find_last_of(line_ends) + 1);
  if (before.starts_with(byte_order_mark)) before.remove_prefix(byte_order_mark.size());
  after = after.substr(0, after.find_first_of(line_ends));
  const std::string lead = last_part(before, shown_before);
  return fmt::format("{}:{}:{}: {}\n  {}{}\n  {}^", name, line_number(text, offset),
                     display_width(before) + 1, reason, lead, first_part(after, shown_after),
                     copies(" ", display_width(lead)));
}

Source::Source(std::string_view name, std::string_view text, Kind kind) : name_(name), text_(text) {
  if (text.size() > max_text_bytes) {
    fail("{}: the text is longer than the limit of {} MiB", name, max_text_bytes >> 20U);
  }
  if (text.find('\0') != std::string_view::npos) {
    fail("{}: this isn't UTF-8 text: it has a null byte, as UTF-16 and binary files do", name);
  }
  plain_ = text;
  simplify(kind);
}

void Source::simplify(Kind kind) {
  std::vector<std::size_t> open;
  for (std::size_t at = 0; at < text_.size(); ++at) {
    const std::string_view rest = text_.substr(at);
    const char next = rest.front();
    std::size_t blanks = 0;
    if (next == '#') {
      blanks = std::min(rest.find_first_of(line_ends), rest.size());
    } else if (next == '\t' || next == '\f' || rest.starts_with(line_ends)) {
      blanks = 1;
    } else if (rest.starts_with(byte_order_mark)) {
      blanks = byte_order_mark.size();
    } else if (rest.starts_with(no_break_space)) {
      blanks = no_break_space.size();
    } else if (next == '\r' || next == '\n') {
      plain_[at] = kind == Kind::program && open.empty() ? '\n' : ' ';
    } else if (next == '"' || next == '\'') {
      at = closing_quote(at);
    } else if (next == '(' || next == '[') {
      if (open.size() == max_nesting) {
        report(at, fmt::format("brackets nest deeper than the limit of {}", max_nesting));
      }
      open.push_back(at);
    } else if (next == ')' || next == ']') {
      if (open.empty()) report(at, fmt::format("this '{}' closes nothing", next));
      if ((text_[open.back()] == '(') != (next == ')')) {
        report(at, fmt::format("this '{}' doesn't close the '{}' on line {}", next,
                               text_[open.back()], line_number(text_, open.back())));
      }
      open.pop_back();
    }
    if (blanks == 0) continue;
    plain_.replace(at, blanks, blanks, ' ');
    at += blanks - 1;
  }
  if (open.empty()) return;
  throw UnfinishedText(with_caret(name_, text_, open.back(),
                                  fmt::format("this '{}' is never closed", text_[open.back()])));
}

std::size_t Source::closing_quote(std::size_t opening) const {
  const std::size_t end = text_.find_first_of(std::string{text_[opening], '\r', '\n'}, opening + 1);
  if (end == std::string_view::npos || text_[end] != text_[opening]) {
    report(opening, "this quote is never closed");
  }
  return end;
}

void Source::report(std::size_t offset, std::string_view reason) const {
  if (offset < plain_.size()) throw Error(with_caret(name_, text_, offset, reason));
  throw UnfinishedText(with_caret(name_, text_, plain_.find_last_not_of(" \n") + 1, reason));
}

}  // namespace weft::detail::text
