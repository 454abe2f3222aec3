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

namespace weft {
namespace detail {

/// With `splits`, the logic's operands are those of the right side's outermost op.
NodeRef assignment_step(std::string_view op, std::string_view logic, bool splits,
                        const NodeRef& left, const NodeRef& right,
                        std::initializer_list<Argument> dims, Where where);
void run_step(const NodeRef& step);
/// Runs a pointwise assignment without a plan. False unless all of its arrays are short and packed.
bool assign_to_short_array(std::size_t fold, const NodeRef& left, const NodeRef& right);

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

template <Text Op, Text Logic, class L, class R, class... Dims>
auto assign_at(Where where, const L& left, const R& right, const Dims&... dims) {
  using Left = typename L::Tree;
  using Right = TreeOf<R>;
  static_assert(TensorLike<L> || !TensorLike<R>,
                "a tensor has no value to assign to an array yet: use eval(t) or t.value()");
  constexpr Type common = common_type({{Left::type, Left::family}, {Right::type, Right::family}});
  static_assert(common != Type::none && domain_of(common) == domain_of(Left::type),
                "the right side's element type doesn't convert to the left's; use cast<T>(...)");
  constexpr std::size_t fold = parse_assignment(Op.view()).fold;
  static_assert(fold == op_count || (op_facts[fold % op_count].domain & domain_of(Left::type)) != 0,
                "the assignment's op isn't defined on this element type");
  constexpr bool splits = logic_splits(Logic.view(), outermost_arity<Right>);
  report<AssignmentCheck<Op, Logic, splits, Left, Right, Dims...>>();

  NodeRef value;
  if constexpr (splits) {
    offer_stage<Right>(value = node_of(right));
  } else {
    value = consumed(right);
  }
  if constexpr (!TensorLike<L> && Logic.view() == "." && !parse_assignment(Op.view()).clears) {
    if (assign_to_short_array(fold, node_of(left), value)) return;
  }
  const NodeRef step = assignment_step(Op.view(), Logic.view(), splits, node_of(left), value,
                                       {ArgumentTraits<Dims>::erase(dims)...}, where);
  if constexpr (TensorLike<L>) {
    return Code(Wrap{step});
  } else {
    run_step(step);
  }
}

}  // namespace detail

/// `left = op(left, right)` at every point. `Logic` is "." (pointwise), "@" (compose), "T"
/// (transpose) or a spec over the operands of the right side's outermost op.
template <detail::Text Op, detail::Text Logic = ".", Shaped L, Operands<L> R>
auto assign(const L& left, const R& right,
            std::source_location where = std::source_location::current()) {
  return detail::assign_at<Op, Logic>(where, left, right);
}

template <detail::Text Op, detail::Text Logic, Shaped L, Operands<L> R, detail::Text Name,
          detail::Text... Names>
auto assign(const L& left, const R& right, const detail::DimArgument<Name>& first,
            const detail::DimArgument<Names>&... others) {
  return detail::assign_at<Op, Logic>({}, left, right, first, others...);
}

template <Element T, Layout L, Operands<Array<T>> R>
const Array<T, L>& operator+=(const Array<T, L>& left, const R& right) {
  return detail::assign_at<"=+", ".">({}, left, right), left;
}
template <Element T, Layout L, Operands<Array<T>> R>
const Array<T, L>& operator-=(const Array<T, L>& left, const R& right) {
  return detail::assign_at<"=-", ".">({}, left, right), left;
}
template <Element T, Layout L, Operands<Array<T>> R>
const Array<T, L>& operator*=(const Array<T, L>& left, const R& right) {
  return detail::assign_at<"=*", ".">({}, left, right), left;
}
template <Element T, Layout L, Operands<Array<T>> R>
const Array<T, L>& operator/=(const Array<T, L>& left, const R& right) {
  return detail::assign_at<"=/", ".">({}, left, right), left;
}

}  // namespace weft
