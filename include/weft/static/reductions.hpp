// The reductions of everything, on static arrays.
#pragma once
#include <weft/expr/reductions.hpp>
#include <weft/static/run.hpp>
#include <weft/static/unbound.hpp>

#include <cstdint>
#include <limits>
#include <type_traits>

namespace weft::detail {
namespace statics {

/// By halves, which shortens the chain of dependent steps and keeps rounding errors small.
template <class Row, std::int64_t Count, class C>
constexpr C fold_elements(const C* at) {
  if constexpr (Count == 1) {
    return *at;
  } else {
    return apply_row<Row>(fold_elements<Row, Count / 2>(at),
                          fold_elements<Row, Count - Count / 2>(at + Count / 2));
  }
}

template <Reduction Kind, class C, Layout L>
constexpr auto reduce_elements(const Elements<C, L>& x) {
  using enum Reduction;
  constexpr std::int64_t count = Elements<C, L>::count;
  if constexpr (Kind == sum || Kind == prod) {
    return fold_elements<std::conditional_t<Kind == sum, ops::Add, ops::Mul>, count>(x.at);
  } else if constexpr (Kind == mean) {
    return reduce_elements<sum>(x) / cast_element<C>(count);
  } else if constexpr (Kind == variance) {
    const C centre = reduce_elements<mean>(x);
    Elements<C, L> squares = x;
    for (C& each : squares.at) each = (each - centre) * (each - centre);
    return reduce_elements<mean>(squares);
  } else if constexpr (Kind == norm) {
    Elements<C, L> sizes = x;
    for (C& each : sizes.at) each = ops::Abs::simd(each);
    const C top = reduce_elements<amax>(sizes);
    if (!(top > 0 && top <= std::numeric_limits<C>::max())) return top;
    for (C& each : sizes.at) each = (each / top) * (each / top);
    return top * ops::Sqrt::scalar(reduce_elements<sum>(sizes));
  } else if constexpr (Kind == amax || Kind == amin) {
    return fold_elements<std::conditional_t<Kind == amax, ops::Max, ops::Min>, count>(x.at);
  } else if constexpr (Kind == logsumexp) {
    constexpr C largest = std::numeric_limits<C>::max();
    const C top = reduce_elements<amax>(x);
    if (!(top >= -largest && top <= largest)) return top;
    Elements<C, L> shares = x;
    for (C& share : shares.at) share = ops::Exp::scalar(share - top);
    return top + ops::Log::scalar(reduce_elements<sum>(shares));
  } else {
    // Only a NaN differs from itself, and it is the extreme if there is one.
    constexpr Reduction by_value = Kind == argmax ? amax : amin;
    const C extreme = reduce_elements<by_value>(x);
    std::int64_t place = 0;
    while (x.at[place] != extreme && ops::Equal::scalar(x.at[place], x.at[place]) != 0) ++place;
    return place;
  }
}

template <Reduction Kind, class X>
constexpr auto reduce_all(const X& x) {
  using Tree = typename X::Tree;
  using Result = ReductionResult<Kind, Tree, HasTruths<X>>;
  constexpr bool finds_place = Kind == Reduction::argmax || Kind == Reduction::argmin;
  constexpr bool averages = Kind == Reduction::mean || Kind == Reduction::variance;
  constexpr Type computed = finds_place                        ? Tree::type
                            : averages && is_whole(Tree::type) ? Type::f64
                                                               : Result::type;
  if constexpr (is_complex(Tree::type) && Kind == Reduction::norm) {
    return reduce_all<Kind>(abs(x));
  } else if constexpr (is_complex(Tree::type) && Kind == Reduction::variance) {
    return reduce_all<Kind>(real(x)) + reduce_all<Kind>(imag(x));
  } else if constexpr (Result::is_defined) {
    const auto value = reduce_elements<Kind>(operand_elements<computed>(x));
    return static_result<Result::type, Result::total>(
        Elements<std::remove_const_t<decltype(value)>, "()">{{value}});
  } else {
    return Unbound<Result::type, Layout{}, Total::none>{};
  }
}

}  // namespace statics

template <Reduction Kind, bool OfAll, InPlace X>
constexpr auto reduction(const X& x) {
  return statics::reduce_all<Kind>(x);
}

}  // namespace weft::detail
