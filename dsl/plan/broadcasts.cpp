// Folds once what a reduction would fold alike for each point of an axis that it keeps. That is
// left of a product whose other factor is one number, as in the gradient of its sum.
//
//   a1[i,j] =:+ a0[j,k]    ->    v2[j] =:+ a0[j,k];  a1[i,j] =: v2[j]
#include "dsl/plan/passes.hpp"
#include "dsl/plan/rewriting.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// Its space, less the kept axes along which nothing but the target moves.
Space distinct_points(const Statement& reduction) {
  Space space = reduction.space;
  const std::vector<const Access*> accesses = reduction.accesses();
  for (const int axis : moving_axes(space, reduction.target)) {
    const auto moves = [&](const Access* access) { return access->strides[axis] != 0; };
    if (std::ranges::count_if(accesses, moves) == 1) space[axis] = {};
  }
  return space;
}

bool repeats_itself(const Statement& statement) {
  return statement.is<kind::Reduce>() && statement.bounds.empty() &&
         stands_still(statement.space, statement.target) &&
         point_count(distinct_points(statement)) < point_count(statement.space);
}

}  // namespace

void broadcast_repeated_folds(Program& program) {
  rewrite_statements(program, repeats_itself, [&](Statement statement, bool /*found*/) {
    Statement once = statement;
    const Type type = once.formula[once.value].type;
    once.space = distinct_points(statement);
    once.target =
        packed_like(once.space, once.target,
                    add_buffer(program.buffers, {type, footprint(once.space, once.target)}));
    once.fold_by(once.fold(), true);
    once.classify(once.space);

    statement.space = moving_space(statement.space, statement.target);
    statement.formula = {};
    statement.value = statement.formula.load(once.target, type);
    unfold_pointwise(statement.space, statement);
    program.statements.push_back(std::move(once));
    program.statements.push_back(std::move(statement));
  });
}

}  // namespace weft::detail
