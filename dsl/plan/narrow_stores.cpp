// A float that every reader rounds to the same 16-bit type, or that was rounded to one, is stored
// as that, in half the bytes.
//
//   v0 =: a1 + a2;  a3 =: bf16(v0) * 2    ->    v0 =: a1 + a2, as bf16;  a3 =: v0 * 2
#include "dsl/ir/product.hpp"
#include "dsl/ir/writers.hpp"
#include "dsl/plan/passes.hpp"

namespace weft::detail {
namespace {

/// For each buffer, the one 16-bit type that its uses round it to; f32 if they don't all agree.
std::vector<Type> find_roundings(Program& program) {
  std::vector<Type> types(program.buffers.size(), Type::none);
  for (Statement& statement : program.statements) {
    const auto note_use = [&](int step, Type as) {
      if (step == no_step || statement.formula[step].kind != Step::load) return;
      Type& type = types[statement.formula[step].access.buffer];
      type = is_half(as) && (type == Type::none || type == as) ? as : Type::f32;
    };
    for (const Step& step : statement.formula.steps) {
      for (const int operand : step.operands)
        note_use(operand, step.kind == Step::cast ? step.stored : Type::f32);
    }
    for (const int* root : statement.roots()) note_use(*root, Type::f32);
    for (const Store& part : statement.parts()) {
      if (part.target.buffer != no_buffer && !statement.is_pointwise())
        types[part.target.buffer] = Type::f32;
    }
  }
  const Writers writers(program);
  for (int buffer = 0; buffer < std::ssize(types); ++buffer) {
    const Statement* const writer = writers.sole_writer(buffer);
    if (writer == nullptr || !writer->is_pointwise()) continue;
    const Step& root = writer->formula[writer->value];
    if (root.kind == Step::cast && is_half(root.stored)) types[buffer] = root.stored;
  }
  for (const Statement& statement : program.statements) {
    if (statement.is<kind::Call>())
      for_each_load(statement.formula, [&](int buffer) { types[buffer] = Type::f32; });
  }
  return types;
}

}  // namespace

void store_as_rounded(Program& program) {
  const std::vector<Type> types = find_roundings(program);
  for (std::size_t at = 0; at < types.size(); ++at) {
    Buffer& buffer = program.buffers[at];
    if (buffer.type == Type::f32 && !buffer.is_argument && is_half(types[at]))
      buffer.type = types[at];
  }
  for (Statement& statement : program.statements) {
    bool has_changed = false;
    for (Step& step : statement.formula.steps) {
      if (step.kind != Step::load) continue;
      const Type stored = program.buffers[step.access.buffer].type;
      has_changed = std::exchange(step.stored, stored) != stored || has_changed;
    }
    if (!has_changed) continue;
    statement.rebuild();
    statement.classify(statement.space);
  }
}

}  // namespace weft::detail
