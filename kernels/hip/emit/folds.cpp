// What the kernels that fold have in common: the fold itself, and what follows it.
#include "dsl/ir/tuples.hpp"
#include "kernels/hip/emit/writer.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace weft::detail::hip {
namespace {

/// Defines `fold`.
Carried write_plain_fold(Writer& writer) {
  const Write& head = *writer.task->kernel.head;
  const std::string type(type_name(folded_type(writer)));
  writer.line("const auto fold = []({0} a, {0} b) {{ return {1}; }};", type,
              fold_of(writer, "a", "b"));
  return {type, neutral_in(writer), value_of(head.formula, head.value),
          size_of(folded_type(writer))};
}

/// Defines `Tuple` too.
Carried write_tuple_fold(Writer& writer) {
  const Write& head = *writer.task->kernel.head;
  const TupleRule rule(head, {});
  const auto count = static_cast<int>(rule.parts.size());
  std::vector<std::string> fields, neutrals, elements, joined;
  std::vector<int> roots;
  std::int64_t widest = 0;
  for (int i = 0; i < count; ++i) {
    const TupleRule::Part& part = rule.parts[i];
    fields.push_back(fmt::format("{} part{};", type_name(part.type), i));
    neutrals.push_back(literal(part.neutral, part.type));
    elements.push_back(value_of(head.formula, head.parts()[i].value));
    joined.push_back(value_of(rule.formula, part.joined));
    roots.push_back(part.joined);
    widest = std::max(widest, size_of(part.type));
  }
  const auto tuple = [](const std::vector<std::string>& parts) {
    return fmt::format("Tuple{{{}}}", fmt::join(parts, ", "));
  };
  const auto operand = [&](const Access& load) {
    return fmt::format("{}.part{}", load.buffer < count ? 'a' : 'b', load.buffer % count);
  };
  writer.line("struct Tuple {{ {} }};", fmt::join(fields, " "));
  writer.block(
      "const auto fold = [](Tuple a, Tuple b)",
      [&] {
        write_formula(writer, {.formula = rule.formula, .roots = roots, .held = operand});
        writer.line("return {};", tuple(joined));
      },
      ";");
  return {"Tuple", tuple(neutrals), tuple(elements), count * widest};
}

/// `total` is the text of the fold's result, at each lane.
void write_epilogue(Writer& writer, Lanes lanes, const std::string& total) {
  const Kernel& kernel = writer.task->kernel;
  const SmallVector<Store, 1> parts = kernel.head->parts();
  const auto held = [&](const Access& access) -> std::string {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (same_elements(kernel.space, access, parts[i].target))
        return parts.size() == 1 ? total : fmt::format("{}.part{}", total, i);
    }
    return {};
  };
  Formula formula = kernel.formula;
  std::vector<Store> stores;
  for (const Store& part : parts) {
    const bool is_replaced = std::ranges::any_of(kernel.stores, [&](const Store& store) {
      return same_elements(kernel.space, store.target, part.target);
    });
    if (!is_replaced && std::ranges::count(writer.task->unstored, part.target.buffer) == 0)
      stores.push_back(
          {part.target, formula.load(part.target, writer.buffers[part.target.buffer].type)});
  }
  stores.insert(stores.end(), kernel.stores.begin(), kernel.stores.end());
  write_formula(writer, {.formula = formula, .stores = stores, .lanes = lanes, .held = held});
}

}  // namespace

Type folded_type(const Writer& writer) {
  const Write& head = *writer.task->kernel.head;
  return head.formula[head.value].type;
}

std::string fold_of(Writer& writer, std::string_view held, std::string_view value) {
  const Op& fold = *writer.task->kernel.head->fold();
  return fmt::format("{}({}, {})", writer.ops.name_of(fold, folded_type(writer)), held, value);
}

std::string neutral_in(const Writer& writer) {
  const Type type = folded_type(writer);
  return literal(neutral_of(*writer.task->kernel.head->fold(), type), type);
}

Carried write_carried(Writer& writer) {
  return writer.task->kernel.head->is<kind::Tuples>() ? write_tuple_fold(writer)
                                                      : write_plain_fold(writer);
}

void write_finish(Writer& writer) {
  const Write& head = *writer.task->kernel.head;
  if (!head.clears()) {
    writer.line("total = {};",
                fold_of(writer, writer.load(head.target, writer.place(head.target)), "total"));
  }
  write_epilogue(writer, {}, "total");
}

void write_finish_of_vector(Writer& writer, Lanes lanes) {
  const Write& head = *writer.task->kernel.head;
  const std::string total = lanes.width == 1 ? "totals.at[0]" : "totals.at[lane]";
  if (!head.clears()) {
    Formula formula;
    const int before = formula.load(head.target, folded_type(writer));
    writer.block("", [&] {
      write_formula(writer, {.formula = formula, .roots = {before}, .lanes = lanes}, [&] {
        writer.line("{} = {};", total, fold_of(writer, value_of(formula, before), total));
      });
    });
  }
  write_epilogue(writer, lanes, total);
}

}  // namespace weft::detail::hip
