// What binding an expression does to its node, short of computing an array.
#pragma once
#include <weft/expr/pointwise.hpp>
#include "dsl/graph/inference.hpp"

namespace weft::detail {

/// The node, or a cast of it, with its value rounded to this type.
inline NodeRef rounded_to(Type type, const NodeRef& node) {
  // A node that is in use already keeps its type.
  const bool serves = node_in(node).value_type() == type && (!node->sealed || node->type == type);
  NodeRef typed = serves ? node : cast_node(node, type);
  if (typed->kind != Node::Kind::array && !typed->sealed) {
    typed->type = type;
    typed->rounded = true;
  }
  return typed;
}

/// For any family but arrays.
inline NodeRef bind_lazily(const NodeRef& node, Family family, Type type, Where where) {
  NodeRef typed = rounded_to(type, node);
  if (typed->kind == Node::Kind::array) return typed;
  seal(*typed, family, where);
  typed->bound = true;
  return typed;
}

}  // namespace weft::detail
