// StaticArray: a value that holds its elements in place, with its shape in its type.
#pragma once
#include <weft/array/create.hpp>
#include <weft/static/elements.hpp>

#include <concepts>
#include <cstdint>
#include <source_location>
#include <type_traits>
#include <vector>

namespace weft {
namespace detail::statics {

template <class T, Layout L>
NodeRef copied_array(const Elements<T, L>& elements) {
  static const Shape shape(L.view());
  return make_array(type_of<T>, shape, elements.at, elements.count, {});
}

/// The base of a StaticArray, by which the ops reach its elements.
template <class T, Layout L>
class Holder : public HeldInPlace {
 public:
  friend constexpr const Elements<T, L>& elements_of(const Holder& x) { return x.elements_; }
  friend NodeRef node_of(const Holder& x) { return copied_array(x.elements_); }

 protected:
  constexpr Holder() : elements_{} {}
  constexpr explicit Holder(const Elements<T, L>& elements) : elements_(elements) {}

  Elements<T, L> elements_;
};

template <class T, class X>
[[gnu::always_inline]] constexpr void require_totals_to_fit([[maybe_unused]] const X& x) {
  if constexpr (TreeOf<X>::total != Total::none && is_whole(type_of<T>) &&
                !std::is_same_v<T, bool>) {
    for (const auto total : elements_of(x).at) {
      if (!fits_in<T>(total))
        throw_error("a total doesn't fit ", facts(type_of<T>).name,
                    "; bind it to a wider type, or wrap it with cast<T>(...)");
    }
  }
}

}  // namespace detail::statics

/// Trivially copyable, and as large as its elements. A copy is a copy.
template <Element T, Layout L>
class StaticArray : public detail::statics::Holder<T, L> {
  static_assert(
      detail::statics::extents_of<L>.valid,
      "write a static array's layout out; its extents are numbers above 0, such as \"3,3\"");
  static_assert(!detail::is_quantised(detail::type_of<T>),
                "a static array has no room for the scale of a quantised type");
  using Elements = detail::statics::Elements<T, L>;
  using Holder = detail::statics::Holder<T, L>;
  using Holder::elements_;

 public:
  using value_type = T;
  using Tree = detail::Leaf<detail::type_of<T>, detail::Family::array, L>;

  /// Zeros.
  StaticArray() = default;
  constexpr explicit StaticArray(const Elements& elements) : Holder(elements) {}
  StaticArray(const StaticArray&) = default;
  // As for an Array, `=` on a temporary would change nothing.
  StaticArray& operator=(const StaticArray&) & = default;

  /// All the elements, in memory order.
  template <Element First, Element... Rest>
  constexpr explicit(sizeof...(Rest) == 0 && Elements::count != 1)
      StaticArray(First first, Rest... rest) {
    using namespace detail;
    static_assert(1 + sizeof...(Rest) == Elements::count,
                  "a static array takes one value for each of its elements, or none for zeros");
    static_assert(
        !is_whole(Tree::type) || (is_whole(type_of<First>) && ... && is_whole(type_of<Rest>)),
        "a static array of integers takes only integers");
    static_assert(
        is_complex(Tree::type) || !(is_complex(type_of<First>) || ... || is_complex(type_of<Rest>)),
        "a static array of reals takes no complex numbers");
    if constexpr (1 + sizeof...(Rest) == Elements::count) {
      elements_ = {{statics::cast_element<T>(statics::fitting<T>(first)),
                    statics::cast_element<T>(statics::fitting<T>(rest))...}};
    }
  }

  template <ArrayLike X>
    requires detail::InPlace<X>
  [[gnu::always_inline]] constexpr StaticArray(const X& x) {
    using namespace detail;
    constexpr bool binds = binds_to<typename X::Tree>(Tree::type);
    static_assert(binds, "this would narrow the element type; say so with cast<T>(...)");
    report<ConversionCheck<X::Tree::layout, L>>();
    if constexpr (binds && X::size() == size()) {
      statics::require_totals_to_fit<T>(x);
      const auto& from = statics::cast_elements<T>(elements_of(x));
      for (std::int64_t i = 0; i < size(); ++i) elements_.at[i] = from.at[i];
    }
  }

  /// Computes an expression of arrays and copies it. Its shape is checked at run time.
  template <ArrayLike X>
  StaticArray(const X& x, std::source_location where = std::source_location::current())
    requires(!detail::InPlace<X>)
  {
    detail::copy_elements(node_of(Array<T, L>(x, where)), elements_.at);
  }

  static Shape shape() { return Shape(L.view()); }
  static constexpr int rank() { return detail::statics::extents_of<L>.axes.count; }
  static constexpr std::int64_t size() { return Elements::count; }

  /// Row-major, in memory order.
  constexpr T* data() { return elements_.at; }
  constexpr const T* data() const { return elements_.at; }
  std::vector<T> to_vector() const { return std::vector<T>(data(), data() + size()); }

  /// One checked index for each axis, in memory order.
  constexpr T& operator()(std::integral auto... index) & {
    return elements_.at[detail::statics::place_of<L>(index...)];
  }
  constexpr T operator()(std::integral auto... index) const& {
    return elements_.at[detail::statics::place_of<L>(index...)];
  }
  constexpr T at(detail::statics::Index<L> index) const { return elements_.at[index.place]; }
  constexpr void set_at(detail::statics::Index<L> index, T value) & {
    elements_.at[index.place] = value;
  }

  constexpr T item() const {
    static_assert(size() == 1, "item() needs an array of one element");
    return elements_.at[0];
  }
  /// For `if (sum(a) > 0)`.
  constexpr explicit operator bool() const {
    static_assert(size() == 1,
                  "a condition needs an array of one element; reduce it with amax or amin");
    return detail::statics::cast_element<bool>(elements_.at[0]);
  }
};

template <Shaped X>
StaticArray(const X&)
    -> StaticArray<typename X::value_type, detail::Checked<typename X::Tree>::layout>;

/// An array over the static one's memory, which must outlive it.
template <Element T, Layout L>
Array<T, L> view_of(StaticArray<T, L>& array) {
  return Array<T, L>(detail::Wrap{node_of(view_of(array.data(), array.shape()))});
}

/// A write to this view throws.
template <Element T, Layout L>
Array<T, L> view_of(const StaticArray<T, L>& array) {
  return Array<T, L>(detail::Wrap{node_of(view_of(array.data(), array.shape()))});
}

/// The view would outlive a temporary. Bind that to an `Array`, which copies it.
template <Element T, Layout L>
void view_of(const StaticArray<T, L>&& temporary) = delete;

}  // namespace weft
