#include "dsl/lower/matrices.hpp"
#include <weft/expr/functions.hpp>
#include <weft/expr/operators.hpp>
#include "dsl/ir/views.hpp"
#include "dsl/lower/culprit.hpp"

#include <fmt/ranges.h>

namespace weft::detail {

void require_matrix(const Shape& shape) {
  if (shape.rank() < 2) fail("a matrix needs two axes, and shape {} has {}", shape, shape.rank());
  for (const int back : {1, 2}) fixed_extent(shape, shape.rank() - back);
}

void require_square(const Shape& shape) {
  require_matrix(shape);
  const std::int64_t rows = shape.axes().rbegin()[1].extent, columns = shape.axes().back().extent;
  if (rows >= 0 && columns >= 0 && rows != columns)
    fail("the matrix must be square, but shape {} ends in {}×{}", shape, rows, columns);
}

Matrices Matrices::t() const {
  Dimensions dimensions = value_.dimensions();
  std::swap(dimensions.end()[-1], dimensions.end()[-2]);
  return viewed(dimensions);
}

Matrices Matrices::upside_down() const {
  return {*lowering_, narrowed(value_, value_.shape.rank() - 2, rows() - 1, rows(), -1)};
}

Matrices Matrices::some_columns(std::int64_t first, std::int64_t count) const {
  return {*lowering_, narrowed(value_, value_.shape.rank() - 1, first, count)};
}

Matrices Matrices::diagonal() const {
  Dimensions dimensions = value_.dimensions();
  dimensions.back().stride += std::exchange(dimensions.end()[-2], {{1}}).stride;
  return viewed(dimensions);
}

Matrices Matrices::spread_over(const Shape& other) const {
  Dimensions dimensions = in_one_row(Value::hollow(other)).dimensions();
  const Dimensions own = value_.dimensions();
  for (std::ptrdiff_t back = 1; back <= std::ssize(own); ++back) {
    Dimension& dimension = dimensions.end()[-back];
    if (back <= 2) dimension.axis = own.end()[-back].axis;
    if (own.end()[-back].axis.extent != 1) dimension.stride = own.end()[-back].stride;
  }
  return viewed(dimensions);
}

Matrices Matrices::blank(std::int64_t rows, std::int64_t columns) const {
  Dimensions dimensions = value_.dimensions();
  dimensions.end()[-2].axis = {rows};
  dimensions.end()[-1].axis = {columns};
  return {*lowering_, lowering_->temporary(value_.type, shape_from(dimensions))};
}

void Matrices::compute(Builtin function, std::initializer_list<Value> operands,
                       std::string_view failure) const {
  const auto complaint = [by = Culprit(lowering_->origin), is_backward = lowering_->origin.backward,
                          failure](std::span<const std::int64_t> point) {
    fail_at(by.where, "{}{}: the matrix{} {}", is_backward ? "the gradient of " : "", by.op,
            point.empty() ? "" : fmt::format(" at [{}] of the batch", fmt::join(point, ", ")),
            failure);
  };
  call_library(*lowering_, {.function = function, .complaint = complaint}, value_, operands);
}

void Matrices::give_gradient(
    std::function<std::vector<ValueAndGradient>(const Matrices&)> pull_back) const {
  if (value_.shape.size() == 0) return;
  lowering_->give_gradient(
      value_, [lowering = lowering_, pull_back = std::move(pull_back)](const Value& incoming) {
        return pull_back({*lowering, incoming});
      });
}

Term Matrices::Element::below() const {
  Strides weights(loop.statement.space.size(), 0);
  weights.end()[-2] = 1;
  weights.end()[-1] = -1;
  return loop.index(weights);
}

Matrices Matrices::map(const std::function<Term(const Element&)>& rule) const {
  Loop loop(*lowering_, value_.shape);
  return {*lowering_, loop.result(rule({loop}), value_.type)};
}

Matrices operator*(const Matrices& a, const Matrices& b) {
  const Matrices product = a.blank(a.rows(), b.columns());
  const Value left = unsqueezed(a.value_, -2), right = unsqueezed(b.t().value_, -3);
  Loop loop(*a.lowering_, with_extent(left.shape, left.shape.rank() - 2, b.columns()));
  loop.statement.derivative = Statement::Derivative::unguarded;
  const Term first = loop.read(left);
  loop.reduce(unsqueezed(product.value_, -1), first * loop.read(right), op_of<ops::Add>());
  return product;
}

Matrices operator+(const Matrices& a, const Matrices& b) {
  return a.map([&](const Matrices::Element& at) {
    const Term first = at(a);
    return first + at(b);
  });
}

Matrices operator-(const Matrices& a, const Matrices& b) { return a + -b; }

Matrices Matrices::operator-() const {
  return map([&](const Element& at) { return -at(*this); });
}

Matrices Matrices::symmetric() const {
  const Matrices twice = *this + t();
  return map([&](const Element& at) { return at(twice) * 0.5; });
}

Matrices Matrices::triangle(bool lower) const {
  return map([&](const Element& at) {
    return where(lower ? at.below() >= 0 : at.below() <= 0, at(*this), 0);
  });
}

Matrices solve_triangle(const Matrices& a, bool lower, const Matrices& b) {
  const Matrices x = b.blank(b.rows(), b.columns());
  // With its rows and columns reversed, an upper triangle is a lower one.
  const auto turned = [&](const Matrices& each) { return lower ? each : each.upside_down(); };
  turned(x).compute(Builtin::solve_lower, {turned(turned(a).t()).t().value(), turned(b).value()},
                    "is singular: its diagonal has a 0");
  x.give_gradient([=](const Matrices& incoming) -> std::vector<ValueAndGradient> {
    const Matrices of_b = solve_triangle(a.t(), !lower, incoming);
    return {{b.value(), of_b.value()}, {a.value(), (-(of_b * x.t())).triangle(lower).value()}};
  });
  return x;
}

}  // namespace weft::detail
