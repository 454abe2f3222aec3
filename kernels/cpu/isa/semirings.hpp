// The semirings on vectors: `step` folds one more term in, and `fold` joins two partial results.
#pragma once
#include "kernels/cpu/contraction/matrix_kernels.hpp"
#include "kernels/cpu/isa/lanes.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {

/// `ForRows` is the ring that a tile of so many rows uses.
template <class Ring>
struct Sums {
  template <std::int64_t Rows>
  using ForRows = Ring;
  static constexpr double neutral = 0;
  static constexpr auto fold = [](auto a, auto b) { return a + b; };
};

struct PlusTimes : Sums<PlusTimes> {
  struct Pinned;
  /// The wide tiles of one or two rows have to take their factors straight from memory.
  template <std::int64_t Rows>
  using ForRows = std::conditional_t<(Rows > 2), Pinned, PlusTimes>;

  template <class V>
  static V step(V total, V a, V b) {
    if constexpr (std::is_integral_v<LaneOf<V>>) {
      return a * b + total;
    } else {
      return mul_add(a, b, total);
    }
  }
};

/// Keeps an accumulator in its register. Left to itself, GCC has an FMA overwrite a factor, runs
/// out of registers, and passes accumulators through the stack, which costs a tile 7%.
struct PlusTimes::Pinned : Sums<Pinned> {
  template <class V>
  static V step(V total, V a, V b) {
#ifdef __AVX2__
    if constexpr (std::is_same_v<LaneOf<V>, float>) {
      asm("vfmadd231ps %2, %1, %0" : "+v"(total) : "v"(a), "v"(b));
      return total;
    } else if constexpr (std::is_same_v<LaneOf<V>, double>) {
      asm("vfmadd231pd %2, %1, %0" : "+v"(total) : "v"(a), "v"(b));
      return total;
    }
#endif
    return PlusTimes::step(total, a, b);
  }
};

/// `Row` is `ops::Max` or `ops::Min`. Keeping NaN doubles the instructions in a step.
template <class Row, bool KeepsNan>
struct Tropical {
  /// For the rows left over after whole tiles, where one kernel for both keeps the build short.
  template <std::int64_t Rows>
  using ForRows = Tropical<Row, KeepsNan || Rows != tile_rows>;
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
