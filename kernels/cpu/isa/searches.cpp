// Finds the first place of an extreme along the lines of a tile.
#include "kernels/cpu/isa/shuffles.hpp"
#include "kernels/cpu/isa_parts.hpp"

#include <limits>

namespace weft::detail::cpu::WEFT_DETAIL_ISA {
namespace {

template <class T>
Vector<T> lane_numbers() {
  return []<std::size_t... I>(std::index_sequence<I...>) {
    return Vector<T>{I...};
  }(std::make_index_sequence<lanes<T>>{});
}

/// An extreme is NaN if any element is.
template <class X>
auto is_extreme(X x, X extreme) {
  return (x == extreme) | (x != x);  // NOLINT(misc-redundant-expression)
}

template <class T>
[[gnu::flatten]] void find_along_rows(const void* tile, std::int64_t rows, std::int64_t columns,
                                      std::int64_t row_stride, const void* leading, void* result,
                                      std::size_t /*plane_bytes*/) {
  for (std::int64_t r = 0; r < rows; ++r) {
    const T* const row = static_cast<const T*>(tile) + r * row_stride;
    const T extreme = static_cast<const T*>(leading)[r];
    std::int64_t i = 0;
    // NOLINTNEXTLINE(misc-redundant-expression): tests for NaN, which equals nothing.
    for (; extreme == extreme && i + 8 * lanes<T> < columns; i += 8 * lanes<T>) {
      auto is_here = load(row + i) == extreme;
      WEFT_UNROLLED_FOR(v, 7) is_here |= load(row + i + (v + 1) * lanes<T>) == extreme;
      if (any(is_here)) break;
    }
    while (i + lanes<T> < columns && !any(is_extreme(load(row + i), splat(extreme)))) i += lanes<T>;
    // Without a branch, which would be mispredicted for each row. Lanes past the row come too late.
    const Vector<T> x = load_first(row + i, at_most(columns - i, lanes<T>));
    const Vector<T> places = is_extreme(x, splat(extreme)) ? lane_numbers<T>() : splat(T{lanes<T>});
    const T lane = fold_lanes(places, [](auto a, auto b) { return a < b ? a : b; });
    static_cast<std::int64_t*>(result)[r] = i + static_cast<std::int64_t>(lane);
  }
}

template <class T>
[[gnu::flatten]] void find_along_columns(const void* tile, std::int64_t rows, std::int64_t columns,
                                         std::int64_t row_stride, const void* leading, void* result,
                                         std::size_t /*plane_bytes*/) {
  for (std::int64_t i = 0; i < columns; i += lanes<T>) {
    const std::int64_t count = at_most(columns - i, lanes<T>);
    const Vector<T> extreme = load_first(static_cast<const T*>(leading) + i, count);
    decltype(extreme < extreme) places{};
    for (std::int64_t r = rows; r-- > 0;) {
      const Vector<T> x = load_first(static_cast<const T*>(tile) + r * row_stride + i, count);
      places = is_extreme(x, extreme) ? decltype(places){} + static_cast<std::int32_t>(r) : places;
    }
    for (std::int64_t lane = 0; lane < count; ++lane)
      static_cast<std::int64_t*>(result)[i + lane] = places[lane];
  }
}

/// Each lane keeps its extreme, and the first group of four vectors that had it. Only one group is
/// looked at again, unless the row has a NaN.
template <class T, bool Largest>
[[gnu::flatten]] void search_rows(const void* tile, std::int64_t rows, std::int64_t columns,
                                  std::int64_t row_stride, void* extremes, std::int64_t* places) {
  using V = Vector<T>;
  constexpr std::int64_t group = 4 * lanes<T>;
  static_assert(group <= least_searched_row);
  const auto best_of = [](V a, V b) { return Largest ? larger(a, b) : smaller(a, b); };
  for (std::int64_t r = 0; r < rows; ++r) {
    const T* const row = static_cast<const T*>(tile) + r * row_stride;
    V best = load(row), starts{}, start{};
    decltype(best < best) has_nan{};
    const auto take = [&](const T* from) {
      V x[4];
      WEFT_UNROLLED_FOR(v, 4) x[v] = load(from + v * lanes<T>);
      has_nan |= either_is_nan(x[0], x[1]) | either_is_nan(x[2], x[3]);
      const V here = best_of(best_of(x[0], x[1]), best_of(x[2], x[3]));
      starts = (Largest ? here > best : here < best) ? start : starts;
      best = best_of(best, here);
    };
    // A tile is far too short for a float to miscount it. The last group overlaps.
    for (std::int64_t i = 0; i + group < columns; i += group, start += T{group}) take(row + i);
    start = splat(static_cast<T>(columns - group));
    take(row + columns - group);
    const T extreme =
        any(has_nan) ? std::numeric_limits<T>::quiet_NaN() : fold_lanes(best, best_of);
    const V firsts = any(has_nan) ? V{} : best == extreme ? starts : start;
    const auto first =
        static_cast<std::int64_t>(fold_lanes(firsts, [](V a, V b) { return smaller(a, b); }));
    find_along_rows<T>(row + first, 1, any(has_nan) ? columns : group, 0, &extreme, places + r, 0);
    places[r] += first;
    static_cast<T*>(extremes)[r] = extreme;
  }
}

template <class T>
TupleFunction finder(bool each_row) {
  return each_row ? find_along_rows<T> : find_along_columns<T>;
}

}  // namespace

TupleFunction find_place_function(Type compute, bool each_row) {
  if (compute == Type::f32) return finder<float>(each_row);
  if (compute == Type::f64) return finder<double>(each_row);
  // The signs of integers make no difference to a search.
  const bool is_narrow = compute == Type::i32 || compute == Type::u32;
  return is_narrow ? finder<std::int32_t>(each_row) : finder<std::int64_t>(each_row);
}

SearchFunction find_search(TupleFold fold, Type compute) {
  if (fold != TupleFold::first_maximum && fold != TupleFold::first_minimum) return nullptr;
  const bool largest = fold == TupleFold::first_maximum;
  if (compute == Type::f32) return largest ? search_rows<float, true> : search_rows<float, false>;
  if (compute != Type::f64) return nullptr;
  return largest ? search_rows<double, true> : search_rows<double, false>;
}

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
