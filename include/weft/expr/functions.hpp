// The C++ names of the op table's rows.
#pragma once
#include <weft/expr/pointwise.hpp>
#include <weft/ops/table.hpp>

namespace weft {

template <Operands A>
constexpr auto id(const A& a) {
  return pointwise<detail::ops::Id>(a);
}
template <Operands A>
constexpr auto stop_gradient(const A& a) {
  return pointwise<detail::ops::StopGradient>(a);
}
template <Operands A>
constexpr auto recip(const A& a) {
  return pointwise<detail::ops::Recip>(a);
}
template <Operands A>
constexpr auto abs(const A& a) {
  return pointwise<detail::ops::Abs>(a);
}
template <Operands A>
constexpr auto conj(const A& a) {
  return pointwise<detail::ops::Conj>(a);
}
template <Operands A>
constexpr auto real(const A& a) {
  return pointwise<detail::ops::Real>(a);
}
template <Operands A>
constexpr auto imag(const A& a) {
  return pointwise<detail::ops::Imag>(a);
}
template <Operands A>
constexpr auto relu(const A& a) {
  return pointwise<detail::ops::Relu>(a);
}
template <Operands A>
constexpr auto sat01(const A& a) {
  return pointwise<detail::ops::Sat01>(a);
}
template <Operands A>
constexpr auto sign(const A& a) {
  return pointwise<detail::ops::Sign>(a);
}
template <Operands A>
constexpr auto is_nan(const A& a) {
  return pointwise<detail::ops::IsNan>(a);
}
template <Operands A>
constexpr auto is_finite(const A& a) {
  return pointwise<detail::ops::IsFinite>(a);
}
template <Operands A>
constexpr auto floor(const A& a) {
  return pointwise<detail::ops::Floor>(a);
}
template <Operands A>
constexpr auto ceil(const A& a) {
  return pointwise<detail::ops::Ceil>(a);
}
template <Operands A>
constexpr auto round(const A& a) {
  return pointwise<detail::ops::Round>(a);
}
template <Operands A>
constexpr auto exp(const A& a) {
  return pointwise<detail::ops::Exp>(a);
}
template <Operands A>
constexpr auto exp2(const A& a) {
  return pointwise<detail::ops::Exp2>(a);
}
template <Operands A>
constexpr auto expm1(const A& a) {
  return pointwise<detail::ops::Expm1>(a);
}
template <Operands A>
constexpr auto log(const A& a) {
  return pointwise<detail::ops::Log>(a);
}
template <Operands A>
constexpr auto log2(const A& a) {
  return pointwise<detail::ops::Log2>(a);
}
template <Operands A>
constexpr auto log10(const A& a) {
  return pointwise<detail::ops::Log10>(a);
}
template <Operands A>
constexpr auto log1p(const A& a) {
  return pointwise<detail::ops::Log1p>(a);
}
template <Operands A>
constexpr auto sin(const A& a) {
  return pointwise<detail::ops::Sin>(a);
}
template <Operands A>
constexpr auto cos(const A& a) {
  return pointwise<detail::ops::Cos>(a);
}
template <Operands A>
constexpr auto tan(const A& a) {
  return pointwise<detail::ops::Tan>(a);
}
template <Operands A>
constexpr auto asin(const A& a) {
  return pointwise<detail::ops::Asin>(a);
}
template <Operands A>
constexpr auto acos(const A& a) {
  return pointwise<detail::ops::Acos>(a);
}
template <Operands A>
constexpr auto atan(const A& a) {
  return pointwise<detail::ops::Atan>(a);
}
template <Operands A>
constexpr auto sinh(const A& a) {
  return pointwise<detail::ops::Sinh>(a);
}
template <Operands A>
constexpr auto cosh(const A& a) {
  return pointwise<detail::ops::Cosh>(a);
}
template <Operands A>
constexpr auto sqrt(const A& a) {
  return pointwise<detail::ops::Sqrt>(a);
}
template <Operands A>
constexpr auto recip_sqrt(const A& a) {
  return pointwise<detail::ops::RecipSqrt>(a);
}
template <Operands A>
constexpr auto tanh(const A& a) {
  return pointwise<detail::ops::Tanh>(a);
}
template <Operands A>
constexpr auto sigmoid(const A& a) {
  return pointwise<detail::ops::Sigmoid>(a);
}
template <Operands A>
constexpr auto erf(const A& a) {
  return pointwise<detail::ops::Erf>(a);
}

template <class A, Operands<A> B>
constexpr auto fst(const A& a, const B& b) {
  return pointwise<detail::ops::Fst>(a, b);
}
template <class A, Operands<A> B>
constexpr auto snd(const A& a, const B& b) {
  return pointwise<detail::ops::Snd>(a, b);
}
template <class A, Operands<A> B>
constexpr auto mul(const A& a, const B& b) {
  return pointwise<detail::ops::Mul>(a, b);
}
template <class A, Operands<A> B>
constexpr auto pow(const A& a, const B& b) {
  return pointwise<detail::ops::Pow>(a, b);
}
template <class A, Operands<A> B>
constexpr auto atan2(const A& a, const B& b) {
  return pointwise<detail::ops::Atan2>(a, b);
}
template <class A, Operands<A> B>
constexpr auto relu_gate(const A& a, const B& b) {
  return pointwise<detail::ops::ReluGate>(a, b);
}
template <class A, Operands<A> B>
constexpr auto sat01_gate(const A& a, const B& b) {
  return pointwise<detail::ops::Sat01Gate>(a, b);
}
template <class A, Operands<A> B>
constexpr auto maximum(const A& a, const B& b) {
  return pointwise<detail::ops::Max>(a, b);
}
template <class A, Operands<A> B>
constexpr auto minimum(const A& a, const B& b) {
  return pointwise<detail::ops::Min>(a, b);
}
template <class A, Operands<A> B>
constexpr auto threefry4x32_crypto(const A& a, const B& b) {
  return pointwise<detail::ops::ThreefryCrypto>(a, b);
}
template <class A, Operands<A> B>
constexpr auto threefry4x32_light(const A& a, const B& b) {
  return pointwise<detail::ops::ThreefryLight>(a, b);
}

template <class A, class B, Operands<A, B> C>
constexpr auto where(const A& a, const B& b, const C& c) {
  return pointwise<detail::ops::Where>(a, b, c);
}
template <class A, class B, Operands<A, B> C>
constexpr auto clip(const A& a, const B& lowest, const C& highest) {
  return pointwise<detail::ops::Clip>(a, lowest, highest);
}
template <class A, class B, Operands<A, B> C>
constexpr auto fma(const A& a, const B& b, const C& c) {
  return pointwise<detail::ops::Fma>(a, b, c);
}

}  // namespace weft
