// The 25 assignments. On an array one runs at once; on a tensor it is code.
#pragma once
#include <weft/array/array.hpp>
#include <weft/expr/pointwise.hpp>
#include <weft/expr/specs.hpp>
#include <weft/graph/code.hpp>
#include <weft/ops/table.hpp>

#include <initializer_list>
#include <source_location>
#include <string_view>
#include <type_traits>
#include <utility>

namespace weft {
namespace detail {

/// All of an assignment but its left side.
struct AssignmentCall {
  std::string_view op, logic;
  Assignment assignment;
  NodeRef right;
  /// The logic's operands are those of the right side's outermost op.
  bool splits;
  Where where;
  /// It is written as `+=` or its kin, and so may not reduce.
  bool is_operator = false;
};

NodeRef assignment_step(const AssignmentCall& call, const NodeRef& left,
                        std::initializer_list<Argument> dims = {});
void assign_to_array(const AssignmentCall& call, const NodeRef& left, bool is_temporary,
                     std::initializer_list<Argument> dims = {});

/// Whether a logic takes the right side apart. Text that doesn't parse is reported elsewhere.
constexpr bool logic_splits(std::string_view logic, int arity) {
  if (arity < 2 || logic == "T") return false;
  if (logic == "." || logic == "@") return true;
  return parse_spec(logic, Use::assign, -1).operands != 1;
}

/// Any other logic is a spec.
constexpr bool is_meeting(std::string_view logic) {
  return logic == "." || logic == "@" || logic == "T";
}
constexpr Meeting meeting_of(std::string_view logic) {
  return logic == "." ? Meeting::pointwise : logic == "@" ? Meeting::compose : Meeting::transpose;
}

/// The sides are the logic's operands, then the left side, then any dims.
template <bool HasLayout>
constexpr Message check_assignment(std::string_view op, std::string_view logic,
                                   std::string_view outermost,
                                   std::initializer_list<StaticArgument> sides) {
  const Assignment assignment = parse_assignment(op);
  if (!assignment.valid)
    return Message::of("unknown assignment\n", op, "\nuse =: or =+ =:+ and their kin");
  if (logic == "@" && sides.size() < 3)
    return Message::of("logic @ needs a right side of two operands");
  if (logic == "@" && (outermost == ops::Div::name || outermost == ops::Pow::name)) {
    return Message::of("logic @ can't compose ", outermost);
  }
  if (is_meeting(logic)) {
    if (sides.end()[-1].is_dim) return Message::of("a dim needs a spec as the logic");
    if constexpr (HasLayout) return check_meeting(meeting_of(logic), true, "assign", sides).error;
    return {};
  }
  const Message error = check_spec<HasLayout>(logic, Use::assign, sides).error;
  if (!error.empty() || assignment.fold != op_count) return error;
  const Spec spec = parse_spec(logic, Use::assign, -1);
  for (int id = 0; id < spec.names.count; ++id) {
    if (spec.in_result(spec.names[id]) || is_skipped_part(spec, id)) continue;
    return Message::of("=: can't reduce axis ", spec.names[id].text, "; use =:+ or its kin\nin\n",
                       logic);
  }
  return {};
}

template <Text Op, Text Logic, bool Splits, class Left, class Right, class... Dims>
struct AssignmentCheck {
  static constexpr Message error = !Checked<Right>::error.empty()
                                       ? Checked<Right>::error
                                       : check_assignment < Left::has_layout ||
                                             Right::has_layout >
                                                 (Op.view(), Logic.view(), "",
                                                  {static_operand<Right>, static_operand<Left>,
                                                   ArgumentTraits<Dims>::known...});
};
template <Text Op, Text Logic, class Left, class Row, class... Operands, class... Dims>
struct AssignmentCheck<Op, Logic, true, Left, Apply<Row, Operands...>, Dims...> {
  static constexpr Message error =
      check_assignment<(Left::has_layout || ... || Operands::has_layout)>(
          Op.view(), Logic.view(), Row::name,
          {static_operand<Operands>..., static_operand<Left>, ArgumentTraits<Dims>::known...});
};

template <class Tree>
inline constexpr int outermost_arity = 1;
template <class Row, class... Operands>
inline constexpr int outermost_arity<Apply<Row, Operands...>> = Row::arity;

/// The right side as a written logic sees it: a `*` of tensors has two operands like any other op.
template <class Tree>
struct UnderLogic : std::type_identity<Tree> {};
template <class W, class X>
struct UnderLogic<Composition<W, X>> : std::type_identity<typename Composition<W, X>::Pointwise> {};

/// `Seen` is the tree whose outermost op the logic may take apart.
template <Text Op, Text Logic, class Left, class Seen, class... Dims, class R>
AssignmentCall assignment_call(const R& right, Where where) {
  using Right = TreeOf<R>;
  static_assert(Left::family == Family::tensor || !TensorLike<R>,
                "a tensor has no value to assign to an array yet: use eval(t) or t.value()");
  constexpr Type common = common_type({{Left::type, Left::family}, {Right::type, Right::family}});
  static_assert(common != Type::none && domain_of(common) == domain_of(Left::type),
                "the right side's element type doesn't convert to the left's; use cast<T>(...)");
  constexpr Assignment assignment = parse_assignment(Op.view());
  constexpr std::size_t fold = assignment.fold;
  static_assert(fold == op_count || (op_facts[fold % op_count].domain & domain_of(Left::type)) != 0,
                "the assignment's op isn't defined on this element type");
  constexpr bool splits = logic_splits(Logic.view(), outermost_arity<Seen>);
  report<
      AssignmentCheck<Op, Logic, splits, Left, std::conditional_t<splits, Seen, Right>, Dims...>>();

  NodeRef value;
  if constexpr (splits) {
    value = node_of(right);
  } else {
    value = consumed_as<Left::type>(right);
  }
  return {Op.view(), Logic.view(), assignment, std::move(value), splits, where};
}

template <class L>
using LeftTree = typename std::remove_cvref_t<L>::Tree;

/// `L` is a reference unless the left side is a temporary.
template <class L>
auto assign_to(const L& left, const AssignmentCall& call,
               std::initializer_list<Argument> dims = {}) {
  static_assert(!InPlace<std::remove_cvref_t<L>>,
                "assign can't write to a static array: use = or += and its kin, or view_of(a)");
  if constexpr (LeftTree<L>::family == Family::tensor) {
    return Code(Wrap{assignment_step(call, node_of(left), dims)});
  } else {
    assign_to_array(call, node_of(left), !std::is_reference_v<L>, dims);
  }
}

/// The right side of `+=` or its kin. An operator has no default arguments, but this conversion
/// does, and so learns the user's line.
template <Text Op, class Left>
struct OperatorCall : AssignmentCall {
  template <class R>
    requires Expressible<R> || Element<R>
  OperatorCall(const R& value, Where line = Where::current())
      : AssignmentCall(assignment_call<Op, ".", Left, TreeOf<R>>(value, line)) {
    is_operator = true;
  }
};

template <class L>
concept LeftSide = Shaped<std::remove_cvref_t<L>>;
template <class L>
concept LeftArray = ArrayLike<std::remove_cvref_t<L>> && !InPlace<std::remove_cvref_t<L>>;

}  // namespace detail

/// `left = op(left, right)` at every point, reducing the axes that the left side lacks.
template <detail::Text Op, detail::LeftSide L, Operands<std::remove_cvref_t<L>> R>
auto assign(L&& left, const R& right,
            std::source_location where = std::source_location::current()) {
  using namespace detail;
  return assign_to<L>(left, assignment_call<Op, ".", LeftTree<L>, TreeOf<R>>(right, where));
}

/// `Logic` is "." (pointwise), "@" (compose), "T" (transpose) or a spec over the operands of the
/// right side's outermost op.
template <detail::Text Op, detail::Text Logic, detail::LeftSide L,
          Operands<std::remove_cvref_t<L>> R>
auto assign(L&& left, const R& right,
            std::source_location where = std::source_location::current()) {
  using namespace detail;
  using Seen = typename UnderLogic<TreeOf<R>>::type;
  return assign_to<L>(left, assignment_call<Op, Logic, LeftTree<L>, Seen>(right, where));
}

template <detail::Text Op, detail::Text Logic, detail::LeftSide L,
          Operands<std::remove_cvref_t<L>> R, detail::Text Name, detail::Text... Names>
auto assign(L&& left, const R& right, const detail::DimArgument<Name>& first,
            const detail::DimArgument<Names>&... others) {
  using namespace detail;
  using Seen = typename UnderLogic<TreeOf<R>>::type;
  return assign_to<L>(
      left,
      assignment_call<Op, Logic, LeftTree<L>, Seen, DimArgument<Name>, DimArgument<Names>...>(right,
                                                                                              {}),
      {ArgumentTraits<DimArgument<Name>>::erase(first),
       ArgumentTraits<DimArgument<Names>>::erase(others)...});
}

template <detail::LeftArray L>
const auto& operator+=(L&& left, const detail::OperatorCall<"=+", detail::LeftTree<L>>& right) {
  return detail::assign_to<L>(left, right), left;
}
template <detail::LeftArray L>
const auto& operator-=(L&& left, const detail::OperatorCall<"=-", detail::LeftTree<L>>& right) {
  return detail::assign_to<L>(left, right), left;
}
template <detail::LeftArray L>
const auto& operator*=(L&& left, const detail::OperatorCall<"=*", detail::LeftTree<L>>& right) {
  return detail::assign_to<L>(left, right), left;
}
template <detail::LeftArray L>
const auto& operator/=(L&& left, const detail::OperatorCall<"=/", detail::LeftTree<L>>& right) {
  return detail::assign_to<L>(left, right), left;
}

}  // namespace weft
