// Where 16-bit weights are cast to floats, the readers take the weights themselves. A product then
// widens them as it goes, and a lookup only the rows that it takes.
//
//   v1[i,j] =: a0[i,j];  a2[j] =: v1[a3,j]    ->    a2[j] =: a0[a3,j],  where a0 is bf16
#include "dsl/ir/product.hpp"
#include "dsl/ir/writers.hpp"
#include "dsl/plan/passes.hpp"

#include <map>

namespace weft::detail {

void load_widened_arguments(Program& program) {
  const Writers writers(program);
  const auto end = static_cast<int>(program.statements.size());
  // By the buffer of floats: the load of its first element.
  std::map<int, Step> sources;
  for (Statement& statement : program.statements) {
    bool has_changed = false;
    for (Step& step : statement.formula.steps) {
      const auto source = sources.find(step.kind == Step::load ? step.access.buffer : no_buffer);
      if (source == sources.end() || statement.is<kind::Call>()) continue;
      step.access.buffer = source->second.access.buffer;
      step.access.offset += source->second.access.offset;
      step.stored = source->second.stored;
      has_changed = true;
    }
    if (has_changed && statement.reduces()) statement.classify(statement.space);
    if (!statement.is_pointwise()) continue;
    const Step& load = statement.formula[statement.value];
    const Access& target = statement.target;
    const Buffer& floats = program.buffers[target.buffer];
    if (load.is_plain_load() && is_half(load.stored) && floats.type == Type::f32 &&
        !floats.is_argument && writers.sole_writer(target.buffer) != nullptr &&
        program.buffers[load.access.buffer].is_argument && target.offset == 0 &&
        load.access.strides == target.strides && !writers.writes_within(load.access.buffer, 0, end))
      sources[target.buffer] = load;
  }
  if (!sources.empty()) remove_dead_statements(program);
}

}  // namespace weft::detail
