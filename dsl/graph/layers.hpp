// How a leaf that is declared inside a call of `nn::layer` is labelled, and found again.
#pragma once
#include "dsl/graph/node.hpp"

#include <functional>
#include <string_view>

namespace weft::detail {

/// What a declaration says of a leaf.
struct Declaration {
  std::string_view name;
  Node::Kind kind;
  Type type;
  Sketch sketch;
  Where where;
};

/// The leaf that an earlier call of the present layer made, or else what `make(label)` gives.
NodeRef declare_leaf(const Declaration& leaf, const std::function<NodeRef(std::string_view)>& make);

}  // namespace weft::detail
