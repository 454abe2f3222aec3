// Exponentials and logarithms of vectors, and the functions built on them, over the whole range.
// Where a function has a shorter path for ordinary vectors, each lane gets the same bits by both.
#pragma once
#include "kernels/cpu/isa/bundle.hpp"
#include "kernels/cpu/isa/coefficients.hpp"

#include <limits>
#include <numbers>

namespace weft::detail::cpu::WEFT_DETAIL_ISA {

template <class T>
struct Format {
  static constexpr bool single = sizeof(T) == 4;
  using Word = std::conditional_t<single, std::uint32_t, std::uint64_t>;
  static constexpr Word mantissa = single ? 23 : 52, bias = single ? 127 : 1023;
  static constexpr Word sign = Word{1} << (8 * sizeof(T) - 1);
  static constexpr T infinity = std::numeric_limits<T>::infinity();
  static constexpr T nan = std::numeric_limits<T>::quiet_NaN();
  static constexpr T least_normal = std::numeric_limits<T>::min();
  /// Adding this rounds to a whole number, which appears in the low bits of the sum.
  static constexpr T shifter = single ? 0x1.8p23 : 0x1.8p52;
  /// The high part is short, so that its product with any exponent is exact.
  static constexpr T ln2_high = single ? 0x1.62ep-1 : 0x1.62e42fefap-1;
  static constexpr T ln2_low = single ? 0x1.0bfbe8e7bcd5ep-15 : 0x1.cf79abc9e3b3ap-40;
  static constexpr T ln2 = std::numbers::ln2_v<T>, log2_e = std::numbers::log2e_v<T>;
};

template <class V, class F = Format<LaneOf<V>>>
auto bits(V x) {
  return as_lanes<typename F::Word>(x);
}

template <class V, class F = Format<LaneOf<V>>>
V magnitude(V x) {
  return as_lanes<LaneOf<V>>(bits(x) & ~F::sign);
}

/// Negates `x` where `sign` has its sign bit set.
template <class V, class F = Format<LaneOf<V>>>
V times_sign(V x, V sign) {
  return as_lanes<LaneOf<V>>(bits(x) ^ (bits(sign) & F::sign));
}

template <class V, std::size_t N>
V polynomial(V x, const LaneOf<V> (&coefficients)[N]) {
  V sum = splat(coefficients[N - 1]);
  unrolled<N - 1>([&](auto i) { sum = mul_add(sum, x, splat(coefficients[N - 2 - i])); });
  return sum;
}

/// exp(x) = 2ⁿ (1 + fraction).
template <class V, class T = LaneOf<V>, class F = Format<T>>
struct Exponential {
  /// n + `offset`, which has the biased exponent of 2ⁿ in its low bits.
  V shifted, fraction;
  static constexpr T offset = F::shifter + F::bias;

  static Exponential reduced(V shifted, V r) {
    return {shifted, mul_add(r * r, polynomial(r, Coefficients<T>::expm1), r)};
  }
  static Exponential base_e(V x) {
    const V shifted = mul_add(x, splat(F::log2_e), splat(offset)), n = shifted - offset;
    return reduced(shifted, mul_add(n, splat(-F::ln2_low), mul_add(n, splat(-F::ln2_high), x)));
  }
  /// Loses about n ulp, for callers whose result depends less and less on it as n grows.
  static Exponential rough(V x) {
    const V shifted = mul_add(x, splat(F::log2_e), splat(offset));
    return reduced(shifted, mul_add(shifted - offset, splat(-F::ln2), x));
  }
  static Exponential base_2(V x) {
    const V shifted = x + offset;
    return reduced(shifted, (x - (shifted - offset)) * F::ln2);
  }

  // These three need 2ⁿ to be a normal number.
  V power() const { return as_lanes<LaneOf<V>>(bits(shifted) << F::mantissa); }
  V value() const { return (fraction + 1) * power(); }
  V minus_one() const { return mul_add(fraction, power(), power() - 1); }

  /// Scales in two steps, to reach denormals and infinity.
  V any_value() const {
    const V n = shifted - offset, half = mul_add(n, splat(T{0.5}), splat(offset));
    return Exponential{half, fraction}.value() *
           Exponential{n - (half - offset) + offset, {}}.power();
  }
};

/// `doubling` is the step in x that doubles the result.
template <class V, class Split, class T = LaneOf<V>, class F = Format<T>>
V exponential(V x, T doubling, Split split) {
  if (!any(magnitude(x) > (F::bias - 2) * doubling)) [[likely]] {
    return split(x).value();
  }
  // Lanes that underflow to 0 skip the arithmetic, which is slow for them on some processors.
  const auto vanishes = x < (F::bias + F::mantissa + 1) * -doubling;
  const V rest = select(vanishes, V{}, x);
  // A mask's -∞ is common, and denormal or infinite results are not.
  if (!any(magnitude(rest) > (F::bias - 2) * doubling))
    return select(vanishes, V{}, split(rest).value());
  const V bounded = smaller(splat((F::bias + 2) * doubling), rest);
  return select(vanishes, V{}, split(bounded).any_value());
}

template <class V, class F = Format<LaneOf<V>>>
V exp(V x) {
  return exponential(x, F::ln2, [](V y) { return Exponential<V>::base_e(y); });
}

template <class V>
V exp2(V x) {
  return exponential(x, LaneOf<V>{1}, [](V y) { return Exponential<V>::base_2(y); });
}

template <class V, class T = LaneOf<V>, class F = Format<T>>
V expm1(V x) {
  constexpr T limit = (F::mantissa + 4) * F::ln2;  // Beyond it, one of the two terms is lost.
  const V near = x == 0 ? x : Exponential<V>::base_e(larger(splat(-limit), x)).minus_one();
  return any(x > limit) ? (x > limit ? exp(x) : near) : near;
}

/// exp(size) / 2, which is finite a little longer than exp(size).
template <class V, class F = Format<LaneOf<V>>>
V half_exp(V size) {
  Exponential<V> split = Exponential<V>::base_e(smaller(splat((F::bias + 3) * F::ln2), size));
  split.shifted -= 1;
  return split.any_value();
}

template <class V, class T = LaneOf<V>>
V cosh(V x) {
  const V half = half_exp(magnitude(x));
  return half + T{0.25} / half;
}

template <class V, class T = LaneOf<V>>
V sinh(V x) {
  // Past this, exp(-size) is lost beside exp(size).
  constexpr T far = 22;
  const V size = magnitude(x), t = Exponential<V>::base_e(smaller(splat(far), size)).minus_one();
  const V near = T{0.5} * (t + t / (t + 1));
  return times_sign(any(size > far) ? (size > far ? half_exp(size) : near) : near, x);
}

template <class V, class T = LaneOf<V>, class F = Format<T>>
V tanh(V x) {
  constexpr T saturation = F::single ? 10 : 20;
  const V size = smaller(splat(saturation), magnitude(x));
  const V t = Exponential<V>::rough(size + size).minus_one();
  return times_sign(t / (t + 2), x);
}

template <class V, class C = Coefficients<LaneOf<V>>>
V erf(V x) {
  const V size = smaller(splat(C::erf_saturation), magnitude(x));
  const V near = mul_add(size, polynomial(size * size, C::erf_near), size);
  const Exponential<V> erfc = Exponential<V>::rough(polynomial(size - 1, C::erf_far));
  return times_sign(select(size > 1, -erfc.minus_one(), near), x);
}

/// log(x) = exponent · ln(2) + rest, for a positive and finite x.
template <class V, class T = LaneOf<V>, class F = Format<T>>
struct Logarithm {
  V exponent, rest;

  /// The exponent and the f of x = 2^exponent · (1 + f).
  static std::pair<V, V> split(V x) {
    // Moves the boundary between exponents from 1 to √½.
    const auto low = bits(splat(std::numbers::sqrt2_v<T> / 2)), one = bits(splat(T{1}));
    const auto biased = (bits(x) + (one - low)) >> F::mantissa;
    return {as_lanes<LaneOf<V>>(biased + bits(splat(F::shifter))) - (F::shifter + F::bias),
            as_lanes<LaneOf<V>>(bits(x) + one - (biased << F::mantissa)) - 1};
  }
  static Logarithm of_normal(V x) {
    const auto [whole, f] = split(x);
    const V s = f / (f + 2), z = s * s;
    // log(1 + f) = 2 atanh(s), and 2s = f - sf keeps the leading term exact.
    return {whole, mul_add(s, mul_add(z, polynomial(z, Coefficients<T>::log), -f), f)};
  }
  V base_e() const {
    return mul_add(exponent, splat(F::ln2_high), mul_add(exponent, splat(F::ln2_low), rest));
  }
  V base_2() const { return mul_add(rest, splat(F::log2_e), exponent); }
  V base_10() const {
    // The high part's product with any exponent is exact, and so are the results at powers of ten.
    constexpr T high = 0x1.344p-2, low = 0x1.3509f79fef312p-18;
    const V small = mul_add(rest, splat(std::numbers::log10e_v<T>), exponent * low);
    return mul_add(exponent, splat(high), small);
  }
};

template <class V, class Join, class T = LaneOf<V>, class F = Format<T>>
V logarithm(V x, Join join) {
  // Read as unsigned, all but positive normal numbers lie above this span.
  const auto least = bits(splat(F::least_normal));
  if (!any(bits(x) - least > bits(splat(F::infinity)) - least - 1)) [[likely]] {
    return join(Logarithm<V>::of_normal(x));
  }
  const auto denormal = x < F::least_normal;
  Logarithm<V> parts = Logarithm<V>::of_normal(select(denormal, x * T{0x1p64}, x));
  parts.exponent = select(denormal, parts.exponent - 64, parts.exponent);
  const V outside = select(x < 0, V(splat(F::nan)), select(denormal, V(splat(-F::infinity)), x));
  return select((x > 0) & (x < F::infinity), join(parts), outside);
}

template <class V>
V log(V x) {
  return logarithm(x, [](Logarithm<V> parts) { return parts.base_e(); });
}

template <class V>
V log2(V x) {
  return logarithm(x, [](Logarithm<V> parts) { return parts.base_2(); });
}

template <class V>
V log10(V x) {
  return logarithm(x, [](Logarithm<V> parts) { return parts.base_10(); });
}

template <class V>
V log1p(V x) {
  const V sum = x + 1;
  const V result = logarithm(sum, [&](Logarithm<V> parts) {
    parts.rest += (x - (sum - 1)) / sum;  // What rounding the sum lost.
    return parts.base_e();
  });
  return x == 0 ? x : result;
}

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
