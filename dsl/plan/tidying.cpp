// Drops the statements that no result needs, and what only gradients needed of the others. A value
// that is one number throughout, as the gradient of a sum is, goes into the formulas that read it.
// Those are then simplified before later passes judge what they cost.
//
//   v0 =: exp(a1);  v2 =+ stop_gradient(a1);  a3 =: v2    ->    v2 =: v2 + a1;  a3 =: v2
#include "dsl/ir/writers.hpp"
#include "dsl/plan/passes.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

namespace weft::detail {
namespace {

/// Whether it alone writes a temporary, and fills it with a constant or with one settled element.
bool is_uniform(const Program& program, const Writers& writers, const Statement& statement) {
  const auto is_settled = [&](int buffer) {
    return !program.buffers[buffer].is_argument && writers.of(buffer).size() == 1;
  };
  const Step& value = statement.formula[statement.value];
  if (!statement.is_pointwise() || !is_settled(statement.target.buffer) ||
      program.buffers[statement.target.buffer].type != value.type)
    return false;
  return value.kind == Step::constant ||
         (value.is_plain_load() && is_settled(value.access.buffer) &&
          footprint(statement.space, value.access) == 1);
}

}  // namespace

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
  const Writers writers(program);
  boost::unordered_flat_map<int, Step> uniform;
  for (Statement& statement : program.statements) {
    unfold_pointwise(statement.space, statement);
    bool changed = false;
    for (Step& step : statement.formula.steps) {
      if (step.is<ops::StopGradient>()) {
        step.op = op_of<ops::Id>();
        changed = true;
      } else if (const auto found = uniform.find(step.access.buffer);
                 step.is_plain_load() && found != uniform.end()) {
        step = found->second;
        if (step.has_access()) step.access.strides = Strides(statement.space.size(), 0);
        changed = true;
      }
    }
    if (changed) {
      statement.rebuild();
      statement.classify(statement.space);
    }
    if (is_uniform(program, writers, statement))
      uniform.emplace(statement.target.buffer, statement.formula[statement.value]);
  }
}

}  // namespace weft::detail
