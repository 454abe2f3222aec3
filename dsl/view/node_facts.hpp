// What the printers of tensors say of one node.
#pragma once
#include "dsl/graph/node.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace weft::detail {

/// The node of a tensor, or of an expression, whose ops then get their ids.
Node& node_to_print(const NodeRef& handle, Where where);

/// Its operands. A custom op's are the tensors that its code reads.
std::vector<Node*> children_of(const Node& node);

/// The label, or a number's value.
std::string label_text(const Node& node);
/// As far as it is known.
std::string shape_text(const Node& node);
/// `#7 relu dims 128|256 [6]`
std::string header_of(Node& node);

/// Finds the nodes that have a gradient: by choice, or since something under them has.
class GradientReach {
 public:
  bool operator()(Node& node);

 private:
  boost::unordered_flat_map<const Node*, bool> known_;
};

/// An array, or the mark that says why there is none.
struct Contents {
  NodeRef array;
  std::string_view mark{};
};
Contents value_contents(Node& node);
Contents gradient_contents(Node& node, GradientReach& has_gradient);

}  // namespace weft::detail
