// What the rules of `vmap` and the loops share. Such a node's operands are what it is given and
// what its function captures. The function's placeholders and then its results follow.
#pragma once
#include "dsl/graph/body.hpp"
#include "dsl/lower/rules/several_results.hpp"

#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace weft::detail {

/// It is in the batch row or the output row.
Dimension first_axis_of(const Shape& whole);
void require_same_count(const Shape& first, const Shape& other);
/// That of all slices of a result.
Shape stacked_shape(const Shape& slice, const Shape& whole);

/// The carries as they are, and then empty outputs. The operands' gradients are zeros.
std::vector<Value> results_of_no_slices(Lowering& lowering, Values carries,
                                        std::span<const NodeRef> outputs, const Shape& whole,
                                        Values operands);

struct SliceFunction {
  std::span<const NodeRef> given, placeholders, results;
};
/// One tensor for each of the function's results.
std::vector<NodeRef> nodes_for(std::string_view op, std::shared_ptr<const SeveralResults> rule,
                               const SliceFunction& function, const Body& body, Where where);

}  // namespace weft::detail
