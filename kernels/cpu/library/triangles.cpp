#include "kernels/cpu/library/triangles.hpp"
#include "dsl/core/rounding.hpp"
#include "kernels/cpu/contraction/matrix_kernels.hpp"
#include "kernels/cpu/execute/tile_grid.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>
#include <type_traits>

namespace weft::detail::cpu {
namespace {

/// A strip of b is packed at a time: a multiple of every tile's columns, and 64 KiB at most.
template <class T>
constexpr std::int64_t strip_columns = 256 / sizeof(T);
constexpr std::int64_t strip_depth = 256, strip_rows = 32 * tile_rows;

template <class T>
const TypedMatrixKernels<T>& tile_kernels() {
  if constexpr (std::is_same_v<T, float>) {
    return instruction_set().matrix->f32;
  } else {
    return instruction_set().matrix->f64;
  }
}

template <std::size_t Count>
std::array<std::int64_t, Count> multiples_of(std::int64_t step) {
  std::array<std::int64_t, Count> multiples;
  for (std::size_t at = 0; at < Count; ++at) multiples[at] = static_cast<std::int64_t>(at) * step;
  return multiples;
}

/// For one strip of c, whose columns are adjacent.
template <class T>
void subtract_by_tiles(Matrix<T> c, Matrix<T> a, Matrix<T> b) {
  const TypedMatrixKernels<T>& kernels = tile_kernels<T>();
  const auto a_rows = multiples_of<strip_rows>(a.down), c_rows = multiples_of<strip_rows>(c.down);
  const auto b_columns = multiples_of<strip_columns<T>>(b.across),
             c_columns = multiples_of<strip_columns<T>>(1);
  // Packing may write a vector more.
  alignas(64) T panels[(strip_depth + 1) * strip_columns<T>];
  for (std::int64_t k = 0; k < a.columns; k += strip_depth) {
    const Run run{0, std::min(strip_depth, a.columns - k)};
    kernels.pack_columns.back()({&b(k, 0), b_columns.data(), b.columns, &run, 1, b.down},
                                run.length, panels);
    const std::int64_t packed = run.length * round_up(b.columns, kernels.tile_columns);
    for (std::int64_t at = 0; at < packed; at += 4) {
      for (int lane = 0; lane < 4; ++lane) panels[at + lane] = -panels[at + lane];
    }
    for (std::int64_t row = 0; row < c.rows; row += strip_rows) {
      const std::int64_t count = std::min(strip_rows, c.rows - row);
      kernels.semirings[0].tiles({{&a(row, k), a_rows.data(), count, &run, 1, a.across},
                                  panels,
                                  kernels.tile_columns,
                                  run.length * kernels.tile_columns,
                                  true,
                                  nullptr,
                                  &c(row, 0),
                                  c_rows.data(),
                                  c_columns.data(),
                                  c.columns,
                                  true});
    }
  }
}

/// For one column of c. It walks `a` the way that lies.
template <class T>
void subtract_from_column(Matrix<T> c, Matrix<T> a, Matrix<T> b) {
  if (std::abs(a.down) < std::abs(a.across)) {
    for (std::int64_t k = 0; k < a.columns; ++k) {
      const T factor = b(k, 0);
      for (std::int64_t row = 0; row < a.rows; ++row) c(row, 0) -= a(row, k) * factor;
    }
    return;
  }
  for (std::int64_t row = 0; row < a.rows; ++row) {
    // Four sums, so that none waits for the last term's.
    T sums[4] = {};
    std::int64_t k = 0;
    for (; k + 4 <= a.columns; k += 4) {
      for (int lane = 0; lane < 4; ++lane) sums[lane] += a(row, k + lane) * b(k + lane, 0);
    }
    for (; k < a.columns; ++k) sums[0] += a(row, k) * b(k, 0);
    c(row, 0) -= (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
}

/// `Width` columns at a time, in a copy whose rows are vectors.
template <class T, std::int64_t Width>
void substitute_plainly(Matrix<T> a, Diagonal diagonal, Matrix<T> x) {
  T solved[small_triangle][Width];
  for (std::int64_t first = 0; first < x.columns; first += Width) {
    const std::int64_t count = std::min(Width, x.columns - first);
    for (std::int64_t row = 0; row < x.rows; ++row) {
      T rest[Width] = {};
      for (std::int64_t at = 0; at < count; ++at) rest[at] = x(row, first + at);
      for (std::int64_t k = 0; k < row; ++k) {
        const T factor = a(row, k);
#pragma GCC unroll 16
        for (std::int64_t at = 0; at < Width; ++at) rest[at] -= factor * solved[k][at];
      }
      const T divisor = diagonal == Diagonal::ones ? 1 : a(row, row);
      for (std::int64_t at = 0; at < Width; ++at) solved[row][at] = rest[at] / divisor;
      for (std::int64_t at = 0; at < count; ++at) x(row, first + at) = solved[row][at];
    }
  }
}

}  // namespace

template <class T>
void subtract_product(Matrix<T> c, Matrix<T> a, Matrix<T> b, Part part, int threads) {
  if (c.across != 1 && c.down == 1 && c.columns > 1)
    return subtract_product(c.transposed(), b.transposed(), a.transposed(), part, threads);
  if (c.across != 1 || c.columns == 1) {
    for (std::int64_t at = 0; at < c.columns; ++at)
      subtract_from_column(c.some_columns(at, 1), a, b.some_columns(at, 1));
    return;
  }
  const double terms = static_cast<double>(c.rows * c.columns) * static_cast<double>(a.columns);
  // A vector instruction does some 16 of them.
  share_out(divide_up(c.columns, strip_columns<T>), 1, threads_for(terms / 16, 1, threads),
            [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
              for (std::int64_t strip = begin; strip < end; ++strip) {
                const std::int64_t first = strip * strip_columns<T>,
                                   count = std::min(strip_columns<T>, c.columns - first),
                                   top = part == Part::lower ? first : 0;
                subtract_by_tiles(c.some_columns(first, count).rows_from(top), a.rows_from(top),
                                  b.some_columns(first, count));
              }
            });
}

template <class T>
void substitute(Matrix<T> a, Diagonal diagonal, Matrix<T> x, int threads) {
  constexpr std::int64_t width = 64 / sizeof(T);
  if (x.rows <= small_triangle) {
    return x.columns == 1 ? substitute_plainly<T, 1>(a, diagonal, x)
                          : substitute_plainly<T, width>(a, diagonal, x);
  }
  const double terms = static_cast<double>(x.rows * x.rows) * static_cast<double>(x.columns) / 2;
  const std::int64_t parts =
      std::min<std::int64_t>(threads_for(terms / 8, 1, threads), x.columns / width);
  if (parts > 1) {
    return share_out(parts, 1, threads, [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
      const std::int64_t first = x.columns * begin / parts;
      substitute(a, diagonal, x.some_columns(first, x.columns * end / parts - first), 1);
    });
  }
  const std::int64_t half = first_half(x.rows);
  const Matrix<T> lower = a.some_rows(half, x.rows - half);
  substitute(a, diagonal, x.some_rows(0, half), 1);
  subtract_product(x.rows_from(half), lower.some_columns(0, half), x.some_rows(0, half),
                   Part::whole, 1);
  substitute(lower.columns_from(half), diagonal, x.rows_from(half), 1);
}

template void subtract_product(Matrix<float>, Matrix<float>, Matrix<float>, Part, int);
template void subtract_product(Matrix<double>, Matrix<double>, Matrix<double>, Part, int);
template void substitute(Matrix<float>, Diagonal, Matrix<float>, int);
template void substitute(Matrix<double>, Diagonal, Matrix<double>, int);

}  // namespace weft::detail::cpu
