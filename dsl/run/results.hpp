// A tensor's stored value and gradient, as arrays that share their memory.
#pragma once
#include "dsl/graph/node.hpp"

namespace weft::detail {

/// A leaf's value, drawn first if it is a new parameter.
Stored& leaf_value(Node& leaf);

/// `stored` is the node's value or gradient. It is cut to the lengths that it was computed with.
NodeRef result_view(Node& node, Stored stored);

}  // namespace weft::detail
