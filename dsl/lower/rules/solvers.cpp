// Cholesky's factor, square systems, inverses and determinants.
#include <weft/expr/functions.hpp>
#include <weft/expr/operators.hpp>
#include <weft/linalg/solvers.hpp>
#include <weft/shape/extents.hpp>
#include "dsl/ir/views.hpp"
#include "dsl/lower/matrices.hpp"
#include "dsl/lower/rules/procedure.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// Square matrices and their LU factors, which all solves with them and their gradients share.
class Factored {
 public:
  explicit Factored(const Matrices& a) : a_(a), factors_(a.blank(a.rows() + 1, a.rows())) {
    factors_.compute(Builtin::lu, {a.value()});
  }

  Matrices pivots() const { return factors_.diagonal(); }

  Matrices solve(const Matrices& b, bool transposed) const {
    const Matrices x = b.blank(b.rows(), b.columns());
    x.compute(transposed ? Builtin::solve_transposed : Builtin::solve_factored,
              {factors_.value(), b.value()}, "is singular");
    x.give_gradient([self = *this, b, x, transposed](const Matrices& incoming) {
      const Matrices of_b = self.solve(incoming, !transposed);
      const Matrices of_a = -(transposed ? x * of_b.t() : of_b * x.t());
      return std::vector<ValueAndGradient>{
          {b.value(), of_b.value()}, {self.a_.spread_over(x.value().shape).value(), of_a.value()}};
    });
    return x;
  }

  Matrices inverse() const {
    return solve(a_.map([](const Matrices::Element& at) { return at.below() == 0; }), false);
  }

 private:
  Matrices a_, factors_;
};

Matrices square_in(Lowering& lowering, Type type, const Value& a) {
  require_square(a.shape);
  return {lowering, lowering.as(type, a)};
}

Shape square_shape(Shapes a) {
  require_square(a[0]);
  return a[0];
}

struct Cholesky {
  Type type;

  static Shape shape(Shapes a) { return square_shape(a); }
  Value lower(Lowering& lowering, Values operands) const {
    const Matrices a = square_in(lowering, type, operands[0]), l = a.blank(a.rows(), a.rows());
    l.compute(Builtin::cholesky, {a.value()}, "isn't positive definite");
    l.give_gradient([=](const Matrices& incoming) {
      const Matrices inner = l.t() * incoming.triangle(true);
      const Matrices halved = inner.map([&](const Matrices::Element& at) {
        return where(at.below() > 0, at(inner), where(at.below() == 0, at(inner) * 0.5, 0));
      });
      const Matrices left = solve_triangle(l.t(), false, halved);
      return std::vector<ValueAndGradient>{
          {a.value(), solve_triangle(l.t(), false, left.t()).symmetric().value()}};
    });
    return l.as(operands[0].shape);
  }
};

struct Inverse {
  Type type;

  static Shape shape(Shapes a) { return square_shape(a); }
  Value lower(Lowering& lowering, Values a) const {
    return Factored(square_in(lowering, type, a[0])).inverse().as(a[0].shape);
  }
};

struct LogDeterminant {
  Type type;

  static Shape shape(Shapes a) {
    const int rank = square_shape(a).rank();
    return squeezed(Value::hollow(a[0]), {rank - 2, rank - 1}).shape;
  }
  Value lower(Lowering& lowering, Values operands) const {
    const Matrices a = square_in(lowering, type, operands[0]), total = a.blank(1, 1);
    const Factored factored(a);
    const Value pivots = factored.pivots().value();
    Loop loop(lowering, pivots.shape);
    loop.statement.derivative = Statement::Derivative::none;
    loop.reduce(total.value(), log(abs(loop.read(pivots))), op_of<ops::Add>());
    total.give_gradient([=](const Matrices& incoming) {
      const Matrices turned = factored.inverse().t();
      const Matrices of_a = turned.map([&](const Matrices::Element& at) {
        const Term weight = at(incoming);
        return weight * at(turned);
      });
      return std::vector<ValueAndGradient>{{a.value(), of_a.value()}};
    });
    const int rank = operands[0].shape.rank();
    const Value each = squeezed(total.value(), {rank - 2, rank - 1});
    return each.viewed(dimensions_of(shape(shapes_of(operands)), each.strides));
  }
};

struct Solve {
  Type type;
  bool is_triangular, is_lower, is_transposed;

  static bool is_vector(const Shape& a, const Shape& b) {
    return b.rank() == 1 || b.rank() == a.rank() - 1;
  }

  /// That of the right side, with the batch of both.
  static Shape shape(Shapes operands) {
    const Shape &a = operands[0], &b = operands[1];
    require_square(a);
    if (b.rank() == 0) fail("the right side is a scalar, and must be a vector or a matrix");
    const int core = is_vector(a, b) ? 1 : 2;
    for (int back = 1; back <= core; ++back) fixed_extent(b, b.rank() - back);
    const std::int64_t size = a.axes().back().extent, given = b.axes()[b.rank() - core].extent;
    if (size >= 0 && given >= 0 && size != given) {
      fail("the matrix of shape {} has {} rows, but the {} of shape {} has {}", a, size,
           core == 1 ? "vector" : "right side", b, given);
    }
    Dimensions all = dimensions_of(b);
    const Dimensions of_a = dimensions_of(a);
    for (int back = 1; back <= a.rank() - 2; ++back) {
      const Dimension& own = of_a.end()[-2 - back];
      if (core + back > std::ssize(all))
        all.insert(all.begin(), {own.axis, std::min(own.row, all[0].row)});
      Axis& axis = all.end()[-core - back].axis;
      if (!axes_fit(axis, own.axis, true))
        fail("the batches of shapes {} and {} don't broadcast", a, b);
      if (axis.extent == 1 || (own.axis.has_length() && !axis.has_length())) axis = own.axis;
    }
    return shape_from(all);
  }

  Value lower(Lowering& lowering, Values operands) const {
    const Shape result = shape(shapes_of(operands));
    const bool of_vectors = is_vector(operands[0].shape, operands[1].shape);
    const auto as_matrices = [&](const Value& side) {
      return of_vectors ? unsqueezed(side, -1) : side;
    };
    const Shape all = as_matrices(Value::hollow(result)).shape;
    const Matrices a(lowering, lowering.as(type, operands[0]));
    const Matrices b =
        Matrices(lowering, as_matrices(lowering.as(type, operands[1]))).spread_over(all);
    const Matrices x = is_triangular ? solve_triangle((is_transposed ? a.t() : a).spread_over(all),
                                                      is_lower != is_transposed, b)
                                     : Factored(a).solve(b, false);
    const Value solved = x.as(all);
    return of_vectors ? squeezed(solved, {all.rank() - 1}) : solved;
  }
};

}  // namespace

NodeRef cholesky_node(const NodeRef& a, Type type) {
  return make_procedure("cholesky", type, {a}, {}, Cholesky{type});
}

NodeRef inverse_node(const NodeRef& a, Type type) {
  return make_procedure("inverse", type, {a}, {}, Inverse{type});
}

NodeRef log_det_node(const NodeRef& a, Type type) {
  return make_procedure("log_det", type, {a}, {}, LogDeterminant{type});
}

NodeRef solve_node(const NodeRef& a, const NodeRef& b, Type type) {
  return make_procedure("solve", type, {a, b}, {}, Solve{type, false, false, false});
}

NodeRef solve_triangular_node(const NodeRef& a, const NodeRef& b, Triangle triangle, Type type) {
  return make_procedure("solve_triangular", type, {a, b}, {},
                        Solve{type, true, triangle.lower, triangle.transposed});
}

}  // namespace weft::detail
