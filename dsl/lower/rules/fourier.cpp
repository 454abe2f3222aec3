// Fourier transforms, an axis at a time. Each is linear, and its gradient is the one that goes the
// other way.
#include <weft/expr/functions.hpp>
#include <weft/expr/operators.hpp>
#include <weft/linalg/fourier.hpp>
#include "dsl/ir/calls.hpp"
#include "dsl/ir/views.hpp"
#include "dsl/lower/rules/procedure.hpp"

namespace weft::detail {
namespace {

std::int64_t half_spectrum(std::int64_t extent) {
  return extent < 0 ? Axis::dynamic : extent / 2 + 1;
}

struct AlongOneAxis {
  Lowering& lowering;
  int axis;
  /// That of the reals, if one side has them.
  std::int64_t extent;
  double scale;

  Value apply(Builtin function, const Value& x) const {
    const Type type = function == Builtin::irfft ? real_part(x.type) : promote(x.type, Type::c32);
    Value result = lowering.temporary(
        type,
        with_extent(x.shape, axis, function == Builtin::rfft ? half_spectrum(extent) : extent));
    call_library(lowering, {.function = function, .scale = scale}, lines_along(result, axis),
                 {lines_along(x, axis)});
    lowering.give_gradient(result, [self = *this, function, x](const Value& incoming) {
      return std::vector<ValueAndGradient>{{x, self.gradient(function, incoming)}};
    });
    return result;
  }

  /// Multiplies the terms that stand for their mirror images too.
  Value weigh_pairs(const Value& terms, double weight) const {
    Strides along(terms.strides.size(), 0);
    along[axis] = 1;
    Loop loop(lowering, terms.shape);
    const Term k = loop.index(along), term = loop.read(terms);
    return loop.result(where(k > 0 && 2 * k < extent, term * weight, term), terms.type);
  }

  Value gradient(Builtin function, const Value& incoming) const {
    if (function == Builtin::rfft) return apply(Builtin::irfft, weigh_pairs(incoming, 0.5));
    if (function == Builtin::irfft) return weigh_pairs(apply(Builtin::rfft, incoming), 2);
    return apply(function == Builtin::fft ? Builtin::ifft : Builtin::fft, incoming);
  }
};

/// With terms dropped from the end, or zeros added.
Value resized(Builder& builder, const Value& x, int axis, std::int64_t count) {
  if (x.shape[axis] >= count) return narrowed(x, axis, 0, count);
  Value padded = builder.temporary(x.type, with_extent(x.shape, axis, count));
  builder.copy(x, narrowed(padded, axis, 0, x.shape[axis]));
  builder.fill(narrowed(padded, axis, x.shape[axis], count - x.shape[axis]), {});
  return padded;
}

struct FourierTransform {
  Fourier kind;
  Axes axes;
  std::int64_t last_extent;

  Shape shape(Shapes x) const {
    const std::vector<int> places = find_axes(x[0], axes);
    if (places.empty()) fail("it needs at least one axis");
    for (const int axis : places) {
      if (fixed_extent(x[0], axis) == 0) fail("axis {} of shape {} is empty", axis, x[0]);
    }
    const int last = places.back();
    if (kind == Fourier::rfft)
      return with_extent(x[0], last, half_spectrum(fixed_extent(x[0], last)));
    if (kind != Fourier::irfft) return x[0];
    if (last_extent < 1) fail("the last extent must be at least 1, not {}", last_extent);
    return with_extent(x[0], last, last_extent);
  }

  Value lower(Lowering& lowering, Values operands) const {
    shape(shapes_of(operands));
    std::vector<int> places = find_axes(operands[0].shape, axes);
    const int last = places.back();
    const Type complex = fourier_type(Fourier::fft, operands[0].type);
    const bool inverts = kind == Fourier::ifft || kind == Fourier::irfft;
    const auto along = [&](int axis, std::int64_t extent) {
      return AlongOneAxis{lowering, axis, extent, inverts ? 1 / static_cast<double>(extent) : 1};
    };
    Value x = lowering.as(kind == Fourier::rfft ? real_part(complex) : complex, operands[0]);
    if (kind == Fourier::rfft || kind == Fourier::irfft) places.pop_back();
    if (kind == Fourier::rfft) x = along(last, x.shape[last]).apply(Builtin::rfft, x);
    if (kind == Fourier::irfft) x = resized(lowering, x, last, half_spectrum(last_extent));
    for (const int axis : places)
      x = along(axis, x.shape[axis]).apply(inverts ? Builtin::ifft : Builtin::fft, x);
    return kind == Fourier::irfft ? along(last, last_extent).apply(Builtin::irfft, x) : x;
  }
};

}  // namespace

NodeRef fourier_node(Fourier kind, const NodeRef& x, const Axes& axes, std::int64_t last_extent) {
  static constexpr std::string_view names[] = {"fft", "ifft", "rfft", "irfft"};
  return make_procedure(names[static_cast<int>(kind)], fourier_type(kind, node_in(x).type), {x}, {},
                        FourierTransform{kind, axes, last_extent});
}

}  // namespace weft::detail
