#include "dsl/text/operators.hpp"
#include <weft/expr/specs.hpp>
#include <weft/ops/table.hpp>

#include <vector>

namespace weft::detail::text {
namespace {

Binding binding_of(std::size_t row) {
  switch (row) {
    case row_index<ops::Or>: return Binding::either;
    case row_index<ops::And>: return Binding::both;
    case row_index<ops::BitOr>: return Binding::bit_or;
    case row_index<ops::BitXor>: return Binding::bit_xor;
    case row_index<ops::BitAnd>: return Binding::bit_and;
    case row_index<ops::Equal>:
    case row_index<ops::NotEqual>: return Binding::equality;
    case row_index<ops::Less>:
    case row_index<ops::LessEqual>:
    case row_index<ops::Greater>:
    case row_index<ops::GreaterEqual>: return Binding::order;
    case row_index<ops::ShiftRight>: return Binding::shift;
    case row_index<ops::Add>:
    case row_index<ops::Sub>: return Binding::sum;
    case row_index<ops::Mul>:
    case row_index<ops::Div>:
    case row_index<ops::Mod>: return Binding::product;
    case row_index<ops::Pow>: return Binding::power;
    default: return Binding::choice;
  }
}

std::vector<Operator> list_operators() {
  using enum Operator::Place;
  std::vector<Operator> all = {{"-", ops::Neg::name, before, Binding::prefix},
                               {"!", ops::Not::name, before, Binding::prefix},
                               {"==", ops::Equal::name, between, Binding::equality},
                               {"!=", ops::NotEqual::name, between, Binding::equality},
                               {"@", "compose", between, Binding::product},
                               {"+*", Einsum::value.name, between_with_spec, Binding::product},
                               {"@^+", Tropical::value.name, between_with_spec, Binding::product},
                               {"+++", OuterSum::value.name, between_with_spec, Binding::product},
                               {"++", Einsum::value.name, after_with_spec, Binding::product},
                               {"@^^", Einmax::value.name, after_with_spec, Binding::product}};
  for (std::size_t row = 0; row < op_count; ++row) {
    const OpFacts& op = op_facts[row];
    if (!op.symbol.empty()) all.push_back({op.symbol, op.name, between, binding_of(row)});
  }
  return all;
}

}  // namespace

std::span<const Operator> operators() {
  static const std::vector<Operator> all = list_operators();
  return all;
}

const Operator* operator_at(std::string_view text, bool before_operand) {
  const Operator* longest = nullptr;
  for (const Operator& candidate : operators()) {
    if ((candidate.place == Operator::Place::before) != before_operand) continue;
    if (!text.starts_with(candidate.symbol)) continue;
    if (longest == nullptr || candidate.symbol.size() > longest->symbol.size())
      longest = &candidate;
  }
  return longest;
}

}  // namespace weft::detail::text
