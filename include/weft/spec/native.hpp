// Reads Weft's own dialect: `batch|input->output;…=>batch|input->output`.
#pragma once
#include <weft/core/text.hpp>
#include <weft/spec/spec.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace weft::detail {

class NativeParser {
 public:
  constexpr explicit NativeParser(Spec& spec)
      : spec_(spec), in_{spec.text}, words_(has_any_of(spec.text, ",*+^")) {}

  constexpr bool parse() {
    do {
      if (!side() || !spec_.next_side(in_.at)) return false;
    } while (in_.eat(";"));
    if (!in_.eat("=>")) return spec_.unexpected(in_);
    in_result_ = true;
    if (!side()) return false;
    if (in_.sees("=>")) return spec_.fail(in_.at, "a second '=>'");
    return in_.done() || spec_.unexpected(in_);
  }

 private:
  static constexpr bool has_any_of(std::string_view text, std::string_view marks) {
    bool found = false;
    for (const char& mark : marks) found = found || find_in(text, {&mark, 1}) != text.npos;
    return found;
  }
  constexpr bool side() {
    if (comes_in_side("|") && !(row(batch_row) && expect("|"))) return false;
    if (comes_in_side("|")) return spec_.fail(find_in(in_.text, "|", in_.at), "a second '|'");
    if (comes_in_side("->") && !(row(input_row) && expect("->"))) return false;
    if (comes_in_side("->")) return spec_.fail(find_in(in_.text, "->", in_.at), "a second '->'");
    return row(output_row);
  }

  constexpr bool comes_in_side(std::string_view token) const {
    const std::size_t found = find_in(in_.text, token, in_.at);
    return found < find_in(in_.text, ";", in_.at) && found < find_in(in_.text, "=>", in_.at);
  }
  constexpr bool expect(std::string_view token) { return in_.eat(token) || spec_.unexpected(in_); }
  constexpr bool row_ends() {
    return in_.done() || in_.sees("|") || in_.sees(";") || in_.sees("->") || in_.sees("=>");
  }

  constexpr bool row(int index) {
    row_ = index;
    has_variable_ = false;
    if (!words_) return letters();
    if (row_ends()) return true;
    do {
      if (!(in_.sees("..") ? variable() : in_.sees("(") ? group() : compound())) return false;
      if (is_word_character(in_.peek()) && is_space(in_.text[in_.at - 1])) {
        return spec_.fail(in_.at, "a space inside an axis name; separate axes with commas");
      }
    } while (in_.eat(",") && !row_ends());
    return true;
  }

  constexpr bool letters() {
    bool spaced = false, unspaced = false;
    std::size_t last_letter = in_.text.npos;
    while (!row_ends()) {
      const std::size_t at = in_.at;
      const bool letter = is_word_character(in_.peek());
      if (letter && last_letter != in_.text.npos)
        (last_letter + 1 == at ? unspaced : spaced) = true;
      if (spaced && unspaced) {
        return spec_.fail(at, "use commas between words: letters are both spaced and unspaced");
      }
      last_letter = letter ? at : in_.text.npos;
      if (!(in_.sees("..") ? variable() : in_.sees("(") ? group() : simple())) return false;
    }
    return true;
  }

  constexpr bool variable() {
    const std::size_t at = in_.at;
    if (has_variable_) return spec_.fail(at, "two row variables in one row");
    has_variable_ = true;
    if (!spec_.open_item(Item::variable, row_, at)) return false;
    if (in_.eat("...")) return spec_.add_variable("", at);
    in_.eat("..");
    if (!is_letter(in_.peek())) return spec_.fail(at, "a row variable is ... or ..name..");
    const std::string_view name = in_.word();
    if (!in_.eat("..")) return spec_.fail(at, "a row variable is ... or ..name..");
    return spec_.add_variable(name, at);
  }

  constexpr bool group() {
    const std::size_t open = in_.at++;
    if (!spec_.open_item(Item::group, row_, open)) return false;
    do {
      if (row_ends()) return spec_.fail(open, "'(' is never closed");
      const std::size_t at = in_.at;
      std::int64_t extent = 0;
      if (!(is_digit(in_.peek()) ? number(extent) && spec_.add_name("", at, extent) : name())) {
        return false;
      }
    } while (words_ ? in_.eat(",") : !in_.sees(")"));
    return in_.eat(")") || (row_ends() ? spec_.fail(open, "'(' is never closed") : expect(")"));
  }

  /// A name, or a fixed index.
  constexpr bool simple() {
    const bool fixed = is_digit(in_.peek());
    if (!spec_.open_item(fixed ? Item::fixed : Item::axis, row_, in_.at)) return false;
    return fixed ? number(spec_.item().amount) : name();
  }

  /// An item that starts with a name or a number, which may go on with `*`, `+` or `^`.
  constexpr bool compound() {
    const bool has_named_stride = sees_named_factor();
    if (!(has_named_stride ? spec_.open_item(Item::strided, row_, in_.at) : simple())) return false;
    Item& item = spec_.item();
    if (has_named_stride) {
      if (!named_factor(item.stride, item.named_stride) || !name()) return false;
    } else if (in_.sees("^")) {
      return concat(item);
    } else if (item.kind == Item::fixed) {
      if (!in_.eat("*")) return true;
      if (item.amount == 0) return spec_.fail(item.position, "a stride of zero");
      item.kind = Item::strided;
      item.stride = item.amount;
      item.amount = 0;
      if (!name()) return false;
    }
    const bool padded = eat_before_plus("="), marked = padded || eat_before_plus("<");
    if (!marked && !in_.eat("+")) return true;
    return window_or_offset(item, padded ? Item::padded : Item::window, marked);
  }

  constexpr bool sees_named_factor() {
    if (!is_letter(in_.peek())) return false;
    Scanner ahead = in_;
    ahead.word();
    return ahead.sees("*");
  }
  constexpr bool named_factor(std::int64_t& value, std::int8_t& id) {
    const std::size_t at = in_.at;
    value = -1;
    return spec_.add_factor(in_.word(), at, id) && in_.eat("*");
  }
  constexpr bool eat_before_plus(std::string_view mark) {
    Scanner ahead = in_;
    if (!ahead.eat(mark) || !ahead.eat("+")) return false;
    in_ = ahead;
    return true;
  }

  constexpr bool window_or_offset(Item& item, Item::Kind kind, bool must_be_window) {
    item.amount = 1;
    if (is_digit(in_.peek())) {
      const std::size_t at = in_.at;
      if (!number(item.amount)) return false;
      if (!in_.eat("*")) {
        if (must_be_window) return spec_.fail(at, "a window needs an axis name after '+'");
        item.kind = Item::strided;
        return !in_result_ || spec_.assigned || item.stride < 0 || item.amount < item.stride ||
               spec_.fail(at, "a result's offset must be below its stride");
      }
      if (item.amount == 0) return spec_.fail(at, "a dilation of zero");
    } else if (sees_named_factor() && !named_factor(item.amount, item.named_dilation)) {
      return false;
    }
    item.kind = kind;
    return name();
  }

  constexpr bool concat(Item& item) {
    if (item.kind == Item::fixed && !spec_.add_part(Part::number, item.amount)) return false;
    item.kind = Item::concat;
    while (in_.eat("^")) {
      std::int64_t extent = 0;
      if (!(is_digit(in_.peek()) ? number(extent) && spec_.add_part(Part::number, extent)
                                 : name())) {
        return false;
      }
    }
    return true;
  }

  constexpr bool name() {
    const char first = in_.peek();
    const std::size_t at = in_.at;
    if (!is_letter(first) && first != '_') return spec_.unexpected(in_);
    const std::string_view text = words_ ? in_.word() : in_.text.substr(in_.at++, 1);
    if (first != '_') return spec_.add_name(text, at);
    if (text.size() > 1) return spec_.fail(at, "an axis name starts with a letter");
    if (in_result_) return spec_.fail(at, "'_' can't be in the result");
    return spec_.add_name("", at);
  }

  constexpr bool number(std::int64_t& value) {
    const std::size_t at = in_.at;
    value = words_ ? in_.number() : in_.text[in_.at++] - '0';
    return (value >= 0 && value < largest_number) || spec_.fail(at, "this number is too large");
  }

  Spec& spec_;
  Scanner in_;
  bool words_;
  bool in_result_ = false;
  bool has_variable_ = false;
  int row_ = output_row;
};

}  // namespace weft::detail
