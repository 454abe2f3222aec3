#include "dsl/transform/fold_rule.hpp"
#include <weft/expr/functions.hpp>
#include <weft/expr/operators.hpp>

namespace weft::detail {
namespace {

/// Folds a function of each term and of its result into `total`, where the group folds the terms.
template <class ValueOf>
int tally(Builder& builder, std::span<const Statement> group, const Value& total, const Op* fold,
          ValueOf value_of) {
  std::vector<Statement> statements;
  for (Statement statement : group) {
    if (statement.fold() == nullptr) continue;
    Formula& formula = statement.formula;
    const Term result = formula.term(formula.load(statement.target, total.type));
    statement.value = formula.step_of(value_of(formula.term(statement.value), result), total.type);
    statement.target.buffer = total.buffer;
    statements.push_back(std::move(statement));
  }
  builder.emit_into_cleared(std::move(statements), total, fold);
  return total.buffer;
}

/// Divides once for each result of a fold, and not for each of its terms.
int divide_among_ties(Builder& builder, const Statement& fold, int gradient, int count,
                      const Value& share) {
  Statement division =
      map_before(fold, moving_space(fold.space, fold.target), fold.target.in(share.buffer));
  Formula& formula = division.formula;
  const int ties = formula.load(fold.target.in(count), share.type);
  division.value =
      formula.apply<ops::Div>({formula.load(fold.target.in(gradient), share.type), ties});
  builder.emit(std::move(division));
  return share.buffer;
}

}  // namespace

FoldRule::FoldRule(Builder& builder, std::span<const Statement> group, int gradient,
                   const std::function<Value()>& new_like_result) {
  const auto total = [&](const Op* fold, auto value_of) {
    return tally(builder, group, new_like_result(), fold, value_of);
  };
  const Op* const fold = group.back().fold();
  if (fold == op_of<ops::Max>() || fold == op_of<ops::Min>()) {
    count_ = total(op_of<ops::Add>(), [](Term x, Term result) { return x == result; });
    // Scatters, and writes that replace others, have no one gradient for each result.
    if (group.size() == 1 && group[0].clears())
      share_ = divide_among_ties(builder, group[0], gradient, count_, new_like_result());
  } else if (fold == op_of<ops::Mul>()) {
    count_ = total(op_of<ops::Add>(), [](Term x, Term /*result*/) { return x == 0; });
    product_ = total(op_of<ops::Mul>(), [](Term x, Term /*result*/) { return where(x, x, 1); });
    zeros_ = total(op_of<ops::Add>(), [](Term x, Term /*result*/) { return where(x, 0, x); });
  }
}

Term FoldRule::operator()(Statement& statement, Term g) const {
  if (count_ == no_buffer || statement.fold() == nullptr) return g;
  Formula& formula = statement.formula;
  const Type type = formula[statement.value].type;
  const auto read = [&](int buffer) {
    return formula.term(formula.load(statement.target.in(buffer), type));
  };
  const Term x = formula.term(statement.value), count = read(count_);
  if (product_ == no_buffer)
    return where(x == read(statement.target.buffer), share_ != no_buffer ? read(share_) : g / count,
                 0);
  // Where one other factor is 0, it stays a factor, so that this has a derivative by it.
  const Term is_zero = x == 0, other_zeros = count - is_zero;
  const int zero = formula.step_of(read(zeros_) - where(x, 0, x), type);
  const Term rest = read(product_) / where(x, x, 1);
  const Term with_zero =
      formula.term(formula.guard(zero, formula.step_of(formula.term(zero) * rest, type)));
  const Term others = where(other_zeros, where(other_zeros == 1, with_zero, 0), rest);
  return g * (is_complex(type) ? conj(others) : others);
}

}  // namespace weft::detail
