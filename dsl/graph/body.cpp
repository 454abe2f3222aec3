#include "dsl/graph/body.hpp"

#include <algorithm>

namespace weft::detail {

Body find_body(std::span<const NodeRef> placeholders, std::span<const NodeRef> results) {
  Body body;
  boost::unordered_flat_set<const Node*> seen, inner, captured;
  const auto take_in = [&](Node& node) {
    if (inner.insert(&node).second) body.inner.push_back(&node);
  };
  for (const NodeRef& placeholder : placeholders) take_in(*placeholder);
  const auto is_inner = [&](const NodeRef& node) { return inner.contains(node.get()); };
  const auto capture = [&](const NodeRef& node) {
    if (!is_inner(node) && node->kind != Node::Kind::number && captured.insert(node.get()).second)
      body.captured.push_back(node);
  };
  // What is older than the placeholders can't depend on them.
  const auto is_new = [&](const Node& node) { return node.id >= placeholders[0]->id; };
  const auto enter = [&](const Node& node) -> std::int64_t {
    if (!seen.insert(&node).second) return -1;
    return is_new(node) ? std::ssize(node.inputs) : 0;
  };
  const auto visit = [&](Node& node) {
    // These have a value only where the op that they belong to is lowered. A layer's update is
    // bound.
    const bool is_local = node.kind == Node::Kind::placeholder ||
                          node.kind == Node::Kind::gradient || (is_step(node) && !node.bound);
    const bool differs = is_new(node) && (is_local || node.differs_by_slice ||
                                          std::ranges::any_of(node.inputs, is_inner));
    if (!differs && node.kind != Node::Kind::dim) return;
    take_in(node);
    std::ranges::for_each(node.inputs, capture);
  };
  for (const NodeRef& result : results) {
    walk(*result, enter, visit);
    capture(result);
  }
  return body;
}

bool needs_placeholder(Node& root) {
  boost::unordered_flat_set<const Node*> seen;
  bool is_found = false;
  walk(
      root,
      [&](const Node& node) {
        return seen.insert(&node).second ? std::ssize(node.operands()) : -1;
      },
      [&](const Node& node) { is_found |= node.kind == Node::Kind::placeholder; });
  return is_found;
}

}  // namespace weft::detail
