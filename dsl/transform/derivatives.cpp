#include "dsl/transform/derivatives.hpp"

#include <algorithm>
#include <cmath>

namespace weft::detail {
namespace {

/// Whether a step is plainly 0 wherever the gradient `g` is, whatever the other values are.
bool vanishes_with(const Formula& formula, int step, int g) {
  if (step == g || formula.is_number(step, 0)) return true;
  const Step& term = formula[step];
  const auto vanishes = [&](int i) { return vanishes_with(formula, term.operands[i], g); };
  const auto is_plain_number = [&](int i) {
    const Step& operand = formula[term.operands[i]];
    if (operand.kind != Step::constant || is_complex(operand.type)) return false;
    return std::isnormal(convert_cell(operand.type, Type::f64, operand.value).as<double>());
  };
  if (term.is<ops::Neg>() || term.is<ops::Conj>()) return vanishes(0);
  if (term.is<ops::ReluGate>() || term.is<ops::Sat01Gate>()) return vanishes(1);
  if (term.is<ops::Where>()) return vanishes(1) && vanishes(2);
  return (term.is<ops::Mul>() || term.is<ops::Div>()) && is_plain_number(1) && vanishes(0);
}

/// What the step's row gives each of its operands, or `no_step`.
std::array<int, 3> partials_of(Formula& formula, const Step& step, int g, int result) {
  const auto seen = [&](int value) {
    const bool conjugates = is_complex(step.type) && step.op->holomorphic;
    return formula.term(conjugates ? formula.apply<ops::Conj>({value}) : value);
  };
  std::array<Term, 5> terms{formula.term(g), seen(result)};
  for (int i = 0; i < step.op->arity; ++i) terms[2 + i] = seen(step.operands[i]);
  const Partials partials = step.op->derivative(terms.data());
  std::array<int, 3> steps{no_step, no_step, no_step};
  for (int i = 0; i < step.op->arity; ++i) {
    if (!Formula::is_nothing(partials[i])) steps[i] = formula.step_of(partials[i], step.type);
  }
  return steps;
}

}  // namespace

void expose_guards(Write& write) {
  const Formula& formula = write.formula;
  if (std::ranges::none_of(formula.steps, &Step::is_guard)) return;
  Formula exposed;
  FormulaCopy copy(formula, exposed);
  for (int at = 0; at < formula.size(); ++at) {
    const Step& step = formula[at];
    if (!step.is_guard) {
      copy(at);
      continue;
    }
    // The partial is linear in the gradient, so with 1 for that it is the other factor.
    const int gradient = copy(step.operands[0]), partial = copy(step.operands[1]);
    const Formula so_far = exposed;
    FormulaCopy with_one(so_far, exposed);
    with_one.replace(gradient, exposed.number(1, step.type));
    const int product = exposed.apply<ops::Mul>({gradient, with_one(partial)});
    copy.replace(at, exposed.guard(gradient, product));
  }
  for (int* root : write.roots()) *root = copy(*root);
  write.formula = std::move(exposed);
  write.prune();
}

std::vector<int> differentiate_steps(Formula& formula, const StepsToDifferentiate& steps) {
  std::vector<int> gradients(steps.count, no_step);
  gradients[steps.root] = steps.incoming;
  const auto add = [&](int step, int gradient) {
    int& sum = gradients[step];
    sum = sum == no_step ? gradient : formula.apply<ops::Add>({sum, gradient});
  };
  for (int at = steps.count; at-- > 0;) {
    const int g = gradients[at];
    if (g == no_step) continue;
    // A guard has the derivative of the product that it guards.
    const bool is_guard = formula[at].is_guard;
    const Step step = formula[is_guard ? formula[at].operands[1] : at];
    if (step.kind == Step::cast && is_inexact(formula[step.operands[0]].type))
      add(step.operands[0], formula.cast(g, formula[step.operands[0]].type));
    if (step.kind != Step::apply) continue;

    const bool is_stored = at == steps.root && steps.result != no_step;
    std::array<int, 3> partials = partials_of(formula, step, g, is_stored ? steps.result : at);
    // But what it keeps from its other factor stays kept from it.
    if (is_guard) partials[1] = formula.guard(step.operands[0], partials[1]);
    for (int i = 0; i < step.op->arity; ++i) {
      if (partials[i] == no_step) continue;
      const bool needs_guard = steps.guards && !vanishes_with(formula, partials[i], g);
      add(step.operands[i], needs_guard ? formula.guard(g, partials[i]) : partials[i]);
    }
  }
  return gradients;
}

}  // namespace weft::detail
