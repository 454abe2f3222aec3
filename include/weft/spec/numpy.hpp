// Reads the dialect of numpy.einsum.
#pragma once
#include <weft/core/text.hpp>
#include <weft/spec/spec.hpp>

#include <cstddef>
#include <string_view>

namespace weft::detail {

constexpr bool parse_numpy_side(Spec& spec, Scanner& in, bool result) {
  bool has_ellipsis = false;
  while (!in.done() && !in.sees(",") && !in.sees("->")) {
    const std::size_t at = in.at;
    if (in.eat("...")) {
      if (has_ellipsis) return spec.fail(at, "two '...' in one operand");
      has_ellipsis = true;
      if (!spec.open_item(Item::variable, output_row, at) || !spec.add_variable("", at))
        return false;
      continue;
    }
    if (in.sees(";") || in.sees("|")) return spec.fail(at, "a spec with ';' or '|' needs '=>'");
    if (!is_letter(in.peek())) return spec.unexpected(in);
    const std::string_view letter = in.text.substr(in.at++, 1);
    const int known = Spec::find(spec.names, letter);
    if (result && known >= 0 && spec.in_result(spec.names[known])) {
      return spec.fail(at, "result axis ", letter, " appears twice");
    }
    if (!spec.open_item(Item::axis, output_row, at) || !spec.add_name(letter, at)) return false;
  }
  return true;
}

/// Without `->`: the ellipsis, then the letters that appear once, in ASCII order.
constexpr bool imply_numpy_result(Spec& spec) {
  const std::size_t end = spec.text.size();
  if (!spec.open_item(Item::variable, output_row, end) || !spec.add_variable("", end)) return false;
  for (char letter = 'A'; letter <= 'z'; ++letter) {
    const int id = Spec::find(spec.names, std::string_view(&letter, 1));
    if (id < 0 || spec.names[id].uses != 1) continue;
    if (!spec.open_item(Item::axis, output_row, end) || !spec.add_name(spec.names[id].text, end)) {
      return false;
    }
  }
  return true;
}

constexpr bool parse_numpy(Spec& spec) {
  spec.dialect = Dialect::numpy;
  spec.broadcasts = 1U << output_row;
  Scanner in{spec.text};
  do {
    if (!parse_numpy_side(spec, in, false) || !spec.next_side(in.at)) return false;
  } while (in.eat(","));
  if (!in.eat("->")) return imply_numpy_result(spec);
  return parse_numpy_side(spec, in, true) && (in.done() || spec.unexpected(in));
}

}  // namespace weft::detail
