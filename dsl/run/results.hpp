// A tensor's stored value and gradient, as arrays that share their memory.
#pragma once
#include "dsl/graph/node.hpp"

#include <optional>

namespace weft::detail {

/// A leaf's value, drawn first if it is a new parameter.
Stored& leaf_value(Node& leaf);

/// What `Tensor::set` does.
void set_leaf(const NodeRef& leaf, const NodeRef& array, Where where);
/// What values of this shape say of a leaf whose own is still open, if anything.
std::optional<Sketch> sketch_from_values(const Node& leaf, const Shape& given);

/// `stored` is the node's value or gradient. It is cut to the lengths that it was computed with.
NodeRef result_view(Node& node, Stored stored);

}  // namespace weft::detail
