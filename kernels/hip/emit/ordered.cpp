// Writes that must keep their order, and scatters that are too small to sort.
#include "dsl/core/rounding.hpp"
#include "kernels/hip/emit/writer.hpp"
#include "kernels/hip/runtime/gpu.hpp"

#include <algorithm>

namespace weft::detail::hip {

/// Where the elements are known only at run time, several threads go through the same points, and
/// each writes the elements that leave its own remainder. So there are no atomics, and no races.
Needs write_ordered(Writer& writer) {
  const Task& task = *writer.task;
  const Write& head = *task.kernel.head;
  const OrderedAxes axes = ordered_axes(task);
  const bool is_apart = axes.is_apart, scatters = head.index() != no_step;
  constexpr std::int64_t least_points_each = 4;
  const std::int64_t outputs = count_of(writer.space(), axes.parallel),
                     terms = count_of(writer.space(), axes.serial);
  std::int64_t owners = std::min(ordered_threads / outputs, terms / least_points_each);
  if (is_apart) owners = std::min(owners, scatters ? head.target.index_limit : 1);
  owners = power_of_2_below(owners);

  const std::string index = scatters ? value_of(head.formula, head.index()) : "";
  const std::string place = writer.place(head.target, -1, index);
  const std::vector<int> indices = scatters ? std::vector{head.index()} : std::vector<int>();
  write_items(writer, outputs * owners, [&] {
    writer.coordinates(axes.parallel, owners == 1 ? "item" : fmt::format("item % {}", outputs));
    if (is_apart) write_test(writer, "return", &Condition::is_for_output);
    if (head.clears()) writer.store(head.target, place, neutral_in(writer));
    writer.block(fmt::format("for (U term = 0; term < {}; ++term)", terms), [&] {
      writer.coordinates(axes.serial, "term");
      write_test(writer, "continue",
                 [&](const Condition& condition) { return !is_apart || !condition.is_for_output; });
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
