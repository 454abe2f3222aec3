// Powers of doubles. The exponent magnifies the logarithm's error up to 700 times, so the work is
// done in pairs of doubles. That also makes a power exact whenever a double holds it.
#include "kernels/cpu/isa/vector_math.hpp"
#include "kernels/cpu/isa_parts.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {

// What a product rounds away can only be had from a fused one.
#if defined(__AVX2__) || defined(__aarch64__)
namespace {

using Doubles = Vector<double>;

/// The number `high + low`, where `low` is what rounding left out.
struct Precise {
  Doubles high, low;

  /// `large` is 0, or at least as large as `small`.
  static Precise sum(Doubles large, Doubles small) {
    const Doubles rounded = large + small;
    return {rounded, (large - rounded) + small};
  }
  Precise operator*(Doubles b) const {
    const Doubles rounded = high * b;
    return {rounded, mul_add(low, b, mul_add(high, b, -rounded))};
  }
  Precise operator*(Precise b) const {
    const Precise part = *this * b.high;
    return {part.high, mul_add(high, b.low, part.low)};
  }
};

/// Of a positive normal number: exponent · ln(2) + 2s + 2s³/3 + 2s⁵/5 + …, for s = f / (2 + f).
Precise precise_log(Doubles x) {
  static constexpr double series[] = {2. / 5,  2. / 7,  2. / 9,  2. / 11, 2. / 13,
                                      2. / 15, 2. / 17, 2. / 19, 2. / 21, 2. / 23};
  const auto [exponent, f] = Logarithm<Doubles>::split(x);
  const Precise divisor = Precise::sum(splat(2.0), f);
  const auto inverse = 1 / divisor.high, rough = f * inverse;
  const Precise s{rough, mul_add(-rough, divisor.low, mul_add(-rough, divisor.high, f)) * inverse};
  const Precise square = s * s, cube = square * s;
  const Precise third = cube * Precise{splat(2. / 3), splat(0x1.5555555555555p-55)};
  const Precise first = Precise::sum(exponent * Format<double>::ln2_high, 2 * s.high),
                second = Precise::sum(first.high, third.high);
  // The terms after the cube see s.low through their slope, which is nearly 2s⁴.
  const Doubles slope = mul_add(square.high, square.high + square.high, splat(2.0));
  const auto small =
      mul_add(exponent, splat(Format<double>::ln2_low), mul_add(s.low, slope, third.low));
  return Precise::sum(second.high, mul_add(cube.high * square.high, polynomial(square.high, series),
                                           small + (first.low + second.low)));
}

/// The result must be a normal number.
Doubles precise_exp(Precise x) {
  using Scale = Exponential<Doubles>;
  const auto shifted = mul_add(x.high, splat(Format<double>::log2_e), splat(Scale::offset)),
             n = shifted - Scale::offset;
  const Precise r = Precise::sum(mul_add(n, splat(-Format<double>::ln2_high), x.high),
                                 mul_add(n, splat(-Format<double>::ln2_low), x.low)),
                line = Precise::sum(splat(1.0), r.high);
  const auto curve = mul_add(r.high * r.high, polynomial(r.high, Coefficients<double>::expm1),
                             mul_add(r.low, line.high, line.low));
  return (line.high + curve) * Scale{shifted, {}}.power();
}

/// Given the logarithm of the power's size. The C library takes the lanes that aren't usual.
Doubles power_from(Precise logarithm, Doubles base, Doubles exponent) {
  Doubles power = precise_exp(logarithm);
  const Doubles size = magnitude(base);
  const auto is_usual = (magnitude(logarithm.high) < 700) & (size >= Format<double>::least_normal) &
                        (size < Format<double>::infinity);
  if (!any(~(is_usual & (base > 0)))) return power;
  for (std::int64_t i = 0; any(~is_usual) && i < lanes<double>; ++i) {
    if (is_usual[i] == 0) power[i] = __builtin_pow(size[i], exponent[i]);
  }
  return VectorMath::signed_power(power, base, exponent);
}

/// In two passes, since a processor can't look far enough ahead to overlap chains as long as both.
[[gnu::flatten]] void power_loop(const void* const* operands, void* result, std::int64_t count) {
  constexpr std::int64_t width = lanes<double>, at_once = 16 * width;
  const auto *const bases = static_cast<const double*>(operands[0]), *const exponents =
                                                                         static_cast<const double*>(
                                                                             operands[1]);
  const auto read = [&](const double* from, std::int64_t i) {
    if (i + width <= count) return load(from + i);
    return first_lanes<double>(count - i) ? load_first(from + i, count - i) : splat(1.0);
  };
  for (std::int64_t first = 0; first < count; first += at_once) {
    const std::int64_t end = at_most(first + at_once, count);
    Precise logarithms[at_once / width], *next = logarithms;
    for (std::int64_t i = first; i < end; i += width)
      *next++ = precise_log(magnitude(read(bases, i))) * read(exponents, i);
    next = logarithms;
    for (std::int64_t i = first; i < end; i += width) {
      store_first(power_from(*next++, read(bases, i), read(exponents, i)),
                  static_cast<double*>(result) + i, at_most(end - i, width));
    }
  }
}

}  // namespace

TileFunction find_power_of_doubles() { return power_loop; }
#else
TileFunction find_power_of_doubles() { return nullptr; }
#endif

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
