// The library gives only an order. The values are gathered by it, which gives them their gradients.
#include <weft/expr/sorting.hpp>
#include "dsl/ir/calls.hpp"
#include "dsl/ir/views.hpp"
#include "dsl/lower/indexed.hpp"
#include "dsl/lower/rules/procedure.hpp"

namespace weft::detail {
namespace {

Value order_of(Builder& builder, Builtin function, const Value& x, int axis, const Shape& shape) {
  Value places = builder.temporary(Type::i64, shape);
  call_library(builder, {function}, lines_along(places, axis),
               {lines_along(builder.as(compute_type(x.type), x), axis)});
  return places;
}

struct Sort {
  AxisId axis;
  bool gives_values;

  Value lower(Builder& builder, Values x) const {
    const int place = find_axis(x[0].shape, axis);
    Value order = order_of(builder, Builtin::ascending, x[0], place, x[0].shape);
    return gives_values ? read_indexed(builder, arrange_gather(x[0], place, order)) : order;
  }
  Shape shape(Shapes x) const {
    fixed_extent(x[0], find_axis(x[0], axis));
    return x[0];
  }
};

struct TopPlaces {
  AxisId axis;
  std::int64_t k;

  Shape shape(Shapes x) const {
    const int place = find_axis(x[0], axis);
    const std::int64_t extent = fixed_extent(x[0], place);
    if (k < 0) fail("k is {}, and can't be negative", k);
    if (extent >= 0 && k > extent)
      fail("k is {}, but axis {} of shape {} has only {} elements", k, place, x[0], extent);
    return with_extent(x[0], place, k);
  }
  Value lower(Builder& builder, Values x) const {
    return order_of(builder, Builtin::descending, x[0], find_axis(x[0].shape, axis),
                    shape(shapes_of(x)));
  }
};

struct TopValues {
  AxisId axis;

  static Shape shape(Shapes operands) { return operands[1]; }
  Value lower(Builder& builder, Values operands) const {
    return read_indexed(
        builder, arrange_gather(operands[0], find_axis(operands[0].shape, axis), operands[1]));
  }
};

Type ordered_type(const NodeRef& x) { return promote(node_in(x).type, x->type); }

}  // namespace

NodeRef argsort_node(const NodeRef& x, const AxisId& axis) {
  return make_procedure("argsort", Type::i64, {x}, {}, Sort{axis, false});
}

NodeRef sort_node(const NodeRef& x, const AxisId& axis) {
  return make_procedure("sort", ordered_type(x), {x}, {}, Sort{axis, true});
}

NodeRef top_places_node(const NodeRef& x, std::int64_t k, const AxisId& axis) {
  return make_procedure("top_k", Type::i64, {x}, {}, TopPlaces{axis, k});
}

NodeRef top_values_node(const NodeRef& x, const NodeRef& places, const AxisId& axis) {
  return make_procedure("top_k", ordered_type(x), {x, places}, {}, TopValues{axis});
}

}  // namespace weft::detail
