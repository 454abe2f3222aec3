// Drops the statements that no result needs, and what only gradients needed of the others.
//
//   v0 =: exp(a1);  v2 =+ stop_gradient(a1);  a3 =: v2    ->    v2 =: v2 + a1;  a3 =: v2
#include "dsl/plan/passes.hpp"

namespace weft::detail {

void remove_dead_statements(Program& program) {
  std::vector<bool> read(program.buffers.size());
  std::vector<Statement>& statements = program.statements;
  auto kept = statements.end();
  for (auto statement = statements.end(); statement != statements.begin();) {
    const int target = (--statement)->target.buffer;
    if (target != no_buffer && !program.buffers[target].is_argument && !read[target]) continue;
    for_each_load(statement->formula, [&](int buffer) { read[buffer] = true; });
    if (--kept != statement) *kept = std::move(*statement);
  }
  statements.erase(statements.begin(), kept);
}

void normalise_statements(Program& program) {
  for (Statement& statement : program.statements) {
    unfold_pointwise(statement.space, statement);
    bool changed = false;
    for (Step& step : statement.formula.steps) {
      if (!step.is<ops::StopGradient>()) continue;
      step.op = op_of<ops::Id>();
      changed = true;
    }
    if (!changed) continue;
    statement.rebuild();
    statement.classify(statement.space);
  }
}

}  // namespace weft::detail
