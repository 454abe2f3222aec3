// The spec functions, `compose` and `transpose` on static arrays.
#pragma once
#include <weft/expr/specs.hpp>
#include <weft/static/plan.hpp>
#include <weft/static/pointwise.hpp>
#include <weft/static/run.hpp>
#include <weft/static/unbound.hpp>

#include <cstddef>
#include <initializer_list>
#include <source_location>
#include <string_view>
#include <type_traits>
#include <utility>

namespace weft {
namespace detail::statics {

template <std::size_t Index, class First, class... Rest>
constexpr const auto& nth(const First& first, const Rest&... rest) {
  if constexpr (Index == 0) {
    return first;
  } else {
    return nth<Index - 1>(rest...);
  }
}

template <std::size_t Index, class... Rows>
auto row_at(const boost::hana::basic_tuple<Rows...>* /*table*/) {
  return std::remove_cvref_t<decltype(nth<Index>(std::declval<Rows>()...))>{};
}
template <std::size_t Index>
using RowAt = decltype(row_at<Index>(static_cast<const ops::Table*>(nullptr)));

template <std::size_t Operands>
constexpr StaticPlan<Operands> plan_spec(std::string_view text, Use use,
                                         std::initializer_list<StaticArgument> arguments) {
  Bounded<GivenExtent, max_names> dims;
  for (const StaticArgument& argument : arguments) {
    if (argument.is_dim) dims.push({argument.text, argument.extent});
  }
  const Spec spec = parse_spec(text, use, Operands, {dims.begin(), dims.end()});
  if (spec.failed())
    return {Message::of(spec.error, "\nat position ", spec.error_position, " of\n", text), {}, {}};
  StaticPlan<Operands> plan = plan_static<Operands>(spec, arguments);
  if (!plan.error.empty()) plan.error = Message::of(plan.error, "\nin\n", text);
  return plan;
}

/// All functions and element types share the plan of a spec on these layouts and dims.
template <Text S, Use Kind, class... Arguments>
struct SpecPlan {
  static constexpr std::size_t operands = (std::size_t{!Arguments::known.is_dim} + ...);
  static constexpr auto value = plan_spec<operands>(S.view(), Kind, {Arguments::known...});
};
template <Layout L>
struct LaidOut {
  static constexpr StaticArgument known{L.view()};
};
template <class X>
using Planned =
    std::conditional_t<InPlace<X> || Element<X>, LaidOut<static_layout<X>>, ArgumentTraits<X>>;

template <class Function, Text S, class... Xs>
struct StaticSpecCheck {
  static constexpr const SpecFunction& function = Function::value;
  using Plan = SpecPlan<S, function.use, Planned<Xs>...>;
  static constexpr Type common =
      operating_type(common_type({ArgumentTraits<Xs>::typed...}),
                     function.averages ? on::inexact : on::all, Family::array);
  static constexpr Type type =
      result_type(function, S.view(), Plan::operands, common, (HasTruths<Xs> || ...));
  static constexpr Message error = [] {
    const Message own = check_function(function, common, Plan::operands);
    if (!Plan::value.error.empty() || own.empty()) return Plan::value.error;
    return Message::of(own, "\nfor\n", S.view());
  }();
};

/// The place of an operand among the arguments, some of which are dims.
template <class... Xs>
constexpr std::size_t operand_place(std::size_t operand) {
  constexpr bool is_dim[] = {Planned<Xs>::known.is_dim...};
  std::size_t place = 0;
  for (std::size_t passed = 0; is_dim[place] || passed < operand; ++place)
    passed += is_dim[place] ? 0 : 1;
  return place;
}

template <class Check, std::size_t... Operand, class... Xs>
[[gnu::always_inline]] constexpr auto run_spec(std::index_sequence<Operand...> /*operands*/,
                                               const Xs&... arguments) {
  using Plan = typename Check::Plan;
  using T = ElementOf<Check::type>;
  using C = ComputeOf<T>;
  constexpr SpecFunction function = Check::function;
  constexpr bool moves = function.use != Use::contract && function.use != Use::reduce;
  // Bits can be moved, but not added or multiplied.
  constexpr bool of_bits = Check::type == Type::u4x32;
  using Fold = RowAt<of_bits ? row_index<ops::Snd> : function.fold>;
  using Combine = RowAt<of_bits ? row_index<ops::Snd> : function.combine>;
  constexpr bool direct =
      Plan::value.direct && !Fold::gives_truth && (moves || Plan::value.nests.count == 1);
  constexpr C neutral = is_whole(Check::type) ? cast_element<C>(cast_element<T>(Fold::neutral))
                                              : cast_element<C>(Fold::neutral);

  if constexpr (divides<Combine> && is_whole(Check::type)) {
    const auto faults = run_plan<Plan, ops::Or, Chained<DividesByZero<Combine>>, false>(
        C{}, operand_elements<Check::type>(nth<operand_place<Xs...>(Operand)>(arguments...))...);
    for (const C fault : faults.at) {
      if (fault != 0) throw_division_by_zero();
    }
  }
  const auto totals = run_plan<Plan, Fold, Chained<Combine>, direct>(
      neutral, operand_elements<Check::type>(nth<operand_place<Xs...>(Operand)>(arguments...))...);
  if constexpr (function.averages) {
    constexpr const auto& nest = Plan::value.nests.items[0];
    return map_row<ops::Div>(totals,
                             Elements<C, "()">{{cast_element<C>(nest.points_from(nest.kept))}});
  } else {
    return totals;
  }
}

template <class Function, Text S, class... Xs>
[[gnu::always_inline]] constexpr auto apply_spec(const Xs&... arguments) {
  using Check = StaticSpecCheck<Function, S, Xs...>;
  report<Check>();
  if constexpr (!Check::error.empty() || Check::Plan::value.layout.empty()) {
    return Unbound<Check::type, Layout{}, Total::none>{};
  } else {
    return static_result<Check::type, total_kind(Check::common, Check::type)>(
        run_spec<Check>(std::make_index_sequence<Check::Plan::operands>{}, arguments...));
  }
}

struct Composing {
  static constexpr std::string_view name = "compose";
};

template <class W, class X>
[[gnu::always_inline]] constexpr auto composed(const W& w, const X& x) {
  using Tree = Composition<TreeOf<W>, TreeOf<X>>;
  using Plan = MeetingPlan<Meeting::compose, static_layout<W>, static_layout<X>>;
  check_row<ops::Mul, Tree::Pointwise::operand_type>();
  report<NamedCheck<Plan, Composing>>();
  return static_result<Tree::type, Tree::total>(run_plan<Plan, ops::Add, Chained<ops::Mul>>(
      ComputeOf<ElementOf<Tree::type>>{}, operand_elements<Tree::type>(w),
      operand_elements<Tree::type>(x)));
}

template <class X>
[[gnu::always_inline]] constexpr auto transposed(const X& x) {
  using Plan = MeetingPlan<Meeting::transpose, static_layout<X>>;
  using T = typename X::value_type;
  return cast_to<T>(static_result<type_of<T>>(
      run_plan<Plan, ops::Add, Applied<ops::Id>>(ComputeOf<T>{}, operand_elements<type_of<T>>(x))));
}

}  // namespace detail::statics

namespace detail {

template <class Function, Text S, class... Xs>
  requires AllStatic<Xs...>
[[gnu::always_inline]] constexpr auto call_spec(const Xs&... arguments) {
  return statics::apply_spec<Function, S>(arguments...);
}

}  // namespace detail

template <Shaped W, Shaped X>
  requires detail::AllStatic<W, X>
[[gnu::always_inline]] constexpr auto compose(const W& w, const X& x) {
  return detail::statics::composed(w, x);
}

/// A copy with the input and output rows swapped.
template <Shaped X>
  requires detail::InPlace<X>
constexpr auto transpose(X x, std::source_location /*where*/ = std::source_location::current()) {
  return detail::statics::transposed(x);
}

}  // namespace weft
