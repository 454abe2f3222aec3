// The rows of the op table, and the conversions, as loops over tiles.
#include "kernels/cpu/isa/shuffles.hpp"
#include "kernels/cpu/isa/vector_rules.hpp"
#include "kernels/cpu/isa_parts.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {
namespace {

/// The tail is a masked vector, so results don't depend on where a tile ends.
template <class T, class Row, std::size_t... I>
[[gnu::flatten]] void real_loop(const void* const* operands, void* result, std::int64_t count) {
  const T* const from[] = {static_cast<const T*>(operands[I])...};
  T* const to = static_cast<T*>(result);
  std::int64_t i = 0;
  // Reductions join their partial results by these, so they skip the mask.
  if constexpr (Row::reassociates) {
    for (; i + lanes<T> <= count; i += lanes<T>) store(apply<Row>(load(from[I] + i)...), to + i);
  }
  for (; i < count; i += lanes<T>) {
    const std::int64_t used = at_most(count - i, lanes<T>);
    store_first(apply<Row>(load_first(from[I] + i, used)...), to + i, used);
  }
}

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
  const Words multiplier =
      splat(static_cast<std::uint32_t>((((1ULL << bits) - size) << 32U) / size + 1));
  std::int64_t i = 0;
  for (; i + lanes<T> <= count; i += lanes<T>) {
    const auto x = bits_as<Words>(load(a + i));
    const Words sign = sign_of(x), magnitude = (x ^ sign) - sign,
                high = high_product(magnitude, multiplier), flip = sign ^ divisor_sign,
                quotient = (((high + ((magnitude - high) >> 1U)) >> (bits - 1)) ^ flip) - flip;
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

/// For the types whose elements are several numbers.
TileFunction compound_loop_for(std::size_t row, Type compute) {
  if (compute == Type::c32) return complex_loop_for<float>(row);
  if (compute == Type::c64) return complex_loop_for<double>(row);
  if (compute != Type::u4x32) return nullptr;
  if (row == row_index<ops::ThreefryCrypto>) return threefry_loop<ops::ThreefryCrypto::rounds>;
  return row == row_index<ops::ThreefryLight> ? threefry_loop<ops::ThreefryLight::rounds> : nullptr;
}

bool are_below(const std::int64_t* indices, std::int64_t count, std::int64_t limit) {
  // An index that is negative, or whose distance from the last is, sets the top bit.
  const auto last = static_cast<std::uint64_t>(limit - 1);
  std::uint64_t signs = 0;
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < count; ++i)
    signs |= static_cast<std::uint64_t>(indices[i]) | (last - indices[i]);
  return static_cast<std::int64_t>(signs) >= 0;
}

/// Null where the shared scalar loop is as good.
template <class T, class Row, std::size_t... I>
constexpr TileFunction loop_for(std::index_sequence<I...> operands) {
  if constexpr (std::is_floating_point_v<T> && IsVectorised<Row, T>) {
    return real_loop<T, Row, I...>;
  } else if constexpr (std::is_integral_v<T> && sizeof(T) == 4 &&
                       is_one_of<Row, ops::Div, ops::Mod>) {
    return division_loop<T, Row>;
  } else if constexpr (std::is_floating_point_v<T> ||
                       is_one_of<Row, ops::Div, ops::Mod, ops::Pow> || vector_bytes == 16) {
    return nullptr;
  } else {
    return make_scalar_loop<T, Row>(operands);
  }
}

template <class T>
constexpr auto loops = map_table([]<class Row>(Row /*row*/) {
  return loop_for<T, Row>(std::make_index_sequence<Row::arity>{});
});

template <class From, class To, To (*Convert)(From) = convert<To, From>>
[[gnu::flatten]] void convert_loop(const void* const* operands, void* result, std::int64_t count) {
  const From* __restrict from = static_cast<const From*>(operands[0]);
  To* __restrict to = static_cast<To*>(result);
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < count; ++i) to[i] = Convert(from[i]);
}

template <class... Ts, class Find>
TileFunction find_among(TypeList<Ts...> /*list*/, Type type, Find find) {
  TileFunction found = nullptr;
  ((found = type == type_of<Ts> ? find(Ts{}) : found), ...);
  return found;
}

using Numbers = TypeList<std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, float, double>;

}  // namespace

[[gnu::flatten]] TileFunction find_op(std::size_t row, Type compute) {
  if (row >= op_count) return nullptr;
  const auto find = [&]<class T>(T /*type*/) { return loops<T>[row]; };
  if (const TileFunction found = find_among(Numbers{}, compute, find)) return found;
  if (const TileFunction found = compound_loop_for(row, compute)) return found;
  return find_plain_op(row, compute);
}

TileFunction find_convert(Type from, Type to, bool to_odd) {
  if (to_odd) {
    if (to == Type::f32 && from == Type::f64)
      return convert_loop<double, float, convert_to_odd<float, double>>;
    if (to == Type::f32 && from == Type::i32)
      return convert_loop<std::int32_t, float, convert_to_odd<float, std::int32_t>>;
    return find_odd_convert(from, to);
  }
  const TileFunction found = find_among(Numbers{}, from, [&]<class From>(From /*type*/) {
    return find_among(Numbers{}, to, []<class To>(To /*type*/) { return &convert_loop<From, To>; });
  });
  return found != nullptr ? found : find_plain_convert(from, to);
}

constinit const InstructionSet instructions{vector_bytes == 64   ? "avx512"
                                            : vector_bytes == 32 ? "avx2"
                                                                 : "baseline",
                                            vector_bytes,
                                            find_op,
                                            find_convert,
                                            find_copy,
                                            find_load,
                                            find_store,
                                            find_stream,
                                            find_plain_gather,
                                            are_below,
                                            find_row_fold,
                                            find_column_fold,
                                            find_dot,
                                            find_tuple_function,
                                            find_search,
                                            find_loop_kit,
                                            &matrix_kernels};

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
