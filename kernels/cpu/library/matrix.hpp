// A view of a matrix, with any strides.
#pragma once
#include "dsl/ir/callees.hpp"

#include <cstddef>
#include <cstdint>

namespace weft::detail::cpu {

template <class T>
struct Matrix {
  T* start;
  std::int64_t rows, columns, down, across;

  static Matrix of(const Block& block, std::byte* start) {
    return {reinterpret_cast<T*>(start), block.rows, block.columns, block.down, block.across};
  }

  T& operator()(std::int64_t row, std::int64_t column) const {
    return start[row * down + column * across];
  }
  Matrix some_rows(std::int64_t first, std::int64_t count) const {
    return {start + first * down, count, columns, down, across};
  }
  Matrix some_columns(std::int64_t first, std::int64_t count) const {
    return {start + first * across, rows, count, down, across};
  }
  Matrix rows_from(std::int64_t first) const { return some_rows(first, rows - first); }
  Matrix columns_from(std::int64_t first) const { return some_columns(first, columns - first); }
  Matrix transposed() const { return {start, columns, rows, across, down}; }
  Matrix upside_down() const { return {start + (rows - 1) * down, rows, columns, -down, across}; }
  /// Both ways, so an upper triangle becomes a lower one.
  Matrix reversed() const { return upside_down().transposed().upside_down().transposed(); }

  void copy_to(const Matrix& to) const {
    for (std::int64_t row = 0; row < rows; ++row) {
      const T* const from = &(*this)(row, 0);
      T* const target = &to(row, 0);
      if (across == 1 && to.across == 1) {
        for (std::int64_t at = 0; at < columns; ++at) target[at] = from[at];
      } else {
        for (std::int64_t at = 0; at < columns; ++at) target[at * to.across] = from[at * across];
      }
    }
  }
};

}  // namespace weft::detail::cpu
