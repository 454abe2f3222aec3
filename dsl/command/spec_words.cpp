// A parsed spec, in words.
#include "dsl/command/commands.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace weft::detail::command {
namespace {

/// `a, b and c`
std::string listed(std::vector<std::string> words) {
  std::string last = std::move(words.back());
  words.pop_back();
  return words.empty() ? last : fmt::format("{} and {}", fmt::join(words, ", "), last);
}

std::string name_text(const Name& name) {
  if (!name.text.empty()) return std::string(name.text);
  return name.given ? fmt::to_string(name.extent) : "_";
}

std::string part_text(const Spec& spec, const Part& part) {
  if (part.kind == Part::number) return fmt::to_string(part.value);
  if (part.kind == Part::name) return name_text(spec.names[part.id()]);
  return part.id() < row_count ? "..." : fmt::format("..{}..", spec.variables[part.id()].text);
}

std::vector<std::string> part_texts(const Spec& spec, const Item& item) {
  std::vector<std::string> parts(item.part_count);
  for (int i = 0; i < item.part_count; ++i) parts[i] = part_text(spec, spec.part(item, i));
  return parts;
}

std::string scaled(std::int64_t factor, const std::string& name) {
  return factor == 1 ? name : fmt::format("{}*{}", factor, name);
}

std::string item_text(const Spec& spec, const Item& item) {
  const std::vector<std::string> parts = part_texts(spec, item);
  switch (item.kind) {
    case Item::fixed: return fmt::to_string(item.amount);
    case Item::group: return fmt::format("({})", fmt::join(parts, ","));
    case Item::concat: return fmt::format("{}", fmt::join(parts, "^"));
    case Item::strided:
      return scaled(item.stride, parts[0]) +
             (item.amount == 0 ? "" : fmt::format("+{}", item.amount));
    case Item::window:
    case Item::padded:
      return scaled(item.stride, parts[0]) + (item.kind == Item::padded ? "=+" : "<+") +
             scaled(item.amount, parts[1]);
    default: return parts[0];
  }
}

bool repeats_earlier_axis(const Spec& spec, const Item& item) {
  return 1 == std::count_if(spec.items.begin(), &item, [&](const Item& other) {
           return other.kind == Item::axis && other.side == item.side &&
                  spec.part(other).id() == spec.part(item).id();
         });
}

/// Empty for a plain axis.
std::string item_meaning(const Spec& spec, const Item& item) {
  const std::vector<std::string> parts = part_texts(spec, item);
  const std::string_view access = item.side == spec.operands ? "writes" : "reads";
  switch (item.kind) {
    case Item::axis:
      return repeats_earlier_axis(spec, item)
                 ? fmt::format("repeats, which {} the diagonal", access)
                 : "";
    case Item::variable: return "";
    case Item::fixed: return fmt::format("{} only that index", access);
    case Item::group:
      if (parts.size() < 2) return parts.empty() ? "is an axis of extent 1" : "";
      return fmt::format("is one axis made of {}, with {} the fastest", listed(parts),
                         parts.back());
    case Item::concat: return fmt::format("is one axis made of {}, end to end", listed(parts));
    case Item::strided:
      return fmt::format("{} indices {} apart, from {}", access, item.stride, item.amount);
    default:
      return fmt::format("{} a window of {} points for each {}, with stride {}{}, {}", access,
                         parts[1], parts[0], item.stride,
                         item.amount == 1 ? "" : fmt::format(" and dilation {}", item.amount),
                         item.kind == Item::padded ? "centred and padded" : "without padding");
  }
}

std::vector<std::string> reduced_axes(const Spec& spec) {
  std::vector<std::string> axes;
  for (int id = 0; id < spec.variables.count; ++id) {
    const Name& variable = spec.variables[id];
    if (!spec.in_operand(variable) || spec.in_result(variable) || spec.dialect == Dialect::numpy)
      continue;
    axes.push_back(id < row_count ? fmt::format("the {} axes in ...", row_names[id])
                                  : fmt::format("the axes in ..{}..", variable.text));
  }
  for (int id = 0; id < spec.names.count; ++id) {
    const Name& name = spec.names[id];
    if (!spec.in_result(name) && !is_skipped_part(spec, id)) axes.push_back(name_text(name));
  }
  return axes;
}

std::string summary(const SpecFunction& function, const Spec& spec) {
  if (function.use == Use::concat)
    return fmt::format("Lays {} operands end to end.", spec.operands);
  const std::vector<std::string> reduced = reduced_axes(spec);
  const std::string_view fold = function.use == Use::reduce            ? "reduces"
                                : function.fold == row_index<ops::Max> ? "takes the maximum"
                                                                       : "sums";
  const std::string combining =
      spec.operands == 1
          ? "Reads one operand"
          : fmt::format("{} {} operands",
                        function.combine == row_index<ops::Mul> ? "Multiplies" : "Adds",
                        spec.operands);
  if (reduced.empty()) return combining + ", and reduces no axis.";
  return fmt::format("{}, and {} over {}.", combining, fold, listed(reduced));
}

}  // namespace

std::vector<std::string> spec_in_words(const SpecFunction& function, const Spec& spec) {
  std::vector<std::string> sentences{summary(function, spec)};
  if (spec.dialect == Dialect::numpy) {
    sentences.emplace_back(
        "With no '=>' it is NumPy's: each letter is an axis, and extent 1 broadcasts.");
  }
  for (const Item& item : spec.items) {
    const std::string meaning = item_meaning(spec, item);
    if (meaning.empty()) continue;
    const std::string side =
        item.side == spec.operands ? "the result" : fmt::format("operand {}", item.side + 1);
    sentences.push_back(fmt::format("In {}, {} {}.", side, item_text(spec, item), meaning));
  }
  for (const Name& name : spec.names) {
    if (spec.in_operand(name)) continue;
    sentences.push_back(fmt::format("The result repeats along {}.", name_text(name)));
  }
  return sentences;
}

std::string side_in_words(const Spec& spec, int side) {
  std::vector<std::string> rows;
  for (const int row : {batch_row, input_row, output_row}) {
    std::vector<std::string> items;
    for (const Item& item : spec.items) {
      if (item.side != side || item.row != row) continue;
      // NumPy's implied result starts with an ellipsis, whether or not an operand has one.
      if (item.kind == Item::variable && !spec.in_operand(spec.variables[spec.part(item).id()]))
        continue;
      items.push_back(item_text(spec, item));
    }
    if (items.empty()) continue;
    const bool named = row != output_row || !rows.empty();
    rows.push_back(fmt::format("{} {}", named ? row_names[row] : "axes", fmt::join(items, ", ")));
  }
  return rows.empty() ? "no axes" : fmt::format("{}", fmt::join(rows, "; "));
}

}  // namespace weft::detail::command
