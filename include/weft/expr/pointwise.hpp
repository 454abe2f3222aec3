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

/// False after a compile error. It returns `auto` so that the error comes at once.
template <class Op, Type Meets>
constexpr auto check_row() {
  static_assert(Meets != Type::none,
                "these element types don't mix, such as an integer operand and a floating-point "
                "number; convert one with cast<T>(...)");
  static_assert(Meets == Type::none || (domain_of(Meets) & Op::domain) != 0,
                "the op isn't defined on this element type");
  return Meets != Type::none && (domain_of(Meets) & Op::domain) != 0;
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
    // Only the outermost op stays in the type, so that long expressions compile quickly.
    using Tree = Apply<Op, Collapsed<TreeOf<Xs>>...>;
    constexpr Type type = Tree::operand_type;
    check_row<Op, type>();
    return Expression<Tree>(
        Wrap{pointwise_node(op_of<Op>(), type, Tree::type, {consumed(operands)...})});
  }
}

/// Defined in static/pointwise.hpp.
template <OpRow Op, class... Xs>
  requires Operands<Xs...> && detail::AllStatic<Xs...>
[[gnu::always_inline]] constexpr auto pointwise(const Xs&... operands);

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
