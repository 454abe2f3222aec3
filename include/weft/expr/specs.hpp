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
  /// Of a dim. A call with any number of arguments can't have a line of its own.
  Where where{};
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
NodeRef meeting_node(Meeting meeting, Type type, std::initializer_list<Borrowed> operands);

/// A spec that the compiler has checked and that is given no dims, parsed once for all its calls.
class Rule;
const Rule* lasting_spec_rule(const SpecFunction& function, std::string_view spec, int operands);
NodeRef lasting_spec_node(const Rule* rule, Type type, std::initializer_list<Borrowed> operands);

template <class X>
struct ArgumentTraits {
  static_assert(Expressible<X> || Element<X>,
                "a spec function takes arrays, tensors, expressions, numbers and dims");
  static constexpr Typed typed{TreeOf<X>::type, TreeOf<X>::family};
  static constexpr StaticArgument known = static_operand<TreeOf<X>>;
  static constexpr bool is_truth = gives_truths<TreeOf<X>>;
  static Argument erase(const X& operand) { return {consumed(operand)}; }
};
template <Text Name>
struct ArgumentTraits<DimArgument<Name>> {
  static constexpr Typed typed{Type::i64, Family::number};
  static constexpr StaticArgument known{Name.view(), true};
  static constexpr bool is_truth = false;
  static Argument erase(const DimArgument<Name>& given) {
    return {given.capture, Name.view(), given.extent, given.where};
  }
};
template <Text Name, std::int64_t Extent>
struct ArgumentTraits<FixedDim<Name, Extent>> : ArgumentTraits<DimArgument<Name>> {
  static constexpr StaticArgument known{Name.view(), true, Extent};
  static Argument erase(FixedDim<Name, Extent> /*given*/) { return {{}, Name.view(), Extent}; }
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

/// Whether two points of a spec of one operand may meet in one element of the result.
constexpr bool folds_points(const Spec& spec) {
  bool folds = false;
  for (int id = 0; id < spec.names.count; ++id)
    folds = folds || (!spec.in_result(spec.names[id]) && !is_skipped_part(spec, id));
  for (const Name& variable : spec.variables)
    folds = folds || (spec.in_operand(variable) && !spec.in_result(variable));
  for (const Item& item : spec.items) {
    folds = folds || (item.side == spec.operands &&
                      (item.kind == Item::window || item.kind == Item::padded));
  }
  return folds;
}

/// Totals of one operand are as `sum`'s, and contractions of narrow integers have 32 bits. An empty
/// `spec` is one that isn't known yet.
constexpr Type result_type(const SpecFunction& function, std::string_view spec, int operands,
                           Type common, bool of_truths) {
  if (common == Type::none) return Type::f32;
  const bool moves = function.use != Use::contract && function.use != Use::reduce;
  if (moves || function.averages || function.fold == op_count ||
      op_facts[function.fold].gives_truth)
    return common;
  if (operands > 1) return is_whole(common) ? compute_type(common) : common;
  const bool sums = function.fold == row_index<ops::Add>;
  const Type total = total_type(common, of_truths && sums);
  if (total == common || !(sums || function.fold == row_index<ops::Mul>)) return common;
  return spec.empty() || folds_points(parse_spec(spec, function.use, 1)) ? total : common;
}

template <class Function, Text S, class... Traits>
struct SpecCheck {
  static constexpr Family family = family_of({Traits::typed...});
  static constexpr Type common = operating_type(
      common_type({Traits::typed...}), Function::value.averages ? on::inexact : on::all, family);
  static constexpr int operands = (int{!Traits::known.is_dim} + ... + 0);
  static constexpr Type type =
      result_type(Function::value, S.view(), operands, common, (Traits::is_truth || ...));
  static constexpr Outcome outcome = [] {
    const Outcome parsed =
        check_spec<(... || (!Traits::known.is_dim && !Traits::known.text.empty()))>(
            S.view(), Function::value.use, {Traits::known...});
    const Message error = check_function(Function::value, common, operands);
    if (!parsed.error.empty() || error.empty()) return parsed;
    return Outcome{Message::of(error, "\nfor\n", S.view()), {}};
  }();
  static constexpr Message error = outcome.error;
};

template <class Function, Text S, class... Xs>
auto call_spec(const Xs&... arguments) {
  using Check = SpecCheck<Function, S, ArgumentTraits<Xs>...>;
  report<Check>();
  NodeRef node;
  if constexpr (Check::operands == sizeof...(Xs)) {
    static const Rule* const rule = lasting_spec_rule(Function::value, S.view(), Check::operands);
    node = lasting_spec_node(rule, Check::type, {consumed(arguments)...});
  } else {
    node = spec_node(Function::value, S.view(), Check::type,
                     {ArgumentTraits<Xs>::erase(arguments)...});
  }
  return opaque<Check::type, Check::family, Check::outcome.layout,
                total_kind(Check::common, Check::type)>(std::move(node));
}

/// Defined in static/specs.hpp.
template <class Function, Text S, class... Xs>
  requires AllStatic<Xs...>
[[gnu::always_inline]] constexpr auto call_spec(const Xs&... arguments);

template <class Function, class... Xs>
auto call_spec_at_run_time(std::string_view spec, const Xs&... arguments) {
  constexpr Type common = common_type({ArgumentTraits<Xs>::typed...});
  static_assert(common != Type::none, "the operands' element types don't mix");
  constexpr Type type =
      result_type(Function::value, {}, (int{!ArgumentTraits<Xs>::known.is_dim} + ... + 0), common,
                  (ArgumentTraits<Xs>::is_truth || ...));
  return opaque<type, family_of({ArgumentTraits<Xs>::typed...}), Layout{},
                total_kind(common, type)>(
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

/// `w * x` on tensors. An assignment's logic may take it apart, so as with a pointwise op its
/// operands' layouts are matched only when it is consumed.
template <class W, class X>
struct Composition {
  using Pointwise = Apply<ops::Mul, W, X>;
  static constexpr Type type = result_type({}, {}, 2, Pointwise::operand_type, false);
  static constexpr Family family = Pointwise::family;
  static constexpr Total total = total_kind(Pointwise::type, type);
  static constexpr bool has_layout = Pointwise::has_layout;
};
template <class W, class X>
struct Checked<Composition<W, X>> : MeetingCheck<Meeting::compose, W, X> {};

template <class W, class X>
auto composition(const W& w, const X& x) {
  using Tree = Composition<Collapsed<TreeOf<W>>, Collapsed<TreeOf<X>>>;
  static_assert(Tree::Pointwise::operand_type != Type::none,
                "the operands' element types don't mix");
  return Expression<Tree>(
      Wrap{meeting_node(Meeting::compose, Tree::type, {consumed(w), consumed(x)})});
}

}  // namespace detail

/// Sums products over the axes that the result lacks. The spec is Weft's own or NumPy's.
template <detail::Text Spec, class... Xs>
[[gnu::always_inline]] constexpr auto einsum(const Xs&... arguments) {
  return detail::call_spec<detail::Einsum, Spec>(arguments...);
}

/// The maximum of sums.
template <detail::Text Spec, class... Xs>
[[gnu::always_inline]] constexpr auto tropical(const Xs&... arguments) {
  return detail::call_spec<detail::Tropical, Spec>(arguments...);
}

/// The sum of sums.
template <detail::Text Spec, class... Xs>
[[gnu::always_inline]] constexpr auto outer_sum(const Xs&... arguments) {
  return detail::call_spec<detail::OuterSum, Spec>(arguments...);
}

/// The maximum of one operand.
template <detail::Text Spec, class... Xs>
[[gnu::always_inline]] constexpr auto einmax(const Xs&... arguments) {
  return detail::call_spec<detail::Einmax, Spec>(arguments...);
}

/// Reduces with the op whose symbol is `Fold` what the op `Combine` makes of two operands.
template <detail::Text Spec, detail::Text Fold, detail::Text Combine, class... Xs>
[[gnu::always_inline]] constexpr auto contract(const Xs&... arguments) {
  return detail::call_spec<detail::Function<"contract", Fold, Combine, 2>, Spec>(arguments...);
}

template <detail::Text Spec, detail::Text Fold, class... Xs>
[[gnu::always_inline]] constexpr auto contract(const Xs&... arguments) {
  return detail::call_spec<detail::Function<"contract", Fold, "+", 1>, Spec>(arguments...);
}

/// Lays operands end to end along the result's `^` axes.
template <detail::Text Spec, class... Xs>
[[gnu::always_inline]] constexpr auto concat(const Xs&... arguments) {
  return detail::call_spec<detail::Concat, Spec>(arguments...);
}

template <detail::Text Pattern, class... Xs>
[[gnu::always_inline]] constexpr auto rearrange(const Xs&... arguments) {
  return detail::call_spec<detail::Rearrange, Pattern>(arguments...);
}

template <detail::Text Pattern, class... Xs>
[[gnu::always_inline]] constexpr auto repeat(const Xs&... arguments) {
  return detail::call_spec<detail::Repeat, Pattern>(arguments...);
}

/// `How` is "sum", "mean", "max", "min" or "prod".
template <detail::Text Pattern, detail::Text How, class... Xs>
[[gnu::always_inline]] constexpr auto reduce(const Xs&... arguments) {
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
  const auto product = detail::composition(w, x);
  return Expression<detail::Collapsed<typename decltype(product)::Tree>>(
      detail::Wrap{detail::consumed(product)});
}

}  // namespace weft
