// The graph that a user's function builds from placeholders, as `vmap` takes it.
#pragma once
#include "dsl/graph/node.hpp"

#include <span>
#include <vector>

namespace weft::detail {

struct Body {
  /// The nodes that differ from one call of the function to the next, its placeholders among them.
  std::vector<Node*> inner;
  /// What those read that doesn't, so that it is computed once, ahead of them.
  std::vector<NodeRef> captured;
};

/// The placeholders were made just before the function was called.
Body find_body(std::span<const NodeRef> placeholders, std::span<const NodeRef> results);

/// Whether it is computed from a placeholder, and so is inside some function.
bool needs_placeholder(Node& root);

}  // namespace weft::detail
