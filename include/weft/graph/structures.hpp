// Tensors in pairs, tuples, arrays and vectors, as `vmap` and the loops take and give them.
#pragma once
#include <weft/array/create.hpp>
#include <weft/graph/leaves.hpp>
#include <weft/graph/tensor.hpp>

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace weft::detail {

/// What stands for one slice of each, along its first axis. Errors name the op.
std::vector<NodeRef> slice_nodes(std::string_view op, std::span<const NodeRef> wholes, Where where);
/// A tensor with the value of any expression.
NodeRef result_node(const NodeRef& node, Type type, Where where);

template <Shaped X>
Tensor<typename X::value_type> as_tensor(const X& x, Where where) {
  if constexpr (TensorLike<X>) {
    return {x, where};
  } else {
    return constant(Array<typename X::value_type>(x, where), where);
  }
}

template <class X>
inline constexpr bool is_vector = false;
template <class X>
inline constexpr bool is_vector<std::vector<X>> = true;

/// Of the same kind as the first operand, which is only looked at.
template <class A, class B, class... Parts>
auto rebuilt(const std::pair<A, B>& /*kind*/, const std::tuple<Parts...>& parts) {
  return std::make_from_tuple<std::pair<Parts...>>(parts);
}
template <class... Xs, class... Parts>
auto rebuilt(const std::tuple<Xs...>& /*kind*/, const std::tuple<Parts...>& parts) {
  return parts;
}
template <class X, std::size_t Count, class... Parts>
auto rebuilt(const std::array<X, Count>& /*kind*/, const std::tuple<Parts...>& parts) {
  return std::apply([](const Parts&... each) { return std::array{each...}; }, parts);
}

/// The same structure, with `replace(x)` for each expression or number, in order.
template <class X, class Replace>
auto replaced_in(const X& x, const Replace& replace) {
  if constexpr (Shaped<X>) {
    return replace(x);
  } else if constexpr (Element<X>) {
    return replace(scalar(x));
  } else if constexpr (is_vector<X>) {
    std::vector<decltype(replaced_in(x[0], replace))> replaced;
    replaced.reserve(x.size());
    for (const auto& each : x) replaced.push_back(replaced_in(each, replace));
    return replaced;
  } else if constexpr (requires { std::tuple_size<X>::value; }) {
    const auto replace_all = [&](const auto&... each) {
      // Braces keep the order.
      return std::tuple<decltype(replaced_in(each, replace))...>{replaced_in(each, replace)...};
    };
    return rebuilt(x, std::apply(replace_all, x));
  } else {
    static_assert(Shaped<X>,
                  "this takes tensors, or a std::pair, tuple, array or vector of them; give the "
                  "members of a struct in a std::tuple");
    // So that no second error follows.
    return replace(Tensor<float>());
  }
}

/// Makes a tensor of each operand, and adds its node to the list.
template <class Structure>
auto listed_in(std::vector<NodeRef>& nodes, const Structure& structure, Where where) {
  return replaced_in(structure, [&](const auto& x) {
    auto tensor = as_tensor(x, where);
    nodes.push_back(node_of(tensor));
    return tensor;
  });
}

/// The same for a function's results. An expression of arrays isn't computed now, since a random
/// one is to differ from slice to slice.
template <class Structure>
auto results_in(std::vector<NodeRef>& nodes, const Structure& structure, Where where) {
  return replaced_in(structure, [&]<class X>(const X& x) {
    nodes.push_back(result_node(consumed(x), X::Tree::type, where));
    return Tensor<typename X::value_type>(Wrap{nodes.back()});
  });
}

/// The same structure of other tensors, which it takes from `next` on.
template <class Structure>
Structure refilled(const Structure& structure, const NodeRef*& next) {
  return replaced_in(structure, [&]<class X>(const X& /*x*/) { return X(Wrap{*next++}); });
}

}  // namespace weft::detail
