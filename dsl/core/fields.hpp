// The fields of a small struct. Boost.PFR gives these too, but takes a second for each struct.
#pragma once
#include <tuple>
#include <type_traits>

namespace weft::detail {

struct AnyField {
  template <class T>
  operator T() const;
};

/// References to each. One that has more than five doesn't compile.
template <class T>
auto fields_of(const T& whole) {
  constexpr AnyField any;
  if constexpr (std::is_empty_v<T>) {
    return std::tie();
  } else if constexpr (requires { T{any, any, any, any, any}; }) {
    const auto& [a, b, c, d, e] = whole;
    return std::tie(a, b, c, d, e);
  } else if constexpr (requires { T{any, any, any, any}; }) {
    const auto& [a, b, c, d] = whole;
    return std::tie(a, b, c, d);
  } else if constexpr (requires { T{any, any, any}; }) {
    const auto& [a, b, c] = whole;
    return std::tie(a, b, c);
  } else if constexpr (requires { T{any, any}; }) {
    const auto& [a, b] = whole;
    return std::tie(a, b);
  } else {
    const auto& [a] = whole;
    return std::tie(a);
  }
}

}  // namespace weft::detail
