// Several vectors that go through each operation together. A function such as tanh is one long
// chain of dependent instructions, and a processor can't look far enough ahead to overlap many.
#pragma once
#include "kernels/cpu/isa/lanes.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {

/// 4 chains of 3 or 4 live values fit in 16 registers, with the constants read from memory.
inline constexpr std::int64_t bundle_size = 4;

template <class V>
struct Bundle {
  V parts[bundle_size];

  Bundle() = default;
  Bundle(V each) : parts{each, each, each, each} {}
  Bundle(V a, V b, V c, V d) : parts{a, b, c, d} {}
  /// Only for `LaneOf`.
  LaneOf<V> operator[](int) const;
};

template <class T>
Bundle<Vector<T>> load_bundle(const T* from) {
  return {load(from), load(from + lanes<T>), load(from + 2 * lanes<T>), load(from + 3 * lanes<T>)};
}

template <class T>
inline constexpr bool is_bundle = false;
template <class V>
inline constexpr bool is_bundle<Bundle<V>> = true;
template <class... Ts>
concept AnyBundle = (is_bundle<Ts> || ...);

/// A vector stands for all parts.
template <std::int64_t I, class T>
auto part(const T& value) {
  if constexpr (is_bundle<T>) {
    return value.parts[I];
  } else {
    return value;
  }
}

/// Gives a number the type of the lanes of the other operand.
template <class Other, class T>
auto beside(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<LaneOf<Other>>(value);
  } else {
    return value;
  }
}

/// Applies a rule on vectors to each part of bundles, or just to vectors.
template <class Rule, class... Ts>
auto each_part(Rule rule, const Ts&... operands) {
  if constexpr (AnyBundle<Ts...>) {
    return Bundle<decltype(rule(part<0>(operands)...))>{
        rule(part<0>(operands)...), rule(part<1>(operands)...), rule(part<2>(operands)...),
        rule(part<3>(operands)...)};
  } else {
    return rule(operands...);
  }
}

#define WEFT_BUNDLE_OPERATOR(symbol)                                                         \
  template <class A, class B>                                                                \
    requires AnyBundle<A, B>                                                                 \
  auto operator symbol(const A& a, const B& b) {                                             \
    return each_part([](auto x, auto y) { return x symbol y; }, beside<B>(a), beside<A>(b)); \
  }
WEFT_BUNDLE_OPERATOR(+)
WEFT_BUNDLE_OPERATOR(-)
WEFT_BUNDLE_OPERATOR(*)
WEFT_BUNDLE_OPERATOR(/)
WEFT_BUNDLE_OPERATOR(&)
WEFT_BUNDLE_OPERATOR(^)
WEFT_BUNDLE_OPERATOR(<<)
WEFT_BUNDLE_OPERATOR(>>)
WEFT_BUNDLE_OPERATOR(<)
WEFT_BUNDLE_OPERATOR(>)
#undef WEFT_BUNDLE_OPERATOR

template <class V>
Bundle<V> operator-(const Bundle<V>& a) {
  return each_part([](V x) { return -x; }, a);
}

template <class V, class B, class C>
Bundle<V> mul_add(const Bundle<V>& a, const B& b, const C& c) {
  return each_part([](V x, V y, V z) { return mul_add(x, y, z); }, a, b, c);
}

template <class V>
Bundle<V> smaller(V a, const Bundle<V>& b) {
  return each_part([](V x, V y) { return smaller(x, y); }, a, b);
}

template <class Mask>
bool any(const Bundle<Mask>& mask) {
  return any(mask.parts[0] | mask.parts[1] | mask.parts[2] | mask.parts[3]);
}

/// `?:`, which can't be overloaded.
template <class Mask, class V>
V select(Mask mask, V yes, V no) {
  return each_part([](auto m, auto x, auto y) { return m ? x : y; }, mask, yes, no);
}

/// The same bits as lanes of another type.
template <class T, class V>
auto as_lanes(V value) {
  return each_part([](auto x) { return bits_as<Vector<T>>(x); }, value);
}

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
