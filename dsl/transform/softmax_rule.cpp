#include "dsl/transform/softmax_rule.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

int load_from(Formula& formula, const Program& program, int buffer, Access access) {
  access.buffer = buffer;
  return formula.load(access, program.buffers[buffer].type);
}

/// `gradient * factor`, and 0 wherever the gradient is.
int guarded_product(Formula& formula, int gradient, int factor) {
  return formula.guard(gradient, formula.apply<ops::Mul>({gradient, factor}));
}

}  // namespace

int SoftmaxRule::sum_along_rows(const Statement& statement, int gradient, const Access& rows) {
  const Program& program = builder_.program;
  const Value sums =
      builder_.temporary(program.buffers[gradient].type, Shape{program.buffers[rows.buffer].size});
  Statement sum;
  sum.space = moving_space(statement.space, statement.target);
  sum.target = rows;
  sum.target.buffer = sums.buffer;
  const int incoming = load_from(sum.formula, program, gradient, statement.target),
            result = load_from(sum.formula, program, statement.target.buffer, statement.target);
  sum.value = guarded_product(sum.formula, incoming, result);
  sum.fold_by(op_of<ops::Add>(), true);
  builder_.emit(std::move(sum));
  return sums.buffer;
}

void SoftmaxRule::note_if_weighted_sum(const Statement& statement, int gradient) {
  const std::optional<Softmax> softmax = find_softmax_factor(statement, writer_of_);
  // This comes ahead of the product's own gradients, so that ∇x can be the epilogue of one.
  if (softmax) {
    shortcuts_[softmax->weights.back()] = {sum_along_rows(statement, gradient, softmax->total),
                                           softmax->weights};
  }
}

std::optional<Statement> SoftmaxRule::pull_back(const Statement& statement, int gradient,
                                                std::span<const int> contributions) {
  const Step& top = statement.formula[statement.value];
  const auto is_broadcast = [&](const Step& step) {
    return step.is_plain_load() && stands_still(statement.space, step.access);
  };
  if (!statement.is_pointwise() || (!top.is<ops::Mul>() && !top.is<ops::Div>()) ||
      std::ranges::none_of(statement.formula.steps, is_broadcast))
    return std::nullopt;
  const std::optional<Softmax> softmax = find_softmax(statement, writer_of_);
  if (!softmax) return std::nullopt;

  const auto shortcut = shortcuts_.find(statement.target.buffer);
  const auto has_one_contribution = [&](int buffer) { return contributions[buffer] == 1; };
  const int sums = shortcut != shortcuts_.end() &&
                           std::ranges::all_of(shortcut->second.weights, has_one_contribution)
                       ? shortcut->second.sums
                       : sum_along_rows(statement, gradient, softmax->total);
  Statement part;
  part.space = statement.space;
  part.target = softmax->formula[softmax->x].access;
  Formula& formula = part.formula;
  const Program& program = builder_.program;
  const int incoming = load_from(formula, program, gradient, statement.target),
            row = load_from(formula, program, sums, softmax->total);
  const int excess = formula.apply<ops::Sub>({incoming, row});
  part.value = guarded_product(
      formula, excess, load_from(formula, program, statement.target.buffer, statement.target));
  return part;
}

}  // namespace weft::detail
