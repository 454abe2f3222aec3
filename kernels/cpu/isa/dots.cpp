// Sums of products along either axis of a tile, whose lines are short enough to need no halving.
#include "kernels/cpu/isa/narrow_vectors.hpp"
#include "kernels/cpu/isa/shuffles.hpp"
#include "kernels/cpu/isa_parts.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {
namespace {

template <class Stored, class T = ComputeOf<Stored>>
struct Dots {
  WideReader<Stored> read;
  const Stored* a;
  const T* b;
  std::int64_t rows, columns, a_row, b_row;
  T* result;

  Dots(const Memory& first, const TileLayout& layout, const Memory& second,
       const TileLayout& second_layout, void* sums)
      : read(first.quantisation),
        a(static_cast<const Stored*>(first.base) + layout.offset),
        b(static_cast<const T*>(second.base) + second_layout.offset),
        rows(layout.rows),
        columns(layout.columns),
        a_row(layout.row_stride),
        b_row(second_layout.row_stride),
        result(static_cast<T*>(sums)) {}

  /// Several rows are several streams, which memory delivers faster than one.
  template <std::int64_t Rows, std::int64_t Chains>
  void sum_rows(std::int64_t row) const {
    Vector<T> totals[Rows][Chains] = {};
    const Stored* const x = a + row * a_row;
    const T* const y = b + row * b_row;
    std::int64_t i = 0;
    for (; i + Chains * lanes<T> <= columns; i += Chains * lanes<T>) {
      WEFT_UNROLLED_FOR(r, Rows) {
        WEFT_UNROLLED_FOR(v, Chains) {
          const std::int64_t at = i + v * lanes<T>;
          totals[r][v] = mul_add(read(x + r * a_row + at), load(y + r * b_row + at), totals[r][v]);
        }
      }
    }
    Vector<T> sums[Rows] = {};
    WEFT_UNROLLED_FOR(r, Rows) { WEFT_UNROLLED_FOR(v, Chains) sums[r] += totals[r][v]; }
    for (std::int64_t r = 0; r < Rows; ++r) {
      for (std::int64_t at = i; at < columns; at += lanes<T>) {
        const std::int64_t count = at_most(columns - at, lanes<T>);
        sums[r] += read.first(x + r * a_row + at, count) * load_first(y + r * b_row + at, count);
      }
      result[row + r] = fold_lanes(sums[r], ops::Add::simd);
    }
  }

  /// A single vector may be ragged.
  template <std::int64_t Vectors, bool SpreadsB>
  void sum_columns(std::int64_t column) const {
    const std::int64_t count = Vectors > 1 ? lanes<T> : at_most(columns - column, lanes<T>);
    Vector<T> totals[Vectors] = {};
    for (std::int64_t r = 0; r < rows; ++r) {
      WEFT_UNROLLED_FOR(v, Vectors) {
        const std::int64_t at = column + v * lanes<T>;
        const Stored* const x = a + r * a_row + at;
        const T* const y = b + r * b_row + (SpreadsB ? 0 : at);
        totals[v] = mul_add(Vectors > 1 ? read(x) : read.first(x, count),
                            SpreadsB      ? splat(*y)
                            : Vectors > 1 ? load(y)
                                          : load_first(y, count),
                            totals[v]);
      }
    }
    WEFT_UNROLLED_FOR(v, Vectors) store_first(totals[v], result + column + v * lanes<T>, count);
  }

  template <bool SpreadsB>
  void sum_each_column() const {
    std::int64_t i = 0;
    for (; i + 8 * lanes<T> <= columns; i += 8 * lanes<T>) sum_columns<8, SpreadsB>(i);
    for (; i + 2 * lanes<T> <= columns; i += 2 * lanes<T>) sum_columns<2, SpreadsB>(i);
    for (; i < columns; i += lanes<T>) sum_columns<1, SpreadsB>(i);
  }
};

template <class Stored>
[[gnu::flatten]] void dot_each_row(const Memory& a, const TileLayout& a_layout, const Memory& b,
                                   const TileLayout& b_layout, void* result) {
  const Dots<Stored> dots(a, a_layout, b, b_layout, result);
  std::int64_t row = 0;
  for (; row + 4 <= dots.rows; row += 4) dots.template sum_rows<4, 2>(row);
  for (; row < dots.rows; ++row) dots.template sum_rows<1, 4>(row);
}

template <class Stored>
[[gnu::flatten]] void dot_each_column(const Memory& a, const TileLayout& a_layout, const Memory& b,
                                      const TileLayout& b_layout, void* result) {
  const Dots<Stored> dots(a, a_layout, b, b_layout, result);
  if (b_layout.column_stride == 0) return dots.template sum_each_column<true>();
  dots.template sum_each_column<false>();
}

template <class Stored>
DotFunction dot_for(bool each_row) {
  return each_row ? dot_each_row<Stored> : dot_each_column<Stored>;
}

}  // namespace

DotFunction find_dot(Type stored, bool each_row) {
  switch (stored) {
    case Type::f32: return dot_for<float>(each_row);
    case Type::f64: return dot_for<double>(each_row);
    case Type::f16: return dot_for<f16>(each_row);
    case Type::bf16: return dot_for<bf16>(each_row);
    case Type::qi8: return dot_for<qi8>(each_row);
    case Type::qu8: return dot_for<qu8>(each_row);
    default: return nullptr;
  }
}

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
