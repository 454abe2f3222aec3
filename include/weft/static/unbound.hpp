// What an op on static arrays gives. It is computed at once, and is usually a StaticArray. But an
// Array's expression leaves three things until it is bound, and a result that needs one of them
// is an Unbound: rounding to a narrow type, fitting a total, and failing on a division by 0.
#pragma once
#include <weft/expr/pointwise.hpp>
#include <weft/static/static_array.hpp>

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace weft::detail::statics {

struct NoFaults {};

/// `Faults` is `NoFaults`, or marks the elements that came of dividing an integer by 0. With
/// `Truths`, the values are those of a comparison, which a sum counts in a wider type. `Home` is
/// any type of namespace weft, so that argument-dependent lookup finds the operators there.
template <Type Tag, Layout L, Total Sum, class Faults = NoFaults, bool Truths = false,
          class Home = Layout>
struct Unbound : HeldInPlace {
  using value_type = ElementOf<Tag>;
  using Tree = Leaf<Tag, Family::array, L, Sum>;
  using Values = Elements<ComputeOf<value_type>, L>;
  static constexpr bool has_faults = !std::is_same_v<Faults, NoFaults>, has_truths = Truths;

  Values values;
  Faults faults;

  static Shape shape() { return Shape(L.view()); }
  static constexpr int rank() { return extents_of<L>.axes.count; }
  static constexpr std::int64_t size() { return Values::count; }

  auto to_vector() const { return StaticArray<value_type, L>(*this).to_vector(); }
  constexpr value_type operator()(std::integral auto... index) const {
    return cast_element<value_type>(elements_of(*this).at[place_of<L>(index...)]);
  }
  constexpr value_type at(Index<L> index) const {
    return cast_element<value_type>(elements_of(*this).at[index.place]);
  }
  constexpr value_type item() const {
    static_assert(size() == 1, "item() needs an array of one element");
    return cast_element<value_type>(elements_of(*this).at[0]);
  }
  constexpr explicit operator bool() const {
    static_assert(size() == 1,
                  "a condition needs an array of one element; reduce it with amax or amin");
    return cast_element<bool>(cast_element<value_type>(elements_of(*this).at[0]));
  }

  friend constexpr const Values& elements_of(const Unbound& x) {
    if constexpr (has_faults) {
      for (const int fault : x.faults.at) {
        if (fault != 0) throw_division_by_zero();
      }
    }
    return x.values;
  }
  /// In the compute type, since the expression that takes it may go on unrounded.
  friend NodeRef node_of(const Unbound& x) { return copied_array(elements_of(x)); }
};

template <class X>
concept MayHaveFaults = X::has_faults;
template <class X>
concept HasTruths = X::has_truths;

/// After a compile error the layout is empty, which fits any other, so no more errors follow.
template <Type Tag, Total Sum = Total::none, bool Truths = false, class C, Layout L>
[[gnu::always_inline]] constexpr auto static_result(const Elements<C, L>& values) {
  // No static array is long enough for a float to lose count.
  constexpr Type type = Sum == Total::count ? Type::f32 : Tag;
  constexpr Total total = Sum == Total::none ? Sum : Total::widened;
  using T = ElementOf<type>;
  if constexpr (compute_type(type) == type && total == Total::none && !L.empty()) {
    return StaticArray<T, L>(cast_elements<T>(values));
  } else {
    return Unbound<type, L, total, NoFaults, Truths>{{}, cast_elements<ComputeOf<T>>(values), {}};
  }
}

/// An operand's elements in the compute type of `Meets`. A number must fit `Meets` itself.
template <Type Meets, class X>
[[gnu::always_inline]] constexpr decltype(auto) operand_elements(const X& x) {
  using T = ElementOf<Meets>;
  using C = ComputeOf<T>;
  if constexpr (InPlace<X>) {
    return cast_elements<C>(elements_of(x));
  } else {
    return Elements<C, "()">{{cast_element<C>(fitting<T>(x))}};
  }
}

template <class X>
inline constexpr Layout static_layout = "()";
template <InPlace X>
inline constexpr Layout static_layout<X> = X::Tree::layout;

}  // namespace weft::detail::statics
