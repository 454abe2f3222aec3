// Cholesky's and the LU factorisation, and what solves by them. Each splits its matrix in halves,
// so nearly all of the work is products.
#include "kernels/cpu/library/triangles.hpp"
#include "kernels/cpu/library/worker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace weft::detail::cpu {
namespace {

/// In place, in the lower triangle. False unless it is positive definite.
template <class T>
bool factorise_symmetric(Matrix<T> a, int threads) {
  if (a.rows > small_triangle) {
    const std::int64_t half = first_half(a.rows);
    const Matrix<T> first = a.some_rows(0, half).some_columns(0, half),
                    below = a.rows_from(half).some_columns(0, half),
                    rest = a.rows_from(half).columns_from(half);
    if (!factorise_symmetric(first, threads)) return false;
    substitute(first, Diagonal::stored, below.transposed(), threads);
    subtract_product(rest, below, below.transposed(), Part::lower, threads);
    return factorise_symmetric(rest, threads);
  }
  for (std::int64_t column = 0; column < a.columns; ++column) {
    for (std::int64_t row = column; row < a.rows; ++row) {
      T rest = a(row, column);
      for (std::int64_t k = 0; k < column; ++k) rest -= a(row, k) * a(column, k);
      if (row == column && !(rest > 0)) return false;
      a(row, column) = row == column ? std::sqrt(rest) : rest / a(column, column);
    }
  }
  return true;
}

template <class T>
void swap_rows(Matrix<T> a, std::int64_t one, std::int64_t other) {
  if (one == other) return;
  for (std::int64_t at = 0; at < a.columns; ++at) std::swap(a(one, at), a(other, at));
}

/// Eliminates `count` columns of a square from `first` on, and leaves later ones but for its swaps.
/// The columns of the square are adjacent.
template <class T>
void eliminate(Matrix<T> a, T* swaps, std::int64_t first, std::int64_t count, int threads) {
  const std::int64_t end = first + count;
  if (count > small_triangle) {
    const std::int64_t half = first_half(count), middle = first + half;
    eliminate(a, swaps, first, half, threads);
    const Matrix<T> left = a.some_columns(first, half),
                    right = a.some_columns(middle, end - middle);
    substitute(left.rows_from(first), Diagonal::ones, right.some_rows(first, half), threads);
    subtract_product(right.rows_from(middle), left.rows_from(middle), right.some_rows(first, half),
                     Part::whole, threads);
    return eliminate(a, swaps, middle, end - middle, threads);
  }
  for (std::int64_t column = first; column < end; ++column) {
    std::int64_t best = column;
    T largest = std::abs(a(column, column));
    for (std::int64_t row = column + 1; row < a.rows; ++row) {
      const T size = std::abs(a(row, column));
      best = size > largest ? row : best;
      largest = size > largest ? size : largest;
    }
    swaps[column] = static_cast<T>(best);
    swap_rows(a, column, best);
    const T* const pivots = &a(column, 0);
    if (pivots[column] == 0) continue;
    for (std::int64_t row = column + 1; row < a.rows; ++row) {
      T* const own = &a(row, 0);
      const T factor = own[column] /= pivots[column];
      for (std::int64_t at = column + 1; at < end; ++at) own[at] -= factor * pivots[at];
    }
  }
}

template <class T>
bool has_zero_on_diagonal(Matrix<T> a) {
  for (std::int64_t at = 0; at < a.columns; ++at) {
    if (a(at, at) == 0) return true;
  }
  return false;
}

template <class T>
void solve_by_factors(Matrix<T> factors, bool transposed, Matrix<T> x, int threads) {
  const Matrix<T> square = factors.some_rows(0, x.rows);
  const auto swap_as_in = [&](std::int64_t step) {
    swap_rows(x, step, static_cast<std::int64_t>(factors(x.rows, step)));
  };
  if (transposed) {
    substitute(square.transposed(), Diagonal::stored, x, threads);
    substitute(square.transposed().reversed(), Diagonal::ones, x.upside_down(), threads);
    for (std::int64_t step = x.rows; step-- > 0;) swap_as_in(step);
  } else {
    for (std::int64_t step = 0; step < x.rows; ++step) swap_as_in(step);
    substitute(square, Diagonal::ones, x, threads);
    substitute(square.reversed(), Diagonal::stored, x.upside_down(), threads);
  }
}

template <class T>
class Solver final : public Worker {
 public:
  explicit Solver(LibraryCall call) : call_(std::move(call)) {}

  std::string describe() const override {
    const Block& result = call_.blocks[0];
    return fmt::format("{} of {}×{}", name_of(call_.function),
                       call_.function == Builtin::lu ? result.columns : result.rows,
                       result.columns);
  }

  bool apply(std::span<const Starts> points, std::byte* /*room*/, int threads) const override {
    const auto block = [&](std::size_t at) {
      return Matrix<T>::of(call_.blocks[at], points[0][at]);
    };
    const Matrix<T> result = block(0), a = block(1);
    block(call_.blocks.size() - 1).copy_to(result);
    if (call_.function == Builtin::cholesky) {
      if (!factorise_symmetric(result, threads)) return false;
      for (std::int64_t row = 0; row < a.rows; ++row)
        std::fill(&result(row, row) + 1, &result(row, 0) + a.columns, T{});
    } else if (call_.function == Builtin::lu) {
      eliminate(result.some_rows(0, a.rows), &result(a.rows, 0), 0, a.rows, threads);
    } else if (has_zero_on_diagonal(a)) {
      return false;
    } else if (call_.function == Builtin::solve_lower) {
      substitute(a, Diagonal::stored, result, threads);
    } else {
      solve_by_factors(a, call_.function == Builtin::solve_transposed, result, threads);
    }
    return true;
  }

 private:
  LibraryCall call_;
};

}  // namespace

std::unique_ptr<Worker> make_solver(const LibraryCall& call, Type type) {
  if (type == Type::f32) return std::make_unique<Solver<float>>(call);
  return std::make_unique<Solver<double>>(call);
}

}  // namespace weft::detail::cpu
