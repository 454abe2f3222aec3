#include "dsl/ir/builder.hpp"

namespace weft::detail {

Loop::Loop(Builder& builder, const Shape& space) : builder_(builder), shape_(space) {
  for (const Axis& axis : space.axes()) statement.space.push_back(builder.space_axis(axis));
}

int Loop::load(const Value& value) {
  if (value.buffer == no_buffer)
    return formula().constant(value.constant, compute_type(value.type));
  return formula().load(value.access(shape_), value.type);
}

Term Loop::index(const Strides& weights) {
  return formula().term(formula().index({.strides = weights}));
}

Statement Loop::finish(const Value& target, const Term& term, const Op* fold) {
  statement.value = formula().step_to_store(term, target.type);
  statement.target = target.access(shape_);
  statement.fold_by(fold);
  return std::move(statement);
}

Value Loop::result(const Term& term, Type type) {
  const int step = formula().step_to_store(term, type);
  if (formula()[step].kind == Step::constant) {
    return {no_buffer,
            type,
            shape_,
            0,
            Strides(shape_.axes().size(), 0),
            round_cell(type, formula()[step].value)};
  }
  Value target = builder_.temporary(type, shape_);
  store(target, term);
  return target;
}

void Loop::store(const Value& target, const Term& term) {
  builder_.emit(finish(target, term, nullptr));
}

void Loop::check(const Term& term, std::int64_t limit, kind::Check::Complaint complaint) {
  statement.value = formula().step_of(term, Type::i64);
  statement.make_check({limit, std::move(complaint)});
  builder_.emit(std::move(statement));
}

void Loop::reduce(const Value& target, const Term& term, const Op* fold) {
  builder_.emit_into_cleared({finish(target, term, fold)}, target, fold);
}

void Loop::reduce_tuples(const Value& target, std::initializer_list<Term> parts, TupleFold fold) {
  kind::Tuples tuples{fold, {}};
  for (const Term& part : std::span(parts).subspan(1)) {
    const int value = Formula::step_in(part);
    const Value other = builder_.temporary(formula()[value].type, target.shape);
    tuples.others.push_back({other.access(shape_), value});
  }
  Statement finished = finish(target, *parts.begin(), nullptr);
  finished.kind = std::move(tuples);
  builder_.emit(std::move(finished));
}

void Loop::scan(const Value& target, const Term& term, const Op* fold, int axis) {
  Statement finished = finish(target, term, nullptr);
  if (finished.space[axis].extent > 1) {
    Access position{.strides = Strides(finished.space.size(), 0)};
    position.strides[axis] = 1;
    finished.kind = kind::Scan{fold, std::move(position)};
  }
  builder_.emit(std::move(finished));
}

void Loop::accumulate(const Value& target, const Term& term, const Op* fold) {
  builder_.emit(finish(target, term, fold));
}

}  // namespace weft::detail
