// Tensors in pairs, tuples and vectors, as `vmap` and the loops take and give them.
#pragma once
#include <weft/graph/leaves.hpp>
#include <weft/graph/tensor.hpp>

#include <span>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace weft::detail {

/// What stands for one slice of each, along its first axis. Errors name the op.
std::vector<NodeRef> slice_nodes(std::string_view op, std::span<const NodeRef> wholes, Where where);

template <Shaped X>
Tensor<typename X::value_type> as_tensor(const X& x, Where where) {
  if constexpr (TensorLike<X>) {
    return {x, where};
  } else {
    return constant(Array<typename X::value_type>(x, where), where);
  }
}

/// What a function gave, with each expression replaced by the tensor of `replace(node)`. That is a
/// tensor, or a `std::vector`, `std::pair` or `std::tuple` of such.
template <Shaped X, class Replace>
auto with_nodes(const X& x, Replace& replace, Where where) {
  return Tensor<typename X::value_type>(Wrap{replace(node_of(as_tensor(x, where)))});
}
template <class X, class Replace>
auto with_nodes(const std::vector<X>& xs, Replace& replace, Where where);
template <class... Xs, class Replace>
auto with_nodes(const std::tuple<Xs...>& xs, Replace& replace, Where where);
template <class A, class B, class Replace>
auto with_nodes(const std::pair<A, B>& xs, Replace& replace, Where where) {
  // Braces keep the order.
  return std::pair{with_nodes(xs.first, replace, where), with_nodes(xs.second, replace, where)};
}
template <class X, class Replace>
auto with_nodes(const std::vector<X>& xs, Replace& replace, Where where) {
  std::vector<decltype(with_nodes(xs[0], replace, where))> replaced;
  replaced.reserve(xs.size());
  for (const X& x : xs) replaced.push_back(with_nodes(x, replace, where));
  return replaced;
}
template <class... Xs, class Replace>
auto with_nodes(const std::tuple<Xs...>& xs, Replace& replace, Where where) {
  return std::apply(
      [&](const Xs&... each) {
        return std::tuple<decltype(with_nodes(each, replace, where))...>{
            with_nodes(each, replace, where)...};
      },
      xs);
}

/// Binds each expression, and adds its node to the list.
template <class Structure>
auto listed_in(std::vector<NodeRef>& nodes, const Structure& structure, Where where) {
  auto note = [&](const NodeRef& node) { return nodes.emplace_back(node); };
  return with_nodes(structure, note, where);
}

/// The same structure of other tensors, which it takes from `next` on.
template <class Structure>
Structure refilled(const Structure& structure, const NodeRef*& next) {
  auto take_next = [&](const NodeRef& /*node*/) { return *next++; };
  return with_nodes(structure, take_next, {});
}

}  // namespace weft::detail
