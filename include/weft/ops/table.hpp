// The op table: the list of built-in rows, and the look-ups that everything else uses.
#pragma once
#include <weft/ops/arithmetic.hpp>
#include <weft/ops/bits.hpp>
#include <weft/ops/functions.hpp>
#include <weft/ops/row.hpp>
#include <weft/ops/selection.hpp>

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/fwd/unpack.hpp>

#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>

namespace weft::detail {
namespace ops {

using Table = boost::hana::basic_tuple<
    Id, StopGradient, Neg, Recip, Abs, Conj, Real, Imag, Relu, Sat01, Sign, Not, IsNan, IsFinite,
    Floor, Ceil, Round, Exp, Exp2, Expm1, Log, Log2, Log10, Log1p, Sin, Cos, Tan, Asin, Acos, Atan,
    Sinh, Cosh, Sqrt, RecipSqrt, Tanh, Sigmoid, Erf, Fst, Snd, Add, Sub, Mul, Div, Mod, Pow, Atan2,
    ReluGate, Sat01Gate, Less, LessEqual, Greater, GreaterEqual, Equal, NotEqual, Or, And, Max, Min,
    BitAnd, BitOr, BitXor, ShiftRight, ThreefryCrypto, ThreefryLight, Where, Clip, Fma>;

}  // namespace ops

/// An array of `column(row)` for every row.
template <class Column, class Table = ops::Table>
constexpr auto map_table(Column column) {
  return boost::hana::unpack(Table{}, [&](auto... rows) { return std::array{column(rows)...}; });
}

// These two read the table's type alone, which keeps the tuple out of users' compile time.
template <class... Rows>
constexpr auto list_facts(const boost::hana::basic_tuple<Rows...>* /*table*/) {
  return std::array<OpFacts, sizeof...(Rows)>{facts_of<Rows>...};
}
template <class Wanted, class... Rows>
constexpr std::size_t find_row(const boost::hana::basic_tuple<Rows...>* /*table*/) {
  std::size_t index = 0;
  static_cast<void>(((__is_same(Wanted, Rows) || (++index, false)) || ...));
  return index;
}

inline constexpr auto op_facts = list_facts(static_cast<const ops::Table*>(nullptr));
inline constexpr std::size_t op_count = op_facts.size();

/// A row's place in the table; `op_count` for a user's row.
template <class Row>
inline constexpr std::size_t row_index = find_row<Row>(static_cast<const ops::Table*>(nullptr));

extern const std::array<Op, op_count> builtin_ops;

/// The row with this text in a column, or `op_count`.
constexpr std::size_t find_op(std::string_view OpFacts::* column, std::string_view text) {
  std::size_t index = 0;
  while (index < op_count && (text.empty() || op_facts[index].*column != text)) ++index;
  return index;
}

/// One of the 25 assignments.
struct Assignment {
  bool valid = false;
  /// The row that folds into the left side; `op_count` to overwrite it.
  std::size_t fold = op_count;
  /// The left side is first filled with the fold's neutral element.
  bool clears = false;
};

constexpr Assignment parse_assignment(std::string_view text) {
  if (text == "=:") return {.valid = true};
  if (!text.starts_with("=")) return {};
  const bool clears = text.starts_with("=:");
  const std::size_t fold = find_op(&OpFacts::assigns, text.substr(clears ? 2 : 1));
  return {fold != op_count, fold, clears};
}

}  // namespace weft::detail
