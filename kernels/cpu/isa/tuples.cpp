// The second look at a tile that a tuple needs, while the tile is still in L1.
#include "kernels/cpu/isa/exponentials.hpp"
#include "kernels/cpu/isa/shuffles.hpp"
#include "kernels/cpu/isa/terms.hpp"
#include "kernels/cpu/isa_parts.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {
namespace {

template <DotTerm Term>
struct FromMean {
  static auto centre(auto sum, auto count) { return sum / count; }
  static auto add(auto sum, auto x, auto mean) { return add_term<Term>(sum, x, mean); }
  static auto total(auto sum, auto /*mean*/) { return sum; }
};

struct Exponentials {
  static auto centre(auto highest, auto /*count*/) { return highest; }
  static auto add(auto sum, auto x, auto highest) { return sum + exp(x - highest); }
  template <class V>
  static V total(V sum, V highest) {
    // NOLINTNEXTLINE(misc-redundant-expression): tests for a finite number.
    return highest - highest == 0 ? sum : V{} + 1;
  }
};

/// Four rows go together, as a bundle, and share the work across lanes.
template <class T, class Rule>
void sum_along_short_rows(const T* tile, std::int64_t rows, std::int64_t columns,
                          std::int64_t row_stride, const T* leading, T* result) {
  using V = Vector<T>;
  for (std::int64_t first = 0; first < rows; first += bundle_size) {
    const T* lines[bundle_size];
    Bundle<V> centres, sums(V{});
    WEFT_UNROLLED_FOR(r, bundle_size) {
      const std::int64_t row = at_most(first + r, rows - 1);
      lines[r] = tile + row * row_stride;
      centres.parts[r] = splat(Rule::centre(leading[row], static_cast<T>(columns)));
    }
    for (std::int64_t i = 0; i < columns; i += lanes<T>) {
      const std::int64_t count = at_most(columns - i, lanes<T>);
      const auto is_inside = first_lanes<T>(count);
      Bundle<V> x;
      WEFT_UNROLLED_FOR(r, bundle_size)
      x.parts[r] = is_inside ? load_first(lines[r] + i, count) : centres.parts[r];
      sums = select(is_inside, Rule::add(sums, x, centres), sums);
    }
    const Four<T> totals = fold_lanes_of_four(sums.parts, ops::Add::simd);
    WEFT_UNROLLED_FOR(r, bundle_size) {
      if (first + r < rows) result[first + r] = Rule::total(totals.values[r], centres.parts[r][0]);
    }
  }
}

template <class T, class Rule>
[[gnu::flatten]] void sum_along_rows(const void* tile, std::int64_t rows, std::int64_t columns,
                                     std::int64_t row_stride, const void* leading, void* result) {
  using V = Vector<T>;
  if (columns <= 8 * lanes<T>) {
    return sum_along_short_rows<T, Rule>(static_cast<const T*>(tile), rows, columns, row_stride,
                                         static_cast<const T*>(leading), static_cast<T*>(result));
  }
  for (std::int64_t r = 0; r < rows; ++r) {
    const T* const row = static_cast<const T*>(tile) + r * row_stride;
    const T centre = Rule::centre(static_cast<const T*>(leading)[r], static_cast<T>(columns));
    Bundle<V> sums(V{});
    std::int64_t i = 0;
    for (; i + bundle_size * lanes<T> <= columns; i += bundle_size * lanes<T>)
      sums = Rule::add(sums, load_bundle(row + i), splat(centre));
    V sum = (sums.parts[0] + sums.parts[1]) + (sums.parts[2] + sums.parts[3]);
    for (; i < columns; i += lanes<T>) {
      const std::int64_t count = at_most(columns - i, lanes<T>);
      const V x = first_lanes<T>(count) ? load_first(row + i, count) : splat(centre);
      sum = first_lanes<T>(count) ? Rule::add(sum, x, splat(centre)) : sum;
    }
    static_cast<T*>(result)[r] = Rule::total(fold_lanes(sum, ops::Add::simd), centre);
  }
}

template <class T, class Rule>
[[gnu::flatten]] void sum_along_columns(const void* tile, std::int64_t rows, std::int64_t columns,
                                        std::int64_t row_stride, const void* leading,
                                        void* result) {
  using V = Vector<T>;
  std::int64_t i = 0;
  for (; i + bundle_size * lanes<T> <= columns; i += bundle_size * lanes<T>) {
    const auto bundle_at = [&](const void* line, std::int64_t at) {
      return load_bundle(static_cast<const T*>(line) + at + i);
    };
    const Bundle<V> centres = Rule::centre(bundle_at(leading, 0), static_cast<T>(rows));
    Bundle<V> sums(V{});
    for (std::int64_t r = 0; r < rows; ++r)
      sums = Rule::add(sums, bundle_at(tile, r * row_stride), centres);
    WEFT_UNROLLED_FOR(v, bundle_size)
    store(Rule::total(sums.parts[v], centres.parts[v]), static_cast<T*>(result) + i + v * lanes<T>);
  }
  for (; i < columns; i += lanes<T>) {
    const std::int64_t count = at_most(columns - i, lanes<T>);
    const V centre =
        Rule::centre(load_first(static_cast<const T*>(leading) + i, count), static_cast<T>(rows));
    V sum{};
    for (std::int64_t r = 0; r < rows; ++r)
      sum = Rule::add(sum, load_first(static_cast<const T*>(tile) + r * row_stride + i, count),
                      centre);
    store_first(Rule::total(sum, centre), static_cast<T*>(result) + i, count);
  }
}

/// Each loop fills the next plane.
template <auto... Loops>
void fill_planes(const void* tile, std::int64_t rows, std::int64_t columns, std::int64_t row_stride,
                 const void* leading, void* result, std::size_t plane_bytes) {
  std::size_t plane = 0;
  (Loops(tile, rows, columns, row_stride, leading,
         static_cast<std::byte*>(result) + plane_bytes * plane++),
   ...);
}

template <class T, class... Rules>
TupleFunction adder(bool each_row) {
  return each_row ? fill_planes<sum_along_rows<T, Rules>...>
                  : fill_planes<sum_along_columns<T, Rules>...>;
}

template <class T>
TupleFunction for_reals(TupleFold fold, bool each_row) {
  return fold == TupleFold::moments
             ? adder<T, FromMean<DotTerm::squared_difference>, FromMean<DotTerm::difference>>(
                   each_row)
             : adder<T, Exponentials>(each_row);
}

}  // namespace

TupleFunction find_tuple_function(TupleFold fold, Type compute, bool each_row) {
  if (finds_place(fold)) return find_place_function(compute, each_row);
  return compute == Type::f32 ? for_reals<float>(fold, each_row)
                              : for_reals<double>(fold, each_row);
}

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
