// Keeps narrow types at their own width, where that gives the same bits as widening them: in a
// gather, and for integers in ops that wrap, and in extremes of values that haven't.
#include "kernels/cpu/execute/executors.hpp"

namespace weft::detail::cpu {
namespace {

class Narrower {
 public:
  /// The narrow steps come after those that the formula has.
  Narrower(Formula wide, Type type) : formula(std::move(wide)), type_(type) {
    for (int at = 0, count = formula.size(); at < count; ++at) facts_.push_back(narrow(at));
  }

  int twin_of(int step) const { return facts_[step].twin; }

  Formula formula;

 private:
  struct Facts {
    /// The narrow step that has its low bits, and whether those are all of its value.
    int twin = no_step;
    bool is_exact = false;
    bool is_scalar = false;
  };

  int add(Step step) {
    step.type = type_;
    formula.steps.push_back(std::move(step));
    return formula.size() - 1;
  }

  Facts narrow(int at) {
    Step step = formula[at];
    bool is_scalar = std::ranges::none_of(step.access.strides, std::identity()), are_exact = true,
         have_twins = true;
    for (int& operand : step.operands) {
      if (operand == no_step) continue;
      is_scalar = is_scalar && facts_[operand].is_scalar;
      are_exact = are_exact && facts_[operand].is_exact;
      operand = facts_[operand].twin;
      have_twins = have_twins && operand != no_step;
    }
    if (step.type != Type::i32) return {.is_scalar = is_scalar};
    if (formula[at].is_plain_load() && step.stored == type_) return {add(step), true, is_scalar};
    if (is_scalar) {
      const bool fits = step.kind == Step::constant && round_cell(type_, step.value) == step.value;
      return {add({.kind = Step::cast, .stored = type_, .operands = {at, no_step, no_step}}),
              fits || step.stored == type_, true};
    }
    if (!have_twins) return {};
    if (step.kind == Step::cast && step.stored == type_) return {step.operands[0], true};
    if (step.kind != Step::apply || tile_function(*step.op, type_) == nullptr) return {};
    if (!step.is<ops::Max>() && !step.is<ops::Min>()) return {add(step)};
    return are_exact ? Facts{add(step), true} : Facts();
  }

  Type type_;
  std::vector<Facts> facts_;
};

}  // namespace

void keep_narrow(const Plan& plan, Kernel& kernel) {
  const Type type = plan.buffers[kernel.stores[0].target.buffer].type;
  if (only_moves(plan, kernel)) {
    kernel.formula.steps[kernel.stores[0].value].type = type;
    return;
  }
  if (type != Type::i8 && type != Type::u8 && type != Type::i16 && type != Type::u16) return;
  Narrower narrower(kernel.formula, type);
  const auto has_twin = [&](const Store& store) {
    return plan.buffers[store.target.buffer].type == type &&
           narrower.twin_of(store.value) != no_step;
  };
  if (!std::ranges::all_of(kernel.stores, has_twin)) return;
  std::vector<int*> roots;
  for (Store& store : kernel.stores) {
    store.value = narrower.twin_of(store.value);
    roots.push_back(&store.value);
  }
  kernel.formula = std::move(narrower.formula);
  kernel.formula.compact(roots);
}

}  // namespace weft::detail::cpu
