// Batches of matrices, with the few ops that the gradients of linear algebra are written in. Each
// op emits statements that have derivatives, so those gradients have gradients too.
#pragma once
#include "dsl/ir/calls.hpp"
#include "dsl/lower/lowering.hpp"

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string_view>

namespace weft::detail {

/// Throws unless the shape's last two axes can be a matrix.
void require_matrix(const Shape& shape);
void require_square(const Shape& shape);

class Matrices {
 public:
  /// The value's last two axes are a matrix. Its rows of axes are forgotten.
  Matrices(Lowering& lowering, const Value& value)
      : lowering_(&lowering), value_(in_one_row(value)) {}

  Lowering& lowering() const { return *lowering_; }
  const Value& value() const { return value_; }
  /// With the rows of axes of a shape that has the same extents.
  Value as(const Shape& shape) const { return value_.viewed(dimensions_of(shape, value_.strides)); }
  std::int64_t rows() const { return value_.shape[-2]; }
  std::int64_t columns() const { return value_.shape[-1]; }

  // Views.
  Matrices t() const;
  Matrices upside_down() const;
  Matrices some_columns(std::int64_t first, std::int64_t count) const;
  /// Of as many rows as there are columns, as one row.
  Matrices diagonal() const;
  /// Its batch broadcasts to that of the other.
  Matrices spread_over(const Shape& other) const;

  /// Another with this batch, not yet written.
  Matrices blank(std::int64_t rows, std::int64_t columns) const;
  /// The library's function of the operands, in one like `blank`. No gradient goes through it.
  void compute(Builtin function, std::initializer_list<Value> operands,
               std::string_view failure = {}) const;
  /// The gradient that it receives gives those of its operands.
  void give_gradient(std::function<std::vector<ValueAndGradient>(const Matrices&)> pull_back) const;

  /// What a rule makes of each element, and of the others' elements there. Those broadcast.
  struct Element {
    Loop& loop;
    /// Its row less its column.
    Term below() const;
    Term operator()(const Matrices& of) const { return loop.read(of.value_); }
  };
  Matrices map(const std::function<Term(const Element&)>& rule) const;

  friend Matrices operator*(const Matrices& a, const Matrices& b);
  friend Matrices operator+(const Matrices& a, const Matrices& b);
  friend Matrices operator-(const Matrices& a, const Matrices& b);
  Matrices operator-() const;
  /// The mean of it and its transpose.
  Matrices symmetric() const;
  /// With zeros in the other triangle.
  Matrices triangle(bool lower) const;

 private:
  Matrices viewed(const Dimensions& dimensions, std::int64_t skipped = 0) const {
    return {*lowering_, value_.viewed(dimensions, skipped)};
  }

  Lowering* lowering_;
  Value value_;
};

/// The x for which `a`, with zeros in its other triangle, times x is `b`. They have one batch.
Matrices solve_triangle(const Matrices& a, bool lower, const Matrices& b);

}  // namespace weft::detail
