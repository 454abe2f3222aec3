#include <weft/expr/indexing.hpp>
#include <weft/internal/graph/rules.hpp>
#include <weft/internal/lower/views.hpp>
#include <weft/shape/extents.hpp>

#include <algorithm>

namespace weft::detail {
namespace {

/// A value and its indices as views of one shape, and the axis that the indices move along.
struct Indexed {
  Value base, indices;
  Dimension along;
};
using Arrange = Indexed (*)(const Value& x, int axis, const Value& indices);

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
  Statement& check = loop.statement;
  check.value = loop.formula().cast(loop.load(indices), Type::i64);
  check.target.strides.resize(check.space.size());
  check.role = Statement::Role::check;
  check.limit = limit;
  builder.emit(std::move(check));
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

void write_indexed(Builder& builder, const Indexed& at, const Value& values, bool adds) {
  Loop loop(builder, at.base.shape);
  Statement& statement = loop.statement;
  statement.value = loop.formula().cast(loop.load(values), compute_type(at.base.type));
  statement.index = loop.formula().cast(loop.load(at.indices), Type::i64);
  statement.target = at.base.access(at.base.shape);
  statement.target.index_stride = at.along.stride;
  statement.fold = adds ? op_of<ops::Add>() : nullptr;
  if (!adds) statement.role = Statement::Role::overwrite;
  builder.emit(std::move(statement));
}

class IndexedRead final : public Selection {
 public:
  IndexedRead(Arrange arrange, const AxisId& axis)
      : Selection({},
                  [=](Builder& builder, Values operands) {
                    const Indexed at =
                        arrange(operands[0], find_axis(operands[0].shape, axis), operands[1]);
                    check_indices(builder, operands[1], at.along.axis.extent);
                    return read_indexed(builder, at);
                  }),
        arrange_(arrange),
        axis_(axis) {}

  void write_back(Builder& builder, Values operands, const Value& selected) const override {
    const Value indices = builder.copy_as(Type::i64, operands[1]);
    write_indexed(builder, arrange_(operands[0], find_axis(operands[0].shape, axis_), indices),
                  selected, false);
  }

 private:
  Arrange arrange_;
  AxisId axis_;
};

/// Values have the indices' extents in any rows, or are a scalar.
Value shaped_like(const Value& values, const Shape& shape) {
  if (values.shape.rank() == 0) return values;
  if (!std::ranges::equal(values.shape.axes(), shape.axes(),
                          [](const Axis& a, const Axis& b) { return axes_fit(a, b); })) {
    fail("values of shape {} don't match indices of shape {}", values.shape, shape);
  }
  return values.viewed(dimensions_of(shape, values.strides));
}

}  // namespace

NodeRef take_node(const NodeRef& x, const AxisId& axis, const NodeRef& indices) {
  const Type type = node_in(x).type;
  return make_op("take", promote(type, type), std::make_shared<IndexedRead>(arrange_take, axis),
                 std::array{x, indices});
}

NodeRef gather_node(const NodeRef& x, const AxisId& axis, const NodeRef& indices) {
  const Type type = node_in(x).type;
  return make_op("gather", promote(type, type), std::make_shared<IndexedRead>(arrange_gather, axis),
                 std::array{x, indices});
}

NodeRef scatter_node(const NodeRef& x, const AxisId& axis, const NodeRef& indices,
                     const NodeRef& values, bool adds) {
  const Type type = promote(node_in(x).type, x->type);
  if (node_in(values).kind == Node::Kind::number) check_constant(values->number, type);
  return make_procedure(adds ? "scatter_add" : "scatter", type, {x, indices, values},
                        {.same_shape = true}, [=](Builder& builder, Values operands) {
                          const int place = find_axis(operands[0].shape, axis);
                          check_indices(builder, operands[1], operands[0].shape[place]);
                          Value result = builder.copy_as(compute_type(type), operands[0]);
                          write_indexed(builder, arrange_gather(result, place, operands[1]),
                                        shaped_like(operands[2], operands[1].shape), adds);
                          return result;
                        });
}

NodeRef axis_index_node(const NodeRef& x, const AxisId& axis) {
  return make_procedure("axis_index", Type::i64, {x}, {}, [=](Builder& builder, Values operands) {
    const int place = find_axis(operands[0].shape, axis);
    Dimensions dimensions = operands[0].dimensions();
    Strides weights(dimensions.size(), 0);
    weights[place] = 1;
    for (int i = 0; i < std::ssize(dimensions); ++i)
      dimensions[i].axis = i == place ? dimensions[i].axis : Axis{1};
    Loop loop(builder, shape_from(dimensions));
    return loop.result(loop.index(weights), Type::i64);
  });
}

}  // namespace weft::detail
