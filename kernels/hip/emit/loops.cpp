// Pointwise kernels and reductions.
#include "kernels/hip/emit/writer.hpp"
#include "kernels/hip/runtime/gpu.hpp"

#include <algorithm>

namespace weft::detail::hip {
namespace {

bool is_for_output(const Condition& condition) { return condition.is_for_output; }

}  // namespace

std::string in_vectors(Lanes lanes) {
  return lanes.width == 1 ? "" : fmt::format(", vectors of {}", lanes.width);
}

void write_items(Writer& writer, std::int64_t items, const std::function<void()>& body) {
  writer.block(fmt::format("for_each_item<U, {}>(share, [&](U item)", items), body, ");");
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
  const Carried carried = write_carried(writer);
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
  const bool spans_waves = teams.size > (teams.are_neighbours ? narrowest_wave : 1);
  return {teams.tiles, spans_waves ? block_threads * carried.bytes : 0,
          fmt::format("reduction in teams of {}{}", teams.size, in_vectors(teams.lanes)),
          head.is<kind::Tuples>() ? 2 : 0};
}

}  // namespace weft::detail::hip
