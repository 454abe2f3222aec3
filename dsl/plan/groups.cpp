// Lowering takes frozen integers for the floats that they stand for. After this pass, each load
// decodes them. Only a function of the library, which takes an address, reads a copy.
//
//   a1[i] =:+ a0[i,j] * a2[j]    ->    the same, with a0 stored as g4
#include "dsl/plan/passes.hpp"
#include "dsl/plan/rewriting.hpp"

#include <algorithm>

namespace weft::detail {

void load_from_groups(Program& program) {
  std::vector<Buffer>& buffers = program.buffers;
  for (Buffer& buffer : buffers) {
    if (buffer.grouping.type != Type::none) buffer.type = buffer.grouping.type;
  }
  const auto is_outdated = [&](const Step& step) {
    return step.kind == Step::load && step.stored != buffers[step.access.buffer].type;
  };
  const auto has_any = [&](const Statement& statement) {
    return std::ranges::any_of(statement.formula.steps, is_outdated);
  };
  rewrite_statements(program, has_any, [&](Statement statement, bool /*found*/) {
    for (Step& load : statement.formula.steps) {
      if (!is_outdated(load)) continue;
      const Buffer source = buffers[load.access.buffer];
      if (!statement.is<kind::Call>()) {
        load.stored = source.type;
        continue;
      }
      Statement copy = map_before(statement, {{source.size}},
                                  {add_buffer(buffers, {Type::f32, source.size}), 0, {1}});
      copy.value = copy.formula.load(copy.target.in(load.access.buffer), source.type);
      load.access.buffer = copy.target.buffer;
      program.statements.push_back(std::move(copy));
    }
    if (statement.reduces()) statement.classify(statement.space);
    program.statements.push_back(std::move(statement));
  });
}

}  // namespace weft::detail
