// Turns a formula into tile instructions.
#include "kernels/cpu/execute/tile_code.hpp"

#include <algorithm>
#include <cstring>
#include <set>

namespace weft::detail::cpu {
namespace {

using Instruction = TileInstruction;
using Kind = Instruction::Kind;
using Varies = Instruction::Varies;

void copy_words(const void* const* operands, void* result, std::int64_t count) {
  std::memcpy(result, operands[0], count * sizeof(std::uint32_t));
}

class TileCompiler {
 public:
  TileCompiler(const Plan& plan, const TileJob& job, const Tiling& tiling)
      : plan_(plan),
        job_(job),
        formula_(job.formula),
        tiling_(tiling),
        full_(static_cast<Varies>((tiling.row_axis != no_axis ? Varies::by_row : 0) |
                                  (tiling.column_axis != no_axis ? Varies::by_column : 0))),
        facts_(formula_.steps.size()) {
    for (int at = 0; at < formula_.size(); ++at) analyse(at);
  }

  TileCode compile() {
    code_.instructions.reserve(formula_.steps.size() + job_.stores.size());
    emit_deep_steps();
    std::vector<Instruction> stores;
    for (const Store& store : job_.stores) {
      const Buffer& buffer = plan_.buffers[store.target.buffer];
      end_part_of(usual_part);
      stores.push_back({.kind = Kind::store,
                        .varies = full_,
                        .type = buffer.type,
                        .operands = {value_to_store(store.value, buffer.type)},
                        .access = store.target,
                        .store = store_for(buffer, formula_[store.value].type)});
    }
    for (const int step : job_.results) code_.results.push_back(value_of(step, full_));
    end_part_of(1);
    std::ranges::move(stores, std::back_inserter(code_.instructions));
    gather_loops(code_, part_starts_);
    return std::move(code_);
  }

 private:
  /// A part that has this many instructions takes no further store, so that a loop has no more
  /// streams than a processor prefetches. At four times that it ends anywhere.
  static constexpr int usual_part = 32;

  struct StepFacts {
    Varies varies = Varies::never;
    bool invariant = true;
    /// The instruction that gives it for each way of varying, and the one that points to it.
    std::array<int, 4> values{-1, -1, -1, -1};
    int pointer = -1;
  };

  void analyse(int at) {
    const Step& step = formula_[at];
    StepFacts& facts = facts_[at];
    unsigned varies = 0;
    if (step.has_access()) {
      varies = (stride_along(step.access, tiling_.row_axis) != 0 ? Varies::by_row : 0) |
               (stride_along(step.access, tiling_.column_axis) != 0 ? Varies::by_column : 0);
      facts.invariant = full_ != Varies::never &&
                        std::ranges::none_of(step.access.strides, std::identity()) &&
                        (step.kind == Step::index || step.access.buffer != job_.changing);
    }
    for (const int operand : step.operands) {
      if (operand == no_step) continue;
      varies |= facts_[operand].varies;
      facts.invariant = facts.invariant && facts_[operand].invariant;
    }
    facts.varies = static_cast<Varies>(varies);
  }

  void end_part_of(int instructions) {
    const auto next = static_cast<int>(code_.instructions.size());
    if (next - part_starts_.back() >= instructions) part_starts_.push_back(next);
  }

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
    end_part_of(4 * usual_part);
    code_.instructions.push_back(std::move(instruction));
    return static_cast<int>(code_.instructions.size()) - 1;
  }

  /// Each value is computed with as few elements as it has, and spread where more are needed.
  int value_of(int at, Varies wanted) {
    const Step& step = formula_[at];
    StepFacts& facts = facts_[at];
    const Varies varies = facts.invariant && wanted != Varies::never ? Varies::fully : wanted;
    if (facts.values[varies] < 0) {
      facts.values[varies] =
          make_value(at, {.varies = varies, .invariant = facts.invariant, .type = step.type});
    }
    return facts.values[varies];
  }

  StoreFunction store_for(const Buffer& buffer, Type value) const {
    if (value != compute_type(value)) return instructions_.words(size_of(value)).store;
    return (buffer.bypasses_cache ? instructions_.stream : instructions_.store)(buffer.type);
  }

  /// A store of a narrow float rounds to it anyway, so a cast to that type only converts.
  int value_to_store(int at, Type stored) {
    const Step& step = formula_[at];
    const bool rounds_alike = step.kind == Step::cast && step.stored == stored &&
                              stored != step.type && is_inexact(stored);
    if (!rounds_alike || facts_[at].varies != full_) return value_of(at, full_);
    if (formula_[step.operands[0]].type == step.type) return value_of(step.operands[0], full_);
    return emit({.varies = full_,
                 .type = step.type,
                 .operands = {value_of(step.operands[0], full_)},
                 .function = conversion_of(step)});
  }

  int make_value(int at, Instruction instruction) {
    const Step& step = formula_[at];
    const bool spreads_itself =
        step.kind == Step::constant || step.kind == Step::index || step.is_plain_load();
    if (instruction.varies == facts_[at].varies || spreads_itself) {
      translate(at, instruction);
    } else {
      instruction.kind = Kind::spread;
      instruction.operands = {value_of(at, facts_[at].varies)};
      instruction.load = instructions_.words(size_of(step.type)).reads.load;
    }
    return emit(std::move(instruction));
  }

  /// A loop reads an operand where it lies, and as few elements as it has, if the rows are long.
  int operand_of(const Instruction& op, int at) {
    const Step& step = formula_[at];
    StepFacts& facts = facts_[at];
    if (op.is_flat) return value_of(at, facts.varies == Varies::never ? facts.varies : op.varies);
    if (!step.is_plain_load() || step.stored != step.type ||
        stride_along(step.access, tiling_.column_axis) != 1)
      return value_of(at, facts.varies);
    if (facts.pointer < 0) {
      facts.pointer = emit({.kind = Kind::load,
                            .varies = facts.varies,
                            .direct = Instruction::Direct::always,
                            .type = step.type,
                            .access = step.access});
    }
    return facts.pointer;
  }

  /// The 128 bits whose four words a step puts in the four columns of each row, or `no_step`.
  int source_of_words(const Step& step) const {
    if (step.kind != Step::cast || step.stored != Type::u32 || tiling_.width != 4) return no_step;
    const Step& shift = formula_[step.operands[0]];
    if (!shift.is<ops::ShiftRight>() || shift.type != Type::u4x32) return no_step;
    const Step& count = formula_[shift.operands[1]];
    if (count.kind != Step::cast || formula_[count.operands[0]].kind != Step::index) return no_step;
    const Access& index = formula_[count.operands[0]].access;
    const bool counts_words = index.buffer == no_buffer && index.offset == 0 &&
                              stride_along(index, tiling_.column_axis) == 32 &&
                              std::ranges::count_if(index.strides, std::identity()) == 1;
    const bool is_one_per_row = (facts_[shift.operands[0]].varies & Varies::by_column) == 0;
    return counts_words && is_one_per_row ? shift.operands[0] : no_step;
  }

  /// The b of `where(a, a * b, 0)`, or `no_step`.
  int gated_factor(const Step& step) const {
    if (!step.is<ops::Where>()) return no_step;
    const auto [gate, chosen, otherwise] = step.operands;
    const Step& product = formula_[chosen];
    if (!product.is<ops::Mul>() || formula_[otherwise].kind != Step::constant ||
        formula_[otherwise].value != Cell())
      return no_step;
    return product.operands[0] == gate   ? product.operands[1]
           : product.operands[1] == gate ? product.operands[0]
                                         : no_step;
  }

  void translate(int at, Instruction& instruction) {
    const Step& step = formula_[at];
    if (const int bits = source_of_words(step); bits != no_step) {
      instruction.function = copy_words;
      instruction.operands = {
          value_of(bits, static_cast<Varies>(instruction.varies & Varies::by_row))};
      return;
    }
    SmallVector<int, max_arity> operands;
    std::ranges::copy_if(step.operands, std::back_inserter(operands),
                         [](int operand) { return operand != no_step; });
    if (step.kind == Step::apply && (step.type == Type::f32 || step.type == Type::f64) &&
        instruction.varies != Varies::never) {
      instruction.kind = Kind::in_loop;
      instruction.op = step.op;
      if (const int factor = gated_factor(step); factor != no_step) {
        instruction.op = &gated_product;
        operands = {step.operands[0], factor};
      }
      instruction.is_flat = !tiling_.is_wide() || (instruction.varies & Varies::by_column) == 0;
      for (const int operand : operands)
        instruction.operands.push_back(operand_of(instruction, operand));
      return;
    }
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
      instruction.load = instructions_.words(size_of(step.type)).reads.load;
    } else if (step.kind == Step::load) {
      instruction.kind = operands.empty() ? Kind::load : Kind::gather;
      const Reads reads = step.stored == step.type ? instructions_.words(size_of(step.type)).reads
                                                   : instructions_.reads(step.stored);
      if (instruction.kind == Kind::gather) {
        instruction.gather = takes_rows ? reads.gather_rows : reads.gather;
        return;
      }
      instruction.load = reads.load;
      if (step.stored == step.type && !instruction.invariant)
        instruction.direct = Instruction::Direct::if_one_run;
    } else if (step.kind == Step::cast) {
      translate_cast(step, instruction);
    } else {
      instruction.function = tile_function(*step.op, step.type);
    }
  }

  /// To a cast's compute type, from another.
  TileFunction conversion_of(const Step& cast) const {
    const Type from = formula_[cast.operands[0]].type;
    return instructions_.convert(from, cast.type, rounds_twice(from, cast.stored));
  }

  void translate_cast(const Step& step, Instruction& instruction) {
    const Type from = formula_[step.operands[0]].type;
    if (from != step.type) instruction.function = conversion_of(step);
    if (step.stored == step.type) return;
    if (from != step.type) instruction.operands = {emit(instruction)};
    instruction.kind = Kind::round;
    instruction.store = instructions_.store(step.stored);
    instruction.load = instructions_.reads(step.stored).load;
  }

  const InstructionSet& instructions_ = instruction_set();
  const Plan& plan_;
  const TileJob& job_;
  const Formula& formula_;
  Tiling tiling_;
  /// How a value that changes along every axis of the tile varies.
  Varies full_;
  std::vector<StepFacts> facts_;
  std::vector<int> part_starts_{0};
  TileCode code_;
};

}  // namespace

constinit const Op& gated_product = user_op<GatedProduct>;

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
  std::int64_t widest = 1, count = 0;
  for (int at = 0; at < formula.size(); ++at) {
    if (is_number[at]) continue;
    // Random bits are mostly held once for the four words that they give.
    widest = std::max(widest, formula[at].type == Type::u4x32 ? 4 : size_of(formula[at].type));
    ++count;
  }
  // Few values are live at once, and they get half of a 32 KB L1.
  const std::int64_t bytes = count <= 12 ? 8192 : count <= 80 ? 4096 : 2048;
  return std::max<std::int64_t>(bytes / widest, 128);
}

std::int64_t tile_growth(const Plan& plan, const TileJob& job, const Tiling& tiling) {
  const auto is_whole_tile = [&](const Instruction& instruction) {
    const Varies full = tiling.row_axis == no_axis ? Varies::by_column : Varies::fully;
    return (instruction.varies & full) == full && !instruction.stays_in_loop &&
           instruction.kind != Kind::store && instruction.direct != Instruction::Direct::always;
  };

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
