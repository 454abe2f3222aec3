// The folds that carry several values.
#pragma once
#include <cstdint>

namespace weft::detail {

/// Each has the parts that its comment lists, and says what tuple one element x is.
enum class TupleFold : std::uint8_t {
  /// The first place of the extreme, and the extreme: (its place, x). A NaN beats any number.
  first_maximum,
  first_minimum,
  /// The sum s, Σ (x - p)², Σ (x - p) and the count n, where p is s / n as rounded: (x, 0, 0, 1).
  /// The third part keeps that rounding out of the squares, however large the mean is.
  moments,
  /// The maximum m, and the sum of exp(x - m): (x, 1). That sum is only sure to be positive if m
  /// isn't finite.
  exponentials
};

inline constexpr int most_tuple_parts = 4;

constexpr bool finds_place(TupleFold fold) { return fold <= TupleFold::first_minimum; }

}  // namespace weft::detail
