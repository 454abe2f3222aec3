// The semirings on vectors: `step` folds one more term in, and `fold` joins two partial results.
#pragma once
#include "kernels/cpu/isa/lanes.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {

struct PlusTimes {
  using Edge = PlusTimes;
  static constexpr double neutral = 0;
  template <class V>
  static V step(V total, V a, V b) {
    if constexpr (std::is_integral_v<LaneOf<V>>) {
      return a * b + total;
    } else {
      return mul_add(a, b, total);
    }
  }
  static constexpr auto fold = [](auto a, auto b) { return a + b; };
};

/// `Row` is `ops::Max` or `ops::Min`. Keeping NaN doubles the instructions in a step.
template <class Row, bool KeepsNan>
struct Tropical {
  /// For the rows left over after whole tiles, where one kernel for both keeps the build short.
  using Edge = Tropical<Row, true>;
  static constexpr double neutral = Row::neutral;
  template <class V>
  static V step(V total, V a, V b) {
    const V term = a + b, best = neutral < 0 ? larger(term, total) : smaller(term, total);
    if constexpr (KeepsNan) {
      using Mask = decltype(a < b);
      // NOLINTNEXTLINE(misc-redundant-expression): true for NaN, and all ones is a NaN.
      return bits_as<V>(bits_as<Mask>(best) | (term != term));
    } else {
      return best;
    }
  }
  static constexpr auto fold = Row::simd;
};

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
