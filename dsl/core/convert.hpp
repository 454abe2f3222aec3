// How one element is read from storage, written to it, and converted between compute types.
#pragma once
#include <weft/core/convert.hpp>
#include <weft/core/element.hpp>
#include <weft/core/number.hpp>

#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace weft::detail {

using ComputeTypes = TypeList<std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, float,
                              double, std::complex<float>, std::complex<double>, uint4x32>;

/// Calls `visitor` with the `std::type_identity` of the listed type that has this tag.
template <class Visitor, class First, class... Rest>
constexpr auto visit_type(TypeList<First, Rest...> /*list*/, Type type, Visitor visitor) {
  if constexpr (sizeof...(Rest) > 0) {
    if (type != type_of<First>) return visit_type(TypeList<Rest...>{}, type, visitor);
  }
  return visitor(std::type_identity<First>{});
}

/// Where the elements of a buffer are, and what their codes mean if they are quantised.
struct Memory {
  void* base = nullptr;
  Quantisation quantisation;
};

/// Whether converting a value of the compute type `from` to the compute type of `stored`, and then
/// storing it, could round twice. Only a bf16 has room for integers that a float doesn't hold.
constexpr bool rounds_twice(Type from, Type stored) {
  if (!is_inexact(stored) || compute_type(stored) == stored) return false;
  return real_part(from) == Type::f64 || (is_whole(from) && stored == Type::bf16);
}

/// As `convert`, but a float or a pair of them is rounded to odd, for a narrow type to round again.
template <class To, class From>
constexpr To convert_to_odd(From value) {
  if constexpr (is_complex(type_of<From>)) {
    return convert<To>(std::complex(round_to_odd(value.real()), round_to_odd(value.imag())));
  } else if constexpr (std::is_arithmetic_v<From>) {
    return convert<To>(round_to_odd(value));
  } else {
    return convert<To>(value);
  }
}

/// Of two 4-bit elements, the first is the low half of the byte.
template <class T>
ComputeOf<T> read_element(const Memory& memory, std::int64_t index) {
  if constexpr (facts(type_of<T>).bits == 4) {
    return T(static_cast<const std::uint8_t*>(memory.base)[index / 2] >> (index % 2 * 4));
  } else if constexpr (is_quantised(type_of<T>)) {
    const int code = static_cast<const T*>(memory.base)[index];
    return static_cast<float>(code - memory.quantisation.zero_point) * memory.quantisation.scale;
  } else if constexpr (std::is_same_v<T, bool>) {
    // In borrowed memory, true may be any byte but 0.
    return static_cast<const std::uint8_t*>(memory.base)[index] != 0;
  } else {
    return static_cast<const T*>(memory.base)[index];
  }
}

template <class T>
void write_element(const Memory& memory, std::int64_t index, ComputeOf<T> value) {
  if constexpr (facts(type_of<T>).bits == 4) {
    std::uint8_t& byte = static_cast<std::uint8_t*>(memory.base)[index / 2];
    const auto shift = static_cast<unsigned>(index % 2 * 4);
    byte = static_cast<std::uint8_t>((byte & (0xF0U >> shift)) |
                                     (static_cast<unsigned>(value) & 0xFU) << shift);
  } else if constexpr (is_quantised(type_of<T>)) {
    constexpr float lowest = std::is_same_v<T, qi8> ? -128 : 0, highest = lowest + 255;
    const float code = __builtin_nearbyintf(value / memory.quantisation.scale) +
                       static_cast<float>(memory.quantisation.zero_point);
    static_cast<T*>(memory.base)[index] = code > highest ? highest : code > lowest ? code : lowest;
  } else {
    static_cast<T*>(memory.base)[index] = static_cast<T>(value);
  }
}

/// Room for one value of any compute type.
struct alignas(16) Cell {
  std::byte bytes[16]{};

  template <class T>
  static Cell of(const T& value) {
    Cell cell;
    __builtin_memcpy(cell.bytes, &value, sizeof(T));
    return cell;
  }
  template <class T>
  T as() const {
    T value;
    __builtin_memcpy(static_cast<void*>(&value), bytes, sizeof(T));
    return value;
  }
  friend bool operator==(const Cell&, const Cell&) = default;
};

Cell read_cell(Type stored, const Memory& memory, std::int64_t index);
void write_cell(Type stored, const Memory& memory, std::int64_t index, const Cell& value);
/// Both types are compute types.
Cell convert_cell(Type from, Type to, const Cell& value);
/// A value of `stored`'s compute type, as it would read back from storage.
Cell round_cell(Type stored, const Cell& value);
/// Of a real type, with the one that isn't stored.
int significand_bits(Type type);
/// A value of the compute type `from` in that of `stored`, such that storing it rounds only once.
Cell convert_cell_for(Type from, Type stored, const Cell& value);
/// In the compute type of `stored`, by `convert_cell_for`.
Cell cell_of(const Number& number, Type stored);
/// The number that a value of a compute type is.
Number number_of(Type compute, const Cell& value);
/// Throws if a number can't be held by the narrow type of the operand that it meets.
void check_constant(const Number& number, Type type);

}  // namespace weft::detail
