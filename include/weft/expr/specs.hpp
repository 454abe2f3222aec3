// The functions that take a spec: einsum and its kin, concat, and einops's three.
#pragma once
#include <weft/expr/dim.hpp>
#include <weft/expr/expression.hpp>
#include <weft/ops/table.hpp>
#include <weft/shape/layout.hpp>
#include <weft/spec/parse.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace weft {
namespace detail {

/// An operand, or a `dim` with its extent or the node of its `Dim`.
struct Argument {
  NodeRef node;
  std::string_view dim{};
  std::int64_t extent = 0;
};

/// What a spec function does with the points of its space. The ops are rows of the table.
struct SpecFunction {
  std::string_view name;
  Use use = Use::contract;
  std::size_t fold = row_index<ops::Add>, combine = row_index<ops::Mul>;
  /// The number of operands that it takes, or 0 for any.
  int operands = 0;
  bool averages = false;
};

NodeRef spec_node(const SpecFunction& function, std::string_view spec, Type type,
                  std::initializer_list<Argument> arguments);
NodeRef meeting_node(Meeting meeting, Type type, std::initializer_list<NodeRef> operands);

template <class X>
struct ArgumentTraits {
  static_assert(Expressible<X> || Element<X>,
                "a spec function takes arrays, tensors, expressions, numbers and dims");
  static constexpr Typed typed{TreeOf<X>::type, TreeOf<X>::family};
  static constexpr StaticArgument known = static_operand<TreeOf<X>>;
  static Argument erase(const X& operand) { return {consumed(operand)}; }
};
template <Text Name>
struct ArgumentTraits<DimArgument<Name>> {
  static constexpr Typed typed{Type::i64, Family::number};
  static constexpr StaticArgument known{Name.view(), true};
  static Argument erase(const DimArgument<Name>& given) {
    return {given.capture, Name.view(), given.extent};
  }
};

/// What is wrong with the ops and the element type of a call, if anything.
constexpr Message check_function(const SpecFunction& function, Type type, int operands) {
  if (function.fold == op_count || !op_facts[function.fold].reassociates) {
    return Message::of(function.use == Use::reduce
                           ? "the reduction isn't sum, mean, max, min or prod"
                           : "the reducing symbol isn't + * || && @^ or @-");
  }
  if (function.combine == op_count) return Message::of("unknown symbol for the combining op");
  if (function.operands != 0 && operands != function.operands) {
    return Message::of(function.name, " takes ", function.operands, " operands, not ", operands);
  }
  if (type == Type::none) return Message::of("the operands' element types don't mix");
  const bool moves = function.use != Use::contract && function.use != Use::reduce;
  const unsigned domain = op_facts[function.fold].domain & op_facts[function.combine].domain;
  if (moves || (domain & domain_of(type)) != 0) return {};
  return Message::of(function.name, " isn't defined on ", facts(type).name);
}

/// As with `sum` and `prod`, einops's `reduce` widens narrow integers.
constexpr Type result_type(const SpecFunction& function, Type common) {
  const bool grows = function.fold == row_index<ops::Add> || function.fold == row_index<ops::Mul>;
  const bool widens =
      function.use == Use::reduce && grows && common != Type::none && is_whole(common);
  return widens ? compute_type(common) : common;
}

template <class Function, Text S, class... Traits>
struct SpecCheck {
  static constexpr Family family = family_of({Traits::typed...});
  static constexpr Type common = operating_type(
      common_type({Traits::typed...}), Function::value.averages ? on::inexact : on::all, family);
  static constexpr Outcome outcome = [] {
    const Outcome parsed =
        check_spec<(... || (!Traits::known.is_dim && !Traits::known.text.empty()))>(
            S.view(), Function::value.use, {Traits::known...});
    const Message error =
        check_function(Function::value, common, (int{!Traits::known.is_dim} + ... + 0));
    if (!parsed.error.empty() || error.empty()) return parsed;
    return Outcome{Message::of(error, "\nfor\n", S.view()), {}};
  }();
  static constexpr Message error = outcome.error;
};

template <class Function, Text S, class... Xs>
auto call_spec(const Xs&... arguments) {
  using Check = SpecCheck<Function, S, ArgumentTraits<Xs>...>;
  constexpr Type type =
      Check::common == Type::none ? Type::f32 : result_type(Function::value, Check::common);
  report<Check>();
  return opaque<type, Check::family, Check::outcome.layout>(
      spec_node(Function::value, S.view(), type, {ArgumentTraits<Xs>::erase(arguments)...}));
}

template <class Function, class... Xs>
auto call_spec_at_run_time(std::string_view spec, const Xs&... arguments) {
  constexpr Type type = common_type({ArgumentTraits<Xs>::typed...});
  static_assert(type != Type::none, "the operands' element types don't mix");
  return opaque<type, family_of({ArgumentTraits<Xs>::typed...})>(
      spec_node(Function::value, spec, type, {ArgumentTraits<Xs>::erase(arguments)...}));
}

template <Text Name, Text Fold, Text Combine, int Count, Use Kind = Use::contract>
struct Function {
  static constexpr std::size_t combine = find_op(&OpFacts::symbol, Combine.view());
  static constexpr SpecFunction value{Name.view(), Kind, find_op(&OpFacts::symbol, Fold.view()),
                                      combine, Count};
};
using Einsum = Function<"einsum", "+", "*", 0>;
using Tropical = Function<"tropical", "@^", "+", 2>;
using OuterSum = Function<"outer_sum", "+", "+", 2>;
using Einmax = Function<"einmax", "@^", "+", 1>;
using Concat = Function<"concat", "+", "*", 0, Use::concat>;
using Rearrange = Function<"rearrange", "+", "*", 1, Use::rearrange>;
using Repeat = Function<"repeat", "+", "*", 1, Use::repeat>;

template <Text How>
struct Reduce {
  static constexpr std::string_view how = How.view();
  static constexpr std::size_t fold = how == "sum" || how == "mean" ? row_index<ops::Add>
                                      : how == "prod"               ? row_index<ops::Mul>
                                      : how == "max"                ? row_index<ops::Max>
                                      : how == "min"                ? row_index<ops::Min>
                                                                    : op_count;
  static constexpr SpecFunction value{"reduce", Use::reduce,  fold, fold == op_count ? 0 : fold,
                                      1,        how == "mean"};
};

template <Meeting How, class... Trees>
struct MeetingCheck : Checked<void> {};
template <Meeting How, class... Trees>
  requires(Trees::has_layout || ...)
struct MeetingCheck<How, Trees...> {
  static constexpr Outcome outcome = check_meeting(
      How, false, How == Meeting::compose ? "compose" : "transpose", {static_operand<Trees>...});
  static constexpr Message error = outcome.error;
  static constexpr Layout layout = outcome.layout;
};

template <Meeting How, class... Xs>
auto meet(const Xs&... operands) {
  using Check = MeetingCheck<How, TreeOf<Xs>...>;
  constexpr Type type = common_type({ArgumentTraits<Xs>::typed...});
  static_assert(type != Type::none, "the operands' element types don't mix");
  if constexpr ((TreeOf<Xs>::has_layout || ...)) report<Check>();
  return opaque<type, family_of({ArgumentTraits<Xs>::typed...}), Check::layout>(
      meeting_node(How, type, {consumed(operands)...}));
}

}  // namespace detail

/// Sums products over the axes that the result lacks. The spec is Weft's own or NumPy's.
template <detail::Text Spec, class... Xs>
auto einsum(const Xs&... arguments) {
  return detail::call_spec<detail::Einsum, Spec>(arguments...);
}

/// The maximum of sums.
template <detail::Text Spec, class... Xs>
auto tropical(const Xs&... arguments) {
  return detail::call_spec<detail::Tropical, Spec>(arguments...);
}

/// The sum of sums.
template <detail::Text Spec, class... Xs>
auto outer_sum(const Xs&... arguments) {
  return detail::call_spec<detail::OuterSum, Spec>(arguments...);
}

/// The maximum of one operand.
template <detail::Text Spec, class... Xs>
auto einmax(const Xs&... arguments) {
  return detail::call_spec<detail::Einmax, Spec>(arguments...);
}

/// Reduces with the op whose symbol is `Fold` what the op `Combine` makes of two operands.
template <detail::Text Spec, detail::Text Fold, detail::Text Combine, class... Xs>
auto contract(const Xs&... arguments) {
  return detail::call_spec<detail::Function<"contract", Fold, Combine, 2>, Spec>(arguments...);
}

template <detail::Text Spec, detail::Text Fold, class... Xs>
auto contract(const Xs&... arguments) {
  return detail::call_spec<detail::Function<"contract", Fold, "+", 1>, Spec>(arguments...);
}

/// Lays operands end to end along the result's `^` axes.
template <detail::Text Spec, class... Xs>
auto concat(const Xs&... arguments) {
  return detail::call_spec<detail::Concat, Spec>(arguments...);
}

template <detail::Text Pattern, class... Xs>
auto rearrange(const Xs&... arguments) {
  return detail::call_spec<detail::Rearrange, Pattern>(arguments...);
}

template <detail::Text Pattern, class... Xs>
auto repeat(const Xs&... arguments) {
  return detail::call_spec<detail::Repeat, Pattern>(arguments...);
}

/// `How` is "sum", "mean", "max", "min" or "prod".
template <detail::Text Pattern, detail::Text How, class... Xs>
auto reduce(const Xs&... arguments) {
  return detail::call_spec<detail::Reduce<How>, Pattern>(arguments...);
}

// For specs that arrive as data. A bad one throws.
template <class... Xs>
auto einsum(std::string_view spec, const Xs&... arguments) {
  return detail::call_spec_at_run_time<detail::Einsum>(spec, arguments...);
}
template <class... Xs>
auto tropical(std::string_view spec, const Xs&... arguments) {
  return detail::call_spec_at_run_time<detail::Tropical>(spec, arguments...);
}
template <class... Xs>
auto outer_sum(std::string_view spec, const Xs&... arguments) {
  return detail::call_spec_at_run_time<detail::OuterSum>(spec, arguments...);
}
template <class... Xs>
auto einmax(std::string_view spec, const Xs&... arguments) {
  return detail::call_spec_at_run_time<detail::Einmax>(spec, arguments...);
}
template <class... Xs>
auto concat(std::string_view spec, const Xs&... arguments) {
  return detail::call_spec_at_run_time<detail::Concat>(spec, arguments...);
}
template <class... Xs>
auto rearrange(std::string_view pattern, const Xs&... arguments) {
  return detail::call_spec_at_run_time<detail::Rearrange>(pattern, arguments...);
}
template <class... Xs>
auto repeat(std::string_view pattern, const Xs&... arguments) {
  return detail::call_spec_at_run_time<detail::Repeat>(pattern, arguments...);
}

/// Sums over the input row of `w` matched with the output row of `x`. On tensors, this is `w * x`.
template <Shaped W, Shaped X>
auto compose(const W& w, const X& x) {
  return detail::meet<detail::Meeting::compose>(w, x);
}

}  // namespace weft
