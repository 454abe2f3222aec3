#include "dsl/lower/rules/procedure.hpp"

namespace weft::detail {

void Procedure::refine(const Node& node, std::span<Sketch> sides, bool guessing) const {
  if (traits_.same_shape) return unify_with_result(sides);
  Rule::refine(node, sides, guessing);
  if (guessing) guess_operands(node, sides);
}

}  // namespace weft::detail
