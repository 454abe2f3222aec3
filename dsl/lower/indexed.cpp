#include "dsl/lower/indexed.hpp"
#include <weft/shape/extents.hpp>

#include <algorithm>

namespace weft::detail {

namespace {

Indexed arrange_take(const Value& x, int axis, const Value& indices) {
  struct Both {
    Dimension base;
    std::int64_t index_stride;
  };
  const Dimensions own = x.dimensions();
  std::vector<Both> axes;
  for (int i = 0; i < x.shape.rank(); ++i) {
    if (i != axis) {
      axes.push_back({own[i], 0});
      continue;
    }
    for (const Dimension& added : indices.dimensions()) {
      axes.push_back(
          {{added.axis, added.row == batch_row ? batch_row : own[i].row, 0}, added.stride});
    }
  }
  std::ranges::stable_sort(axes, {}, [](const Both& both) { return both.base.row; });
  Dimensions base, index;
  for (const Both& both : axes) {
    base.push_back(both.base);
    index.push_back({both.base.axis, both.base.row, both.index_stride});
  }
  return {x.viewed(base), indices.viewed(index), own[axis]};
}

}  // namespace

Indexed arrange_gather(const Value& x, int axis, const Value& indices) {
  Dimensions own = x.dimensions(), base = indices.dimensions();
  const Dimension along = std::exchange(own[axis], {{1}});
  if (base.size() + 1 == own.size()) own.erase(own.begin() + axis);
  bool fits = base.size() == own.size();
  for (std::size_t i = 0; fits && i < base.size(); ++i) {
    fits = axes_fit(own[i].axis, base[i].axis, own[i].axis.extent == 1);
    base[i].stride = own[i].axis.extent == 1 ? 0 : own[i].stride;
  }
  if (!fits)
    fail("indices of shape {} don't match shape {} outside axis {}", indices.shape, x.shape, axis);
  return {x.viewed(base), indices, along};
}

Indexed Selection::arrange(const Value& x, const Value& indices) const {
  return (gathers ? arrange_gather : arrange_take)(x, find_axis(x.shape, axis), indices);
}

Shape Selection::shape(std::span<const Shape> operands) const {
  return arrange(Value::hollow(operands[0]), Value::hollow(operands[1])).base.shape;
}

Value Selection::lower(Builder& builder, Values operands) const {
  const Indexed at = arrange(operands[0], operands[1]);
  check_indices(builder, operands[1], at.along.axis.extent);
  return read_indexed(builder, at);
}

void check_indices(Builder& builder, const Value& indices, std::int64_t limit) {
  Loop loop(builder, indices.shape);
  loop.check(loop.read(indices), limit, [by = Culprit(builder.origin), limit](std::int64_t index) {
    fail_at(by.where, "{}: index {} is outside an axis of {}", by.op, index, limit);
  });
}

Value read_indexed(Builder& builder, const Indexed& at) {
  const Value& base = at.base;
  Loop loop(builder, base.shape);
  Access access = base.access(base.shape);
  at.apply_to(access);
  Formula& formula = loop.formula();
  const int step =
      base.buffer == no_buffer
          ? loop.load(base)
          : formula.load(access, base.type, formula.cast(loop.load(at.indices), Type::i64));
  return loop.result(formula.term(step), compute_type(base.type));
}

void write_indexed(Builder& builder, const Indexed& at, const Value& values, const Op* fold) {
  Loop loop(builder, at.base.shape);
  Statement& statement = loop.statement;
  statement.value = loop.formula().cast_for_store(loop.load(values), at.base.type);
  statement.kind =
      kind::Scatter{fold, false, loop.formula().cast(loop.load(at.indices), Type::i64)};
  statement.target = at.base.access(at.base.shape);
  at.apply_to(statement.target);
  builder.emit(std::move(statement));
}

}  // namespace weft::detail
