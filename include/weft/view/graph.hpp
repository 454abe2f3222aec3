// The graph behind tensors: as a tree of text, and for Graphviz.
#pragma once
#include <weft/view/values.hpp>

#include <iosfwd>
#include <source_location>
#include <string>

namespace weft {

struct TreeOptions {
  /// The levels below the root. Drawing more than 10,000 is an error.
  int depth = 64;
  bool ids = true, shapes = true, values = false, gradients = false;
};

namespace detail {

std::string tree_text(const NodeRef& root, const TreeOptions& options, Where where);
std::string dot_text(const NodeRef& root, Where where);

}  // namespace detail

/// A shared node is drawn once, and elsewhere named by its id.
template <TensorLike X>
void print_tree(const X& t, const TreeOptions& options = {},
                std::ostream& stream = detail::standard_output(),
                std::source_location where = std::source_location::current()) {
  detail::write_text(stream, detail::tree_text(node_of(t), options, where));
}

/// The tree of each tensor that no op or assignment consumes, oldest first. It reads the tensors of
/// all threads, so no other may be building or running a graph.
void print_roots(const TreeOptions& options = {}, std::ostream& stream = detail::standard_output());

/// The ops that `forward(t)` would fuse into one kernel share a box.
template <TensorLike X>
std::string to_dot(const X& t, std::source_location where = std::source_location::current()) {
  return detail::dot_text(node_of(t), where);
}

}  // namespace weft
