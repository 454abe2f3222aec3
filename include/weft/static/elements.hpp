// The storage of static arrays, and the conversions of one element.
#pragma once
#include <weft/core/convert.hpp>
#include <weft/core/error.hpp>
#include <weft/shape/layout.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>

namespace weft::detail::statics {

/// A layout's extents in memory order.
struct FixedExtents {
  /// A layout's 95 characters have room for no more.
  Bounded<std::int64_t, 48> axes;
  std::int64_t size = 1;
  /// The text parses, and each extent is a number above 0.
  bool valid = false;
};

template <class Later = void>
constexpr FixedExtents read_extents(std::string_view text) {
  Sketch sketch;
  if (text.empty() || !read_sketch<Later>(text, sketch).empty()) return {};
  FixedExtents extents{{}, 1, true};
  for (const AxisRow& row : sketch.rows) {
    for (const Axis& axis : row.axes) {
      if (axis.extent < 1 || axis.has_length() || axis.extent > max_extent / extents.size)
        return {};
      extents.axes.push(axis.extent);
      extents.size *= axis.extent;
    }
  }
  return extents;
}

template <Layout L>
inline constexpr FixedExtents extents_of = read_extents(L.view());

template <class T, Layout L>
struct Elements {
  static constexpr std::int64_t count = extents_of<L>.size;
  T at[static_cast<std::size_t>(count)];
};

/// Not constexpr, so in a constant expression it is a compile error that shows the call.
template <class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void throw_error(Pieces... pieces) {
  throw Error(std::string(Message::of(pieces...).view()));
}

template <Layout L>
[[gnu::always_inline]] constexpr std::int64_t checked_place(std::int64_t place, int axis,
                                                            std::int64_t index) {
  const std::int64_t extent = extents_of<L>.axes[axis];
  if (index < 0 || index >= extent)
    throw_error("index ", index, " is outside axis ", axis, " of the shape ", L.view());
  return place * extent + index;
}

template <Layout L, class... Indices>
[[gnu::always_inline]] constexpr std::int64_t place_of(Indices... indices) {
  static_assert(L.empty() || sizeof...(Indices) == extents_of<L>.axes.count,
                "a static array takes one index for each of its axes");
  std::int64_t place = 0;
  [[maybe_unused]] int axis = 0;
  ((place = checked_place<L>(place, axis++, static_cast<std::int64_t>(indices))), ...);
  return place;
}

/// What `at({i, j})` takes.
template <Layout L>
struct Index {
  template <std::integral... Indices>
  constexpr Index(Indices... indices) : place(place_of<L>(indices...)) {}
  std::int64_t place;
};

[[noreturn]] inline void throw_division_by_zero() {
  throw_error(
      "an integer of a static array is divided by 0; if that may happen, discard the element with "
      "where");
}

/// As `cast` does it: a float stops at the ends of an integer type, and an integer wraps.
template <class To, class From>
constexpr To cast_element(From from) {
  constexpr Type to = type_of<To>;
  using Wide = ComputeOf<From>;
  const auto value = static_cast<Wide>(from);
  if constexpr (std::is_same_v<To, From>) {
    return from;
  } else if constexpr (to == Type::boolean) {
    return value != Wide{};
  } else if constexpr (compute_type(to) == to) {
    return static_cast<To>(convert<ComputeOf<To>>(value));
  } else if constexpr (is_whole(to) && is_inexact(type_of<From>)) {
    constexpr int codes = 1 << facts(to).bits;
    constexpr int lowest = facts(to).category == Category::integer ? -codes / 2 : 0;
    const int whole = convert<int>(value), highest = lowest + codes - 1;
    return static_cast<To>(whole < lowest ? lowest : whole > highest ? highest : whole);
  } else if constexpr (std::is_arithmetic_v<Wide> || is_complex(to)) {
    return static_cast<To>(value);
  } else {
    return static_cast<To>(convert<double>(value));
  }
}

/// Whether the integer type `To` has this integer.
template <class To, class From>
constexpr bool fits_in(From value) {
  return __int128_t{static_cast<ComputeOf<To>>(cast_element<To>(value))} ==
         __int128_t{static_cast<ComputeOf<From>>(value)};
}

/// Throws if an integer would wrap as a `T`, or a finite number become a narrow float's infinity.
template <class T, class Number>
[[gnu::always_inline]] constexpr Number fitting(Number number) {
  constexpr Type type = type_of<T>;
  bool fits = true;
  if constexpr (is_whole(type) && type != Type::boolean) {
    fits = fits_in<T>(number);
  } else if constexpr (facts(type).category == Category::real && compute_type(type) != type) {
    constexpr double largest = std::numeric_limits<double>::max();
    const auto given = cast_element<double>(number),
               held = cast_element<double>(cast_element<T>(number));
    fits = (held >= -largest && held <= largest) || !(given >= -largest && given <= largest);
  }
  if (!fits) throw_error("a number doesn't fit ", facts(type).name);
  return number;
}

template <class To, class From, Layout L>
[[gnu::always_inline]] constexpr decltype(auto) cast_elements(const Elements<From, L>& from) {
  if constexpr (std::is_same_v<To, From>) {
    return from;
  } else {
    Elements<To, L> to{};
    for (std::int64_t i = 0; i < to.count; ++i) to.at[i] = cast_element<To>(from.at[i]);
    return to;
  }
}

}  // namespace weft::detail::statics
