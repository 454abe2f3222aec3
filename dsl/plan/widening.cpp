// For a machine whose matrix kernels take only the type that they sum in: a narrow operand of a
// product is first copied to that type, once for all the products that read the same elements. But
// weights whose rows lie along the sum are read as they are stored.
//
//   a2[i] =:+ a0[i,j] * a1[j]    ->    v3 =: a0;  a2[i] =:+ v3[i,j] * a1[j],  where a0 is narrow
#include "dsl/ir/product.hpp"
#include "dsl/plan/operand_copies.hpp"
#include "dsl/plan/passes.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// A matrix that meets a few vectors is read too seldom to repay a copy. A reduction widens it in
/// registers.
bool is_read_as_stored(const Statement& product, const Step& load) {
  constexpr double most_vectors = 4;
  const auto size = static_cast<double>(footprint(product.space, load.access));
  return load.type == Type::f32 && product.fold() == op_of<ops::Add>() && product.bounds.empty() &&
         load.access == *largest_load(product.space, product.formula) &&
         std::ranges::count(load.access.strides, 1) > 0 &&
         point_count(product.space) <= most_vectors * size &&
         !may_collide(product.space, load.access);
}

bool needs_wide_operands(const Statement& statement, const Scores& scores, const Machine& machine) {
  const Type type = statement.formula[statement.value].type;
  const auto [a, b] = statement.as<kind::Product>()->stored;
  if (a == type && b == type) return false;
  return scores.are_read_by(statement) || !fills_word_tiles(statement.space, statement) ||
         !takes_words(statement.space, statement, machine.multiplies_words);
}

}  // namespace

void widen_operands(Program& program, const Machine& machine) {
  const Scores scores(program);
  copy_operands(program, [&](const Statement& product, const Step& load) {
    if (!needs_wide_operands(product, scores, machine)) return load.stored;
    // Those of attention are better off in the matrix kernels that regions are shaped for.
    const bool has_scores = scores.are_read_by(product) || scores.has(product.target.buffer);
    const std::optional<int> weights = narrow_weights(product.space, product, program.buffers);
    const bool stays =
        weights && (!has_scores ||
                    program.buffers[factor_of(product, *weights).access.buffer].is_argument)
            ? &load == &factor_of(product, *weights)
            : is_read_as_stored(product, load);
    return stays ? load.stored : load.type;
  });
}

}  // namespace weft::detail
