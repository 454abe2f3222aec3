// A few statements to try a pass on. Their text calls an argument `a0` and a temporary `v1`.
#pragma once
#include <weft/expr/operators.hpp>
#include "dsl/ir/builder.hpp"
#include "dsl/plan/passes.hpp"

#include <string>

namespace plan_checks {

using namespace weft::detail;

class SampleProgram : public Builder {
 public:
  Value argument(const weft::Shape& shape, Type type = Type::f32) {
    return external({make_ref<Storage>(type, 0), shape, 0, packed_strides(shape)});
  }

  /// `target =: formula(operands…)` at each point of the target.
  template <class Formula, class... Operands>
  void set(const Value& target, Formula formula, const Operands&... operands) {
    Loop loop(*this, target.shape);
    const weft::Term terms[] = {loop.read(operands)...};
    const weft::Term* next = terms;
    loop.store(target, std::apply(formula, std::array{(void(operands), *next++)...}));
  }

  /// The same, into a new temporary of the first operand's shape.
  template <class Formula, class... Operands>
  Value map(Formula formula, const Value& first, const Operands&... others) {
    Value result = temporary(Type::f32, first.shape);
    set(result, formula, first, others...);
    return result;
  }

  /// Along the axes where the result's extent is 1.
  Value fold(const Op* op, const weft::Shape& result, const Value& operand) {
    Value folded = temporary(Type::f32, result);
    Loop loop(*this, operand.shape);
    loop.reduce(folded, loop.read(operand), op);
    return folded;
  }

  /// A column with the sum of each row of a matrix.
  Value row_sums(const Value& matrix) {
    return fold(op_of<ops::Add>(), {matrix.shape[0], 1}, matrix);
  }

  /// All three are broadcast to the space.
  Value product(const weft::Shape& space, const weft::Shape& result, const Value& a,
                const Value& b) {
    Value sums = temporary(Type::f32, result);
    Loop loop(*this, space);
    const weft::Term first = loop.read(a);
    loop.reduce(sums, first * loop.read(b), op_of<ops::Add>());
    return sums;
  }

  /// With a line break first, so that a raw string can start on a line of its own.
  std::string text() const {
    return '\n' + statements_text(program, names_by_number(program.buffers));
  }
};

inline std::string text_of(const Plan& plan) {
  return '\n' + kernels_text(plan, names_by_number(plan.buffers));
}

}  // namespace plan_checks
