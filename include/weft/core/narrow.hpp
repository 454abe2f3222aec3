// Element types that C++ lacks. The narrow ones are for storage: arithmetic widens them first.
#pragma once
#include <bit>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace weft {
namespace detail {

/// Rounds to odd, so that rounding the float again gives what one rounding of `value` would.
template <class Number>
constexpr float round_to_odd(Number value) {
  if constexpr (std::is_integral_v<Number>) {
    if constexpr (sizeof(Number) >= 8) {
      // A double holds 53 bits, so a larger number is first rounded to odd at its twelfth.
      constexpr Number exact = Number{1} << 53U, low = 0x7ff;
      const bool is_large = value >= exact || (std::is_signed_v<Number> && ~value >= exact);
      const Number odd = (value | ((value & low) + low)) & ~low;
      value = is_large ? odd : value;
    }
    return round_to_odd(static_cast<double>(value));
  } else {
    const auto nearest = static_cast<float>(value);
    // Without branches, which random values would mispredict.
    const auto bits = std::bit_cast<std::uint32_t>(nearest);
    const std::uint32_t below = nearest < value ? 1 : 0, above = nearest > value ? 1 : 0,
                        negative = bits >> 31U, overshot = (below & negative) | (above & ~negative);
    return std::bit_cast<float>((bits - overshot) | below | above);
  }
}

/// A binary float. Without `HasInfinity`, only the all-ones pattern is NaN and overflow gives it.
template <class Bits, unsigned Exponent, unsigned Mantissa, bool HasInfinity>
class SmallFloat {
 public:
  SmallFloat() = default;
  SmallFloat(const SmallFloat&) = default;
  // As for built-in types, so that `array(0) = 2`, which would change nothing, doesn't compile.
  SmallFloat& operator=(const SmallFloat&) & = default;
  constexpr SmallFloat(float value) : bits_(encode(value)) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  constexpr SmallFloat(Number value) : bits_(encode(round_to_odd(value))) {}

  static constexpr SmallFloat from_bits(Bits bits) { return std::bit_cast<SmallFloat>(bits); }
  constexpr Bits bits() const { return bits_; }

  constexpr operator float() const {
    const std::uint32_t magnitude = bits_ & all_ones;
    std::uint32_t wide = (magnitude << dropped) + rebias;
    if (magnitude >= overflow) wide = HasInfinity ? wide | 0x7f800000U : 0x7fc00000U;
    if (magnitude < (1U << Mantissa) && Exponent < 8) {
      wide = std::bit_cast<std::uint32_t>(std::bit_cast<float>(subnormal_unit + magnitude) -
                                          std::bit_cast<float>(subnormal_unit));
    }
    return std::bit_cast<float>(wide | (std::uint32_t{bits_} >> (Exponent + Mantissa)) << 31U);
  }

 private:
  static constexpr std::uint32_t dropped = 23 - Mantissa;
  static constexpr std::uint32_t rebias = (128 - (1U << (Exponent - 1))) << 23U;
  static constexpr std::uint32_t all_ones = (1U << (Exponent + Mantissa)) - 1;
  static constexpr std::uint32_t overflow =
      HasInfinity ? all_ones >> Mantissa << Mantissa : all_ones;
  // The float whose last place is our smallest subnormal: adding it makes the FPU do the rounding.
  static constexpr std::uint32_t subnormal_unit = rebias + ((dropped + 1) << 23U);

  static constexpr Bits encode(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = wide & 0x7fffffffU;
    const std::uint32_t half_to_even = (1U << (dropped - 1)) - 1 + ((magnitude >> dropped) & 1U);
    std::uint32_t narrow = (magnitude - rebias + half_to_even) >> dropped;
    if (magnitude < rebias + (1U << 23U) && Exponent < 8) {
      const float sum = std::bit_cast<float>(magnitude) + std::bit_cast<float>(subnormal_unit);
      narrow = std::bit_cast<std::uint32_t>(sum) - subnormal_unit;
    }
    if (narrow > overflow) narrow = overflow;
    if (magnitude > 0x7f800000U) narrow = all_ones;
    return static_cast<Bits>(narrow | (wide >> 31U) << (Exponent + Mantissa));
  }

  Bits bits_;
};

/// An integer that wraps to `Width` bits. Arrays pack two 4-bit values into a byte.
template <class Byte, unsigned Width>
class SmallInteger {
 public:
  SmallInteger() = default;
  SmallInteger(const SmallInteger&) = default;
  SmallInteger& operator=(const SmallInteger&) & = default;
  template <class Number>
    requires std::is_arithmetic_v<Number>
  constexpr SmallInteger(Number value) {
    const auto top = static_cast<Byte>(static_cast<std::int64_t>(value) << (8 - Width));
    value_ = static_cast<Byte>(top >> (8 - Width));
  }
  constexpr operator int() const { return value_; }

 private:
  Byte value_;
};

}  // namespace detail

using f16 = detail::SmallFloat<std::uint16_t, 5, 10, true>;
using bf16 = detail::SmallFloat<std::uint16_t, 8, 7, true>;
using f8e4m3 = detail::SmallFloat<std::uint8_t, 4, 3, false>;
using f8e5m2 = detail::SmallFloat<std::uint8_t, 5, 2, true>;
using i4 = detail::SmallInteger<std::int8_t, 4>;
using u4 = detail::SmallInteger<std::uint8_t, 4>;

/// The codes of a quantised array, whose values are (code - zero_point) * scale.
using qi8 = detail::SmallInteger<std::int8_t, 8>;
using qu8 = detail::SmallInteger<std::uint8_t, 8>;

struct Quantisation {
  float scale = 1;
  std::int32_t zero_point = 0;
};

/// A complex number of two halves.
class c16 {
 public:
  c16() = default;
  c16(const c16&) = default;
  c16& operator=(const c16&) & = default;
  // Each part goes straight to a half, and so is rounded once.
  template <class Real, class Imag = float>
    requires std::is_convertible_v<Real, float> && std::is_convertible_v<Imag, float>
  constexpr c16(Real real, Imag imag = 0) : real_(real), imag_(imag) {}
  template <class Part>
  constexpr c16(std::complex<Part> value) : c16(value.real(), value.imag()) {}
  constexpr operator std::complex<float>() const { return {real_, imag_}; }
  constexpr float real() const { return real_; }
  constexpr float imag() const { return imag_; }

 private:
  f16 real_, imag_;
};

/// 128 bits, as Threefry's keys, counters and results. Word 0 is the lowest.
struct uint4x32 {
  std::uint32_t words[4];

  uint4x32() = default;
  constexpr uint4x32(std::uint32_t w0, std::uint32_t w1, std::uint32_t w2, std::uint32_t w3)
      : words{w0, w1, w2, w3} {}
  constexpr explicit uint4x32(std::uint64_t low)
      : words{static_cast<std::uint32_t>(low), static_cast<std::uint32_t>(low >> 32U), 0, 0} {}
  constexpr std::uint32_t operator[](std::size_t i) const { return words[i]; }
  friend constexpr bool operator==(const uint4x32&, const uint4x32&) = default;
};

}  // namespace weft
