// Reads the patterns of einops.
#pragma once
#include <weft/core/text.hpp>
#include <weft/spec/spec.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace weft::detail {

/// Adds a name, a number or an ellipsis to the open item.
constexpr bool parse_einops_part(Spec& spec, Scanner& in) {
  const std::size_t at = in.at;
  if (in.eat("...")) {
    if (spec.in_result(spec.variables[output_row])) return spec.fail(at, "two '...' on one side");
    return spec.add_variable("", at);
  }
  if (is_digit(in.peek())) {
    const std::int64_t extent = in.number();
    if (in.at < in.text.size() && is_word_character(in.text[in.at])) {
      return spec.fail(at, "an axis name starts with a letter");
    }
    if (extent <= 0) return spec.fail(at, "a number must be positive and fit 63 bits");
    return extent == 1 || spec.add_name("", at, extent);
  }
  const std::string_view name = in.word();
  if (name.empty()) return spec.unexpected(in);
  if (name.front() == '_' || name.back() == '_') {
    return spec.fail(at, "an axis name can't start or end with '_'");
  }
  const int known = Spec::find(spec.names, name);
  if (known >= 0 && spec.in_result(spec.names[known])) {
    return spec.fail(at, "axis ", name, " appears twice on one side");
  }
  return spec.add_name(name, at);
}

constexpr bool parse_einops_side(Spec& spec, Scanner& in) {
  while (!in.done() && !in.sees("->")) {
    const std::size_t at = in.at;
    const Item::Kind kind = in.sees("...")         ? Item::variable
                            : is_letter(in.peek()) ? Item::axis
                                                   : Item::group;
    if (!spec.open_item(kind, output_row, at)) return false;
    if (!in.eat("(")) {
      if (!parse_einops_part(spec, in)) return false;
      continue;
    }
    while (!in.eat(")")) {
      if (in.done() || in.sees("->")) return spec.fail(at, "'(' is never closed");
      if (in.sees("(")) return spec.fail(in.at, "parentheses can't nest");
      if (spec.operands == 0 && in.sees("...")) {
        return spec.fail(in.at, "'...' can't be in parentheses on the left");
      }
      if (!parse_einops_part(spec, in)) return false;
    }
  }
  return true;
}

constexpr bool parse_einops(Spec& spec) {
  spec.dialect = Dialect::einops;
  Scanner in{spec.text};
  if (!parse_einops_side(spec, in)) return false;
  if (!in.eat("->")) return spec.fail(in.at, "a pattern needs '->'");
  return spec.next_side(in.at) && parse_einops_side(spec, in) && (in.done() || spec.unexpected(in));
}

}  // namespace weft::detail
