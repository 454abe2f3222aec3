// Reductions: of everything, or over chosen axes.
#pragma once
#include <weft/expr/expression.hpp>
#include <weft/shape/axes.hpp>

#include <cstdint>

namespace weft {
namespace detail {

enum class Reduction : std::uint8_t {
  sum,
  prod,
  cumsum,
  cumprod,
  mean,
  variance,
  norm,
  logsumexp,
  amax,
  amin,
  cummax,
  argmax,
  argmin
};

constexpr bool is_running(Reduction kind) {
  return kind == Reduction::cumsum || kind == Reduction::cumprod || kind == Reduction::cummax;
}

/// Null `axes` means all of them.
NodeRef reduction_node(Reduction kind, const NodeRef& operand, Type type, const Axes* axes,
                       Reduced reduced);

constexpr Type reduction_type(Reduction kind, Type operand, bool of_truths) {
  if (kind >= Reduction::argmax) return Type::i64;
  operand = promote(operand, operand);
  const bool counts = of_truths && (kind == Reduction::sum || kind == Reduction::cumsum);
  if (kind <= Reduction::cumprod) return total_type(operand, counts);
  if (!is_whole(operand)) return kind == Reduction::mean ? operand : real_part(operand);
  return kind <= Reduction::logsumexp ? Type::f32 : operand;
}

constexpr bool is_defined_on(Reduction kind, Type operand) {
  return (domain_of(operand) & (kind <= Reduction::norm ? on::numbers : on::ordered)) != 0;
}

template <Reduction Kind, class Tree, bool OfTruths>
struct ReductionResult {
  static constexpr bool is_defined = is_defined_on(Kind, Tree::type);
  static_assert(is_defined, "the reduction isn't defined on this element type");
  static constexpr Type type = reduction_type(Kind, Tree::type, OfTruths);
  static constexpr bool is_of_totals = Tree::total != Total::none && type == Tree::type;
  static constexpr Total total = Kind <= Reduction::cumprod ? total_kind(Tree::type, type)
                                 : is_of_totals             ? Total::widened
                                                            : Total::none;
};

/// Defined in static/reductions.hpp.
template <Reduction Kind, bool OfAll, InPlace X>
constexpr auto reduction(const X& x);

template <Reduction Kind, bool OfAll = false, class X>
  requires(!OfAll || !InPlace<X>)
auto reduction(const X& x, const Axes* axes = nullptr, Reduced reduced = Reduced::drop) {
  using Tree = typename X::Tree;
  using Result = ReductionResult<Kind, Tree, gives_truths<Tree>>;
  constexpr Layout layout = !Tree::has_layout  ? Layout()
                            : OfAll            ? Layout("()")
                            : is_running(Kind) ? Checked<Tree>::layout
                                               : Layout();
  return opaque<Result::type, Tree::family, layout, Result::total>(
      reduction_node(Kind, consumed(x), Result::type, axes, reduced));
}

}  // namespace detail

template <Shaped X>
constexpr auto sum(const X& x) {
  return detail::reduction<detail::Reduction::sum, true>(x);
}
template <Shaped X>
auto sum(const X& x, const Axes& axes, Reduced reduced = Reduced::drop) {
  return detail::reduction<detail::Reduction::sum>(x, &axes, reduced);
}

template <Shaped X>
constexpr auto mean(const X& x) {
  return detail::reduction<detail::Reduction::mean, true>(x);
}
template <Shaped X>
auto mean(const X& x, const Axes& axes, Reduced reduced = Reduced::drop) {
  return detail::reduction<detail::Reduction::mean>(x, &axes, reduced);
}

template <Shaped X>
constexpr auto prod(const X& x) {
  return detail::reduction<detail::Reduction::prod, true>(x);
}
template <Shaped X>
auto prod(const X& x, const Axes& axes, Reduced reduced = Reduced::drop) {
  return detail::reduction<detail::Reduction::prod>(x, &axes, reduced);
}

template <Shaped X>
constexpr auto amax(const X& x) {
  return detail::reduction<detail::Reduction::amax, true>(x);
}
template <Shaped X>
auto amax(const X& x, const Axes& axes, Reduced reduced = Reduced::drop) {
  return detail::reduction<detail::Reduction::amax>(x, &axes, reduced);
}

template <Shaped X>
constexpr auto amin(const X& x) {
  return detail::reduction<detail::Reduction::amin, true>(x);
}
template <Shaped X>
auto amin(const X& x, const Axes& axes, Reduced reduced = Reduced::drop) {
  return detail::reduction<detail::Reduction::amin>(x, &axes, reduced);
}

/// The mean of the squared distances from the mean.
template <Shaped X>
constexpr auto variance(const X& x) {
  return detail::reduction<detail::Reduction::variance, true>(x);
}
template <Shaped X>
auto variance(const X& x, const Axes& axes, Reduced reduced = Reduced::drop) {
  return detail::reduction<detail::Reduction::variance>(x, &axes, reduced);
}

/// The Euclidean length, without early overflow.
template <Shaped X>
constexpr auto norm(const X& x) {
  return detail::reduction<detail::Reduction::norm, true>(x);
}
template <Shaped X>
auto norm(const X& x, const Axes& axes, Reduced reduced = Reduced::drop) {
  return detail::reduction<detail::Reduction::norm>(x, &axes, reduced);
}

/// log(sum(exp(x))), without overflow.
template <Shaped X>
constexpr auto logsumexp(const X& x) {
  return detail::reduction<detail::Reduction::logsumexp, true>(x);
}
template <Shaped X>
auto logsumexp(const X& x, const Axes& axes, Reduced reduced = Reduced::drop) {
  return detail::reduction<detail::Reduction::logsumexp>(x, &axes, reduced);
}

/// The first place of the maximum, counted row-major over the reduced axes. A NaN is the maximum.
template <Shaped X>
constexpr auto argmax(const X& x) {
  return detail::reduction<detail::Reduction::argmax, true>(x);
}
template <Shaped X>
auto argmax(const X& x, const Axes& axes, Reduced reduced = Reduced::drop) {
  return detail::reduction<detail::Reduction::argmax>(x, &axes, reduced);
}

template <Shaped X>
constexpr auto argmin(const X& x) {
  return detail::reduction<detail::Reduction::argmin, true>(x);
}
template <Shaped X>
auto argmin(const X& x, const Axes& axes, Reduced reduced = Reduced::drop) {
  return detail::reduction<detail::Reduction::argmin>(x, &axes, reduced);
}

/// Running sums, products and maxima along each of these axes.
template <Shaped X>
auto cumsum(const X& x, const Axes& axes = -1) {
  return detail::reduction<detail::Reduction::cumsum>(x, &axes);
}
template <Shaped X>
auto cumprod(const X& x, const Axes& axes = -1) {
  return detail::reduction<detail::Reduction::cumprod>(x, &axes);
}
template <Shaped X>
auto cummax(const X& x, const Axes& axes = -1) {
  return detail::reduction<detail::Reduction::cummax>(x, &axes);
}

}  // namespace weft
