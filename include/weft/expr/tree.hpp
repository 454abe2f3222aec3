// The typed tree: what the compiler knows of an expression's element type, family and layout.
#pragma once
#include <weft/core/element.hpp>
#include <weft/expr/handle.hpp>
#include <weft/ops/row.hpp>
#include <weft/shape/layout.hpp>

#include <cstdint>
#include <initializer_list>
#include <type_traits>

namespace weft::detail {

/// Whether a result has a wider type than its operands only because it adds many of them up.
enum class Total : std::uint8_t {
  none,
  /// It may be bound to a narrower type of its kind, which an integer is checked to fit.
  widened,
  /// The same, and it counts truths of a real type. It is a float, but its node is a double.
  count
};

/// An array, a tensor, a number, or the result of an op that the types need not see into.
template <Type Tag, Family Kind, Layout Known = Layout(), Total Sum = Total::none>
struct Leaf {
  static constexpr Type type = Tag;
  static constexpr Family family = Kind;
  static constexpr Total total = Sum;
  static constexpr Layout layout = Known;
  static constexpr bool has_layout = !Known.empty();
};

struct Typed {
  Type type;
  Family family;
};

constexpr Family family_of(std::initializer_list<Typed> operands) {
  Family family = Family::number;
  for (const Typed& operand : operands) family = operand.family > family ? operand.family : family;
  return family;
}

/// The type that operands meet in, or `none`. Numbers take the type of the others, but an
/// integer doesn't become a `bool`.
constexpr Type common_type(std::initializer_list<Typed> operands, bool selects = false) {
  Type strong = Type::boolean, weak = Type::boolean;
  bool has_strong = false;
  for (const Typed* operand = operands.begin() + (selects ? 1 : 0); operand != operands.end();
       ++operand) {
    if (operand->family == Family::number) {
      weak = operand->type > weak ? operand->type : weak;
    } else {
      strong = promote(has_strong ? strong : operand->type, operand->type);
      has_strong = true;
    }
  }
  if (family_of(operands) == Family::number) return weak;
  if (!has_strong) {
    strong = promote(operands.begin()->type, operands.begin()->type);
    if (is_whole(strong) && !is_whole(weak)) strong = Type::f32;
  }
  if (strong == Type::boolean && weak == Type::i64) return Type::i32;
  if (strong == Type::none || is_whole(weak)) return strong;
  if (is_whole(strong) || (weak == Type::u4x32) != (strong == Type::u4x32)) return Type::none;
  return is_complex(weak) ? promote(strong, Type::c16) : strong;
}

/// Integers become floats for an op that has no integer rule.
constexpr Type operating_type(Type common, unsigned domain, Family family) {
  if (common == Type::none || !is_whole(common) || (domain & on::integers) != 0) return common;
  if ((domain & on::reals) == 0) return common;
  return family == Family::number ? Type::f64 : Type::f32;
}

/// A pointwise op. Its operands' layouts are matched only if `layout` or `error` is read.
template <class Op, class... Operands>
struct Apply {
  using Row = Op;
  static constexpr Family family = family_of({{Operands::type, Operands::family}...});
  static constexpr Type operand_type = operating_type(
      common_type({{Operands::type, Operands::family}...}, Op::selects), Op::domain, family);
  static constexpr Type type = operand_type == Type::none ? Type::f32
                               : Op::gives_real           ? real_part(operand_type)
                                                          : operand_type;
  static constexpr Total total = ((Operands::total != Total::none && Operands::type == type) || ...)
                                     ? Total::widened
                                     : Total::none;
  static constexpr bool has_layout = (Operands::has_layout || ...);
};

template <class Tree>
inline constexpr bool gives_truths = false;
template <class Op, class... Operands>
inline constexpr bool gives_truths<Apply<Op, Operands...>> = Op::gives_truth;

/// The type that sums or products of many elements are computed in.
constexpr Type total_type(Type element, bool of_truths) {
  if (is_whole(element)) return element == Type::u64 ? element : Type::i64;
  return of_truths && facts(element).category == Category::real ? Type::f64 : element;
}

/// What kind of total a result of one type is, if it adds up elements of another.
constexpr Total total_kind(Type element, Type result) {
  if (result == Type::f64 && element != Type::f64) return Total::count;
  const bool is_wide = is_whole(result) && (result != element || facts(result).bits == 64);
  return is_wide ? Total::widened : Total::none;
}

template <class Tree>
struct Checked {
  static constexpr Message error{};
  static constexpr Layout layout{};
};

/// A number fits any layout as a scalar does.
template <class Tree>
inline constexpr StaticArgument static_operand{
    Tree::family == Family::number ? "()" : Checked<Tree>::layout.view()};

template <Type Tag, Family Kind, Layout Known, Total Sum>
struct Checked<Leaf<Tag, Kind, Known, Sum>> {
  static constexpr Message error{};
  static constexpr Layout layout = Known;
};

template <class Op, class... Operands>
  requires(Operands::has_layout || ...)
struct Checked<Apply<Op, Operands...>> {
  static constexpr Outcome outcome =
      check_meeting(Meeting::pointwise, false, Op::name, {static_operand<Operands>...});
  static constexpr Message error = outcome.error;
  static constexpr Layout layout = outcome.layout;
};

template <class Tree>
using Collapsed = Leaf<Tree::type, Tree::family, Checked<Tree>::layout, Tree::total>;

template <class X>
struct TreeOfOperand {
  using type = typename X::Tree;
};
template <Element X>
struct TreeOfOperand<X> {
  static constexpr Type tag = type_of<X>;
  using type = Leaf<tag == Type::boolean || tag == Type::u4x32 ? tag
                    : is_whole(tag)                            ? Type::i64
                    : is_complex(tag)                          ? Type::c64
                                                               : Type::f64,
                    Family::number>;
};
template <class X>
using TreeOf = typename TreeOfOperand<X>::type;

/// The C++ type of an operand's elements.
template <class X>
using ValueOf = ElementOf<TreeOf<X>::type>;

}  // namespace weft::detail
