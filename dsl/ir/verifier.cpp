#include "dsl/ir/verifier.hpp"
#include "dsl/core/fail.hpp"
#include "dsl/ir/product.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

int operands_taken_by(const Step& step) {
  switch (step.kind) {
    case Step::apply: return step.op->arity;
    case Step::cast: return 1;
    case Step::load: return step.is_plain_load() ? 0 : 1;
    default: return 0;
  }
}

bool is_step_of(const Formula& formula, int step) { return step >= 0 && step < formula.size(); }

}  // namespace

void Verifier::require(bool holds, std::string_view broken_rule) {
  if (!holds) fail("{}", broken_rule);
}

bool Verifier::has_value(int buffer) const {
  return buffers_[buffer].is_argument || is_written_[buffer] || buffers_[buffer].size == 0;
}

void Verifier::access(const Space& space, const Access& access, bool may_reach_outside) const {
  require(access.strides.size() == space.size(), "an access lacks a stride for each axis");
  require(access.buffer >= 0 && access.buffer < std::ssize(buffers_), "an access has no buffer");
  // An argument's size is only that of its first view, and a region's own buffer has one block.
  const Buffer& buffer = buffers_[access.buffer];
  if (buffer.is_argument || buffer.is_per_block || may_reach_outside) return;
  const auto [lowest, highest] = reach(space, access);
  const std::int64_t by_index =
      access.index_stride * std::max<std::int64_t>(access.index_limit - 1, 0);
  require(lowest + std::min<std::int64_t>(by_index, 0) >= 0 &&
              highest + std::max<std::int64_t>(by_index, 0) < buffer.size,
          "an access reaches outside its buffer");
}

void Verifier::step(const Space& space, const Formula& formula, int at, bool is_bounded) const {
  const Step& step = formula[at];
  require(step.type == compute_type(step.type), "a step has no compute type");
  require((step.kind == Step::apply) == (step.op != nullptr), "a step's op doesn't suit its kind");
  const int count = operands_taken_by(step);
  for (int i = 0; i < std::ssize(step.operands); ++i) {
    const int operand = step.operands[i];
    require((operand != no_step) == (i < count), "a step has the wrong number of operands");
    if (i >= count) continue;
    require(operand >= 0 && operand < at, "a step comes before its operand");
    if (step.kind == Step::cast) continue;
    require(formula[operand].type == (step.kind == Step::load ? Type::i64 : step.type),
            "an operand has the wrong type");
  }
  if (step.kind == Step::index)
    require(step.access.strides.size() == space.size(), "an index lacks a stride for each axis");
  if (step.kind != Step::load) return;
  // With no index to choose from, the check always fails.
  access(space, step.access, is_bounded || (count == 1 && step.access.index_limit == 0));
  require(step.stored == buffers_[step.access.buffer].type,
          "a load has another type than its buffer");
  require(has_value(step.access.buffer), "a temporary is read before it is written");
}

void Verifier::formula(const Space& space, const Formula& formula, bool is_bounded) const {
  for (int at = 0; at < formula.size(); ++at) step(space, formula, at, is_bounded);
}

void Verifier::store(const Space& space, const Formula& formula, int value, const Access& target,
                     bool is_bounded) {
  require(is_step_of(formula, value), "what is stored is no step");
  access(space, target, is_bounded);
  require(formula[value].type == compute_type(buffers_[target.buffer].type),
          "what is stored has another type than its buffer");
  is_written_[target.buffer] = true;
}

void Verifier::tuples(const Space& space, const Write& write) {
  require(write.bounds.empty() && !may_collide(space, write.target),
          "tuples have bounds, or collide");
  for (const auto& [target, value] : write.parts()) {
    store(space, write.formula, value, target);
    require(target.strides == write.target.strides, "a tuple's parts are laid out differently");
    require(buffers_[target.buffer].type == write.formula[value].type,
            "a fold's target is narrower than what it folds");
  }
}

void Verifier::call(const Space& space, const Write& write) {
  const kind::Call& call = *write.as<kind::Call>();
  require((call.library == nullptr) != (call.loop == nullptr), "a call lacks its one callee");
  for (const int operand : call.operands) {
    require(is_step_of(write.formula, operand) && write.formula[operand].kind == Step::load &&
                write.formula[operand].operands[0] == write.value,
            "an operand of a call isn't a load at its index");
  }
  for (const Store& part : write.parts()) {
    access(space, part.target, false);
    is_written_[part.target.buffer] = true;
  }
}

void Verifier::write(const Space& space, const Write& write) {
  const bool is_bounded = !write.bounds.empty();
  formula(space, write.formula, is_bounded);
  require(is_step_of(write.formula, write.value), "what is stored is no step");
  for (const Bound& bound : write.bounds)
    require(bound.position.strides.size() == space.size(), "a bound lacks a stride for each axis");
  if (write.is<kind::Tuples>()) return tuples(space, write);
  if (write.is<kind::Call>()) return call(space, write);
  if (const auto* scan = write.as<kind::Scan>()) {
    require(scan->axis() < space.size() && !is_bounded && !stands_still(space, write.target) &&
                !may_collide(space, write.target),
            "a scan lacks its axis, has bounds, or collides");
    require(buffers_[write.target.buffer].type == write.formula[write.value].type,
            "a fold's target is narrower than what it folds");
  }
  const bool scatters = write.index() != no_step;
  require(!scatters || (is_step_of(write.formula, write.index()) &&
                        write.formula[write.index()].type == Type::i64),
          "a scatter's index is no step of i64");
  access(space, write.target, true);
  const int target = write.target.buffer;
  require(!write.clears() ||
              (write.fold() != nullptr && !scatters && !may_collide(space, write.target)),
          "only a fold into elements of their own may clear them");
  if (write.fold() != nullptr) {
    require(buffers_[target].type == compute_type(buffers_[target].type),
            "a fold's target is narrower than what it folds");
    require(write.clears() || has_value(target), "a fold starts from what nothing has written");
  }
  Write again = write;
  again.classify(space);
  require(again.kind.index() == write.kind.index() &&
              is_matrix_product(again) == is_matrix_product(write),
          "its kind doesn't follow from what it does");
  store(space, write.formula, write.value, write.target,
        is_bounded || (scatters && write.target.index_limit == 0));
}

void Verifier::statement(const Statement& statement) {
  if (statement.is<kind::End>()) return;
  if (!statement.is<kind::Check>()) return write(statement.space, statement);
  formula(statement.space, statement.formula);
  require(is_step_of(statement.formula, statement.value) &&
              statement.formula[statement.value].type == Type::i64,
          "a check's value is no step of i64");
  require(statement.target.buffer == no_buffer && statement.bounds.empty() &&
              statement.as<kind::Check>()->complaint,
          "a check has a target or a bound, or lacks its complaint");
}

void verify(const Program& program) {
  Verifier verifier(program.buffers);
  for (std::size_t at = 0; at < program.statements.size(); ++at) {
    try {
      verifier.statement(program.statements[at]);
    } catch (const Error& error) {
      fail("in statement {}, {}", at + 1, error.what());
    }
  }
}

}  // namespace weft::detail
