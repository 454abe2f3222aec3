#include "dsl/lower/indexed.hpp"
#include <weft/shape/extents.hpp>
#include "dsl/graph/node.hpp"

#include <algorithm>

namespace weft::detail {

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

void check_indices(Builder& builder, const Value& indices, std::int64_t limit) {
  Loop loop(builder, indices.shape);
  loop.check(loop.read(indices), limit, [node = builder.origin.node, limit](std::int64_t index) {
    fail_at(node->where, "{}: index {} is outside an axis of {}", node->op_name, index, limit);
  });
}

Value read_indexed(Builder& builder, const Indexed& at) {
  const Value& base = at.base;
  Loop loop(builder, base.shape);
  Access access = base.access(base.shape);
  access.index_stride = at.along.stride;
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
  statement.index = loop.formula().cast(loop.load(at.indices), Type::i64);
  statement.target = at.base.access(at.base.shape);
  statement.target.index_stride = at.along.stride;
  statement.fold = fold;
  if (fold == nullptr) statement.role = Statement::Role::overwrite;
  builder.emit(std::move(statement));
}

}  // namespace weft::detail
