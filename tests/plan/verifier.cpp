// The verifier finds each broken rule in a program that is otherwise sound.
#include "dsl/ir/verifier.hpp"
#include "plan/sample_program.hpp"
#include "support/checks.hpp"

namespace plan_checks {
namespace {

/// `v2 =: exp(a0);  v3 =:+ v2;  a1 =: v3`
Program sound_program() {
  SampleProgram sample;
  const Value x = sample.argument({2, 3}), y = sample.argument({2, 1});
  sample.copy(sample.row_sums(sample.map([](weft::Term value) { return exp(value); }, x)), y);
  return std::move(sample.program);
}

template <class Change>
void verify_after(Change change) {
  Program program = sound_program();
  change(program.statements);
  verify(program);
}

TEST_CASE("the verifier names the statement and the rule that it breaks") {
  using All = std::vector<Statement>;
  CHECK_NOTHROW(verify(sound_program()));
  CHECK_ERROR("in statement 1, a temporary is read before it is written",
              verify_after([](All& all) { std::swap(all[0], all[1]); }));
  CHECK_ERROR("in statement 1, an access reaches outside its buffer",
              verify_after([](All& all) { ++all[0].target.offset; }));
  CHECK_ERROR("lacks a stride", verify_after([](All& all) { all[0].target.strides.pop_back(); }));
  CHECK_ERROR("a step comes before its operand",
              verify_after([](All& all) { all[0].formula.steps[1].operands[0] = 1; }));
  CHECK_ERROR("an operand has the wrong type",
              verify_after([](All& all) { all[0].formula.steps[1].type = Type::f64; }));
  CHECK_ERROR("in statement 2, a fold starts from what nothing has written",
              verify_after([](All& all) { all[1].fold_by(op_of<ops::Add>()); }));
  CHECK_ERROR("its kind doesn't follow",
              verify_after([](All& all) { all[1].kind = all[1].in_order(); }));
}

TEST_CASE("the verifier finds a kernel whose stores share an element") {
  Plan plan = make_plan(sound_program(), Machine());
  CHECK_NOTHROW(verify(plan));
  Kernel& kernel = plan.kernels[0];
  kernel.stores.push_back({{1, 0, {0, 0}}, kernel.formula.number(0, Type::f32)});
  CHECK_ERROR("two points of a store share an element", verify(plan));
}

}  // namespace
}  // namespace plan_checks
