// Tile functions for the rows whose scalar rules a compiler can't vectorise: 32-bit division,
// complex arithmetic and Threefry. They give the same bits as those rules.
#include "kernels/cpu/isa/shuffles.hpp"
#include "kernels/cpu/isa_parts.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {
namespace {

/// Divides whole vectors by one number, through the multiplier of Granlund and Montgomery
/// ("Division by invariant integers using multiplication"). Gives how many elements that was.
template <class T, class Row>
std::int64_t divide_by_multiplying(const T* a, T divisor, T* to, std::int64_t count) {
  using Words = Vector<std::uint32_t>;
  const auto sign_of = [](Words x) { return std::is_signed_v<T> ? 0 - (x >> 31U) : Words{}; };
  const Words given = splat(static_cast<std::uint32_t>(divisor)), divisor_sign = sign_of(given);
  const std::uint64_t size = ((given ^ divisor_sign) - divisor_sign)[0];
  if (size < 2) return 0;
  const int bits = std::bit_width(size - 1);
  // An unsigned number needs a multiplier of 33 bits, whose top one is added apart.
  const std::uint64_t scale =
      std::is_signed_v<T> ? 1ULL << (31 + bits) : ((1ULL << bits) - size) << 32U;
  const Words multiplier = splat(static_cast<std::uint32_t>((scale + size - 1) / size));
  std::int64_t i = 0;
  for (; i + lanes<T> <= count; i += lanes<T>) {
    const auto x = bits_as<Words>(load(a + i));
    const Words sign = sign_of(x), magnitude = (x ^ sign) - sign,
                high = high_product(magnitude, multiplier), flip = sign ^ divisor_sign,
                quotient = (((std::is_signed_v<T> ? high : high + ((magnitude - high) >> 1U)) >>
                             (bits - 1)) ^
                            flip) -
                           flip;
    store(bits_as<Vector<T>>(std::is_same_v<Row, ops::Div> ? quotient : x - quotient * given),
          to + i);
  }
  return i;
}

/// A double holds 32-bit integers and has bits to spare, so its quotient has the right whole part.
template <class T, class Row>
[[gnu::flatten]] void division_loop(const void* const* operands, void* result, std::int64_t count) {
  const T *const a = static_cast<const T*>(operands[0]), *const b =
                                                             static_cast<const T*>(operands[1]);
  T* const to = static_cast<T*>(result);
  const bool has_one_divisor =
      count > 0 && __builtin_memcmp(b, b + 1, (count - 1) * sizeof(T)) == 0;
  const std::int64_t done = has_one_divisor ? divide_by_multiplying<T, Row>(a, b[0], to, count) : 0;
  T specials = 0;
  // Dividing by 0 has no result, and by -1 may overflow.
  for (std::int64_t i = done; i < count; ++i)
    specials |= static_cast<std::uint32_t>(b[i]) + 1U <= 1U ? 1 : 0;
  if (specials != 0) return find_plain_op(row_index<Row>, type_of<T>)(operands, result, count);
  for (std::int64_t i = done; i < count; ++i) {
    const auto quotient = static_cast<T>(static_cast<double>(a[i]) / b[i]);
    to[i] = std::is_same_v<Row, ops::Div> ? quotient : a[i] - quotient * b[i];
  }
}

template <class T>
TileFunction division_loop_for(std::size_t row) {
  if (row == row_index<ops::Div>) return division_loop<T, ops::Div>;
  return row == row_index<ops::Mod> ? division_loop<T, ops::Mod> : nullptr;
}

/// Complex numbers as pairs of reals. The scalar loop finishes from where a product is NaN, since
/// it recovers infinities.
template <class T, class Row>
[[gnu::flatten]] void complex_loop(const void* const* operands, void* result, std::int64_t count) {
  const T *const a = static_cast<const T*>(operands[0]), *const b =
                                                             static_cast<const T*>(operands[1]);
  T* const to = static_cast<T*>(result);
  std::int64_t i = 0;
  for (; i + lanes<T> <= 2 * count; i += lanes<T>) {
    const Vector<T> x = load(a + i), y = load(b + i);
    if constexpr (std::is_same_v<Row, ops::Mul>) {
      const Vector<T> straight = x * alternate<1, 0>(y, y),
                      crossed = shuffle<[](std::size_t at) { return at ^ 1U; }>(x, x) *
                                alternate<1, 1>(y, y);
      const Vector<T> product = shuffle<[](std::size_t at) { return at + at % 2 * lanes<T>; }>(
          straight - crossed, straight + crossed);
      if (any(product != product)) break;  // NOLINT(misc-redundant-expression)
      store(product, to + i);
    } else {
      store(Row::simd(x, y), to + i);
    }
  }
  if (i == 2 * count) return;
  const void* const rest[] = {a + i, b + i};
  find_plain_op(row_index<Row>, type_of<std::complex<T>>)(rest, to + i, count - i / 2);
}

template <class T>
TileFunction complex_loop_for(std::size_t row) {
  if (row == row_index<ops::Add>) return complex_loop<T, ops::Add>;
  if (row == row_index<ops::Sub>) return complex_loop<T, ops::Sub>;
  return row == row_index<ops::Mul> ? complex_loop<T, ops::Mul> : nullptr;
}

/// Each lane has a counter of its own, and each of its four words is in another vector.
template <unsigned Rounds>
[[gnu::flatten]] void threefry_loop(const void* const* operands, void* result, std::int64_t count) {
  using Word = std::uint32_t;
  const auto *const keys = static_cast<const uint4x32*>(operands[0]),
                    *const counters = static_cast<const uint4x32*>(operands[1]);
  auto* const to = static_cast<uint4x32*>(result);
  std::int64_t i = 0;
  for (; i + lanes<Word> <= count; i += lanes<Word>) {
    Vector<Word> key[4], x[4];
    WEFT_UNROLLED_FOR(v, 4) {
      key[v] = load(reinterpret_cast<const Word*>(keys + i) + v * lanes<Word>);
      x[v] = load(reinterpret_cast<const Word*>(counters + i) + v * lanes<Word>);
    }
    transpose_groups(key);
    transpose_groups(x);
    ops::run_threefry<Rounds>(key, x);
    transpose_groups(x);
    WEFT_UNROLLED_FOR(v, 4) store(x[v], reinterpret_cast<Word*>(to + i) + v * lanes<Word>);
  }
  for (; i < count; ++i) to[i] = ops::threefry<Rounds>(keys[i], counters[i]);
}

}  // namespace

TileFunction find_special_loop(std::size_t row, Type compute) {
  if (compute == Type::i32) return division_loop_for<std::int32_t>(row);
  if (compute == Type::u32) return division_loop_for<std::uint32_t>(row);
  if (compute == Type::f64) return row == row_index<ops::Pow> ? find_power_of_doubles() : nullptr;
  if (compute == Type::c32) return complex_loop_for<float>(row);
  if (compute == Type::c64) return complex_loop_for<double>(row);
  if (compute != Type::u4x32) return nullptr;
  if (row == row_index<ops::ThreefryCrypto>) return threefry_loop<ops::ThreefryCrypto::rounds>;
  return row == row_index<ops::ThreefryLight> ? threefry_loop<ops::ThreefryLight::rounds> : nullptr;
}

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
