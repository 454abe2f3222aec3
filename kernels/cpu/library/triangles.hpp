// The two steps that factorisations and solvers spend their time in. Both run on the tiles of the
// matrix product, and give the same bits on any number of threads.
#pragma once
#include "kernels/cpu/library/matrix.hpp"

#include <cstdint>

namespace weft::detail::cpu {

/// A triangle of at most so many rows is solved or factorised by plain loops.
inline constexpr std::int64_t small_triangle = 16;

/// Where a larger one is cut in two.
constexpr std::int64_t first_half(std::int64_t rows) {
  return (rows / 2 + small_triangle - 1) / small_triangle * small_triangle;
}

enum class Part : bool { whole, lower };
enum class Diagonal : bool { stored, ones };

/// c -= a b. For the lower part, some of what lies above the diagonal changes too.
template <class T>
void subtract_product(Matrix<T> c, Matrix<T> a, Matrix<T> b, Part part, int threads);

/// Replaces `x` by what the lower triangle of `a` must multiply to give it.
template <class T>
void substitute(Matrix<T> a, Diagonal diagonal, Matrix<T> x, int threads);

}  // namespace weft::detail::cpu
