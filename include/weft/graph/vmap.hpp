// A function of one slice of some tensors, run on all of their slices as one batch.
#pragma once
#include <weft/graph/leaves.hpp>
#include <weft/graph/tensor.hpp>

#include <source_location>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

namespace weft {
namespace detail {

/// What stands for one slice of each, along its first axis.
std::vector<NodeRef> slice_nodes(std::span<const NodeRef> wholes, Where where);
std::vector<NodeRef> vmap_nodes(std::span<const NodeRef> wholes, std::span<const NodeRef> slices,
                                std::span<const NodeRef> results, Where where);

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

template <class Function, class... Xs>
auto map_slices(const Function& function, Where where, const Xs&... xs) {
  const NodeRef wholes[] = {node_of(as_tensor(xs, where))...};
  const std::vector<NodeRef> slices = slice_nodes(wholes, where);
  const NodeRef* next = slices.data();
  const std::tuple<Tensor<typename Xs::value_type>...> arguments{
      Tensor<typename Xs::value_type>(Wrap{*next++})...};

  std::vector<NodeRef> results;
  auto note = [&](const NodeRef& node) { return results.emplace_back(node); };
  const auto of_one_slice = with_nodes(std::apply(function, arguments), note, where);
  const std::vector<NodeRef> stacked = vmap_nodes(wholes, slices, results, where);
  next = stacked.data();
  auto stack = [&](const NodeRef& /*node*/) { return *next++; };
  return with_nodes(of_one_slice, stack, where);
}

}  // namespace detail

/// `function` of each slice along the first axis in memory order. It is called once, now, and gives
/// a tensor, or a `std::pair`, `std::tuple` or `std::vector` of them.
template <class Function, Shaped A>
auto vmap(const Function& function, const A& a,
          std::source_location where = std::source_location::current()) {
  return detail::map_slices(function, where, a);
}
template <class Function, Shaped A, Shaped B>
auto vmap(const Function& function, const A& a, const B& b,
          std::source_location where = std::source_location::current()) {
  return detail::map_slices(function, where, a, b);
}
template <class Function, Shaped A, Shaped B, Shaped C>
auto vmap(const Function& function, const A& a, const B& b, const C& c,
          std::source_location where = std::source_location::current()) {
  return detail::map_slices(function, where, a, b, c);
}
/// No default can follow a pack, so with more than three, errors have no line.
template <class Function, Shaped... Xs>
  requires(sizeof...(Xs) > 3)
auto vmap(const Function& function, const Xs&... xs) {
  return detail::map_slices(function, {}, xs...);
}

}  // namespace weft
