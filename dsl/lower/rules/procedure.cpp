#include "dsl/lower/rules/procedure.hpp"
#include "dsl/lower/lowering.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

struct Trial {
  Shape shape;
  Bindings bindings;
};

/// Lowers with a stand-in for each extent that is only a name.
Trial lower_on_trial(const Procedure& rule, const Node& node, std::span<const Shape> inputs,
                     std::int64_t probe, std::int64_t step) {
  Builder builder;
  builder.probe = probe;
  builder.probe_step = step;
  std::vector<Value> operands;
  operands.reserve(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    operands.push_back(builder.temporary(node.inputs[i]->value_type(), builder.resolve(inputs[i])));
  }
  Shape shape = rule.emit(builder, operands).shape;
  return {std::move(shape), std::move(builder.bindings)};
}

/// An extent that differs between two trials depends on the names, and is one that it follows.
Shape shape_from_trials(const Procedure& rule, const Node& node, std::span<const Shape> inputs,
                        std::int64_t probe, std::int64_t step) {
  const Trial first = lower_on_trial(rule, node, inputs, probe, step);
  if (first.bindings.empty()) return first.shape;
  const Trial second = lower_on_trial(rule, node, inputs, 2 * probe, 3 * step);
  Dimensions dimensions = dimensions_of(first.shape);
  for (int i = 0; i < first.shape.rank(); ++i) {
    if (first.shape[i] == second.shape[i]) continue;
    dimensions[i].axis.extent = Axis::dynamic;
    for (std::size_t name = 0; name < first.bindings.size(); ++name) {
      if (first.bindings[name].second != first.shape[i] ||
          second.bindings[name].second != second.shape[i])
        continue;
      dimensions[i].axis.name = first.bindings[name].first;
    }
  }
  return shape_from(dimensions);
}

}  // namespace

Shape Procedure::result_shape(const Node& node, std::span<const Shape> inputs) const {
  const bool dynamic = !std::ranges::all_of(inputs, is_static);
  if (traits_.same_shape && dynamic) return inputs[0];
  // Stand-ins with many divisors: large, then small enough for many axes, then equal to each other.
  constexpr std::pair<std::int64_t, std::int64_t> probes[] = {
      {720720, 720720}, {120, 120}, {5040, 0}};
  for (const auto& [probe, step] : probes) {
    try {
      return shape_from_trials(*this, node, inputs, probe, step);
    } catch (const Error& error) {
      if (!dynamic) throw;
      if (step == 0) fail("{} (with {} for each extent that is bound later)", error.what(), probe);
    }
  }
  return {};
}

void Procedure::refine(const Node& node, std::span<Sketch> sides, bool guessing) const {
  if (traits_.same_shape) return unify_with_result(sides);
  Rule::refine(node, sides, guessing);
  if (guessing) guess_operands(node, sides);
}

Value Procedure::lower(Lowering& lowering, const Node& /*node*/, Values operands) const {
  return emit(lowering, operands);
}

}  // namespace weft::detail
