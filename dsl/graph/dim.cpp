#include <weft/expr/dim.hpp>
#include "dsl/graph/node.hpp"

namespace weft {

Dim::Dim() : Handle(detail::Wrap{detail::number_node(0)}) {
  node_of(*this)->kind = detail::Node::Kind::dim;
  node_of(*this)->op_name = "Dim";
}

Dim::Dim(std::int64_t extent) : Dim() {
  if (extent < 0 || extent > detail::max_extent) detail::fail("a Dim can't hold {}", extent);
  node_of(*this)->captured = {extent};
}

std::int64_t Dim::value() const {
  const Axis& axis = detail::node_in(node_of(*this)).captured;
  if (axis.extent == Axis::unknown) detail::fail("no spec has captured an extent in this Dim yet");
  if (axis.extent < 0 || axis.has_length())
    detail::fail("this Dim's extent is only known when a routine runs");
  return axis.extent;
}

}  // namespace weft
