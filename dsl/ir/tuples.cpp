#include "dsl/ir/tuples.hpp"
#include <weft/expr/functions.hpp>
#include <weft/expr/operators.hpp>

#include <array>
#include <limits>

namespace weft::detail {
namespace {

using Terms = TupleTerms;

template <bool IsMaximum>
Terms join_extremes(const Terms& a, const Terms& b) {
  const auto beats = [](Term x, Term y) {
    // NOLINTNEXTLINE(misc-redundant-expression): tests for NaN.
    return (IsMaximum ? x > y : x < y) || (x != x && y == y);
  };
  return {where(beats(a[1], b[1]), a[0], where(beats(b[1], a[1]), b[0], minimum(a[0], b[0]))),
          IsMaximum ? maximum(a[1], b[1]) : minimum(a[1], b[1])};
}

Terms join_moments(const Terms& a, const Terms& b) {
  const Term sum = a[0] + b[0], count = a[3] + b[3], centre = sum / count;
  const auto squares = [&](const Terms& x) { return where(x[3], squares_about(x, centre), 0); };
  const auto distances = [&](const Terms& x) {
    return where(x[3], x[2] + x[3] * (x[0] / x[3] - centre), 0);
  };
  return {sum, squares(a) + squares(b), distances(a) + distances(b), count};
}

Terms join_exponentials(const Terms& a, const Terms& b) {
  const Term lower = exp(where(a[0] == b[0], 0, -abs(a[0] - b[0])));
  return {maximum(a[0], b[0]), where(a[0] < b[0], a[1] * lower + b[1], a[1] + b[1] * lower)};
}

struct TupleRow {
  std::string_view name;
  std::size_t leading_fold;
  std::array<double, most_tuple_parts> neutral;
  Terms (*join)(const Terms& a, const Terms& b);
};

const TupleRow& row_for(TupleFold fold) {
  constexpr double endless = std::numeric_limits<double>::infinity();
  static constexpr TupleRow rows[] = {
      {"first_maximum", row_index<ops::Max>, {endless, -endless}, join_extremes<true>},
      {"first_minimum", row_index<ops::Min>, {endless, endless}, join_extremes<false>},
      {"moments", row_index<ops::Add>, {0, 0, 0, 0}, join_moments},
      {"exponentials", row_index<ops::Max>, {-endless, 0}, join_exponentials}};
  return rows[static_cast<std::size_t>(fold)];
}

}  // namespace

Term squares_about(const TupleTerms& moments, Term centre) {
  const auto& [sum, squares, distances, count] = moments;
  const Term gap = sum / count - centre;
  // Rounding mustn't make the variance of equal values negative.
  return maximum(squares + gap * (2 * distances + count * gap), 0);
}

std::string_view name_of(TupleFold fold) { return row_for(fold).name; }

const Op* leading_fold(TupleFold fold) { return &builtin_ops[row_for(fold).leading_fold]; }

TupleRule::TupleRule(const Write& write, const Strides& strides) {
  const TupleRow& row = row_for(write.as<kind::Tuples>()->fold);
  for (const Store& part : write.parts()) {
    const Type type = write.formula[part.value].type;
    parts.push_back({type, cell_of(row.neutral[parts.size()], type)});
  }
  const auto count = static_cast<int>(parts.size());
  Terms a, b;
  for (int i = 0; i < count; ++i) {
    a[i] = formula.term(formula.load({i, 0, strides}, parts[i].type));
    b[i] = formula.term(formula.load({count + i, 0, strides}, parts[i].type));
  }
  const Terms joined = row.join(a, b);
  for (int i = 0; i < count; ++i) parts[i].joined = formula.step_of(joined[i], parts[i].type);
}

}  // namespace weft::detail
