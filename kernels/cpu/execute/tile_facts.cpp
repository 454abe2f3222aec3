#include "kernels/cpu/execute/tile_facts.hpp"

#include <algorithm>

namespace weft::detail::cpu {

TileFacts::TileFacts(const Plan& plan, const TileJob& job, const Tiling& tiling)
    : plan_(plan),
      job_(job),
      formula_(job.formula),
      tiling_(tiling),
      facts_(formula_.steps.size()),
      full_(static_cast<Varies>((tiling.row_axis != no_axis ? Varies::by_row : 0) |
                                (tiling.column_axis != no_axis ? Varies::by_column : 0))) {
  for (int at = 0; at < formula_.size(); ++at) analyse(at);
  for (const Store& store : job.stores) ++facts_[store.value].uses;
  for (const int step : job.results) ++facts_[step].uses;
}

void TileFacts::analyse(int at) {
  const Step& step = formula_[at];
  StepFacts& facts = facts_[at];
  unsigned varies = 0;
  if (step.has_access()) {
    varies = (stride_along(step.access, tiling_.row_axis) != 0 ? Varies::by_row : 0) |
             (stride_along(step.access, tiling_.column_axis) != 0 ? Varies::by_column : 0);
    facts.invariant =
        full_ != Varies::never &&
        std::ranges::count(step.access.strides, 0) == std::ssize(step.access.strides) &&
        (step.kind == Step::index || step.access.buffer != job_.changing);
  }
  for (const int operand : step.operands) {
    if (operand == no_step) continue;
    ++facts_[operand].uses;
    varies |= facts_[operand].varies;
    facts.invariant = facts.invariant && facts_[operand].invariant;
  }
  facts.varies = static_cast<Varies>(varies);
}

bool TileFacts::suits_forms(int at, Varies wanted) const {
  return facts_[at].varies == Varies::never ||
         (tiling_.is_wide() && (wanted & Varies::by_column) != 0);
}

bool TileFacts::can_point_at(const Step& step) const {
  return step.is_plain_load() && step.stored == step.type &&
         stride_along(step.access, tiling_.column_axis) == 1;
}

bool TileFacts::goes_by_rows(const Steps& operands, Varies varies) const {
  constexpr std::int64_t least_width = 128;
  return varies == Varies::fully && tiling_.width >= least_width &&
         std::ranges::any_of(operands, [&](int at) { return needs_packing(at, varies); });
}

bool TileFacts::needs_packing(int at, Varies wanted) const {
  return facts_[at].varies == wanted ? has_gaps(formula_[at])
                                     : facts_[at].varies == Varies::by_column;
}

bool TileFacts::has_gaps(const Step& step) const {
  return can_point_at(step) && tiling_.row_axis != no_axis &&
         stride_along(step.access, tiling_.row_axis) != tiling_.width;
}

template <class Pattern, class OpOf>
bool TileFacts::match(int root, const Pattern& pattern, OpOf op_of_part, Steps& operands) const {
  if (op_of_part(pattern[0]) != formula_[root].op) return false;
  Steps found, waiting{root};
  for (const auto part : pattern) {
    const Op* op = op_of_part(part);
    const int at = waiting.back();
    waiting.pop_back();
    const StepFacts& facts = facts_[at];
    if (op == nullptr) {
      found.push_back(at);
    } else if (formula_[at].op != op || facts.varies != facts_[root].varies || facts.invariant ||
               (at != root && facts.uses > 1)) {
      return false;
    }
    for (int i = op != nullptr ? op->arity : 0; i-- > 0;)
      waiting.push_back(formula_[at].operands[i]);
  }
  operands = found;
  return true;
}

const Stage* TileFacts::find_stage(int root, Steps& operands) const {
  const Stage* best = nullptr;
  for (const Stage* stage : plan_.stages) {
    // At half the width it still beats a pass for every few ops; at a quarter it doesn't. A wider
    // one comes from a file that was built for another processor.
    if (stage->type != formula_[root].type ||
        2 * stage->vector_bytes < instructions_.vector_bytes ||
        stage->vector_bytes > instructions_.vector_bytes ||
        (best != nullptr && best->pattern.size() >= stage->pattern.size()))
      continue;
    Steps found;
    if (!match(root, stage->pattern, std::identity(), found)) continue;
    const Varies varies = facts_[root].varies;
    const auto copies = std::ranges::count_if(found, [&](int at) {
      if (facts_[at].invariant || !suits_forms(at, varies)) return false;
      return (facts_[at].varies & Varies::by_column) == 0 ||
             (needs_packing(at, varies) && !goes_by_rows(found, varies));
    });
    const auto ops = std::ssize(stage->pattern) - std::ssize(found);
    const std::int64_t passes = stage->vector_bytes < instructions_.vector_bytes ? 2 : 1;
    if (2 * (passes + copies) >= ops) continue;
    best = stage;
    operands = found;
  }
  return best;
}

const Form* TileFacts::find_form(int root, Steps& operands) const {
  const Step& step = formula_[root];
  if (step.kind != Step::apply || (step.type != Type::f32 && step.type != Type::f64) ||
      facts_[root].varies == Varies::never)
    return nullptr;
  const auto row = [](std::uint8_t part) {
    return part == Form::operand ? nullptr : &builtin_ops[part];
  };
  for (const Form& form : instructions_.forms()) {
    if (match(root, std::span(form.pattern, form.length), row, operands)) return &form;
  }
  return nullptr;
}

}  // namespace weft::detail::cpu
