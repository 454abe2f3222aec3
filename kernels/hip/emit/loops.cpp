// Pointwise kernels and reductions.
#include "dsl/ir/tuples.hpp"
#include "kernels/hip/emit/writer.hpp"

#include <fmt/ranges.h>
#include "kernels/hip/runtime/gpu.hpp"

#include <algorithm>

namespace weft::detail::hip {
namespace {

bool is_for_output(const Condition& condition) { return condition.is_for_output; }
bool is_any(const Condition& /*condition*/) { return true; }

/// What a reduction carries, as its kernel's text has it.
struct Carried {
  std::string type, neutral;
  /// That of one point.
  std::string element;
  std::int64_t bytes;
};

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

}  // namespace

Type folded_type(const Writer& writer) {
  const Write& head = *writer.task->kernel.head;
  return head.formula[head.value].type;
}

std::string in_vectors(Lanes lanes) {
  return lanes.width == 1 ? "" : fmt::format(", vectors of {}", lanes.width);
}

void write_items(Writer& writer, std::int64_t items, const std::function<void()>& body) {
  writer.block(fmt::format("for_each_item<U, {}>(share, [&](U item)", items), body, ");");
}

std::string fold_of(Writer& writer, std::string_view held, std::string_view value) {
  const Op& fold = *writer.task->kernel.head->fold();
  return fmt::format("{}({}, {})", writer.ops.name_of(fold, folded_type(writer)), held, value);
}

std::string neutral_in(const Writer& writer) {
  const Type type = folded_type(writer);
  return literal(neutral_of(*writer.task->kernel.head->fold(), type), type);
}

void write_finish(Writer& writer) {
  const Kernel& kernel = writer.task->kernel;
  const Access& target = kernel.head->target;
  if (!kernel.head->clears())
    writer.line("total = {};", fold_of(writer, writer.load(target, writer.place(target)), "total"));
  const SmallVector<Store, 1> parts = kernel.head->parts();
  const auto held = [&](const Access& access) -> std::string {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (same_elements(kernel.space, access, parts[i].target))
        return parts.size() == 1 ? "total" : fmt::format("total.part{}", i);
    }
    return {};
  };
  for (const Store& part : parts) {
    const bool is_replaced = std::ranges::any_of(kernel.stores, [&](const Store& store) {
      return same_elements(kernel.space, store.target, part.target);
    });
    if (!is_replaced && std::ranges::count(writer.task->unstored, part.target.buffer) == 0)
      writer.store(part.target, writer.place(part.target), held(part.target));
  }
  write_formula(writer, {.formula = kernel.formula, .stores = kernel.stores, .held = held});
}

Needs write_pointwise(Writer& writer) {
  const Kernel& kernel = writer.task->kernel;
  const AxisList axes = kept_axes(*writer.task);
  std::vector<int> roots;
  for (const Store& store : kernel.stores) roots.push_back(store.value);
  auto accesses = loads_behind(kernel.formula, roots);
  for (const Store& store : kernel.stores)
    accesses.emplace_back(&store.target, writer.buffers[store.target.buffer].type);
  const Lanes lanes = choose_lanes(*writer.task, axes, accesses);
  const std::int64_t items = count_of(kernel.space, axes) / lanes.width;
  write_items(writer, items, [&] {
    writer.coordinates(axes, "item", lanes);
    write_test(writer, "return", is_any);
    write_formula(writer, {.formula = kernel.formula, .stores = kernel.stores, .lanes = lanes});
  });
  return {divide_up(items, block_threads), 0, "pointwise" + in_vectors(lanes)};
}

Needs write_reduction(Writer& writer) {
  const Task& task = *writer.task;
  const Write& head = *task.kernel.head;
  const Teams teams = teams_for(task);
  const Carried carried =
      head.is<kind::Tuples>() ? write_tuple_fold(writer) : write_plain_fold(writer);
  const std::string& type = carried.type;
  std::vector<int> roots;
  for (const Store& part : head.parts()) roots.push_back(part.value);
  writer.block(
      fmt::format("const auto add_term = [&](U output, U term, {}& total)", type),
      [&] {
        writer.coordinates(kept_axes(task), "output");
        writer.coordinates(reduced_axes(task), "term", teams.lanes);
        write_test(writer, "return", is_any);
        write_formula(writer, {.formula = head.formula, .roots = roots, .lanes = teams.lanes},
                      [&] { writer.line("total = fold(total, {});", carried.element); });
      },
      ";");
  writer.block(
      fmt::format("const auto finish = [&](U output, {} total)", type),
      [&] {
        writer.coordinates(kept_axes(task), "output");
        write_test(writer, "return", is_for_output);
        write_finish(writer);
      },
      ";");
  writer.line("reduce<U, {}, {}, {}, {}>(share, shared, {}, fold, add_term, finish);",
              teams.outputs, teams.terms, teams.size, teams.are_neighbours, carried.neutral);
  constexpr int narrowest_wave = 32;
  const bool spans_waves = teams.size > (teams.are_neighbours ? narrowest_wave : 1);
  return {teams.tiles, spans_waves ? block_threads * carried.bytes : 0,
          fmt::format("reduction in teams of {}{}", teams.size, in_vectors(teams.lanes))};
}

}  // namespace weft::detail::hip
