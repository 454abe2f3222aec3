// Pointwise kernels, reductions, and writes that must keep their order.
#include "kernels/hip/emit/writer.hpp"
#include "kernels/hip/runtime/gpu.hpp"

#include <algorithm>
#include <bit>

namespace weft::detail::hip {
namespace {

bool is_for_output(const Condition& condition) { return condition.is_for_output; }
bool is_for_term(const Condition& condition) { return !condition.is_for_output; }
bool is_any(const Condition& /*condition*/) { return true; }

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

/// Whether points that differ along a kept axis never write the same element.
bool keeps_apart(const Task& task) {
  const Write& head = *task.kernel.head;
  if (head.index() != no_step && head.target.index_limit == 0) return false;
  Space space = task.kernel.space;
  Access target = head.target;
  space.push_back({head.index() != no_step ? head.target.index_limit : 1});
  target.strides.push_back(target.index_stride);
  return !may_collide(space, target);
}

}  // namespace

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
  const bool is_replaced = std::ranges::any_of(kernel.stores, [&](const Store& store) {
    return same_elements(kernel.space, store.target, target);
  });
  if (!writer.task->drops_head && !is_replaced) writer.store(target, writer.place(target), "total");
  write_formula(writer, {.formula = kernel.formula, .stores = kernel.stores, .held = &target});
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
  const std::string_view type = type_name(folded_type(writer));
  writer.line("const auto fold = []({0} a, {0} b) {{ return {1}; }};", type,
              fold_of(writer, "a", "b"));
  writer.block(
      fmt::format("const auto add_term = [&](U output, U term, {}& total)", type),
      [&] {
        writer.coordinates(kept_axes(task), "output");
        writer.coordinates(reduced_axes(task), "term", teams.lanes);
        write_test(writer, "return", is_any);
        write_formula(writer,
                      {.formula = head.formula, .roots = {head.value}, .lanes = teams.lanes}, [&] {
                        writer.line("total = {};",
                                    fold_of(writer, "total", value_of(head.formula, head.value)));
                      });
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
              teams.outputs, teams.terms, teams.size, teams.are_neighbours, neutral_in(writer));
  constexpr int narrowest_wave = 32;
  const bool spans_waves = teams.size > (teams.are_neighbours ? narrowest_wave : 1);
  return {teams.tiles, spans_waves ? block_threads * size_of(folded_type(writer)) : 0,
          fmt::format("reduction in teams of {}{}", teams.size, in_vectors(teams.lanes))};
}

/// Where the elements are known only at run time, several threads go through the same points, and
/// each writes the elements that leave its own remainder. So there are no atomics, and no races.
Needs write_ordered(Writer& writer) {
  const Task& task = *writer.task;
  const Write& head = *task.kernel.head;
  const bool is_apart = keeps_apart(task), scatters = head.index() != no_step;
  AxisList parallel = kept_axes(task), serial = reduced_axes(task);
  if (!is_apart) {
    serial.insert(serial.end(), parallel.begin(), parallel.end());
    std::ranges::sort(serial);
    parallel.clear();
  }
  constexpr std::int64_t threads = 1 << 15, least_points_each = 4;
  const std::int64_t outputs = count_of(writer.space(), parallel),
                     terms = count_of(writer.space(), serial);
  std::int64_t owners = std::min(threads / outputs, terms / least_points_each);
  if (is_apart) owners = std::min(owners, scatters ? head.target.index_limit : 1);
  owners = std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(owners, 1)));

  const std::string index = scatters ? value_of(head.formula, head.index()) : "";
  const std::string place = writer.place(head.target, -1, index);
  const std::vector<int> indices = scatters ? std::vector{head.index()} : std::vector<int>();
  write_items(writer, outputs * owners, [&] {
    writer.coordinates(parallel, owners == 1 ? "item" : fmt::format("item % {}", outputs));
    if (is_apart) write_test(writer, "return", is_for_output);
    if (head.clears()) writer.store(head.target, place, neutral_in(writer));
    writer.block(fmt::format("for (U term = 0; term < {}; ++term)", terms), [&] {
      writer.coordinates(serial, "term");
      write_test(writer, "continue", is_apart ? is_for_term : is_any);
      if (owners > 1) {
        writer.block("", [&] {
          write_formula(writer, {.formula = head.formula, .roots = indices});
          writer.line("if (U({}) % {} != item / {}) continue;", is_apart ? index : place, owners,
                      outputs);
        });
      }
      std::vector<int> roots = indices;
      roots.push_back(head.value);
      write_formula(writer, {.formula = head.formula, .roots = roots});
      std::string value = value_of(head.formula, head.value);
      if (head.fold() != nullptr) value = fold_of(writer, writer.load(head.target, place), value);
      writer.store(head.target, place, value);
    });
  });
  return {
      divide_up(outputs * owners, block_threads), 0,
      fmt::format("{} in order, on {} threads", scatters ? "scatter" : "writes", outputs * owners)};
}

}  // namespace weft::detail::hip
