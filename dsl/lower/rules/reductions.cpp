#include <weft/expr/functions.hpp>
#include <weft/expr/operators.hpp>
#include <weft/expr/reductions.hpp>
#include "dsl/ir/views.hpp"
#include "dsl/lower/rules/procedure.hpp"
#include "dsl/lower/rules/running_folds.hpp"
#include "dsl/lower/rules/totals.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>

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

  Value variance(Type type) const {
    const Type wide = averaging_type(x_.type, type);
    const Value centre = mean(like_x(wide));
    const Value squares = fold(op_of<ops::Add>(), wide, [&](Loop& loop) {
      return squared_size(loop.read(x_, centre.type) - loop.read(centre));
    });
    return builder_.as(type, divide_by_count(builder_, squares, reduced_));
  }

  /// A double has room for the square of any float. Doubles are first scaled to at most 1.
  Value norm(Type type) const {
    const std::optional<Value> scale =
        type == Type::f64 ? std::optional(finite_size()) : std::nullopt;
    const Value squares = fold(op_of<ops::Add>(), Type::f64, [&](Loop& loop) {
      const Term x = loop.read(x_, like_x(Type::f64));
      return squared_size(scale ? x / loop.read(*scale) : x);
    });
    // The branch not taken gives a length of 0 the gradient 0.
    Loop loop(builder_, shape_);
    const Term length = where(loop.read(squares), sqrt(loop.read(squares)), 0);
    return loop.result(loop.cast(scale ? length * loop.read(*scale) : length, type), type);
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
  /// Complex, if x is.
  Type like_x(Type real) const { return is_complex(x_.type) ? promote(real, Type::c32) : real; }
  Term squared_size(const Term& term) const {
    return is_complex(x_.type) ? real(term * conj(term)) : term * term;
  }

  /// The largest magnitude, or 1 where that is 0 or isn't finite. No gradient goes through it.
  Value finite_size() const {
    const Value largest = fold(op_of<ops::Max>(), Type::f64,
                               [&](Loop& loop) { return abs(loop.read(x_, like_x(Type::f64))); });
    Loop loop(builder_, shape_);
    const Term size = stop_gradient(loop.read(largest));
    return loop.result(where(size > 0 && size < infinity, size, 1), Type::f64);
  }

  Builder& builder_;
  Value x_;
  std::vector<int> axes_;
  Shape shape_;
  std::vector<Axis> reduced_;
};

Value reduce_value(Lowering& lowering, Reduction kind, const Value& x, Type type,
                   const std::vector<int>& axes) {
  const Reducer reducer(lowering, x, axes);
  const auto along_each_axis = [&](auto run) {
    Value so_far = x;
    for (const int axis : axes) so_far = run(lowering, so_far, type, axis);
    return lowering.as(type, so_far);
  };
  switch (kind) {
    case Reduction::sum: return reducer.sum(type);
    case Reduction::prod: return reducer.fold(op_of<ops::Mul>(), type);
    case Reduction::mean: return reducer.mean(type);
    case Reduction::variance: return reducer.variance(type);
    case Reduction::norm: return reducer.norm(type);
    case Reduction::logsumexp: return reducer.logsumexp(type);
    case Reduction::amax: return reducer.fold(op_of<ops::Max>(), type);
    case Reduction::amin: return reducer.fold(op_of<ops::Min>(), type);
    case Reduction::argmax: return reducer.place_of_extreme(TupleFold::first_maximum);
    case Reduction::argmin: return reducer.place_of_extreme(TupleFold::first_minimum);
    case Reduction::cumprod: return along_each_axis(running_products);
    case Reduction::cummax: return along_each_axis(running_maxima);
    case Reduction::cumsum: break;
  }
  return along_each_axis(running_sums);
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
    if (is_running(kind)) return x[0];
    return keeps_axes ? with_single_indices(x[0], places)
                      : squeezed(Value::hollow(x[0]), places).shape;
  }

  Value lower(Lowering& lowering, Values x) const {
    const std::vector<int> places = places_in(x[0].shape);
    const Value result = reduce_value(lowering, kind, x[0], compute_type(type), places);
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
      Procedure::Traits{.same_shape = is_running(kind)},
      ReduceAxes{kind, type, true, is_running(kind), std::vector<int>()});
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
  static constexpr std::string_view names[] = {"sum",      "prod",   "cumsum",    "cumprod", "mean",
                                               "variance", "norm",   "logsumexp", "amax",    "amin",
                                               "cummax",   "argmax", "argmin"};
  const std::string_view name = names[static_cast<int>(kind)];
  if (axes == nullptr && reduced == Reduced::drop)
    return make_op(name, type, lasting(rule_for_all_axes(kind, type)), {operand});
  const bool keeps = is_running(kind) || reduced == Reduced::keep;
  return make_procedure(
      name, type, {operand}, {.same_shape = is_running(kind)},
      ReduceAxes{kind, type, axes == nullptr, keeps, axes != nullptr ? *axes : std::vector<int>()});
}

}  // namespace weft::detail
