// Square systems. A matrix is the last two axes in memory order, and the others are a batch that
// broadcasts. A right side with one axis fewer than the matrix is a vector.
#pragma once
#include <weft/expr/expression.hpp>

namespace weft {

/// Which triangle of a matrix is read, and whether the system is that of its transpose.
struct Triangle {
  bool lower = true, transposed = false;
};

namespace detail {

NodeRef cholesky_node(const NodeRef& a, Type type);
NodeRef inverse_node(const NodeRef& a, Type type);
NodeRef log_det_node(const NodeRef& a, Type type);
NodeRef solve_node(const NodeRef& a, const NodeRef& b, Type type);
NodeRef solve_triangular_node(const NodeRef& a, const NodeRef& b, Triangle triangle, Type type);

/// The type and the family of what a function of these matrices gives.
template <class... Xs>
struct OfMatrices {
  static_assert((... && (Xs::Tree::type == Type::f32 || Xs::Tree::type == Type::f64)),
                "linear algebra takes float or double; convert with cast<float>(...)");
  static constexpr Type type = (... || (Xs::Tree::type == Type::f64)) ? Type::f64 : Type::f32;
  static constexpr Family family = (... || TensorLike<Xs>) ? Family::tensor : Family::array;

  static auto result(NodeRef node) { return opaque<type, family>(std::move(node)); }
};

}  // namespace detail

/// The lower triangle L for which `a` is L Lᵀ. Only the lower triangle of `a` is read.
template <Shaped A>
auto cholesky(const A& a) {
  using Of = detail::OfMatrices<A>;
  return Of::result(detail::cholesky_node(detail::consumed(a), Of::type));
}

template <Shaped A>
auto inverse(const A& a) {
  using Of = detail::OfMatrices<A>;
  return Of::result(detail::inverse_node(detail::consumed(a), Of::type));
}

/// The logarithm of the determinant's magnitude, which is -∞ for a singular matrix.
template <Shaped A>
auto log_det(const A& a) {
  using Of = detail::OfMatrices<A>;
  return Of::result(detail::log_det_node(detail::consumed(a), Of::type));
}

/// The x for which a x = b.
template <Shaped A, Shaped B>
auto solve(const A& a, const B& b) {
  using Of = detail::OfMatrices<A, B>;
  return Of::result(detail::solve_node(detail::consumed(a), detail::consumed(b), Of::type));
}

template <Shaped A, Shaped B>
auto solve_triangular(const A& a, const B& b, Triangle triangle = {}) {
  using Of = detail::OfMatrices<A, B>;
  return Of::result(
      detail::solve_triangular_node(detail::consumed(a), detail::consumed(b), triangle, Of::type));
}

}  // namespace weft
