// Turns a formula into tile instructions.
#include "kernels/cpu/execute/tile_facts.hpp"
#include "kernels/cpu/isa_parts.hpp"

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
        facts_(plan, job, tiling),
        made_(formula_.steps.size()) {}

  TileCode compile() {
    emit_deep_steps();
    std::vector<Instruction> stores;
    for (const Store& store : job_.stores) {
      const Buffer& buffer = plan_.buffers[store.target.buffer];
      stores.push_back({.kind = Kind::store,
                        .varies = facts_.full(),
                        .type = buffer.type,
                        .operands = {value_of(store.value, facts_.full())},
                        .access = store.target,
                        .store = (buffer.bypasses_cache ? instructions_.stream
                                                        : instructions_.store)(buffer.type)});
    }
    for (const int step : job_.results) code_.results.push_back(value_of(step, facts_.full()));
    std::ranges::move(stores, std::back_inserter(code_.instructions));
    return std::move(code_);
  }

 private:
  using Steps = TileFacts::Steps;

  struct Made {
    /// The instruction that gives it for each way of varying.
    std::array<int, 4> values{-1, -1, -1, -1};
    /// The one that gives it to forms as a splat, or where it lies.
    int for_forms = -1;
  };

  /// Bounds the recursion of `value_of`.
  void emit_deep_steps() {
    constexpr int max_depth = 32;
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
    const TileFacts::StepFacts& facts = facts_[at];
    const Varies varies = facts.invariant && wanted != Varies::never ? Varies::fully : wanted;
    if (made_[at].values[varies] >= 0) return made_[at].values[varies];
    const int made =
        make_value(at, {.varies = varies, .invariant = facts.invariant, .type = step.type});
    return made_[at].values[varies] = made;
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

  int value_for_forms(int at) {
    const Step& step = formula_[at];
    const TileFacts::StepFacts& facts = facts_[at];
    if (made_[at].for_forms >= 0) return made_[at].for_forms;
    Instruction instruction{
        .varies = facts.varies, .invariant = facts.invariant, .type = step.type};
    instruction.splats = (facts.varies & Varies::by_column) == 0;
    if (!instruction.splats && !facts_.can_point_at(step)) return value_of(at, facts.varies);
    if (!instruction.splats) {
      instruction.kind = Kind::point;
      instruction.access = step.access;
    }
    const int made = instruction.splats ? make_value(at, instruction) : emit(instruction);
    return made_[at].for_forms = made;
  }

  void translate_form(const Form& form, const Steps& operands, Instruction& instruction) {
    instruction.kind = Kind::form;
    instruction.form = instruction.type == Type::f32 ? form.f32 : form.f64;
    instruction.is_flat = !tiling_.is_wide() || (instruction.varies & Varies::by_column) == 0;
    for (const int operand : operands) {
      instruction.operands.push_back(facts_.suits_forms(operand, instruction.varies)
                                         ? value_for_forms(operand)
                                         : value_of(operand, instruction.varies));
    }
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
    if (const Stage* stage = facts_.find_stage(at, operands)) {
      instruction.function = stage->function;
      ++code_.stages;
    } else if (const Form* form = facts_.find_form(at, operands)) {
      return translate_form(*form, operands, instruction);
    } else {
      std::ranges::copy_if(step.operands, std::back_inserter(operands),
                           [](int operand) { return operand != no_step; });
    }
    if (step.kind == Step::apply && facts_.goes_by_rows(operands, instruction.varies))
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
    if (from != step.type) {
      instruction.function =
          (rounds_twice(from, step.stored) ? find_odd_convert : instructions_.convert)(from,
                                                                                       step.type);
    }
    if (step.stored == step.type) return;
    if (from != step.type) instruction.operands = {emit(instruction)};
    instruction.kind = Kind::round;
    instruction.store = instructions_.store(step.stored);
    instruction.load = instructions_.load(step.stored);
  }

  const InstructionSet& instructions_ = instruction_set();
  const Plan& plan_;
  const TileJob& job_;
  const Formula& formula_;
  Tiling tiling_;
  TileFacts facts_;
  std::vector<Made> made_;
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
  // A number that is given in each call counts as the constant that it stands for.
  std::vector<bool> is_number(formula.steps.size());
  for (const Step& step : formula.steps) {
    if (step.kind != Step::cast) continue;
    const Step& from = formula[step.operands[0]];
    is_number[step.operands[0]] =
        from.is_plain_load() && std::ranges::none_of(from.access.strides, std::identity());
  }
  std::int64_t widest = 4, count = 0;
  for (int at = 0; at < formula.size(); ++at) {
    if (is_number[at]) continue;
    widest = std::max(widest, size_of(formula[at].type));
    ++count;
  }
  // Few values are live at once, and they get half of a 32 KB L1.
  const std::int64_t bytes = count <= 12 ? 8192 : count <= 80 ? 4096 : 2048;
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
