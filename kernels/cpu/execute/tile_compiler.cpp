// Turns a formula into tile instructions.
#include <weft/internal/cpu/tile_code.hpp>

#include <algorithm>
#include <set>

namespace weft::detail::cpu {
namespace {

using Instruction = TileInstruction;
using Kind = Instruction::Kind;
using Varies = Instruction::Varies;

class TileCompiler {
 public:
  TileCompiler(const Plan& plan, const TileJob& job, const Tiling& tiling)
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

  TileCode compile() {
    emit_deep_steps();
    std::vector<Instruction> stores;
    for (const Store& store : job_.stores) {
      const Buffer& buffer = plan_.buffers[store.target.buffer];
      stores.push_back({.kind = Kind::store,
                        .varies = full_,
                        .type = buffer.type,
                        .operands = {value_of(store.value, full_)},
                        .access = store.target,
                        .store = (buffer.bypasses_cache ? instructions_.stream
                                                        : instructions_.store)(buffer.type)});
    }
    for (const int step : job_.results) code_.results.push_back(value_of(step, full_));
    std::ranges::move(stores, std::back_inserter(code_.instructions));
    return std::move(code_);
  }

 private:
  using Steps = boost::container::small_vector<int, max_tile_operands>;

  struct StepFacts {
    Varies varies = Varies::never;
    bool invariant = true;
    int uses = 0;
    /// The instruction that gives it for each way of varying.
    std::array<int, 4> values{-1, -1, -1, -1};
    /// The one that gives it to forms as a splat, or where it lies.
    int for_forms = -1;
  };

  void analyse(int at) {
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

  /// Bounds the recursion of `value_of`.
  void emit_deep_steps() {
    constexpr int max_depth = 64;
    if (formula_.size() < max_depth) return;
    std::vector<int> depths(formula_.steps.size());
    for (int at = 0; at < formula_.size(); ++at) {
      for (const int operand : formula_[at].operands) {
        if (operand != no_step) depths[at] = std::max(depths[at], depths[operand] + 1);
      }
      if (depths[at] < max_depth) continue;
      value_of(at, facts_[at].varies);
      depths[at] = 0;
    }
  }

  int emit(Instruction instruction) {
    code_.instructions.push_back(std::move(instruction));
    return static_cast<int>(code_.instructions.size()) - 1;
  }

  /// Each value is computed with as few elements as it has, and spread where more are needed.
  int value_of(int at, Varies wanted) {
    const Step& step = formula_[at];
    const StepFacts facts = facts_[at];
    const Varies varies = facts.invariant && wanted != Varies::never ? Varies::fully : wanted;
    if (facts.values[varies] >= 0) return facts.values[varies];
    const int made =
        make_value(at, {.varies = varies, .invariant = facts.invariant, .type = step.type});
    return facts_[at].values[varies] = made;
  }

  int make_value(int at, Instruction instruction) {
    const Step& step = formula_[at];
    const bool spreads_itself =
        step.kind == Step::constant || step.kind == Step::index || step.is_plain_load();
    if ((instruction.varies == facts_[at].varies && !instruction.splats) || spreads_itself) {
      translate(at, instruction);
    } else {
      instruction.kind = Kind::spread;
      instruction.operands = {value_of(at, facts_[at].varies)};
      instruction.load = instructions_.load(step.type);
    }
    return emit(std::move(instruction));
  }

  /// Whether a form of this variation can take the step without a whole tile being made of it.
  bool suits_forms(int at, Varies wanted) const {
    return facts_[at].varies == Varies::never ||
           (tiling_.is_wide() && (wanted & Varies::by_column) != 0);
  }

  bool can_point_at(const Step& step) const {
    return step.is_plain_load() && step.stored == step.type &&
           stride_along(step.access, tiling_.column_axis) == 1;
  }

  int value_for_forms(int at) {
    const Step& step = formula_[at];
    const StepFacts facts = facts_[at];
    if (facts.for_forms >= 0) return facts.for_forms;
    Instruction instruction{
        .varies = facts.varies, .invariant = facts.invariant, .type = step.type};
    instruction.splats = (facts.varies & Varies::by_column) == 0;
    if (!instruction.splats && !can_point_at(step)) return value_of(at, facts.varies);
    if (!instruction.splats) {
      instruction.kind = Kind::point;
      instruction.access = step.access;
    }
    const int made = instruction.splats ? make_value(at, instruction) : emit(instruction);
    return facts_[at].for_forms = made;
  }

  void translate_form(const Form& form, const Steps& operands, Instruction& instruction) {
    instruction.kind = Kind::form;
    instruction.form = instruction.type == Type::f32 ? form.f32 : form.f64;
    instruction.is_flat = !tiling_.is_wide() || (instruction.varies & Varies::by_column) == 0;
    for (const int operand : operands) {
      instruction.operands.push_back(suits_forms(operand, instruction.varies)
                                         ? value_for_forms(operand)
                                         : value_of(operand, instruction.varies));
    }
  }

  /// Whether a call for each row is worth the copies that it saves.
  bool goes_by_rows(const Steps& operands, Varies varies) const {
    constexpr std::int64_t least_width = 128;
    return varies == Varies::fully && tiling_.width >= least_width &&
           std::ranges::any_of(operands, [&](int at) { return needs_packing(at, varies); });
  }

  bool needs_packing(int at, Varies wanted) const {
    return facts_[at].varies == wanted ? has_gaps(formula_[at])
                                       : facts_[at].varies == Varies::by_column;
  }

  void translate_by_rows(const Step& step, const Steps& operands, Instruction& instruction) {
    instruction.is_flat = false;
    if (instruction.function == nullptr) instruction.function = tile_function(*step.op, step.type);
    for (const int at : operands) {
      instruction.operands.push_back((facts_[at].varies & Varies::by_column) != 0
                                         ? value_for_forms(at)
                                         : value_of(at, Varies::fully));
    }
  }

  void translate(int at, Instruction& instruction) {
    const Step& step = formula_[at];
    Steps operands;
    if (const Stage* stage = find_stage(at, operands)) {
      instruction.function = stage->function;
      ++code_.stages;
    } else if (const Form* form = find_form(at, operands)) {
      return translate_form(*form, operands, instruction);
    } else {
      std::ranges::copy_if(step.operands, std::back_inserter(operands),
                           [](int operand) { return operand != no_step; });
    }
    if (step.kind == Step::apply && goes_by_rows(operands, instruction.varies))
      return translate_by_rows(step, operands, instruction);
    // A gather that takes whole rows is a load for each.
    const bool takes_rows = step.kind == Step::load && !operands.empty() &&
                            (facts_[operands[0]].varies & Varies::by_column) == 0;
    for (const int operand : operands) {
      instruction.operands.push_back(
          value_of(operand, takes_rows ? static_cast<Varies>(instruction.varies & Varies::by_row)
                                       : instruction.varies));
    }
    instruction.access = step.access;
    instruction.value = step.value;
    if (step.kind == Step::constant || step.kind == Step::index) {
      instruction.kind = step.kind == Step::index ? Kind::index : Kind::constant;
      instruction.load = instructions_.load(step.type);
    } else if (step.kind == Step::load) {
      instruction.kind = operands.empty() ? Kind::load : Kind::gather;
      instruction.load = instructions_.load(step.stored);
      if (!operands.empty() && !takes_rows) instruction.gather = instructions_.gather(step.stored);
      if (operands.empty() && step.stored == step.type && !instruction.invariant &&
          !instruction.splats)
        instruction.direct = Instruction::Direct::if_one_run;
    } else if (step.kind == Step::cast) {
      translate_cast(step, instruction);
    } else if (instruction.function == nullptr) {
      instruction.function = tile_function(*step.op, step.type);
    }
  }

  void translate_cast(const Step& step, Instruction& instruction) {
    const Type from = formula_[step.operands[0]].type;
    if (from != step.type) instruction.function = instructions_.convert(from, step.type);
    if (step.stored == step.type) return;
    if (from != step.type) instruction.operands = {emit(instruction)};
    instruction.kind = Kind::round;
    instruction.store = instructions_.store(step.stored);
    instruction.load = instructions_.load(step.stored);
  }

  /// The operands of a pattern, if it is here and nothing else needs its inner values.
  template <class Pattern, class OpOf>
  bool match(int root, const Pattern& pattern, OpOf op_of_part, Steps& operands) const {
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

  /// The longest that is here, of those that take fewer passes than forms would.
  const Stage* find_stage(int root, Steps& operands) const {
    const Stage* best = nullptr;
    for (const Stage* stage : plan_.stages) {
      // At half the width it still beats a pass for every few ops; at a quarter it doesn't.
      if (stage->type != formula_[root].type ||
          2 * stage->vector_bytes < instructions_.vector_bytes ||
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

  bool has_gaps(const Step& step) const {
    return can_point_at(step) && tiling_.row_axis != no_axis &&
           stride_along(step.access, tiling_.row_axis) != tiling_.width;
  }

  const Form* find_form(int root, Steps& operands) const {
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

  const InstructionSet& instructions_ = instruction_set();
  const Plan& plan_;
  const TileJob& job_;
  const Formula& formula_;
  Tiling tiling_;
  std::vector<StepFacts> facts_;
  Varies full_;
  TileCode code_;
};

}  // namespace

TileFunction tile_function(const Op& op, Type type) {
  if (op.simd == nullptr)
    return instruction_set().op(static_cast<std::size_t>(&op - builtin_ops.data()), type);
  const TileFunction vectorised = op.simd(type);
  return vectorised != nullptr ? vectorised : op.scalar(type);
}

std::int64_t tile_capacity(const Formula& formula) {
  std::int64_t widest = 4;
  for (const Step& step : formula.steps) widest = std::max(widest, size_of(step.type));
  // Few values are live at once, and they get half of a 32 KB L1.
  const std::int64_t bytes = formula.size() <= 12 ? 8192 : formula.size() <= 80 ? 4096 : 2048;
  return std::max<std::int64_t>(bytes / widest, 128);
}

std::int64_t room_to_grow(const Plan& plan, const TileJob& job, const Tiling& tiling) {
  const auto is_whole_tile = [](const Instruction& instruction) {
    return instruction.varies == Varies::fully && !instruction.splats &&
           instruction.kind != Kind::point && instruction.kind != Kind::store &&
           instruction.direct != Instruction::Direct::always;
  };
  if (tiling.row_axis == no_axis) return 1;
  std::set<std::pair<bool, std::size_t>> held;
  for (const Instruction& instruction : compile_tiles(plan, job, tiling).instructions) {
    if (is_whole_tile(instruction)) held.emplace(instruction.invariant, instruction.slot);
  }
  return held.empty() ? 8 : held.size() == 1 ? 2 : 1;
}

TileCode compile_tiles(const Plan& plan, const TileJob& job, const Tiling& tiling) {
  TileCode code = TileCompiler(plan, job, tiling).compile();
  place_values(code, plan, tiling);
  return code;
}

}  // namespace weft::detail::cpu
