// An op with several results is a node that stands for the first, and one more for each other.
#pragma once
#include "dsl/lower/lowering.hpp"

#include <cstddef>
#include <span>
#include <vector>

namespace weft::detail {

class SeveralResults : public Rule {
 public:
  /// The inputs from whose shapes that of one result follows, and how it does.
  virtual std::vector<std::size_t> sources_of(const Node& node, std::size_t result) const = 0;
  virtual Shape shape_from_sources(std::span<const Shape> sources) const = 0;
  /// Throws if the inputs' shapes don't suit each other.
  virtual void check(const Node& /*node*/, std::span<const Shape> /*inputs*/) const {}
  virtual std::vector<Value> lower_all(Lowering& lowering, const Node& node,
                                       Values operands) const = 0;

  Shape result_shape(const Node& node, std::span<const Shape> inputs) const final;
  Value lower(Lowering& lowering, const Node& node, Values operands) const final;
};

/// Seals a node of such a rule, and gives a tensor for each result. Each has the type of its first
/// source.
std::vector<NodeRef> results_of(const NodeRef& node, std::size_t count, Where where);

}  // namespace weft::detail
