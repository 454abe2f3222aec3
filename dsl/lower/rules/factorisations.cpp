// QR, eigenvectors and singular values. One op gives all factors of each matrix in a line, and each
// factor is a view of that.
#include <weft/expr/functions.hpp>
#include <weft/expr/operators.hpp>
#include <weft/linalg/factorisations.hpp>
#include "dsl/ir/views.hpp"
#include "dsl/lower/matrices.hpp"
#include "dsl/lower/rules/procedure.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

using At = const Matrices::Element&;

/// Where the factors of a matrix of some shape lie in their line.
class FactorLayout {
 public:
  FactorLayout(Factorisation kind, const Shape& a) : a_(dimensions_of(a)) {
    kind == Factorisation::eigh ? require_square(a) : require_matrix(a);
    const Dimension m = a_.end()[-2], n = a_.back();
    const bool is_known = m.axis.extent >= 0 && n.axis.extent >= 0;
    const Axis k{is_known ? std::min(m.axis.extent, n.axis.extent) : Axis::dynamic};
    const Dimensions tall{m, {k, n.row}}, wide{{k, m.row}, n}, values{{k, m.row}};
    if (kind == Factorisation::qr) factors_ = {tall, wide};
    if (kind == Factorisation::eigh) factors_ = {values, {m, n}};
    if (kind == Factorisation::svd) factors_ = {tall, values, wide};
    for (const Dimensions& factor : factors_)
      starts_.push_back(is_known ? starts_.back() + shape_from(factor).size() : Axis::dynamic);
  }

  Shape shape_of_lines() const {
    Dimensions dimensions(a_.begin(), a_.end() - 1);
    dimensions.back().axis = {starts_.back()};
    return shape_from(dimensions);
  }

  /// The lines are the last axis.
  Value factor_in(const Value& lines, int number) const {
    Dimensions dimensions(a_.begin(), a_.end() - 2);
    for (std::size_t axis = 0; axis < dimensions.size(); ++axis)
      dimensions[axis].stride = lines.strides[axis];
    const std::int64_t step = lines.strides.back();
    Dimensions own = factors_[number];
    own.front().stride = step * own.back().axis.extent;
    own.back().stride = step;
    dimensions.insert(dimensions.end(), own.begin(), own.end());
    return lines.viewed(dimensions, step * starts_[number]);
  }

  /// Values are one row.
  std::vector<Matrices> matrices_in(const Matrices& lines) const {
    std::vector<Matrices> all;
    for (int number = 0; number < std::ssize(factors_); ++number) {
      const Value factor = factor_in(lines.value(), number);
      all.emplace_back(lines.lowering(),
                       factors_[number].size() == 1 ? unsqueezed(factor, -2) : factor);
    }
    return all;
  }

 private:
  Dimensions a_;
  std::vector<Dimensions> factors_;
  std::vector<std::int64_t> starts_{0};
};

/// It is 0 where a divisor is, since a factor is arbitrary there, and what is asked of it can't
/// depend on it. The divisors broadcast.
Matrices over(const Matrices& x, const Matrices& divisors) {
  return x.map([&](At at) {
    const Term divisor = at(divisors);
    return where(divisor, at(x) / divisor, 0);
  });
}

/// Half of (x - xᵀ)[i, j], over values[j] + sign * values[i].
Matrices over_pairs(const Matrices& x, const Matrices& values, int sign) {
  const Matrices pairs = x.map([&](At at) {
    const Term own = at(values);
    return own + sign * at(values.t());
  });
  return over(x - x.symmetric(), pairs);
}

Matrices plus_diagonal(const Matrices& x, const Matrices& values) {
  return x + x.map([&](At at) { return where(at.below() == 0, at(values), 0); });
}

/// For a square `r`.
Matrices gradient_of_tall_qr(const Matrices& q, const Matrices& r, const Matrices& of_q,
                             const Matrices& of_r) {
  const Matrices inner = r * of_r.t() - of_q.t() * q;
  const Matrices mirrored = inner.map([&](At at) {
    const Term own = at(inner);
    return where(at.below() >= 0, own, at(inner.t()));
  });
  return solve_triangle(r, false, (of_q + q * mirrored).t()).t();
}

std::vector<ValueAndGradient> gradient_of_qr(const Matrices& a, std::span<const Matrices> factors,
                                             std::span<const Matrices> incoming) {
  const Matrices &q = factors[0], of_r = incoming[1].triangle(false);
  const std::int64_t k = q.columns();
  if (k == a.columns())
    return {{a.value(), gradient_of_tall_qr(q, factors[1], incoming[0], of_r).value()}};
  // The first columns decide q, and the rest of r is qᵀ times the others.
  const Matrices others = a.some_columns(k, a.columns() - k),
                 of_rest = of_r.some_columns(k, others.columns());
  const Matrices of_first =
      gradient_of_tall_qr(q, factors[1].some_columns(0, k), incoming[0] + others * of_rest.t(),
                          of_r.some_columns(0, k));
  return {{a.some_columns(0, k).value(), of_first.value()},
          {others.value(), (q * of_rest).value()}};
}

Matrices gradient_of_eigh(std::span<const Matrices> factors, std::span<const Matrices> incoming) {
  const Matrices &values = factors[0], &v = factors[1];
  const Matrices turning = over_pairs(v.t() * incoming[1], values, -1);
  return v * plus_diagonal(turning, incoming[0]) * v.t();
}

Matrices gradient_of_svd(std::span<const Matrices> factors, std::span<const Matrices> incoming) {
  const Matrices &u = factors[0], &s = factors[1], v = factors[2].t(), &of_u = incoming[0],
                 of_v = incoming[2].t();
  const Matrices within_u = u.t() * of_u, within_v = v.t() * of_v;
  // No value is squared, so none overflows or vanishes.
  const Matrices together = over_pairs(within_u + within_v, s, -1),
                 turning = together + over_pairs(within_u - within_v, s, 1);
  Matrices left = u * plus_diagonal(turning, incoming[1]);
  // A factor that isn't square can also turn out of its own span.
  if (u.rows() > u.columns()) left = left + over(of_u - u * within_u, s);
  Matrices gradient = left * v.t();
  if (v.rows() == v.columns()) return gradient;
  return gradient + u * over(of_v - v * within_v, s).t();
}

Builtin function_for(Factorisation kind) {
  if (kind == Factorisation::qr) return Builtin::qr;
  return kind == Factorisation::eigh ? Builtin::eigh : Builtin::svd;
}

struct Factors {
  Factorisation kind;

  Shape shape(Shapes a) const { return FactorLayout(kind, a[0]).shape_of_lines(); }
  Value lower(Lowering& lowering, Values operands) const {
    const FactorLayout layout(kind, operands[0].shape);
    Value result = lowering.temporary(operands[0].type, layout.shape_of_lines());
    const Matrices a(lowering, operands[0]), lines(lowering, unsqueezed(result, -2));
    lines.compute(function_for(kind), {a.value()},
                  "has a value that isn't finite, or LAPACK doesn't converge on it");
    lines.give_gradient(
        [=, kind = kind](const Matrices& of_lines) -> std::vector<ValueAndGradient> {
          const std::vector<Matrices> factors = layout.matrices_in(lines),
                                      incoming = layout.matrices_in(of_lines);
          if (kind == Factorisation::qr) return gradient_of_qr(a, factors, incoming);
          const auto gradient = kind == Factorisation::eigh ? gradient_of_eigh : gradient_of_svd;
          return {{a.value(), gradient(factors, incoming).value()}};
        });
    return result;
  }
};

/// Its operands are the lines, and the matrices that give it its shape.
struct OneFactor {
  Factorisation kind;
  int number;

  Shape shape(Shapes operands) const {
    return FactorLayout(kind, operands[1]).factor_in(Value::hollow(operands[0]), number).shape;
  }
  Value lower(Builder& /*builder*/, Values operands) const {
    return FactorLayout(kind, operands[1].shape).factor_in(operands[0], number);
  }
};

}  // namespace

NodeRef factors_node(Factorisation kind, const NodeRef& a) {
  return make_procedure(name_of(function_for(kind)), node_in(a).type, {a}, {}, Factors{kind});
}

NodeRef factor_node(Factorisation kind, int number, const NodeRef& factors, const NodeRef& a) {
  static constexpr std::string_view names[][3] = {
      {"qr.q", "qr.r"}, {"eigh.values", "eigh.vectors"}, {"svd.u", "svd.s", "svd.vt"}};
  return make_procedure(names[static_cast<int>(kind)][number], a->type, {factors, a}, {},
                        OneFactor{kind, number});
}

}  // namespace weft::detail
