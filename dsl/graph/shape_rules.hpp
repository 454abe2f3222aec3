// What the shape rules of many ops share.
#pragma once
#include <weft/shape/match.hpp>
#include <weft/spec/parse.hpp>
#include "dsl/graph/node.hpp"

#include <span>

namespace weft::detail {

/// For an op whose result has the shape of its first input.
void unify_with_result(std::span<Sketch> sides);

/// Fills in the operands from a settled result, as far as only one answer gives that result.
void guess_operands(const Node& node, std::span<Sketch> sides);

/// Throws if two of the shapes that meet pointwise differ only in their rows. It is for inferred
/// shapes, in which extents are still names.
void refuse_crossed_rows(std::span<const Shape> shapes);

/// The shared spec of a meeting.
const Spec& spec_for(Meeting meeting, int operands, bool assigned = false);

}  // namespace weft::detail
