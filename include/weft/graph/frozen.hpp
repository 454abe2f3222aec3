// Weights that never change, and so may be stored as suits their products.
#pragma once
#include <weft/graph/leaves.hpp>

#include <cstdint>
#include <source_location>
#include <utility>

namespace weft {

struct FrozenOptions {
  /// Of each integer: 8 or 4.
  int bits = 8;
  /// So many neighbours along the last axis share a 16-bit scale.
  std::int64_t group = 32;
};

namespace detail {

NodeRef frozen_node(const NodeRef& array, Where where);
NodeRef grouped_node(const NodeRef& array, const FrozenOptions& options, Where where);

}  // namespace detail

/// A leaf with the values of this moment, which can't be set or assigned to. It takes over an array
/// that nothing else holds, and copies any other.
template <ArrayLike X>
auto frozen(X values, detail::GivenWhere where = std::source_location::current()) {
  const Array<typename X::value_type> array(values, where);
  static_cast<void>(X(std::move(values)));
  return detail::TensorOf<X>(detail::Wrap{detail::frozen_node(node_of(array), where)});
}

/// The same in floats that are stored as integers. A product along the last axis reads those.
template <ArrayLike X>
Tensor<float> frozen(const X& values, const FrozenOptions& options,
                     std::source_location where = std::source_location::current()) {
  static_assert(detail::facts(X::Tree::type).category == detail::Category::real,
                "only real values are stored in groups");
  const Array<typename X::value_type> array(values, where);
  return Tensor<float>(detail::Wrap{detail::grouped_node(node_of(array), options, where)});
}

}  // namespace weft
