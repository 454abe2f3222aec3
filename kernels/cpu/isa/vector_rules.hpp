// Applies a row of the op table to vectors of reals.
#pragma once
#include "kernels/cpu/isa/vector_math.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {

template <class Row>
concept HasLibraryRule = requires { Row::library; };

template <class Row, class... Rows>
inline constexpr bool is_one_of = (std::is_same_v<Row, Rows> || ...);

template <class Row, class T>
concept IsVectorised =
    (Row::domain & on::reals) != 0 && (HasSimdRule<Row> || HasLibraryRule<Row> ||
                                       (std::is_same_v<Row, ops::Pow> && std::is_same_v<T, float>));

/// The long chains that networks spend their time in.
template <class Row>
inline constexpr bool is_bundled =
    is_one_of<Row, ops::Exp, ops::Log, ops::Tanh, ops::Sigmoid, ops::Erf>;

/// A register loop calls the tile functions of the others, which take far longer than the call.
template <class Row>
inline constexpr bool runs_in_registers =
    IsVectorised<Row, double> &&
    (HasSimdRule<Row> || is_bundled<Row> ||
     is_one_of<Row, ops::Sqrt, ops::RecipSqrt, ops::Floor, ops::Ceil, ops::Round, ops::Fma>);

template <class Row>
auto apply(auto... operands) {
  if constexpr (HasSimdRule<Row>) {
    return Row::simd(operands...);
  } else if constexpr (HasLibraryRule<Row>) {
    return Row::library(VectorMath{}, operands...);
  } else {
    return VectorMath::pow(operands...);
  }
}

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
