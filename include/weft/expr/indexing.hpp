// Reading and writing at indices that are data. An index outside its axis throws.
#pragma once
#include <weft/expr/expression.hpp>
#include <weft/shape/axes.hpp>

#include <cstdint>
#include <utility>

namespace weft {

/// Integers. A mask of `bool` is for `where`.
template <class X>
concept Indices =
    Shaped<X> && detail::is_whole(X::Tree::type) && X::Tree::type != detail::Type::boolean;

namespace detail {

enum class Scattering : std::uint8_t { set, add, add_slices };

NodeRef take_node(const NodeRef& x, const AxisId& axis, const NodeRef& indices);
NodeRef gather_node(const NodeRef& x, const AxisId& axis, const NodeRef& indices);
NodeRef scatter_node(const NodeRef& x, const AxisId& axis, const NodeRef& indices,
                     const NodeRef& values, Scattering how);
NodeRef one_hot_node(const NodeRef& indices, std::int64_t classes, Type type);
NodeRef axis_index_node(const NodeRef& x, const AxisId& axis);

template <class X, class... Others>
auto like(NodeRef node) {
  constexpr Family family =
      family_of({{X::Tree::type, X::Tree::family}, {X::Tree::type, TreeOf<Others>::family}...});
  return opaque<promote(X::Tree::type, X::Tree::type), family>(std::move(node));
}

}  // namespace detail

/// Whole slices of `x`: the axes of `indices` replace `axis`. Their batch axes join the batch row,
/// so a table of `vocabulary,width` and tokens of `b|t` give `b|t,width`. It may be assigned to.
template <Shaped X, Indices I>
auto take(X x, const AxisId& axis, const I& indices) {
  // As with a view, `x` is emptied, so that a write can tell if it was a temporary.
  return detail::like<X, I>(
      detail::take_node(detail::consumed(X(std::move(x))), axis, detail::consumed(indices)));
}

/// `x` at `indices` along `axis`, and at the same place along the others. `indices` has the rank of
/// `x`, or lacks `axis`; the result has its shape.
template <Shaped X, Indices I>
auto gather(X x, const AxisId& axis, const I& indices) {
  return detail::like<X, I>(
      detail::gather_node(detail::consumed(X(std::move(x))), axis, detail::consumed(indices)));
}

/// A copy of `x` with `values` written where `gather` would read. The last of equal indices wins.
template <Shaped X, Indices I, class V>
auto scatter(const X& x, const AxisId& axis, const I& indices, const V& values) {
  using namespace detail;
  return like<X, I, V>(scatter_node(consumed(x), axis, consumed(indices),
                                    consumed_as<X::Tree::type>(values), Scattering::set));
}

/// A copy of `x` with `values` added where `gather` would read.
template <Shaped X, Indices I, class V>
auto scatter_add(const X& x, const AxisId& axis, const I& indices, const V& values) {
  using namespace detail;
  return like<X, I, V>(scatter_node(consumed(x), axis, consumed(indices),
                                    consumed_as<X::Tree::type>(values), Scattering::add));
}

/// A copy of `x` with whole slices added where `take` would read them.
template <Shaped X, Indices I, class V>
auto index_add(const X& x, const AxisId& axis, const I& indices, const V& values) {
  using namespace detail;
  return like<X, I, V>(scatter_node(consumed(x), axis, consumed(indices),
                                    consumed_as<X::Tree::type>(values), Scattering::add_slices));
}

/// A new last axis, with 1 at each index and 0 elsewhere.
template <Element T = float, Indices I>
auto one_hot(const I& indices, std::int64_t classes) {
  using namespace detail;
  static_assert(!is_quantised(type_of<T>) && type_of<T> != Type::u4x32,
                "one_hot gives plain numbers");
  return opaque<type_of<T>, I::Tree::family>(one_hot_node(consumed(indices), classes, type_of<T>));
}

/// 0, 1, 2… along an axis of `x`, as `int64_t`, with extent 1 along the others. It is never stored.
template <Shaped X>
auto axis_index(const X& x, const AxisId& axis) {
  using namespace detail;
  return opaque<Type::i64, X::Tree::family>(axis_index_node(consumed(x), axis));
}

}  // namespace weft
