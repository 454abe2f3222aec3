// Shape inference: checks when an expression is bound, and a solver for what is still unknown.
#pragma once
#include "dsl/graph/node.hpp"

#include <span>

namespace weft::detail {

/// Checks the new nodes of an expression against what is known, and gives them the user's line.
void seal(Node& root, Family family, Where where);

/// Starts inference for a leaf.
void leave_pending(Node& leaf, Sketch sketch, bool square = false);

/// Adds to what is known of a pending leaf, or throws if the two contradict each other.
void teach(Node& leaf, Sketch sketch);

/// Infers the shapes of these nodes and all that they depend on, or throws.
void settle(std::span<const NodeRef> roots);
void settle_nodes(std::span<Node* const> roots);
/// As far as their uses so far allow.
void try_to_settle(std::span<const NodeRef> roots);
/// The same, but a leaf that has had no use stays as open as it is.
void settle_those_in_use(std::vector<NodeRef> leaves);
/// Gives a leaf the shape that its uses so far suggest, if they do, and no other leaf waits with
/// it.
void settle_if_only_open(const NodeRef& leaf);

/// What is known of a sealed node's shape.
Sketch sketch_of(const Node& node);

/// Makes two sketches the same. False if they contradict each other.
bool unify(Sketch& a, Sketch& b);
/// The same for a sketch's input and output rows.
bool make_square(Sketch& sketch);

/// The sides of a pending node's rule, as far as they are known for certain.
std::vector<Sketch> sides_of(const Node& node);

/// Guesses, for each leaf of a connected set of pending nodes, the fullest shape that its uses
/// give it. The nodes are in order.
std::vector<std::pair<Node*, Sketch>> guess_leaves(std::span<Node* const> nodes);

}  // namespace weft::detail
