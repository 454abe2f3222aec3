// Pointwise statements on short, packed arrays, for which planning would take far longer than the
// work. They run on the same tile functions as a plan, and give the same bits.
#pragma once
#include "dsl/graph/node.hpp"

namespace weft::detail::cpu {

/// Null unless the expression is of that kind.
NodeRef compute_short_array(const Node& root, Type type);

}  // namespace weft::detail::cpu
