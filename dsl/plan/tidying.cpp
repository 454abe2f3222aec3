// Drops the statements that no result needs, and what only gradients needed of the others. A
// scalar that is a constant, as the first gradient is, goes into the formulas that read it.
//
//   v0 =: exp(a1);  v2 =+ stop_gradient(a1);  a3 =: v2    ->    v2 =: v2 + a1;  a3 =: v2
#include "dsl/plan/passes.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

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
  boost::unordered_flat_map<int, Step> constants;
  for (Statement& statement : program.statements) {
    unfold_pointwise(statement.space, statement);
    bool changed = false;
    for (Step& step : statement.formula.steps) {
      if (step.is<ops::StopGradient>()) {
        step.op = op_of<ops::Id>();
        changed = true;
      } else if (step.is_plain_load() && constants.contains(step.access.buffer)) {
        step = constants.at(step.access.buffer);
        changed = true;
      }
    }
    if (changed) {
      statement.rebuild();
      statement.classify(statement.space);
    }
    if (statement.is<kind::Check>()) continue;
    const Buffer& target = program.buffers[statement.target.buffer];
    const Step& value = statement.formula[statement.value];
    constants.erase(statement.target.buffer);
    if (statement.is_pointwise() && value.kind == Step::constant && target.size == 1 &&
        !target.is_argument && target.type == value.type)
      constants.emplace(statement.target.buffer, value);
  }
}

}  // namespace weft::detail
