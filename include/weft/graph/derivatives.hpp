// Derivatives as values. Each is an ordinary tensor, which fuses and can be differentiated again.
// `x` is any tensor that `y` was built from. If `y` doesn't depend on it, the result is zeros.
#pragma once
#include <weft/graph/tensor.hpp>

#include <source_location>
#include <span>
#include <vector>

namespace weft {
namespace detail {

/// With no cotangent, it is that of the sum of `y`.
std::vector<NodeRef> gradient_nodes(const NodeRef& y, std::span<const NodeRef> xs,
                                    const NodeRef& cotangent, Where where);
NodeRef jvp_node(const NodeRef& y, const NodeRef& x, const NodeRef& tangent);
NodeRef jacobian_node(const NodeRef& y, const NodeRef& x);

template <class... Xs>
constexpr void require_derivatives() {
  static_assert((is_inexact(Xs::Tree::type) && ...),
                "only real and complex values have derivatives; write cast<float>(...) first");
}

template <class X>
Tensor<typename X::value_type> typed_like(const NodeRef& node, Where where) {
  return Tensor<typename X::value_type>(
      Wrap{bind_node(node, Family::tensor, X::Tree::type, where)});
}

}  // namespace detail

/// Weights for a tensor's elements: its extents in any rows, or one number for all.
template <class X>
concept Direction = Shaped<X> || Element<X>;

/// The gradient of the sum of `y`, with the shape of `x`.
template <TensorLike Y, TensorLike X>
auto gradient(const Y& y, const X& x,
              std::source_location where = std::source_location::current()) {
  using namespace detail;
  require_derivatives<Y, X>();
  return typed_like<X>(gradient_nodes(consumed(y), {&consumed(x), 1}, {}, where)[0], where);
}

/// That for each tensor, from one backward pass.
template <TensorLike Y, Element T = typename Y::value_type>
std::vector<Tensor<T>> gradients(const Y& y, const std::vector<Tensor<T>>& xs,
                                 std::source_location where = std::source_location::current()) {
  using namespace detail;
  require_derivatives<Y, Tensor<T>>();
  std::vector<NodeRef> nodes;
  nodes.reserve(xs.size());
  for (const Tensor<T>& x : xs) nodes.push_back(node_of(x));
  std::vector<Tensor<T>> found;
  for (const NodeRef& node : gradient_nodes(consumed(y), nodes, {}, where))
    found.push_back(typed_like<Tensor<T>>(node, where));
  return found;
}

/// The gradient of the sum of `y` weighted by `cotangent`.
template <TensorLike Y, TensorLike X, Direction C>
auto vjp(const Y& y, const X& x, const C& cotangent,
         std::source_location where = std::source_location::current()) {
  using namespace detail;
  require_derivatives<Y, X>();
  return typed_like<X>(
      gradient_nodes(consumed(y), {&consumed(x), 1}, consumed(cotangent), where)[0], where);
}

/// The change of `y` as `x` moves along `tangent`, with the shape of `y`.
template <TensorLike Y, TensorLike X, Direction D>
auto jvp(const Y& y, const X& x, const D& tangent,
         std::source_location where = std::source_location::current()) {
  using namespace detail;
  require_derivatives<Y, X>();
  return typed_like<Y>(jvp_node(consumed(y), consumed(x), consumed(tangent)), where);
}

/// All axes of `y` are its output row and all of `x` its input row, each in memory order.
template <TensorLike Y, TensorLike X>
auto jacobian(const Y& y, const X& x,
              std::source_location where = std::source_location::current()) {
  using namespace detail;
  require_derivatives<Y, X>();
  static_assert(!is_complex(Y::Tree::type) && !is_complex(X::Tree::type),
                "a Jacobian is of real values; for complex ones, use jvp or vjp");
  return typed_like<X>(jacobian_node(consumed(y), consumed(x)), where);
}

/// The Jacobian of the gradient.
template <TensorLike Y, TensorLike X>
auto hessian(const Y& y, const X& x, std::source_location where = std::source_location::current()) {
  return jacobian(gradient(y, x, where), x, where);
}

}  // namespace weft
