// Runs a formula of one point a step at a time, with a cell for each step.
#include "dsl/core/numbers.hpp"
#include "kernels/cpu/execute/executors.hpp"

#include <cstring>

namespace weft::detail::cpu {
namespace {

/// These are most of the steps, and are done in line if they have the kernel's commonest real type.
/// A call through a pointer takes four times as long, since its target is seldom predicted.
enum class Shortcut : std::uint8_t { none, multiply, add, subtract, choose };

Shortcut shortcut_for(const Step& step) {
  if (step.is<ops::Mul>()) return Shortcut::multiply;
  if (step.is<ops::Add>()) return Shortcut::add;
  if (step.is<ops::Sub>()) return Shortcut::subtract;
  return step.is<ops::Where>() ? Shortcut::choose : Shortcut::none;
}

template <class T>
class Scalars final : public Executor {
 public:
  explicit Scalars(const Kernel& kernel) : formula_(kernel.formula), cells_(formula_.size()) {
    for (int at = 0; at < formula_.size(); ++at) {
      const Step& step = formula_[at];
      if (step.kind == Step::constant) {
        cells_[at] = step.value;
      } else if (step.kind == Step::load) {
        loads_.push_back(transfer(step.access, at));
      } else {
        instructions_.push_back(instruction_for(at));
      }
    }
    for (const Store& store : kernel.stores) stores_.push_back(transfer(store.target, store.value));
  }

  void run(const CallFrame& frame) override {
    for (const Transfer& load : loads_) load.move(load.cell, load.place(frame));
    for (const Instruction& instruction : instructions_) instruction.run();
    for (const Transfer& store : stores_) store.move(store.place(frame), store.cell);
  }

  std::int64_t held_bytes() const override {
    return formula_.size() * std::int64_t{sizeof(Step) + sizeof(Cell) + sizeof(Instruction)};
  }
  std::string describe() const override {
    return "written out as " + counted(std::ssize(instructions_), "scalar op");
  }

 private:
  struct Instruction {
    TileFunction function;
    const void* operands[max_arity];
    void* result;
    Shortcut shortcut = Shortcut::none;

    void run() const {
      const auto operand = [&](int i) { return *static_cast<const T*>(operands[i]); };
      T& value = *static_cast<T*>(result);
      if (shortcut == Shortcut::multiply) {
        value = operand(0) * operand(1);
      } else if (shortcut == Shortcut::add) {
        value = operand(0) + operand(1);
      } else if (shortcut == Shortcut::subtract) {
        value = operand(0) - operand(1);
      } else if (shortcut == Shortcut::choose) {
        value = ops::Where::scalar(operand(0), operand(1), operand(2));
      } else {
        function(operands, result, 1);
      }
    }
  };

  struct Transfer {
    int buffer;
    bool is_wide;
    std::int64_t offset;
    Cell* cell;

    void* place(const CallFrame& frame) const {
      return static_cast<std::byte*>(frame.memory[buffer].base) + offset;
    }
    void move(void* to, const void* from) const {
      is_wide ? std::memcpy(to, from, 8) : std::memcpy(to, from, 4);
    }
  };

  Transfer transfer(const Access& access, int step) {
    const std::int64_t size = size_of(formula_[step].type);
    return {access.buffer, size == 8, access.offset * size, &cells_[step]};
  }

  /// Its operands are the value, that value's step, and its own.
  static void cast_once(const void* const* operands, void* result, std::int64_t /*count*/) {
    const Type from = static_cast<const Step*>(operands[1])->type,
               to = static_cast<const Step*>(operands[2])->stored;
    *static_cast<Cell*>(result) =
        round_cell(to, convert_cell_for(from, to, *static_cast<const Cell*>(operands[0])));
  }

  Instruction instruction_for(int at) {
    const Step& step = formula_[at];
    const int first = step.operands[0];
    if (step.kind == Step::cast)
      return {cast_once, {&cells_[first], &formula_[first], &step}, &cells_[at]};
    Instruction instruction{tile_function(*step.op, step.type), {}, &cells_[at]};
    if (step.type == type_of<T>) instruction.shortcut = shortcut_for(step);
    for (int i = 0; i < step.op->arity; ++i) instruction.operands[i] = &cells_[step.operands[i]];
    return instruction;
  }

  Formula formula_;
  std::vector<Cell> cells_;
  std::vector<Transfer> loads_, stores_;
  std::vector<Instruction> instructions_;
};

}  // namespace

std::unique_ptr<Executor> make_scalars(const Kernel& kernel) {
  const auto count = [&](Type type) {
    return std::ranges::count(kernel.formula.steps, type, &Step::type);
  };
  if (count(Type::f64) > count(Type::f32)) return std::make_unique<Scalars<double>>(kernel);
  return std::make_unique<Scalars<float>>(kernel);
}

}  // namespace weft::detail::cpu
