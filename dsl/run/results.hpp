// A tensor's stored value and gradient, as arrays that share their memory.
#pragma once
#include "dsl/graph/node.hpp"

namespace weft::detail {

/// `stored` is the node's value or gradient. It is cut to the lengths that it was computed with.
NodeRef result_view(Node& node, Stored stored);

}  // namespace weft::detail
