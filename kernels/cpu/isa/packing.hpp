// Copies part of an operand into the panels that the microkernels read in order.
#pragma once
#include "kernels/cpu/contraction/matrix_kernels.hpp"
#include "kernels/cpu/isa/shuffles.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {

inline bool are_adjacent(const std::int64_t* offsets, std::int64_t count) {
  std::int64_t differences = 0;
  for (std::int64_t i = 1; i < count; ++i) differences |= offsets[i] - offsets[0] - i;
  return differences == 0;
}

/// Calls `visit(offset, k)` for each point of k.
template <class T, class Visit>
void for_each_depth(const Lines<T>& lines, Visit visit) {
  const std::int64_t step = lines.step;
  std::int64_t k = 0;
  for (const Run* run = lines.runs; run != lines.runs + lines.run_count; ++run) {
    const std::int64_t end = k + run->length;
    for (std::int64_t at = run->offset; k < end; ++k, at += step) visit(at, k);
  }
}

/// Whether a vector's worth of runs from this one on are alike, and each starts one element later.
template <class T>
bool lie_side_by_side(const Run* run, const Run* end) {
  if (end - run < lanes<T>) return false;
  std::int64_t differences = 0;
  for (std::int64_t i = 1; i < lanes<T>; ++i)
    differences |= (run[i].offset - run->offset - i) | (run[i].length - run->length);
  return differences == 0;
}

/// Up to a vector's worth of lines, which take `Slots` of the `Width` places at each k.
template <class T, std::int64_t Width, std::int64_t Slots>
void pack_vector(const Lines<T>& lines, const std::int64_t* offsets, std::int64_t count, T* to) {
  const auto put = [to](Vector<T> value, std::int64_t k) {
    if constexpr (Width <= lanes<T>) {
      store(value, to + k * Width);  // The next k overwrites the excess.
    } else {
      store_first(value, to + k * Width, Slots);
    }
  };
  if (count <= 0) {
    for_each_depth(lines, [&](std::int64_t /*at*/, std::int64_t k) { put(Vector<T>{}, k); });
    return;
  }
  if (are_adjacent(offsets, count)) {
    const T* const from = lines.base + offsets[0];
    for_each_depth(lines,
                   [&](std::int64_t at, std::int64_t k) { put(load_first(from + at, count), k); });
    return;
  }
  const T* from[lanes<T>];
  unrolled<lanes<T>>([&](auto i) { from[i] = lines.base + offsets[at_most(i, count - 1)]; });
  const auto present = first_lanes<T>(count);
  const auto gather = [&](std::int64_t at, std::int64_t k) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      put(present ? Vector<T>{from[I][at]...} : Vector<T>{}, k);
    }(std::make_index_sequence<lanes<T>>{});
  };
  // Neighbours in memory go to the points of k that are `gap` apart.
  const auto turn = [&](std::int64_t at, std::int64_t k, std::int64_t gap) {
    Vector<T> square[lanes<T>];
    unrolled<lanes<T>>([&](auto i) { square[i] = load(from[i] + at); });
    transpose<T>(square);
    unrolled<lanes<T>>([&](auto i) {
      const Vector<T> value = present ? square[i] : Vector<T>{};
      gap == 1 ? put(value, k + i) : store_first(value, to + (k + i * gap) * Width, Slots);
    });
  };
  const Run* const last = lines.runs + lines.run_count;
  std::int64_t k = 0;
  for (const Run* run = lines.runs; run != last;) {
    const bool crosses = lines.step != 1 && lie_side_by_side<T>(run, last);
    const std::int64_t length = run->length, gap = crosses ? length : 1,
                       width = crosses ? 1 : lanes<T>;
    std::int64_t i = 0;
    for (; (crosses || lines.step == 1) && i + width <= length; i += width)
      turn(run->offset + i * lines.step, k + i, gap);
    for (; i < length; ++i) gather(run->offset + i * lines.step, k + i);
    run += crosses ? lanes<T> : 1;
    k += crosses ? lanes<T> * length : length;
  }
}

template <class T, std::int64_t Width>
[[gnu::flatten]] void pack(const Lines<T>& lines, std::int64_t depth, T* panels) {
  std::int64_t line = 0;
  if (are_adjacent(lines.offsets, lines.count)) {
    // Whole panels are copied one k at a time, which reads memory in order.
    const T* const from = lines.base + lines.offsets[0];
    line = lines.count / Width * Width;
    for_each_depth(lines, [&, whole = line](std::int64_t at, std::int64_t k) {
      // Rows this short end before the processor's prefetcher has found them.
      for (std::int64_t i = 0; i < whole; i += 64 / sizeof(T))
        __builtin_prefetch(from + at + 8 * lines.step + i);
      for (std::int64_t i = 0; i < whole; i += Width) {
        T* const to = panels + i * depth + k * Width;
        if constexpr (Width % lanes<T> == 0) {
          unrolled<Width / lanes<T>>(
              [&](auto v) { store(load(from + at + i + v * lanes<T>), to + v * lanes<T>); });
        } else {
          __builtin_memcpy(to, from + at + i, Width * sizeof(T));
        }
      }
    });
  }
  for (; line < lines.count; line += Width) {
    constexpr std::int64_t rest = Width % lanes<T>, whole = Width - rest;
    const auto part = [&]<std::int64_t Slots>(std::int64_t first) {
      pack_vector<T, Width, Slots>(lines, lines.offsets + at_most(line + first, lines.count),
                                   at_most(lines.count - line - first, Slots),
                                   panels + line * depth + first);
    };
    for (std::int64_t i = 0; i < whole; i += lanes<T>) part.template operator()<lanes<T>>(i);
    if constexpr (rest > 0) part.template operator()<rest>(whole);
  }
}

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
