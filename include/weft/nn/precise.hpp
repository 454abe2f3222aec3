// The types that layers and losses compute in.
#pragma once
#include <weft/array/array.hpp>
#include <weft/expr/operators.hpp>

#include <type_traits>

namespace weft::detail {

/// At least `float`, however narrow `T` is.
template <class T>
using Precise = ElementOf<promote(type_of<T>, Type::f32)>;

/// A cast, unless it has that type already.
template <class T, class X>
auto converted(const X& x) {
  if constexpr (std::is_same_v<T, typename X::value_type>) {
    return x;
  } else {
    return cast<T>(x);
  }
}

/// An integer in 64 bits.
template <class X>
auto widened(const X& x) {
  return converted<ElementOf<total_type(X::Tree::type, false)>>(x);
}

/// Integers become `float`.
template <class X>
auto with_fractions(const X& x) {
  return converted<std::conditional_t<is_whole(X::Tree::type), float, typename X::value_type>>(x);
}

/// `a - b`, where integers would wrap. Theirs is exact, and is then rounded to `float`.
template <class A, class B>
auto difference(const A& a, const B& b) {
  if constexpr (!is_whole(A::Tree::type) || !is_whole(B::Tree::type)) {
    return a - b;
  } else if constexpr (facts(A::Tree::type).bits < 64 && facts(B::Tree::type).bits < 64) {
    return cast<float>(cast<double>(a) - cast<double>(b));
  } else {
    // A double holds either half of any integer.
    static constexpr std::int64_t half = std::int64_t{1} << 32;
    const auto high = [](const auto& x) { return cast<double>(widened(x) / half); };
    const auto low = [](const auto& x) { return cast<double>(widened(x) % half); };
    return cast<float>((high(a) - high(b)) * half + (low(a) - low(b)));
  }
}

}  // namespace weft::detail
