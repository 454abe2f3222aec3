// A C++ number on its way into an expression, before it has taken an element type.
#pragma once
#include <weft/core/element.hpp>

#include <cstdint>
#include <type_traits>

namespace weft::detail {

/// Holds the number exactly, as an i64, u64, f64, c64 or uint4x32.
struct Number {
  Type type = Type::i64;
  union {
    std::int64_t whole[2]{};
    double parts[2];
    uint4x32 bits;
  };

  constexpr Number() = default;
  template <Element T>
  Number(T value) {
    if constexpr (is_whole(type_of<T>) || is_quantised(type_of<T>)) {
      type = type_of<T> == Type::u64 ? Type::u64 : Type::i64;
      whole[0] = static_cast<std::int64_t>(value);
    } else if constexpr (is_complex(type_of<T>)) {
      type = Type::c64;
      parts[0] = value.real();
      parts[1] = value.imag();
    } else if constexpr (type_of<T> == Type::u4x32) {
      type = Type::u4x32;
      bits = value;
    } else {
      type = Type::f64;
      parts[0] = static_cast<double>(value);
    }
  }
};

}  // namespace weft::detail
