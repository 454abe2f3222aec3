// Turns a formula into tile instructions, and gives their values slots.
#include <weft/internal/cpu/tile_program.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>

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
      const Type stored = plan_.buffers[store.target.buffer].type;
      stores.push_back({.kind = Kind::store,
                        .varies = full_,
                        .type = stored,
                        .operands = {value_of(store.value, full_)},
                        .access = store.target,
                        .store = instructions_.store(stored)});
    }
    for (const int step : job_.results) code_.results.push_back(value_of(step, full_));
    const std::size_t first_store = code_.instructions.size();
    std::ranges::move(stores, std::back_inserter(code_.instructions));
    find_last_uses();
    avoid_copies(first_store);
    assign_slots();
    return std::move(code_);
  }

 private:
  struct StepFacts {
    Varies varies = Varies::never;
    bool invariant = true;
    int uses = 0;
    /// The instruction that gives it for each way of varying.
    std::array<int, 4> values{-1, -1, -1, -1};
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
    Instruction instruction{.varies = varies, .invariant = facts.invariant, .type = step.type};
    const bool spreads_itself =
        step.kind == Step::constant || step.kind == Step::index || step.is_plain_load();
    if (varies == facts.varies || spreads_itself) {
      translate(at, instruction);
    } else {
      instruction.kind = Kind::spread;
      instruction.operands = {value_of(at, facts.varies)};
      instruction.load = instructions_.load(step.type);
    }
    return facts_[at].values[varies] = emit(std::move(instruction));
  }

  void translate(int at, Instruction& instruction) {
    const Step& step = formula_[at];
    boost::container::small_vector<int, max_tile_operands> operands;
    if (const Stage* stage = find_stage(at, operands)) {
      instruction.function = stage->function;
      ++code_.stages;
    } else {
      std::ranges::copy_if(step.operands, std::back_inserter(operands),
                           [](int operand) { return operand != no_step; });
    }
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
      instruction.direct = operands.empty() && step.stored == step.type && !instruction.invariant;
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

  /// The longest stage whose pattern is here, and whose inner values nothing else needs.
  const Stage* find_stage(int root,
                          boost::container::small_vector<int, max_tile_operands>& operands) const {
    const Stage* best = nullptr;
    for (const Stage* stage : plan_.stages) {
      if (stage->pattern[0] != formula_[root].op || stage->type != formula_[root].type) continue;
      // At half the width it still beats a pass for each op; at a quarter it doesn't.
      if (2 * stage->vector_bytes < instructions_.vector_bytes) continue;
      boost::container::small_vector<int, max_tile_operands> found, waiting{root};
      const bool matches = std::ranges::all_of(stage->pattern, [&](const Op* op) {
        const int at = waiting.back();
        waiting.pop_back();
        if (op == nullptr) return found.push_back(at), true;
        const StepFacts& facts = facts_[at];
        if (formula_[at].op != op || facts.invariant || facts.varies != facts_[root].varies ||
            (at != root && facts.uses > 1))
          return false;
        for (int i = op->arity; i-- > 0;) waiting.push_back(formula_[at].operands[i]);
        return true;
      });
      if (!matches || (best != nullptr && best->pattern.size() >= stage->pattern.size())) continue;
      best = stage;
      operands = found;
    }
    return best;
  }

  void find_last_uses() {
    last_use_.assign(code_.instructions.size(), 0);
    for (std::size_t at = 0; at < last_use_.size(); ++at) {
      for (const int operand : code_.instructions[at].operands) last_use_[operand] = at;
    }
    for (const int result : code_.results) last_use_[result] = last_use_.size();
  }

  /// Has the call that computes a stored value write it in place, if what is there has been read.
  void avoid_copies(std::size_t first_store) {
    std::vector<Instruction>& instructions = code_.instructions;
    const std::span stores = std::span(instructions).subspan(first_store);
    boost::unordered_flat_map<int, std::size_t> last_read;
    for (const Instruction& store : stores) last_read[store.access.buffer] = 0;
    for (std::size_t at = 0; at < first_store; ++at) {
      const auto read = last_read.find(instructions[at].access.buffer);
      if (read == last_read.end()) continue;
      read->second = std::max(read->second, last_use_[at]);
      // What goes straight into a store is copied first, as another store may replace it.
      if (last_use_[at] >= first_store) instructions[at].direct = false;
    }
    for (const Instruction& store : stores) {
      Instruction& call = instructions[store.operands[0]];
      if (call.kind != Kind::call || call.invariant || call.direct || call.type != store.type)
        continue;
      if (last_read[store.access.buffer] > static_cast<std::size_t>(store.operands[0])) continue;
      call.direct = true;
      call.access = store.access;
    }
  }

  void assign_slots() {
    std::vector<Instruction>& instructions = code_.instructions;
    std::int64_t widest = 1;
    for (const Instruction& instruction : instructions)
      widest = std::max(widest, size_of(compute_type(instruction.type)));
    const auto room = [](std::int64_t bytes) {
      return static_cast<std::size_t>(bytes + 63) / 64 * 64;
    };
    std::vector<std::size_t> free_slots;
    for (std::size_t at = 0; at < instructions.size(); ++at) {
      Instruction& instruction = instructions[at];
      // A rounding keeps the narrow values in the second half of its slot.
      const std::int64_t tiles = instruction.kind == Kind::round ? 2 : 1;
      if (instruction.invariant) {
        const std::int64_t count = instruction.varies == Varies::never ? 1 : tiling_.capacity;
        instruction.slot =
            std::exchange(code_.invariant_bytes,
                          code_.invariant_bytes + room(tiles * count * size_of(instruction.type)));
      } else if (tiles == 1 && !free_slots.empty() && instruction.kind != Kind::store) {
        instruction.slot = free_slots.back();
        free_slots.pop_back();
      } else if (instruction.kind != Kind::store) {
        instruction.slot = std::exchange(
            code_.scratch_bytes, code_.scratch_bytes + room(tiles * tiling_.capacity * widest));
      }
      for (const int operand : instruction.operands) {
        if (last_use_[operand] != at || instructions[operand].invariant) continue;
        free_slots.push_back(instructions[operand].slot);
        last_use_[operand] = 0;
      }
    }
  }

  const InstructionSet& instructions_ = instruction_set();
  const Plan& plan_;
  const TileJob& job_;
  const Formula& formula_;
  Tiling tiling_;
  std::vector<StepFacts> facts_;
  Varies full_;
  TileCode code_;
  std::vector<std::size_t> last_use_;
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
  // About a third of the steps are live or invariant at once, and they get half of a 32 KB L1.
  const std::int64_t bytes = formula.size() <= 12 ? 4096 : formula.size() <= 40 ? 2048 : 1024;
  return std::max<std::int64_t>(bytes / widest, 128);
}

TileCode compile_tiles(const Plan& plan, const TileJob& job, const Tiling& tiling) {
  return TileCompiler(plan, job, tiling).compile();
}

}  // namespace weft::detail::cpu
