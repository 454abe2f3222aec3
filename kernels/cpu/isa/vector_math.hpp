// The maths provider that the op table's `library` rules are given.
#pragma once
#include "kernels/cpu/isa/exponentials.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {

/// Applies a rule on doubles to vectors of floats, one half at a time.
template <class Rule, class... Floats>
Vector<float> in_double(Rule rule, Floats... operands) {
  using Wide = typename Relaned<double, Vector<float>>::type;
  using Half = typename Relaned<float, Vector<double>>::type;
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    constexpr std::size_t half = sizeof...(I);
    const auto widen = []<std::size_t First>(Vector<float> x) {
      const Wide wide = __builtin_convertvector(x, Wide);
      return Vector<double>{wide[First + I]...};
    };
    const Half low = __builtin_convertvector(rule(widen.template operator()<0>(operands)...), Half);
    const Half high =
        __builtin_convertvector(rule(widen.template operator()<half>(operands)...), Half);
    return __builtin_shufflevector(low, high, I..., (half + I)...);
  }(std::make_index_sequence<lanes<double>>{});
}

/// ±r, where an angle is r + nπ, and n is whole for sin and a half more for cos. π comes in parts.
template <bool Cosine, class V, std::size_t Parts, class T = LaneOf<V>>
V reduce_angle(V angle, const LaneOf<V> (&pi)[Parts]) {
  constexpr T shifter = Format<T>::shifter, half = Cosine ? 0.5 : 0;
  const V shifted = mul_add(angle, splat(std::numbers::inv_pi_v<T>), splat(half)) + shifter;
  const V n = shifted - shifter - half;
  unrolled<Parts>([&](auto i) { angle = mul_add(n, splat(-pi[i]), angle); });
  return times_sign(angle, bits_as<V>(bits(shifted) << (8 * sizeof(T) - 1)));
}

/// sin or cos, as the sine of the reduced angle.
template <bool Cosine, class V, class T = LaneOf<V>, class F = Format<T>>
V sinusoid(V x) {
  // π in parts of 32 bits, whose products with n are exact up to this size.
  constexpr double pi[] = {0x1.921fb544p+1, 0x1.0b4611a6p-33, 0x1.3198a2ep-68,
                           0x1.b839a252049c1p-103};
  constexpr T largest = 0x1p20;
  const V size = magnitude(x);
  V r;
  if constexpr (F::single) {
    // Parts of 16 bits serve floats up to here.
    constexpr float short_pi[] = {0x1.921ep+1F, 0x1.b544p-15F, 0x1.0b46p-33F, 0x1.1a6264p-53F};
    const auto is_far = size > 400;
    r = reduce_angle<Cosine>(size, short_pi);
    if (any(is_far))
      r = is_far ? in_double([&](auto wide) { return reduce_angle<Cosine>(wide, pi); }, size) : r;
  } else {
    r = reduce_angle<Cosine>(size, pi);
  }
  V result = mul_add(r * r * r, polynomial(r * r, Coefficients<T>::sin), r);
  result = larger(splat(T{-1}), smaller(splat(T{1}), result));
  if (any(size > largest)) [[unlikely]] {
    for (std::int64_t i = 0; i < lanes<T>; ++i) {
      if (size[i] > largest) result[i] = Cosine ? __builtin_cos(size[i]) : __builtin_sin(size[i]);
    }
  }
  return Cosine ? result : times_sign(result, x);
}

/// The angle of the point (x, y), from the arctangent of a ratio that is at most tan(π / 8).
template <class V, class T = LaneOf<V>, class F = Format<T>>
V angle_of(V y, V x) {
  constexpr T eighth_turn = std::numbers::pi_v<T> / 4;
  constexpr auto eighth_turn_rest =
      static_cast<T>(std::numbers::pi_v<long double> / 4 - eighth_turn);
  const V rise = magnitude(y), run = magnitude(x), one = splat(T{1});
  const auto is_steep = rise > run;
  const V quotient = (is_steep ? run : rise) / (is_steep ? rise : run);
  const V ratio = rise == run ? (run == 0 ? V{} : one) : quotient;
  const auto is_far = ratio > std::numbers::sqrt2_v<T> - 1;
  const V t = is_far ? (ratio - 1) / (ratio + 1) : ratio;
  // The angle is a whole number of eighth turns, and a rest.
  V rest = mul_add(t * t * t, polynomial(t * t, Coefficients<T>::atan), t),
    eighths = is_far ? one : V{};
  const auto reflect = [&](auto mask, T about) {
    eighths = mask ? about - eighths : eighths;
    rest = mask ? -rest : rest;
  };
  reflect(is_steep, 2);
  reflect(times_sign(one, x) < 0, 4);
  return times_sign(
      mul_add(eighths, splat(eighth_turn), mul_add(eighths, splat(eighth_turn_rest), rest)), y);
}

struct VectorMath {
  static auto exp(auto x) { return WEFT_DETAIL_ISA::exp(x); }
  static auto exp2(auto x) { return WEFT_DETAIL_ISA::exp2(x); }
  static auto expm1(auto x) { return WEFT_DETAIL_ISA::expm1(x); }
  static auto log(auto x) { return WEFT_DETAIL_ISA::log(x); }
  static auto log2(auto x) { return WEFT_DETAIL_ISA::log2(x); }
  static auto log10(auto x) { return WEFT_DETAIL_ISA::log10(x); }
  static auto log1p(auto x) { return WEFT_DETAIL_ISA::log1p(x); }
  static auto sinh(auto x) { return WEFT_DETAIL_ISA::sinh(x); }
  static auto cosh(auto x) { return WEFT_DETAIL_ISA::cosh(x); }
  static auto tanh(auto x) { return WEFT_DETAIL_ISA::tanh(x); }
  static auto erf(auto x) { return WEFT_DETAIL_ISA::erf(x); }

  template <class V>
  static V sigmoid(V x) {
    const V small = exp(-magnitude(x));
    return select(x < 0, small, V(splat(LaneOf<V>{1}))) / (1 + small);
  }
  static auto sin(auto x) { return sinusoid<false>(x); }
  static auto cos(auto x) { return sinusoid<true>(x); }
  static auto atan2(auto y, auto x) { return angle_of(y, x); }

#ifdef __AVX2__
  static auto fma(auto a, auto b, auto c) { return mul_add(a, b, c); }
  static auto sqrt(auto x) { return bits_as<decltype(x)>(hn::Sqrt(to_highway(x))); }
  static auto round(auto x) { return bits_as<decltype(x)>(hn::Round(to_highway(x))); }
  static auto floor(auto x) { return bits_as<decltype(x)>(hn::Floor(to_highway(x))); }
#else
  static auto fma(auto a, auto b, auto c) { return fused_mul_add(a, b, c); }
  template <class V>
  static V sqrt(V x) {
    if constexpr (Format<LaneOf<V>>::single) {
      return V{__builtin_sqrtf(x[0]), __builtin_sqrtf(x[1]), __builtin_sqrtf(x[2]),
               __builtin_sqrtf(x[3])};
    } else {
      return V{__builtin_sqrt(x[0]), __builtin_sqrt(x[1])};
    }
  }
  template <class V, class T = LaneOf<V>>
  static V round(V x) {
    constexpr T all_whole = Format<T>::single ? 0x1p23 : 0x1p52;
    const V size = magnitude(x);
    return size < all_whole ? times_sign(size + all_whole - all_whole, x) : x;
  }
  static auto floor(auto x) {
    const auto nearest = round(x);
    return nearest > x ? nearest - 1 : nearest;
  }
#endif

  /// Works in double, whose spare bits absorb the error that the exponent magnifies.
  static Vector<float> pow(Vector<float> base, Vector<float> exponent) {
    using V = Vector<float>;
    const auto rule = [](Vector<double> x, Vector<double> y) { return exp2(y * log2(x)); };
    const V size = magnitude(base);
    return signed_power(size == 1 ? size : in_double(rule, size, exponent), base, exponent);
  }

  /// Given the power of the base's size.
  template <class V, class T = LaneOf<V>>
  static V signed_power(V unsigned_power, V base, V exponent) {
    const auto whole = round(exponent) == exponent;
    const auto odd = whole & (round(exponent * T{0.5}) * 2 != exponent);
    const auto undefined = (base < 0) & (base > -Format<T>::infinity) & ~whole;
    const V power = odd ? times_sign(unsigned_power, base) : unsigned_power;
    return exponent == 0 ? splat(T{1}) : undefined ? splat(Format<T>::nan) : power;
  }
};

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
