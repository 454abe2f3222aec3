// Sums of a term of two operands along either axis of a tile, whose lines are short enough to need
// no halving.
#include "kernels/cpu/isa/narrow_vectors.hpp"
#include "kernels/cpu/isa/shuffles.hpp"
#include "kernels/cpu/isa/terms.hpp"
#include "kernels/cpu/isa_parts.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {
namespace {

/// With `SpreadsB`, b has one element for each row.
template <class Stored, DotTerm Term, bool SpreadsB, class T = ComputeOf<Stored>>
class Dots {
 public:
  Dots(const Memory& a, const TileLayout& a_layout, const Memory& b, const TileLayout& b_layout,
       void* result)
      : read_(a.quantisation),
        a_(static_cast<const Stored*>(a.base) + a_layout.offset),
        b_(static_cast<const T*>(b.base) + b_layout.offset),
        rows_(a_layout.rows),
        columns_(a_layout.columns),
        a_row_(a_layout.row_stride),
        b_row_(b_layout.row_stride),
        result_(static_cast<T*>(result)) {}

  void sum_each_row() const {
    std::int64_t row = 0;
    for (; row + 4 <= rows_; row += 4) sum_rows<4, 2>(row);
    for (; row < rows_; ++row) sum_rows<1, 4>(row);
  }

  void sum_each_column() const {
    std::int64_t i = 0;
    for (; i + 8 * lanes<T> <= columns_; i += 8 * lanes<T>) sum_columns<8>(i);
    for (; i + 2 * lanes<T> <= columns_; i += 2 * lanes<T>) sum_columns<2>(i);
    for (; i < columns_; i += lanes<T>) {
      const std::int64_t count = at_most(columns_ - i, lanes<T>);
      Vector<T> total{};
      for (std::int64_t r = 0; r < rows_; ++r) total = add_first(total, r, i, count);
      store_first(total, result_ + i, count);
    }
  }

 private:
  Vector<T> add(Vector<T> total, std::int64_t row, std::int64_t column) const {
    const T* const y = b_ + row * b_row_;
    return add_term<Term>(total, read_(a_ + row * a_row_ + column),
                          SpreadsB ? splat(*y) : load(y + column));
  }

  Vector<T> add_first(Vector<T> total, std::int64_t row, std::int64_t column,
                      std::int64_t count) const {
    const T* const y = b_ + row * b_row_;
    const Vector<T> sum = add_term<Term>(total, read_.first(a_ + row * a_row_ + column, count),
                                         SpreadsB ? splat(*y) : load_first(y + column, count));
    return first_lanes<T>(count) ? sum : total;
  }

  /// Several rows are several streams, which memory delivers faster than one.
  template <std::int64_t Rows, std::int64_t Chains>
  void sum_rows(std::int64_t row) const {
    Vector<T> totals[Rows][Chains] = {};
    std::int64_t i = 0;
    for (; i + Chains * lanes<T> <= columns_; i += Chains * lanes<T>) {
      WEFT_UNROLLED_FOR(r, Rows) {
        WEFT_UNROLLED_FOR(v, Chains) totals[r][v] = add(totals[r][v], row + r, i + v * lanes<T>);
      }
    }
    Vector<T> sums[Rows] = {};
    WEFT_UNROLLED_FOR(r, Rows) { WEFT_UNROLLED_FOR(v, Chains) sums[r] += totals[r][v]; }
    for (std::int64_t r = 0; r < Rows; ++r) {
      for (std::int64_t at = i; at < columns_; at += lanes<T>)
        sums[r] = add_first(sums[r], row + r, at, at_most(columns_ - at, lanes<T>));
      result_[row + r] = fold_lanes(sums[r], ops::Add::simd);
    }
  }

  template <std::int64_t Vectors>
  void sum_columns(std::int64_t column) const {
    Vector<T> totals[Vectors] = {};
    for (std::int64_t r = 0; r < rows_; ++r) {
      WEFT_UNROLLED_FOR(v, Vectors) totals[v] = add(totals[v], r, column + v * lanes<T>);
    }
    WEFT_UNROLLED_FOR(v, Vectors) store(totals[v], result_ + column + v * lanes<T>);
  }

  WideReader<Stored> read_;
  const Stored* a_;
  const T* b_;
  std::int64_t rows_, columns_, a_row_, b_row_;
  T* result_;
};

template <class Stored, DotTerm Term, bool EachRow>
[[gnu::flatten]] void dot(const Memory& a, const TileLayout& a_layout, const Memory& b,
                          const TileLayout& b_layout, void* result) {
  const auto sum = [](const auto& dots) {
    if constexpr (EachRow) {
      dots.sum_each_row();
    } else {
      dots.sum_each_column();
    }
  };
  if (b_layout.column_stride == 0)
    return sum(Dots<Stored, Term, true>(a, a_layout, b, b_layout, result));
  sum(Dots<Stored, Term, false>(a, a_layout, b, b_layout, result));
}

template <class Stored, DotTerm Term = DotTerm::product>
DotFunction dot_for(bool each_row) {
  return each_row ? dot<Stored, Term, true> : dot<Stored, Term, false>;
}

template <class T>
DotFunction dot_of_reals(DotTerm term, bool each_row) {
  if (term == DotTerm::product) return dot_for<T>(each_row);
  return term == DotTerm::difference ? dot_for<T, DotTerm::difference>(each_row)
                                     : dot_for<T, DotTerm::squared_difference>(each_row);
}

}  // namespace

DotFunction find_dot(DotTerm term, Type stored, bool each_row) {
  if (stored == Type::f32) return dot_of_reals<float>(term, each_row);
  if (stored == Type::f64) return dot_of_reals<double>(term, each_row);
  if (term != DotTerm::product) return nullptr;
  switch (stored) {
    case Type::f16: return dot_for<f16>(each_row);
    case Type::bf16: return dot_for<bf16>(each_row);
    case Type::qi8: return dot_for<qi8>(each_row);
    case Type::qu8: return dot_for<qu8>(each_row);
    default: return nullptr;
  }
}

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
