// The element types: their run-time tags, what they compute in, and how they promote.
#pragma once
#include <weft/core/narrow.hpp>

#include <complex>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace weft {
namespace detail {

// clang-format off
enum class Type : std::uint8_t {
  boolean, u4, i4, u8, i8, u16, i16, u32, i32, u64, i64, qu8, qi8,
  f8e4m3, f8e5m2, f16, bf16, f32, f64, c16, c32, c64, u4x32, none,
  // Only how frozen floats are stored: as integers of so many bits, in groups that share a scale.
  g4, g8
};

template <class... Ts> struct TypeList {};
using ElementTypes = TypeList<
  bool, u4, i4, std::uint8_t, std::int8_t, std::uint16_t, std::int16_t, std::uint32_t, std::int32_t,
  std::uint64_t, std::int64_t, qu8, qi8, f8e4m3, f8e5m2, f16, bf16, float, double,
  c16, std::complex<float>, std::complex<double>, uint4x32>;
// clang-format on

inline constexpr std::size_t type_count = static_cast<std::size_t>(Type::none);

/// In the order of promotion.
enum class Category : std::uint8_t {
  boolean,
  natural,
  integer,
  quantised,
  real,
  complex,
  bits,
  grouped
};

struct TypeFacts {
  std::string_view name;
  int bits;
  Category category;
  Type compute;
};

inline constexpr TypeFacts type_facts[] = {
    {"bool", 8, Category::boolean, Type::i32},      {"u4", 4, Category::natural, Type::i32},
    {"i4", 4, Category::integer, Type::i32},        {"u8", 8, Category::natural, Type::i32},
    {"i8", 8, Category::integer, Type::i32},        {"u16", 16, Category::natural, Type::i32},
    {"i16", 16, Category::integer, Type::i32},      {"u32", 32, Category::natural, Type::u32},
    {"i32", 32, Category::integer, Type::i32},      {"u64", 64, Category::natural, Type::u64},
    {"i64", 64, Category::integer, Type::i64},      {"qu8", 8, Category::quantised, Type::f32},
    {"qi8", 8, Category::quantised, Type::f32},     {"f8e4m3", 8, Category::real, Type::f32},
    {"f8e5m2", 8, Category::real, Type::f32},       {"f16", 16, Category::real, Type::f32},
    {"bf16", 16, Category::real, Type::f32},        {"f32", 32, Category::real, Type::f32},
    {"f64", 64, Category::real, Type::f64},         {"c16", 32, Category::complex, Type::c32},
    {"c32", 64, Category::complex, Type::c32},      {"c64", 128, Category::complex, Type::c64},
    {"uint4x32", 128, Category::bits, Type::u4x32}, {"none", 0, Category::bits, Type::none},
    {"g4", 4, Category::grouped, Type::f32},        {"g8", 8, Category::grouped, Type::f32}};

constexpr const TypeFacts& facts(Type type) { return type_facts[static_cast<std::size_t>(type)]; }
constexpr Type compute_type(Type type) { return facts(type).compute; }
constexpr bool is_whole(Type type) { return facts(type).category <= Category::integer; }
constexpr bool is_complex(Type type) { return facts(type).category == Category::complex; }
constexpr bool is_quantised(Type type) { return facts(type).category == Category::quantised; }
constexpr bool is_inexact(Type type) {
  return facts(type).category == Category::real || is_complex(type);
}
/// Two share a byte.
constexpr bool is_nibble(Type type) { return facts(type).bits < 8; }
constexpr bool is_grouped(Type type) { return facts(type).category == Category::grouped; }
/// Each element has an address of its own.
constexpr bool is_addressable(Type type) { return !is_nibble(type) && !is_grouped(type); }
/// The bytes of one unpacked element.
constexpr std::int64_t size_of(Type type) { return (facts(type).bits + 7) / 8; }

constexpr Type type_with(Category category, int bits) {
  for (std::size_t i = 0; i < type_count; ++i) {
    if (type_facts[i].category == category && type_facts[i].bits >= bits) {
      return static_cast<Type>(i);
    }
  }
  return Type::none;
}

constexpr Type real_part(Type type) {
  return is_complex(type) ? type_with(Category::real, facts(type).bits / 2) : type;
}

/// PyTorch's promotion, or `none` where the two don't mix. Quantised values count as f32.
constexpr Type promote(Type a, Type b) {
  if (a == Type::none || b == Type::none) return Type::none;
  if (is_quantised(a)) a = Type::f32;
  if (is_quantised(b)) b = Type::f32;
  if (a == b) return a;
  if (a > b) return promote(b, a);
  if (b == Type::u4x32) return Type::none;
  if (a == Type::boolean || is_whole(a) != is_whole(b)) return b;
  if (is_complex(b)) {
    return type_with(Category::complex, 2 * facts(promote(real_part(a), real_part(b))).bits);
  }
  const TypeFacts &low = facts(a), &high = facts(b);
  if (!is_whole(b)) return low.bits < high.bits ? b : type_with(Category::real, 2 * high.bits);
  if (low.category == high.category) return b;
  if (high.category == Category::integer && low.bits < high.bits) return b;
  return high.bits == 64 ? Type::i64 : type_with(Category::integer, 2 * high.bits);
}

template <class T, class... Ts>
constexpr Type find_type(TypeList<Ts...> /*list*/) {
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    return type_with(std::is_signed_v<T> ? Category::integer : Category::natural, 8 * sizeof(T));
  } else {
    std::size_t index = 0;
    static_cast<void>(((std::is_same_v<T, Ts> || (++index, false)) || ...));
    return static_cast<Type>(index);
  }
}

template <class T>
inline constexpr Type type_of = find_type<T>(ElementTypes{});

template <Type Tag, class List = ElementTypes>
struct ElementWithTag;
template <Type Tag, class First, class... Rest>
struct ElementWithTag<Tag, TypeList<First, Rest...>>
    : std::conditional_t<type_of<First> == Tag, std::type_identity<First>,
                         ElementWithTag<Tag, TypeList<Rest...>>> {};
template <Type Tag>
using ElementOf = typename ElementWithTag<Tag>::type;

}  // namespace detail

template <class T>
concept Element = !std::is_const_v<T> && detail::type_of<T> != detail::Type::none;

}  // namespace weft
