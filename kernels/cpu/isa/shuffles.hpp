// Operations across the lanes of vectors.
#pragma once
#include "kernels/cpu/isa/lanes.hpp"

#include <bit>

namespace weft::detail::cpu::WEFT_DETAIL_ISA {

/// Lane i of the result is lane `Pick(i)` of `a` followed by `b`.
template <auto Pick, class V>
V shuffle(V a, V b) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return __builtin_shufflevector(a, b, Pick(I)...);
  }(std::make_index_sequence<sizeof(V) / sizeof(LaneOf<V>)>{});
}

/// Folds as a tree the lanes that are a multiple of `Kept` apart.
template <std::size_t Kept, class V, class Fold, std::size_t Distance = lanes<LaneOf<V>> / 2>
V fold_down_to(V value, Fold fold) {
  if constexpr (Distance < Kept) {
    return value;
  } else {
    const V partner = shuffle<[](std::size_t i) { return i ^ Distance; }>(value, value);
    return fold_down_to<Kept, V, Fold, Distance / 2>(fold(value, partner), fold);
  }
}

template <class V, class Fold>
LaneOf<V> fold_lanes(V value, Fold fold) {
  return fold_down_to<1>(value, fold)[0];
}

/// The lanes in 128 bits, within which shuffles are cheapest.
template <class T>
inline constexpr std::size_t group_lanes = 16 / sizeof(T);

/// Alternates the lanes of one half of each group of `a` and of `b`.
template <std::size_t Half, class V>
V interleave(V a, V b) {
  return shuffle<[](std::size_t i) {
    constexpr std::size_t group = group_lanes<LaneOf<V>>;
    return i / group * group + Half * group / 2 + i % group / 2 +
           i % 2 * sizeof(V) / sizeof(LaneOf<V>);
  }>(a, b);
}

/// Alternates the even (0) or the odd (1) blocks of `Size` lanes of `a` and of `b`.
template <std::size_t Size, std::size_t Odd, class V>
V alternate(V a, V b) {
  return shuffle<[](std::size_t i) {
    return (i & ~Size) + Odd * Size + ((i & Size) != 0 ? lanes<LaneOf<V>> : 0);
  }>(a, b);
}

template <class T>
struct Four {
  T values[4];
};

/// `fold_lanes` of four vectors at once, for less than half the instructions.
template <class V, class Fold, class T = LaneOf<V>>
Four<T> fold_lanes_of_four(const V (&vectors)[4], Fold fold) {
  const auto pair = [&](V a, V b) { return fold(interleave<0>(a, b), interleave<1>(a, b)); };
  const auto across_groups = [&](V total) {
    unrolled<std::countr_zero(lanes<T> / group_lanes<T>)>([&](auto round) {
      constexpr std::size_t size = group_lanes<T> << decltype(round)::value;
      total = fold(total, alternate<size, 1>(total, total));
    });
    return total;
  };
  if constexpr (group_lanes<T> == 4) {
    const V all = across_groups(pair(pair(vectors[0], vectors[2]), pair(vectors[1], vectors[3])));
    return {all[0], all[1], all[2], all[3]};
  } else {
    const V low = across_groups(pair(vectors[0], vectors[1]));
    const V high = across_groups(pair(vectors[2], vectors[3]));
    return {low[0], low[1], high[0], high[1]};
  }
}

/// Transposes each square that a group of lanes makes with as many rows.
template <class V, std::size_t Rows>
void transpose_groups(V (&rows)[Rows]) {
  constexpr std::size_t group = group_lanes<LaneOf<V>>;
  unrolled<std::countr_zero(group)>([&](auto /*round*/) {
    V mixed[Rows];
    unrolled<Rows>([&](auto i) {
      constexpr std::size_t row = decltype(i)::value, first = row / group * group + row % group / 2;
      mixed[row] = interleave<row % 2>(rows[first], rows[first + group / 2]);
    });
    unrolled<Rows>([&](auto i) { rows[i] = mixed[i]; });
  });
}

template <class T>
void transpose(Vector<T> (&rows)[lanes<T>]) {
  constexpr std::size_t group = group_lanes<T>;
  transpose_groups(rows);
  unrolled<std::countr_zero(lanes<T> / group)>([&](auto round) {
    unrolled<lanes<T>>([&](auto i) {
      constexpr std::size_t size = group << decltype(round)::value, row = decltype(i)::value;
      if constexpr ((row & size) == 0) {
        const Vector<T> upper = rows[row], lower = rows[row + size];
        rows[row] = alternate<size, 0>(upper, lower);
        rows[row + size] = alternate<size, 1>(upper, lower);
      }
    });
  });
}

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
