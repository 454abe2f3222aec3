// An expression that has not been bound yet, and the steps that consume and bind one.
#pragma once
#include <weft/expr/handle.hpp>
#include <weft/expr/tree.hpp>
#include <weft/spec/diagnostic.hpp>

#include <source_location>

namespace weft {

template <Element T, Layout L = Layout()>
class Array;
template <Element T, Layout L = Layout()>
class Tensor;

/// What operators and functions return. It shares its operands, so `auto` is safe.
template <class TreeType>
class Expression : public detail::Handle {
 public:
  using Tree = TreeType;
  using value_type = detail::ElementOf<Tree::type>;
  using Handle::Handle;
  Expression(const Expression&) = default;
  Expression(Expression&&) noexcept = default;
  ~Expression() = default;
  // As for an Array, only a variable is rebound.
  Expression& operator=(const Expression&) & = default;
  Expression& operator=(Expression&&) & noexcept = default;

  Shape shape(std::source_location where = std::source_location::current()) const {
    return detail::shape_of(node_of(*this), where);
  }
  /// These two compute the expression.
  auto to_vector(std::source_location where = std::source_location::current()) const {
    return eval(*this, where).to_vector();
  }
  auto item(std::source_location where = std::source_location::current()) const {
    if constexpr (Tree::total == detail::Total::count) {
      using Exact = Expression<detail::Leaf<detail::Type::f64, Tree::family>>;
      return Exact(detail::Wrap{node_of(*this)}).item(where);
    } else {
      return eval(*this, where).item();
    }
  }
};

namespace detail {

/// The node of an operand, whose layouts have been checked.
template <class X>
decltype(auto) consumed(const X& operand) {
  if constexpr (Element<X>) {
    return number_node(operand);
  } else {
    if constexpr (X::Tree::has_layout) report<Checked<typename X::Tree>>();
    return node_of(operand);
  }
}

/// `Tag` is the node's type.
template <Type Tag, Family Kind, Layout Known = Layout(), Total Sum = Total::none>
auto opaque(NodeRef node) {
  constexpr Type type = Sum == Total::count ? Type::f32 : Tag;
  return Expression<Leaf<type, Kind, Known, Sum>>(Wrap{std::move(node)});
}

/// The same value, in a C++ type that says nothing of its ops or its layout.
template <class X>
auto erased(const X& x) {
  using Tree = typename X::Tree;
  return Expression<Leaf<Tree::type, Tree::family, Layout{}, Tree::total>>(Wrap{consumed(x)});
}

/// An integer total in a narrower type. Computing it throws if it doesn't fit.
NodeRef fitted_node(const NodeRef& total, Type type);

constexpr bool holds_all_of(Type type, Type other) {
  return type == other || promote(type, other) == type;
}

/// As `consumed`, for a value that is about to be stored as a `To`.
template <Type To, class X>
decltype(auto) consumed_as(const X& operand) {
  if constexpr (TreeOf<X>::total != Total::none && is_whole(To) &&
                !holds_all_of(To, TreeOf<X>::type)) {
    return fitted_node(consumed(operand), To);
  } else {
    return consumed(operand);
  }
}

/// Whether a value may be bound to this type without a `cast`.
template <class Tree>
constexpr bool binds_to(Type type) {
  return holds_all_of(type, Tree::type) ||
         (Tree::total != Total::none && domain_of(type) == domain_of(Tree::type) &&
          !is_quantised(type));
}

template <class T, Layout L, class X>
Wrap bind(const X& expression, Where where) {
  using Tree = typename X::Tree;
  constexpr Type type = type_of<T>;
  static_assert(binds_to<Tree>(type),
                "this would narrow the element type; say so with cast<T>(...)");
  Wrap result{bind_node(consumed_as<type>(expression), Tree::family, type, where)};
  if constexpr (!L.empty()) {
    report<ConversionCheck<Checked<Tree>::layout, L>>();
    require_layout(result.node, L.view(), where);
  }
  return result;
}

/// The plain array or tensor that an operand binds to.
template <class X, class T = ValueOf<X>>
using BoundAs = std::conditional_t<TensorLike<X>, Tensor<T>, Array<T>>;

}  // namespace detail
}  // namespace weft
