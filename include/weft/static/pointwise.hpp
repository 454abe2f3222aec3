// Pointwise ops and casts on static arrays.
#pragma once
#include <weft/expr/pointwise.hpp>
#include <weft/static/plan.hpp>
#include <weft/static/run.hpp>
#include <weft/static/unbound.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace weft {
namespace detail::statics {

/// Applies a row to elements of one compute type, which broadcast.
template <class Row, class C, Layout... Layouts>
[[gnu::always_inline]] constexpr auto map_row(const Elements<C, Layouts>&... operands) {
  return run_plan<MeetingPlan<Meeting::pointwise, Layouts...>, ops::Add, Applied<Row>>(C{},
                                                                                       operands...);
}

/// 1 or 0 for each element. A condition such as 0.5 must not become an integer 0.
template <class C, class X>
constexpr auto truths_of(const X& x) {
  if constexpr (MayHaveFaults<X>) {
    return cast_elements<C>(cast_elements<bool>(x.values));
  } else if constexpr (InPlace<X>) {
    return cast_elements<C>(cast_elements<bool>(elements_of(x)));
  } else {
    return Elements<C, "()">{{cast_element<C>(cast_element<bool>(x))}};
  }
}

/// Operand `Place` of a row. Its faults don't throw yet, since a `where` may discard them.
template <class Row, Type Meets, std::size_t Place, class X>
[[gnu::always_inline]] constexpr decltype(auto) row_operand(const X& x) {
  using C = ComputeOf<ElementOf<Meets>>;
  if constexpr (Row::selects && Place == 0 && (!InPlace<X> || TreeOf<X>::type != Meets)) {
    return Elements<C, static_layout<X>>(truths_of<C>(x));
  } else if constexpr (MayHaveFaults<X>) {
    return cast_elements<C>(x.values);
  } else {
    return operand_elements<Meets>(x);
  }
}

template <class Row, Type Meets, std::size_t... Place, class... Xs>
[[gnu::always_inline]] constexpr auto row_values(std::index_sequence<Place...> /*places*/,
                                                 const Xs&... operands) {
  using T = ElementOf<Meets>;
  using C = ComputeOf<T>;
  if constexpr (Row::compares && is_inexact(Meets) && !std::is_same_v<T, C> &&
                (Element<Xs> || ...)) {
    // A comparison with a number that the narrow type can't hold first rounds both sides to it.
    const auto rounded = [](const auto& x) { return cast_elements<C>(cast_elements<T>(x)); };
    const auto is_held = [&]<class X>(const X& x) {
      if constexpr (Element<X>) return cast_element<C>(cast_element<T>(x)) == cast_element<C>(x);
      return true;
    };
    if (!(is_held(operands) && ...))
      return map_row<Row>(rounded(row_operand<Row, Meets, Place>(operands))...);
  }
  return map_row<Row>(row_operand<Row, Meets, Place>(operands)...);
}

template <class X>
constexpr Elements<int, static_layout<X>> faults_of([[maybe_unused]] const X& x) {
  if constexpr (MayHaveFaults<X>) return x.faults;
  return {};
}

template <class Row>
inline constexpr bool divides =
    std::is_same_v<Row, ops::Div> || std::is_same_v<Row, ops::Mod> || std::is_same_v<Row, ops::Pow>;

/// 1 where a row that `divides` divides its integers by 0.
template <class Division>
struct DividesByZero : Row<2, on::integers> {
  static constexpr auto scalar = []<class T>(T a, T b) -> T {
    if constexpr (std::is_same_v<Division, ops::Pow>)
      return std::is_signed_v<T> && a == 0 && T{} > b;
    return b == 0;
  };
};

template <class Row, Type Meets, class A, class... Xs>
constexpr auto row_faults(const A& a, const Xs&... others) {
  using Plan = MeetingPlan<Meeting::pointwise, static_layout<A>, static_layout<Xs>...>;
  if constexpr (Row::selects) {
    return map_row<ops::Or>(map_row<Row>(truths_of<int>(a), faults_of(others)...), faults_of(a));
  } else {
    auto faults = run_plan<Plan, ops::Or, Chained<ops::Or>>(0, faults_of(a), faults_of(others)...);
    if constexpr (divides<Row> && is_whole(Meets)) {
      const auto own =
          row_values<DividesByZero<Row>, Meets>(std::index_sequence<0, 1>{}, a, others...);
      for (std::int64_t i = 0; i < own.count; ++i) faults.at[i] |= static_cast<int>(own.at[i]);
    }
    return faults;
  }
}

template <class Op, class... Xs>
[[gnu::always_inline]] constexpr auto apply_op(const Xs&... operands) {
  static_assert(sizeof...(Xs) == Op::arity, "the number of operands isn't the op's arity");
  using Tree = Apply<Op, TreeOf<Xs>...>;
  using Plan = MeetingPlan<Meeting::pointwise, static_layout<Xs>...>;
  constexpr Type meets = Tree::operand_type;
  constexpr Layout layout = Plan::value.layout;
  report<NamedCheck<Plan, Op>>();
  if constexpr (!check_row<Op, meets>() || layout.empty()) {
    return Unbound<Tree::type, Layout{}, Total::none>{};
  } else if constexpr ((divides<Op> && is_whole(meets)) || (MayHaveFaults<Xs> || ...)) {
    const auto values = row_values<Op, meets>(std::index_sequence_for<Xs...>{}, operands...);
    return Unbound<Tree::type, layout, Tree::total, Elements<int, layout>, Op::gives_truth>{
        {},
        cast_elements<ComputeOf<ElementOf<Tree::type>>>(values),
        row_faults<Op, meets>(operands...)};
  } else {
    return static_result<Tree::type, Tree::total, Op::gives_truth>(
        row_values<Op, meets>(std::index_sequence_for<Xs...>{}, operands...));
  }
}

template <class U, class X>
[[gnu::always_inline]] constexpr auto cast_to(const X& x) {
  constexpr Layout layout = X::Tree::layout;
  if constexpr (MayHaveFaults<X>) {
    return Unbound<type_of<U>, layout, Total::none, Elements<int, layout>>{
        {}, cast_elements<ComputeOf<U>>(cast_elements<U>(x.values)), x.faults};
  } else if constexpr (layout.empty()) {
    return Unbound<type_of<U>, layout, Total::none>{};
  } else {
    return StaticArray<U, layout>(cast_elements<U>(elements_of(x)));
  }
}

}  // namespace detail::statics

template <OpRow Op, class... Xs>
  requires Operands<Xs...> && detail::AllStatic<Xs...>
[[gnu::always_inline]] constexpr auto pointwise(const Xs&... operands) {
  return detail::statics::apply_op<Op>(operands...);
}

template <Element U, Shaped X>
  requires detail::InPlace<X>
constexpr auto cast(const X& x) {
  return detail::statics::cast_to<U>(x);
}

}  // namespace weft
