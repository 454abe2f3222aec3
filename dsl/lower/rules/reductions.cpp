#include <weft/expr/functions.hpp>
#include <weft/expr/operators.hpp>
#include <weft/expr/reductions.hpp>
#include "dsl/ir/views.hpp"
#include "dsl/lower/rules/procedure.hpp"
#include "dsl/lower/rules/totals.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace weft::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Shape with_single_indices(const Shape& shape, const std::vector<int>& axes) {
  Dimensions dimensions = dimensions_of(shape);
  for (const int axis : axes) dimensions[axis].axis = {1};
  return shape_from(dimensions);
}

/// Reduces one value over some axes, which stay in the results with extent 1.
class Reducer {
 public:
  Reducer(Builder& builder, const Value& x, std::vector<int> axes)
      : builder_(builder),
        x_(x),
        axes_(std::move(axes)),
        shape_(with_single_indices(x.shape, axes_)) {
    for (const int axis : axes_) reduced_.push_back(x.shape.axes()[axis]);
  }

  /// Folds what `map` makes of each element.
  template <class Map>
  Value fold(const Op* op, Type type, Map map) const {
    Value result = builder_.temporary(type, shape_);
    Loop loop(builder_, x_.shape);
    loop.reduce(result, map(loop), op);
    return result;
  }

  Value fold(const Op* op, Type type) const {
    return fold(op, type, [&](Loop& loop) { return loop.read(x_); });
  }

  /// A wide total is added up in 32 bits, which is faster, where those are sure to hold it.
  Value sum(Type type) const {
    double count = 1;
    for (const Axis& axis : reduced_) count *= static_cast<double>(axis.extent);
    // Only truths are summed from floats into a double.
    const Type own = compute_type(x_.type);
    const bool fits = own == Type::f32 ? type == Type::f64 && count <= most_exact_float_count
                                       : own == Type::i32 && type == Type::i64 &&
                                             std::ldexp(count, facts(x_.type).bits) <= 0x1p31;
    return builder_.as(type, fold(op_of<ops::Add>(), fits ? own : type));
  }

  Value mean(Type type) const {
    const Value total = fold(op_of<ops::Add>(), averaging_type(x_.type, type));
    return builder_.as(type, divide_by_count(builder_, total, reduced_));
  }

  Value logsumexp(Type type) const {
    const Value highest = fold(op_of<ops::Max>(), type);
    Loop finite(builder_, shape_);
    const Term top = stop_gradient(finite.read(highest));
    const Value shift = finite.result(where(abs(top) == infinity, 0, top), type);
    const Value total = fold(op_of<ops::Add>(), type, [&](Loop& loop) {
      return exp(loop.read(x_, type) - loop.read(shift));
    });
    // A row of -∞ sums to 0, and the branch not taken gives it gradient 0.
    Loop loop(builder_, shape_);
    return loop.result(where(loop.read(total), log(loop.read(total)), -infinity) + loop.read(shift),
                       type);
  }

  Value place_of_extreme(TupleFold fold) const {
    Strides weights(x_.strides.size(), 0);
    std::int64_t count = 1;
    for (std::size_t i = axes_.size(); i-- > 0; count *= reduced_[i].extent)
      weights[axes_[i]] = count;
    Value places = builder_.temporary(Type::i64, shape_);
    Loop loop(builder_, x_.shape);
    loop.reduce_tuples(places, {loop.index(weights), loop.read(x_)}, fold);
    return places;
  }

 private:
  Builder& builder_;
  Value x_;
  std::vector<int> axes_;
  Shape shape_;
  std::vector<Axis> reduced_;
};

Value running_sums(Builder& builder, const Value& x, Type type, int axis) {
  fixed_extent(x.shape, axis);
  Value sums = builder.temporary(type, x.shape);
  Loop loop(builder, x.shape);
  loop.scan(sums, loop.read(x, type), op_of<ops::Add>(), axis);
  return sums;
}

Value reduce_value(Builder& builder, Reduction kind, const Value& x, Type type,
                   const std::vector<int>& axes) {
  const Reducer reducer(builder, x, axes);
  switch (kind) {
    case Reduction::sum: return reducer.sum(type);
    case Reduction::prod: return reducer.fold(op_of<ops::Mul>(), type);
    case Reduction::mean: return reducer.mean(type);
    case Reduction::logsumexp: return reducer.logsumexp(type);
    case Reduction::amax: return reducer.fold(op_of<ops::Max>(), type);
    case Reduction::amin: return reducer.fold(op_of<ops::Min>(), type);
    case Reduction::argmax: return reducer.place_of_extreme(TupleFold::first_maximum);
    case Reduction::argmin: return reducer.place_of_extreme(TupleFold::first_minimum);
    case Reduction::cumsum: break;
  }
  Value sums = x;
  for (const int axis : axes) sums = running_sums(builder, sums, type, axis);
  return builder.as(type, sums);
}

struct ReduceAxes {
  Reduction kind;
  Type type;
  bool is_of_all, keeps_axes;
  Axes axes;

  std::vector<int> places_in(const Shape& shape) const {
    std::vector<int> places(shape.axes().size());
    std::iota(places.begin(), places.end(), 0);
    if (!is_of_all) places = find_axes(shape, axes);
    std::ranges::sort(places);
    for (const int place : places) {
      if ((kind == Reduction::argmax || kind == Reduction::argmin) &&
          shape.axes()[place].extent == 0)
        fail("an empty axis of shape {} has no extreme", shape);
    }
    return places;
  }

  Shape shape(Shapes x) const {
    const std::vector<int> places = places_in(x[0]);
    if (kind == Reduction::cumsum) return x[0];
    return keeps_axes ? with_single_indices(x[0], places)
                      : squeezed(Value::hollow(x[0]), places).shape;
  }

  Value lower(Builder& builder, Values x) const {
    const std::vector<int> places = places_in(x[0].shape);
    const Value result = reduce_value(builder, kind, x[0], compute_type(type), places);
    return keeps_axes ? result : squeezed(result, places);
  }
};

/// Small arrays are summed too often to make a rule each time.
const Rule* rule_for_all_axes(Reduction kind, Type type) {
  constexpr std::size_t kinds = static_cast<std::size_t>(Reduction::argmin) + 1;
  static constinit std::atomic<const Rule*> rules[kinds][static_cast<std::size_t>(Type::none)];
  std::atomic<const Rule*>& known =
      rules[static_cast<std::size_t>(kind)][static_cast<std::size_t>(type)];
  const Rule* rule = known.load(std::memory_order_acquire);
  if (rule != nullptr) return rule;
  auto made = std::make_unique<ProcedureOf<ReduceAxes>>(
      Procedure::Traits{.same_shape = kind == Reduction::cumsum},
      ReduceAxes{kind, type, true, kind == Reduction::cumsum, std::vector<int>()});
  return known.compare_exchange_strong(rule, made.get()) ? made.release() : rule;
}

}  // namespace

Value divide_by_count(Builder& builder, const Value& total, std::span<const Axis> reduced) {
  Loop loop(builder, total.shape);
  Term count = loop.cast(1, total.type);
  for (const Axis& axis : reduced) count = count * loop.read(builder.extent_of(axis), total.type);
  return loop.result(loop.read(total) / count, total.type);
}

NodeRef reduction_node(Reduction kind, const NodeRef& operand, Type type, const Axes* axes,
                       Reduced reduced) {
  static constexpr std::string_view names[] = {"sum",  "prod", "cumsum", "mean",  "logsumexp",
                                               "amax", "amin", "argmax", "argmin"};
  const std::string_view name = names[static_cast<int>(kind)];
  if (axes == nullptr && reduced == Reduced::drop)
    return make_op(name, type, lasting(rule_for_all_axes(kind, type)), {operand});
  const bool keeps = kind == Reduction::cumsum || reduced == Reduced::keep;
  return make_procedure(
      name, type, {operand}, {.same_shape = kind == Reduction::cumsum},
      ReduceAxes{kind, type, axes == nullptr, keeps, axes != nullptr ? *axes : std::vector<int>()});
}

}  // namespace weft::detail
