// Sorting along an axis. It is stable, and NaN is larger than every number.
#pragma once
#include <weft/array/array.hpp>
#include <weft/expr/expression.hpp>
#include <weft/graph/tensor.hpp>
#include <weft/shape/axes.hpp>

#include <cstdint>
#include <source_location>

namespace weft {
namespace detail {

NodeRef argsort_node(const NodeRef& x, const AxisId& axis);
NodeRef sort_node(const NodeRef& x, const AxisId& axis);
NodeRef top_places_node(const NodeRef& x, std::int64_t k, const AxisId& axis);
NodeRef top_values_node(const NodeRef& x, const NodeRef& places, const AxisId& axis);

template <class X>
constexpr Type sorted_type() {
  static_assert((domain_of(X::Tree::type) & on::ordered) != 0, "this element type has no order");
  return promote(X::Tree::type, X::Tree::type);
}

}  // namespace detail

/// Ascending.
template <Shaped X>
auto sort(const X& x, const AxisId& axis = -1) {
  using namespace detail;
  return opaque<sorted_type<X>(), X::Tree::family>(sort_node(consumed(x), axis));
}

/// The places, as `int64_t`, that `sort` takes its elements from.
template <Shaped X>
auto argsort(const X& x, const AxisId& axis = -1) {
  using namespace detail;
  sorted_type<X>();
  return opaque<Type::i64, X::Tree::family>(argsort_node(consumed(x), axis));
}

template <class Values, class Places>
struct TopK {
  Values values;
  Places indices;
};

/// The `k` largest, descending. Of equal ones, the first comes first.
template <Shaped X>
auto top_k(const X& x, std::int64_t k, const AxisId& axis = -1,
           std::source_location where = std::source_location::current()) {
  using namespace detail;
  constexpr Type type = sorted_type<X>();
  constexpr Family family = X::Tree::family;
  const BoundAs<X> all(x, where);
  const BoundAs<X, std::int64_t> places(
      opaque<Type::i64, family>(top_places_node(node_of(all), k, axis)), where);
  const BoundAs<X, ElementOf<type>> values(
      opaque<type, family>(top_values_node(node_of(all), node_of(places), axis)), where);
  return TopK<BoundAs<X, ElementOf<type>>, BoundAs<X, std::int64_t>>{values, places};
}

}  // namespace weft
