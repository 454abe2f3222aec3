// For a machine whose products widen their operands as they fetch them: nothing is widened first.
//
//   v0 =: a1;  a2[i] =:+ v0[i,j] * a3[j]    ->    a2[i] =:+ a1[i,j] * a3[j],  where a1 is narrow
#include "dsl/plan/passes.hpp"

namespace weft::detail {

namespace {

/// Whether it copies narrow elements into a temporary of the type that they compute in.
bool widens(const Statement& statement, const std::vector<Buffer>& buffers) {
  const Step& value = statement.formula[statement.value];
  return value.is_plain_load() && value.stored != value.type && statement.is_pointwise() &&
         buffers[statement.target.buffer].type == value.type &&
         !buffers[statement.target.buffer].is_argument;
}

/// The planner inlines nothing into a padded window, which reaches outside its operand. A widened
/// copy that is laid out like its source needs no map, so there the window can read the source.
void read_windows_narrow(Program& program) {
  struct Source {
    const Statement* copy = nullptr;
    /// The writes to its group, when it was copied.
    int writes = 0;
  };
  std::vector<Source> sources(program.buffers.size());
  std::vector<int> writes(program.buffers.size());
  const auto writes_to = [&](int buffer) -> int& { return writes[program.buffers[buffer].group]; };
  for (Statement& statement : program.statements) {
    const int target = statement.target.buffer;
    if (target == no_buffer) continue;
    ++writes_to(target);
    for (Step& step : statement.formula.steps) {
      if (statement.bounds.empty() || !step.is_plain_load()) continue;
      const auto [copy, writes_then] = sources[step.access.buffer];
      if (copy == nullptr) continue;
      const Step& narrow = copy->formula[copy->value];
      if (writes_to(narrow.access.buffer) != writes_then) continue;
      step.stored = narrow.stored;
      step.access.buffer = narrow.access.buffer;
      step.access.offset += narrow.access.offset - copy->target.offset;
      statement.classify(statement.space);
    }
    const Access& read = statement.formula[statement.value].access;
    sources[target] = {};
    if (writes_to(target) == 1 && widens(statement, program.buffers) &&
        read.strides == statement.target.strides)
      sources[target] = {&statement, writes_to(read.buffer)};
  }
}

}  // namespace

void read_narrow_operands(Program& program) {
  read_windows_narrow(program);
  for (const Statement& statement : program.statements) {
    if (widens(statement, program.buffers))
      program.buffers[statement.target.buffer].is_virtual = true;
  }
  remove_dead_statements(program);
}

}  // namespace weft::detail
