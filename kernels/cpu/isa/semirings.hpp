// The semirings on vectors: `step` folds one more term in, and `fold` joins two partial results.
#pragma once
#include "kernels/cpu/contraction/matrix_kernels.hpp"
#include "kernels/cpu/isa/lanes.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {

struct Sums {
  static constexpr double neutral = 0;
  static constexpr auto fold = [](auto a, auto b) { return a + b; };
};

struct PlusTimes : Sums {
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
struct PinnedPlusTimes : Sums {
  template <class V>
  static V step(V total, V a, V b) {
#ifdef __AVX2__
    if constexpr (std::is_same_v<LaneOf<V>, float>) {  // NOLINT(bugprone-branch-clone)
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

/// The ring that a tile of so many rows uses.
template <class Ring, std::int64_t Rows>
struct RingOfTile : std::type_identity<Ring> {};
/// The wide tiles of one or two rows have to take their factors straight from memory.
template <std::int64_t Rows>
struct RingOfTile<PlusTimes, Rows> : std::conditional<(Rows > 2), PinnedPlusTimes, PlusTimes> {};
/// For the rows left over after whole tiles, one kernel for both keeps the build short.
template <class Row, std::int64_t Rows>
struct RingOfTile<Tropical<Row, false>, Rows>
    : std::type_identity<Tropical<Row, Rows != tile_rows>> {};

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
