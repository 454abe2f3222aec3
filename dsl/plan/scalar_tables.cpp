// Moves the tables of scalars that wait for nothing to the front. What reads one, as Adam does its
// corrections, can then join the kernel that it follows.
//
//   g = x * d;  t[i] = 1 - b ** n[i];  w -= t[0] * g    ->    t[i] = …;  g = x * d;  w -= t[0] * g
#include "dsl/plan/passes.hpp"

#include <algorithm>
#include <functional>

namespace weft::detail {
namespace {

/// For each statement, whether it makes a temporary that is only read one element at a time, or
/// that only such statements read.
std::vector<bool> find_scalar_tables(const Program& program) {
  const std::vector<Statement>& statements = program.statements;
  std::vector<bool> makes_table(statements.size()), is_read_whole(program.buffers.size());
  for (std::size_t at = statements.size(); at-- > 0;) {
    const Statement& statement = statements[at];
    const auto is_indexed = [](const Step& step) {
      return step.kind == Step::load && !step.is_plain_load();
    };
    makes_table[at] = statement.is_pointwise() &&
                      !program.buffers[statement.target.buffer].is_argument &&
                      !is_read_whole[statement.target.buffer] &&
                      std::ranges::none_of(statement.formula.steps, is_indexed);
    if (makes_table[at]) continue;
    for (const Step& step : statement.formula.steps) {
      if (step.kind != Step::load) continue;
      const bool moves = std::ranges::any_of(step.access.strides, std::identity());
      if (moves || is_indexed(step)) is_read_whole[step.access.buffer] = true;
    }
  }
  return makes_table;
}

}  // namespace

void hoist_scalar_tables(Program& program) {
  if (program.statements.size() < 2) return;
  const std::vector<bool> makes_table = find_scalar_tables(program);
  // By the statements that stay where they are.
  std::vector<bool> is_written(program.buffers.size()), is_read(program.buffers.size());
  const auto group = [&](int buffer) { return program.buffers[buffer].group; };
  std::vector<Statement> first;
  auto rest = program.statements.begin();
  for (std::size_t at = 0; at < program.statements.size(); ++at) {
    Statement& statement = program.statements[at];
    const int target = statement.target.buffer;
    bool waits = !makes_table[at] || is_written[group(target)] || is_read[group(target)];
    for_each_load(statement.formula, [&](int buffer) { waits |= is_written[group(buffer)]; });
    if (waits) {
      for_each_target(statement, [&](int buffer) { is_written[group(buffer)] = true; });
      for_each_load(statement.formula, [&](int buffer) { is_read[group(buffer)] = true; });
    }
    if (!waits) {
      first.push_back(std::move(statement));
    } else if (&*rest++ != &statement) {
      rest[-1] = std::move(statement);
    }
  }
  if (first.empty()) return;
  std::move_backward(program.statements.begin(), rest, program.statements.end());
  std::ranges::move(first, program.statements.begin());
}

}  // namespace weft::detail
