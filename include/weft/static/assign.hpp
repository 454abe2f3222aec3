// `+=` and its kin on a static array. As on an Array, the right side broadcasts and is never
// reduced.
#pragma once
#include <weft/graph/assign.hpp>
#include <weft/static/pointwise.hpp>

#include <cstdint>
#include <type_traits>

namespace weft {
namespace detail::statics {

template <class Row, Layout Left, Layout Met>
struct UpdateCheck {
  static constexpr Message error =
      Met.empty() || extents_of<Met>.size == extents_of<Left>.size
          ? Message()
          : Message::of("the left side of ", Row::symbol, "= lacks an axis of the right: it is\n",
                        Left.view(), "\nbut the two broadcast to\n", Met.view());
};

template <class Row, Text Op, class T, Layout L, class R>
[[gnu::always_inline]] constexpr StaticArray<T, L>& update(StaticArray<T, L>& left,
                                                           const R& right) {
  using Left = typename StaticArray<T, L>::Tree;
  if constexpr (AllStatic<StaticArray<T, L>, R>) {
    constexpr Type common = Apply<Row, Left, TreeOf<R>>::operand_type;
    constexpr bool converts = common != Type::none && domain_of(common) == domain_of(Left::type);
    static_assert(converts,
                  "the right side's element type doesn't convert to the left's; use cast<T>(...)");
    if constexpr (converts) {
      require_totals_to_fit<T>(right);
      const auto result = cast_to<T>(apply_op<Row>(left, right));
      using Result = std::remove_const_t<decltype(result)>;
      report<UpdateCheck<Row, L, Result::Tree::layout>>();
      if constexpr (std::is_same_v<Result, StaticArray<T, L>>) {
        left = result;
      } else if constexpr (Result::size() == StaticArray<T, L>::size()) {
        const auto& values = cast_elements<T>(elements_of(result));
        for (std::int64_t i = 0; i < left.size(); ++i) left.data()[i] = values.at[i];
      }
    }
  } else {
    // On a copy, since the right side may be a view of the left.
    const Array<T, L> updated = left;
    assign_to<const Array<T, L>&>(updated, OperatorCall<Op, Left>(right, {}));
    left = updated;
  }
  return left;
}

}  // namespace detail::statics

template <Element T, Layout L, Operands<StaticArray<T, L>> R>
constexpr StaticArray<T, L>& operator+=(StaticArray<T, L>& left, const R& right) {
  return detail::statics::update<detail::ops::Add, "=+">(left, right);
}
template <Element T, Layout L, Operands<StaticArray<T, L>> R>
constexpr StaticArray<T, L>& operator-=(StaticArray<T, L>& left, const R& right) {
  return detail::statics::update<detail::ops::Sub, "=-">(left, right);
}
template <Element T, Layout L, Operands<StaticArray<T, L>> R>
constexpr StaticArray<T, L>& operator*=(StaticArray<T, L>& left, const R& right) {
  return detail::statics::update<detail::ops::Mul, "=*">(left, right);
}
template <Element T, Layout L, Operands<StaticArray<T, L>> R>
constexpr StaticArray<T, L>& operator/=(StaticArray<T, L>& left, const R& right) {
  return detail::statics::update<detail::ops::Div, "=/">(left, right);
}

}  // namespace weft
