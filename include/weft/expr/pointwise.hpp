// Applies a row of the op table, built in or the user's own, to operands of any kind.
#pragma once
#include <weft/expr/expression.hpp>
#include <weft/ops/loops.hpp>
#include <weft/ops/row.hpp>

#include <concepts>
#include <initializer_list>
#include <type_traits>

namespace weft {

/// Arrays, tensors, expressions and numbers, or terms and numbers; but not numbers alone.
template <class... Xs>
concept Operands =
    ((Expressible<Xs> || ...) && ((Expressible<Xs> || Element<Xs>) && ...)) ||
    ((std::same_as<Xs, Term> || ...) && ((std::same_as<Xs, Term> || Element<Xs>) && ...));

namespace detail {

NodeRef pointwise_node(const Op* op, Type operand_type, Type type,
                       std::initializer_list<Borrowed> operands);
NodeRef cast_node(const NodeRef& operand, Type type, Quantisation quantisation = {});

template <class Whole, class Tree>
inline constexpr bool joins_stage =
    is_stage<Whole> && is_stage<Tree> && Tree::type == Whole::type && Tree::op_count < 32 &&
    Whole::operand_count <= static_cast<int>(max_tile_operands);

template <class Whole, class X>
decltype(auto) operand_of(const X& operand) {
  if constexpr (joins_stage<Whole, TreeOf<X>>) {
    return continued(operand);
  } else {
    return consumed(operand);
  }
}

}  // namespace detail

template <OpRow Op, class... Xs>
  requires Operands<Xs...>
auto pointwise(const Xs&... operands) {
  using namespace detail;
  static_assert(sizeof...(Xs) == Op::arity, "the number of operands isn't the op's arity");
  if constexpr ((std::same_as<Xs, Term> || ...)) {
    return apply_to_terms(*op_of<Op>(), {Term(operands)...});
  } else {
    using Whole = Apply<Op, TreeOf<Xs>...>;
    constexpr Type type = Whole::operand_type;
    static_assert(type != Type::none,
                  "these element types don't mix, such as an integer operand and a floating-point "
                  "number; convert one with cast<T>(...)");
    static_assert(type == Type::none || (domain_of(type) & Op::domain) != 0,
                  "the op isn't defined on this element type");
    // Only a stage's own ops stay in the type, which keeps it shallow.
    using Tree = Apply<Op, std::conditional_t<joins_stage<Whole, TreeOf<Xs>>, TreeOf<Xs>,
                                              Collapsed<TreeOf<Xs>>>...>;
    return Expression<Tree>(
        Wrap{pointwise_node(op_of<Op>(), type, Tree::type, {operand_of<Whole>(operands)...})});
  }
}

/// Converts to another element type. Floats round to nearest even, or truncate to an integer.
template <Element U, Shaped X>
auto cast(const X& x) {
  using namespace detail;
  static_assert(!is_quantised(type_of<U>), "a quantised type needs a scale: use quantise<T>(x, q)");
  return opaque<type_of<U>, X::Tree::family, Checked<typename X::Tree>::layout>(
      cast_node(consumed(x), type_of<U>));
}

/// The nearest codes, as `qi8` or `qu8`, of a scale and a zero point.
template <Element U, Shaped X>
auto quantise(const X& x, Quantisation quantisation) {
  using namespace detail;
  static_assert(is_quantised(type_of<U>), "the quantised types are qi8 and qu8");
  return opaque<type_of<U>, X::Tree::family, Checked<typename X::Tree>::layout>(
      cast_node(consumed(x), type_of<U>, quantisation));
}

}  // namespace weft
