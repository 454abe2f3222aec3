// Converts one value between the types that elements compute in.
#pragma once
#include <weft/core/element.hpp>

#include <cstdint>
#include <limits>
#include <type_traits>

namespace weft::detail {

template <class T>
using ComputeOf = ElementOf<compute_type(type_of<T>)>;

/// As `static_cast`, but floats saturate as integers (NaN is 0) and complex ones give the real
/// part.
template <class To, class From>
constexpr To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<From, uint4x32>) {
    return convert<To>(value[0] | std::uint64_t{value[1]} << 32U);
  } else if constexpr (std::is_same_v<To, uint4x32>) {
    return uint4x32(convert<std::uint64_t>(value));
  } else if constexpr (is_complex(type_of<From>) && !is_complex(type_of<To>)) {
    return convert<To>(value.real());
  } else if constexpr (is_complex(type_of<To>) && !is_complex(type_of<From>)) {
    return To(static_cast<typename To::value_type>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    constexpr To lowest = std::numeric_limits<To>::min(), highest = std::numeric_limits<To>::max();
    if (value >= static_cast<From>(highest)) return highest;
    if (value <= static_cast<From>(lowest)) return lowest;
    return value == value ? static_cast<To>(value) : 0;
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace weft::detail
