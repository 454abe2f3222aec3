#include "kernels/cpu/contraction/lane_layout.hpp"

#include <algorithm>

namespace weft::detail::cpu {
namespace {

using Axis = ContractionAxis;

/// The packed copy has to stay in L2.
constexpr std::int64_t most_packed = 1 << 16;

/// From c's finest axis to its coarsest, joined where all three operands walk them as one.
std::vector<Axis> kept_axes(const ContractionProblem& problem) {
  std::vector<Axis> all, joined;
  for (const auto* group : {&problem.batch, &problem.m, &problem.n})
    std::ranges::copy_if(*group, std::back_inserter(all),
                         [](const Axis& axis) { return axis.extent > 1; });
  std::ranges::sort(all, {}, &Axis::c);
  for (const Axis& axis : all) {
    const auto continues = [&](Operand operand) {
      return axis.*operand == joined.back().*operand * joined.back().extent;
    };
    if (!joined.empty() && continues(&Axis::a) && continues(&Axis::b) && continues(&Axis::c)) {
      joined.back().extent *= axis.extent;
    } else {
      joined.push_back(axis);
    }
  }
  return joined;
}

std::int64_t reach_of(const std::vector<Axis>& kept, const std::vector<Axis>& k, Operand operand) {
  std::int64_t reach = 0;
  for (const auto* axes : {&kept, &k}) {
    for (const Axis& axis : *axes) reach += std::abs(axis.*operand) * (axis.extent - 1);
  }
  return reach;
}

/// Given its axes, chooses the rest. False if not even one point fits a vector.
bool complete(LaneLayout& layout, std::int64_t lanes) {
  const std::int64_t depth = count_points(layout.k);
  const auto b_stands = [](const Axis& axis) { return axis.b == 0; };
  layout.points = std::min(layout.cut.extent, lanes / layout.cut.c);
  const auto shrink_for = [&](Operand operand) {
    while (layout.points > 0 && layout.span(operand, layout.points) > lanes) --layout.points;
    return layout.points > 0;
  };
  if (!shrink_for(&Axis::a)) return false;
  const double packed = 1.0 * depth * lanes * (b_stands(layout.cut) ? 1 : layout.vectors());
  layout.packs_b = layout.span(&Axis::b, layout.points) > lanes && packed <= most_packed &&
                   std::ranges::all_of(layout.outer, b_stands);
  if (!layout.packs_b && !shrink_for(&Axis::b)) return false;

  const double vectors = static_cast<double>(layout.vectors()) * count_points(layout.outer);
  if (!layout.outer.empty()) {
    layout.rows = layout.outer[0];
    layout.outer.erase(layout.outer.begin());
  }
  std::ranges::reverse(layout.outer);
  // Along the cut axis memory is read in order, but along the rows b may be shuffled only once.
  const bool saves_shuffles = !layout.packs_b && !b_stands(layout.cut) &&
                              layout.cut.b != layout.cut.c && b_stands(layout.rows) &&
                              layout.rows.extent >= lane_chains;
  layout.chains_rows = layout.rows.extent > 1 && (layout.vectors() < lane_chains || saves_shuffles);
  // A step takes a cycle for each shuffle, or its latency if it is alone.
  const Axis& along = layout.chains_rows ? layout.rows : layout.cut;
  const std::int64_t count = layout.chains_rows ? layout.rows.extent : layout.vectors();
  const double step = count < lane_chains ? 4 : b_stands(along) || layout.packs_b ? 1.25 : 2;
  // Past one pass, the operands come from L2, through offsets that are made on the way.
  const double slowdown = depth > 2 * longest_lane_pass ? 3 : 1;
  constexpr double to_store = 6, to_call = 40;
  layout.cycles =
      vectors * (depth * step * slowdown + to_store + to_call / static_cast<double>(count)) +
      (layout.packs_b ? 2 * packed : 0);
  return true;
}

}  // namespace

std::int64_t LaneLayout::span(Operand operand, std::int64_t count) const {
  std::int64_t elements = 1 + cut.*operand * (count - 1);
  for (const Axis& axis : inner) elements += axis.*operand * (axis.extent - 1);
  return elements;
}

std::int64_t LaneLayout::reach(Operand operand) const {
  return reach_of(outer, k, operand) + reach_of(inner, {cut, rows}, operand);
}

std::optional<LaneLayout> choose_lane_layout(const ContractionProblem& problem,
                                             std::int64_t lanes) {
  std::vector<Axis> kept = kept_axes(problem), k = problem.k;
  std::optional<LaneLayout> best;
  for (const bool swapped : {false, true}) {
    std::int64_t inside = 1;
    for (auto cut = kept.begin(); cut != kept.end(); inside *= cut++->extent) {
      if (cut->c != inside || inside > lanes || cut->a < 0 || cut->b < 0) break;
      LaneLayout layout{.inner = {std::make_reverse_iterator(cut), kept.rend()},
                        .cut = *cut,
                        .outer = {cut + 1, kept.end()},
                        .k = k,
                        .swapped = swapped};
      if (complete(layout, lanes) && (!best || layout.cycles < best->cycles))
        best = std::move(layout);
    }
    for (auto* axes : {&kept, &k}) {
      for (Axis& axis : *axes) std::swap(axis.a, axis.b);
    }
  }
  return best;
}

}  // namespace weft::detail::cpu
