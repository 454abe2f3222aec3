// `vjp` knows running sums. The others bring their own gradients, which have derivatives in turn.
#include "dsl/lower/rules/running_folds.hpp"
#include <weft/expr/functions.hpp>
#include <weft/expr/operators.hpp>
#include "dsl/ir/views.hpp"
#include "dsl/lower/indexed.hpp"

#include <utility>

namespace weft::detail {
namespace {

/// The elements of a value along one axis.
struct Lines {
  Lowering& lowering;
  Value x;
  Type type;
  int axis;

  template <class Row>
  Value scan(bool is_differentiable) const {
    fixed_extent(x.shape, axis);
    Value result = lowering.temporary(type, x.shape);
    Loop loop(lowering, x.shape);
    const bool outer =
        std::exchange(lowering.differentiable, lowering.differentiable && is_differentiable);
    loop.scan(result, loop.read(x, type), op_of<Row>(), axis);
    lowering.differentiable = outer;
    return result;
  }

  template <class Row>
  Value scan_with_gradient(Value (*gradient_of)(const Lines&, const Value& incoming)) const {
    Value result = scan<Row>(false);
    if (!is_inexact(type) || !lowering.differentiable || x.shape.size() == 0) return result;
    lowering.give_gradient(result, [lines = *this, gradient_of](const Value& incoming) {
      return std::vector<ValueAndGradient>{{lines.x, gradient_of(lines, incoming)}};
    });
    return result;
  }

  Value part(const Value& of, std::int64_t first, std::int64_t count) const {
    return narrowed(of, axis, first, count);
  }
};

/// later[i] = incoming[i] + x[i + 1] * later[i + 1], by steps that double. Dividing the products by
/// x would be less work, and wrong at its zeros.
Value weigh_later_gradients(const Lines& lines, Value later) {
  const auto& [lowering, x, type, axis] = lines;
  const std::int64_t count = x.shape[axis];
  // Of each element, the product of the `reach` that follow it.
  Value factors = lines.part(x, 1, count - 1);
  for (std::int64_t reach = 1; reach < count; reach *= 2) {
    const std::int64_t inner = count - reach;
    const Value next = lowering.temporary(type, x.shape);
    Loop sum(lowering, factors.shape);
    const Term passed = sum.read(factors, type) * sum.read(lines.part(later, reach, inner));
    sum.store(lines.part(next, 0, inner), sum.read(lines.part(later, 0, inner)) + passed);
    lowering.copy(lines.part(later, inner, reach), lines.part(next, inner, reach));
    later = next;
    if (inner <= reach) break;
    const Value near = lines.part(factors, 0, inner - reach),
                far = lines.part(factors, reach, inner - reach);
    Loop product(lowering, near.shape);
    const Term first = product.read(near, type);
    factors = product.result(first * product.read(far, type), type);
  }
  return later;
}

Value gradient_of_products(const Lines& given, const Value& incoming) {
  Lines lines = given;
  auto& [lowering, x, type, axis] = lines;
  if (is_complex(type)) {
    Loop loop(lowering, x.shape);
    x = loop.result(conj(loop.read(x, type)), type);
  }
  const std::int64_t count = x.shape[axis];
  if (count == 1) return incoming;
  const Value later = weigh_later_gradients(lines, incoming);
  const Value earlier = running_products(lowering, lines.part(x, 0, count - 1), type, axis);
  Value gradient = lowering.temporary(type, x.shape);
  lowering.copy(lines.part(later, 0, 1), lines.part(gradient, 0, 1));
  Loop loop(lowering, earlier.shape);
  const Term before = loop.read(earlier);
  loop.store(lines.part(gradient, 1, count - 1),
             before * loop.read(lines.part(later, 1, count - 1)));
  return gradient;
}

/// Each gradient goes to the last element so far that was the maximum.
Value gradient_of_maxima(const Lines& lines, const Value& incoming) {
  const auto& [lowering, x, type, axis] = lines;
  const Value maxima = lines.scan<ops::Max>(false);
  Strides along(x.strides.size(), 0);
  along[axis] = 1;
  Loop loop(lowering, x.shape);
  const Term element = loop.read(x, type);
  const Term leads = element == loop.read(maxima) || is_nan(element);
  const Value leaders = loop.result(where(leads, loop.index(along), 0), Type::i64);
  const Value places = Lines{lowering, leaders, Type::i64, axis}.scan<ops::Max>(false);
  Value gradient = lowering.temporary(type, x.shape);
  lowering.fill(gradient, {});
  write_indexed(lowering, arrange_gather(gradient, axis, places), incoming, op_of<ops::Add>());
  return gradient;
}

}  // namespace

Value running_sums(Lowering& lowering, const Value& x, Type type, int axis) {
  return Lines{lowering, x, type, axis}.scan<ops::Add>(true);
}

Value running_products(Lowering& lowering, const Value& x, Type type, int axis) {
  return Lines{lowering, x, type, axis}.scan_with_gradient<ops::Mul>(gradient_of_products);
}

Value running_maxima(Lowering& lowering, const Value& x, Type type, int axis) {
  return Lines{lowering, x, type, axis}.scan_with_gradient<ops::Max>(gradient_of_maxima);
}

}  // namespace weft::detail
