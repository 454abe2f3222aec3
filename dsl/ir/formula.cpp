#include "dsl/ir/formula.hpp"
#include <weft/expr/tree.hpp>
#include "dsl/core/fail.hpp"

#include <algorithm>
#include <limits>

namespace weft::detail {

namespace {

bool is_truth(const Step& step) { return step.op != nullptr && step.op->gives_truth; }

}  // namespace

int Formula::add(Step step) {
  // An equal step comes after its operands. Looking only so far back keeps long formulas linear.
  constexpr int window = 256;
  const int first = std::max({0, size() - window, std::ranges::max(step.operands)});
  const auto found = std::find_if(steps.begin() + first, steps.end(), [&](const Step& other) {
    return other.operands[0] == step.operands[0] && other.access.buffer == step.access.buffer &&
           other == step;
  });
  if (found != steps.end()) return static_cast<int>(found - steps.begin());
  if (steps.empty()) steps.reserve(4);
  steps.push_back(std::move(step));
  return size() - 1;
}

int Formula::constant(const Cell& value, Type compute) {
  return add({.type = compute, .value = value});
}

int Formula::index(const Access& access) {
  return add({.kind = Step::index, .type = Type::i64, .access = access});
}

int Formula::load(const Access& access, Type stored, int data_index) {
  return add({.kind = Step::load,
              .type = compute_type(stored),
              .stored = stored,
              .operands = {data_index, no_step, no_step},
              .access = access});
}

int Formula::cast(int step, Type to) {
  const Type from = steps[step].type, compute = compute_type(to);
  // A quantised value is rounded by its store, which knows the scale.
  const Type through = is_quantised(to) || to == Type::boolean ? compute : to;
  if (from == compute && (steps[step].stored == to || (through == compute && to != Type::boolean)))
    return step;
  if (to == Type::boolean) step = apply<ops::NotEqual>({step, number(0, from)});
  if (steps[step].kind == Step::constant) {
    return constant(round_cell(through, convert_cell_for(from, through, steps[step].value)),
                    compute);
  }
  if (from == through) return step;
  // A float holds any narrow integer, and that conversion is the faster one.
  const Type source = steps[step].stored;
  if (rounds_twice(from, to) && source != Type::none && source != from) step = cast(step, compute);
  return add({Step::cast, compute, through, false, {step, no_step, no_step}});
}

int Formula::cast_for_store(int step, Type stored) {
  // Only a cast makes a boolean of a fraction, or rounds a double once.
  const bool rounds_here = stored == Type::boolean || rounds_twice(steps[step].type, stored);
  return cast(step, rounds_here ? stored : compute_type(stored));
}

bool Formula::is_number(int step, const Number& value) const {
  return steps[step].kind == Step::constant &&
         steps[step].value == cell_of(value, steps[step].type);
}

void Formula::mark_operands(std::vector<bool>& marks) const {
  for (int step = size(); step-- > 0;) {
    for (const int operand : steps[step].operands) {
      if (marks[step] && operand != no_step) marks[operand] = true;
    }
  }
}

std::vector<bool> Formula::needed_by(std::span<int* const> roots) const {
  std::vector<bool> live(steps.size());
  for (const int* root : roots) {
    if (*root != no_step) live[*root] = true;
  }
  mark_operands(live);
  return live;
}

void Formula::compact(std::span<int* const> roots) {
  const std::vector<bool> live = needed_by(roots);
  std::vector<int> places;
  const auto renumber = [&](int& step) { step = step == no_step ? no_step : places[step]; };
  for (Step& step : std::exchange(steps, {})) {
    places.push_back(size());
    if (!live[places.size() - 1]) continue;
    std::ranges::for_each(step.operands, renumber);
    steps.push_back(std::move(step));
  }
  for (int* root : roots) renumber(*root);
}

void Formula::prune(std::span<int* const> roots) {
  // Again and again, since simplifying while copying can leave steps behind.
  while (true) {
    const std::vector<bool> live = needed_by(roots);
    const auto count = std::ranges::count(live, true);
    if (count == size()) return;
    Formula pruned;
    pruned.steps.reserve(count);
    FormulaCopy copy(*this, pruned);
    // In order, since a kernel's formula may be too deep to recurse through.
    for (int step = 0; step < size(); ++step) {
      if (live[step]) copy(step);
    }
    for (int* root : roots) *root = copy(*root);
    *this = std::move(pruned);
  }
}

/// Unlike a root, a power takes -0 as 0, and -∞ as ∞.
int Formula::root_as_power(int base, bool inverts) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Type type = steps[base].type;
  const int is_lowest = apply<ops::Equal>({base, number(-infinity, type)});
  const int size = apply<ops::Where>(
      {is_lowest, number(infinity, type), apply<ops::Add>({base, number(0, type)})});
  return inverts ? apply<ops::RecipSqrt>({size}) : apply<ops::Sqrt>({size});
}

/// Only rewrites that keep infinities, NaNs and signs of zero.
int Formula::simplified(const Op& op, std::span<const int> operands) {
  const int a = operands.front(), b = operands.back();
  if (&op == op_of<ops::Id>() || &op == op_of<ops::Fst>()) return a;
  if (&op == op_of<ops::Snd>()) return b;
  if (&op == op_of<ops::Mul>() && is_number(a, 1)) return b;
  const bool is_power = &op == op_of<ops::Pow>();
  if ((is_power || &op == op_of<ops::Mul>() || &op == op_of<ops::Div>()) && is_number(b, 1))
    return a;
  if (is_power && is_number(b, 2)) return apply<ops::Mul>({a, a});
  if (is_power && is_number(b, 3)) return apply<ops::Mul>({apply<ops::Mul>({a, a}), a});
  if (is_power && domain_of(steps[a].type) == on::reals) {
    if (is_number(b, -1)) return apply<ops::Recip>({a});
    if (is_number(b, 0.5) || is_number(b, -0.5)) return root_as_power(a, is_number(b, -0.5));
  }
  if (&op == op_of<ops::NotEqual>() && is_truth(steps[a]) && is_number(b, 0)) return a;
  if (&op == op_of<ops::Where>() && steps[a].kind == Step::constant) {
    return is_number(apply<ops::NotEqual>({a, number(0, steps[a].type)}), 0) ? b : operands[1];
  }
  return no_step;
}

int Formula::apply(const Op& op, std::span<const int> operands) {
  const Type type = steps[operands[0]].type;
  const TileFunction function = op.scalar(type);
  if (function == nullptr) fail("{} isn't defined on {}", op.name, facts(type).name);
  if (const int simpler = simplified(op, operands); simpler != no_step) return simpler;
  Step step{.kind = Step::apply, .type = type, .op = &op};
  std::ranges::copy(operands, step.operands.begin());
  const void* values[3] = {};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (steps[operands[i]].kind != Step::constant) return add(std::move(step));
    values[i] = &steps[operands[i]].value;
  }
  // A division by 0 stays, for a check to find.
  if (divides_integers(op, type) && is_number(operands[step.is<ops::Pow>() ? 0 : 1], 0))
    return add(std::move(step));
  Cell result;
  function(values, &result, 1);
  return constant(result, type);
}

int Formula::guard(int gradient, int partial) {
  if (partial == gradient) return gradient;
  const Type type = steps[partial].type;
  const std::array operands{gradient, partial, number(0, type)};
  if (steps[gradient].kind == Step::constant) return apply(*op_of<ops::Where>(), operands);
  return add({Step::apply, type, Type::none, true, operands, op_of<ops::Where>()});
}

int Formula::apply_in(Type type, const Op& op, std::span<const int> operands) {
  std::array<int, 3> converted{};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    int operand = operands[i];
    if (i == 0 && op.selects && steps[operand].type != type) {
      const Step& condition = steps[operand];
      if (!is_truth(condition))
        operand = apply<ops::NotEqual>({operand, number(0, condition.type)});
      // Few processors convert vectors of 64-bit integers to floats.
      if (is_whole(steps[operand].type)) operand = cast(operand, Type::i32);
    }
    converted[i] = cast(operand, type);
  }
  return apply(op, std::span(converted).first(operands.size()));
}

Term Formula::term(int step) {
  Term term;
  term.formula_ = this;
  term.index_ = step;
  return term;
}

int Formula::step_of(const Term& term, Type type) {
  return cast(term.formula_ != nullptr ? term.index_ : number(term.number_, type), type);
}

int Formula::step_to_store(const Term& term, Type stored) {
  return cast_for_store(term.formula_ != nullptr ? term.index_ : number(term.number_, stored),
                        stored);
}

bool Formula::is_nothing(const Term& term) {
  if (term.formula_ != nullptr) return term.formula_->is_number(term.index_, 0);
  return cell_of(term.number_, Type::c64) == Cell();
}

Term Formula::apply_to(const Op& op, std::span<const Term> operands) {
  Formula* formula = nullptr;
  Type type = Type::none;
  for (std::size_t i = operands.size(); i-- > 0;) {
    if (operands[i].formula_ == nullptr) continue;
    formula = operands[i].formula_;
    const Type own = (*formula)[operands[i].index_].type;
    if (type == Type::none || i > 0 || !op.selects)
      type = type == Type::none ? own : promote(type, own);
  }
  if (formula == nullptr)
    fail("{} in a derivative rule needs an operand that isn't a bare number", op.name);
  for (const Term& operand : operands) {
    if (operand.formula_ == nullptr && is_complex(operand.number_.type))
      type = promote(type, Type::c32);
  }
  type = operating_type(type, op.domain, Family::tensor);
  std::array<int, 3> steps{};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    steps[i] = operands[i].formula_ != nullptr ? operands[i].index_
                                               : formula->number(operands[i].number_, type);
  }
  return formula->term(formula->apply_in(type, op, std::span(steps).first(operands.size())));
}

Term apply_to_terms(const Op& op, std::initializer_list<Term> operands) {
  return Formula::apply_to(op, operands);
}

bool is_ordering(const Step& step) {
  return step.is<ops::Less>() || step.is<ops::LessEqual>() || step.is<ops::Greater>() ||
         step.is<ops::GreaterEqual>();
}

bool divides_integers(const Op& op, Type type) {
  return is_whole(type) &&
         (&op == op_of<ops::Div>() || &op == op_of<ops::Mod>() || &op == op_of<ops::Pow>());
}

bool is_exact_cast(const Formula& formula, const Step& cast) {
  const Type to = cast.stored;
  return is_whole(formula[cast.operands[0]].type) &&
         (to == Type::i32 || to == Type::i64 || to == Type::f32 || to == Type::f64);
}

const Access* largest_load(const Space& space, const Formula& formula, int step) {
  std::vector<bool> needed(formula.steps.size(), step == no_step);
  if (step != no_step) needed[step] = true;
  formula.mark_operands(needed);
  const Access* largest = nullptr;
  for (int at = 0; at < formula.size(); ++at) {
    const Access& access = formula[at].access;
    if (needed[at] && formula[at].kind == Step::load &&
        (largest == nullptr || footprint(space, access) > footprint(space, *largest)))
      largest = &access;
  }
  return largest;
}

int copy_access(Formula& to, const Step& step, const Access& access) {
  return step.kind == Step::index ? to.index(access)
                                  : to.load(access, step.stored, step.operands[0]);
}

FormulaCopy::FormulaCopy(const Formula& from, Formula& to, CopyAccess copy_access)
    : from_(from),
      to_(to),
      copy_access_(std::move(copy_access)),
      copies_(from.steps.size(), no_step) {}

int FormulaCopy::operator()(int step) {
  if (step == no_step || copies_[step] != no_step) return step == no_step ? step : copies_[step];
  const Step& original = from_[step];
  std::array<int, 3> operands = original.operands;
  for (int& operand : operands) operand = (*this)(operand);
  int& copy = copies_[step];
  if (original.kind == Step::constant) return copy = to_.constant(original.value, original.type);
  if (original.kind == Step::cast) return copy = to_.cast(operands[0], original.stored);
  if (original.is_guard) return copy = to_.guard(operands[0], operands[1]);
  if (original.kind == Step::apply)
    return copy = to_.apply(*original.op, std::span(operands).first(original.op->arity));
  Step moved = original;
  moved.operands = operands;
  return copy = copy_access_ ? copy_access_(moved) : copy_access(to_, moved, moved.access);
}

}  // namespace weft::detail
