// The C++ operators. All are pointwise but `*` between two tensors, which composes.
#pragma once
#include <weft/expr/indexing.hpp>
#include <weft/expr/pointwise.hpp>
#include <weft/expr/specs.hpp>
#include <weft/ops/table.hpp>

namespace weft {

template <Operands A>
constexpr auto operator-(const A& a) {
  return pointwise<detail::ops::Neg>(a);
}
template <Operands A>
constexpr auto operator!(const A& a) {
  return pointwise<detail::ops::Not>(a);
}

template <class A, Operands<A> B>
constexpr auto operator+(const A& a, const B& b) {
  return pointwise<detail::ops::Add>(a, b);
}
template <class A, Operands<A> B>
constexpr auto operator-(const A& a, const B& b) {
  return pointwise<detail::ops::Sub>(a, b);
}
template <class A, Operands<A> B>
constexpr auto operator/(const A& a, const B& b) {
  return pointwise<detail::ops::Div>(a, b);
}
template <class A, Operands<A> B>
constexpr auto operator%(const A& a, const B& b) {
  return pointwise<detail::ops::Mod>(a, b);
}
template <class A, Operands<A> B>
constexpr auto operator<(const A& a, const B& b) {
  return pointwise<detail::ops::Less>(a, b);
}
template <class A, Operands<A> B>
constexpr auto operator<=(const A& a, const B& b) {
  return pointwise<detail::ops::LessEqual>(a, b);
}
template <class A, Operands<A> B>
constexpr auto operator>(const A& a, const B& b) {
  return pointwise<detail::ops::Greater>(a, b);
}
template <class A, Operands<A> B>
constexpr auto operator>=(const A& a, const B& b) {
  return pointwise<detail::ops::GreaterEqual>(a, b);
}
template <class A, Operands<A> B>
constexpr auto operator==(const A& a, const B& b) {
  return pointwise<detail::ops::Equal>(a, b);
}
template <class A, Operands<A> B>
constexpr auto operator!=(const A& a, const B& b) {
  return pointwise<detail::ops::NotEqual>(a, b);
}
template <class A, Operands<A> B>
constexpr auto operator||(const A& a, const B& b) {
  return pointwise<detail::ops::Or>(a, b);
}
template <class A, Operands<A> B>
constexpr auto operator&&(const A& a, const B& b) {
  return pointwise<detail::ops::And>(a, b);
}
template <class A, Operands<A> B>
constexpr auto operator&(const A& a, const B& b) {
  return pointwise<detail::ops::BitAnd>(a, b);
}
template <class A, Operands<A> B>
constexpr auto operator|(const A& a, const B& b) {
  return pointwise<detail::ops::BitOr>(a, b);
}
template <class A, Operands<A> B>
constexpr auto operator^(const A& a, const B& b) {
  return pointwise<detail::ops::BitXor>(a, b);
}
template <class A, Operands<A> B>
constexpr auto operator>>(const A& a, const B& b) {
  // A signed count would promote a uint64_t to int64_t, whose top bit is a sign.
  if constexpr (Shaped<A> && Indices<B> &&
                requires { requires A::Tree::type == detail::Type::u64; }) {
    return pointwise<detail::ops::ShiftRight>(a, cast<std::uint64_t>(b));
  } else {
    return pointwise<detail::ops::ShiftRight>(a, b);
  }
}

template <class A, Operands<A> B>
constexpr auto operator*(const A& a, const B& b) {
  static_assert(!(TensorLike<A> && ArrayLike<B>) && !(ArrayLike<A> && TensorLike<B>),
                "* between a Tensor and an Array is ambiguous: write mul(a, b) for the pointwise "
                "product, or wrap the array in constant(...) to compose");
  if constexpr (TensorLike<A> && TensorLike<B>) {
    return detail::composition(a, b);
  } else {
    return pointwise<detail::ops::Mul>(a, b);
  }
}

}  // namespace weft
