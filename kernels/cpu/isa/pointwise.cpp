// The rows of the op table, and the conversions, as loops over tiles.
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

/// The commonest ops on integers, unrolled. Unsigned ones wrap.
template <class T, class Row, std::size_t... I>
[[gnu::flatten]] void integer_loop(const void* const* operands, void* result, std::int64_t count) {
  const T* const from[] = {static_cast<const T*>(operands[I])...};
  T* const to = static_cast<T*>(result);
  std::int64_t i = 0;
#pragma GCC unroll 4
  for (; i + lanes<T> <= count; i += lanes<T>) store(Row::scalar(load(from[I] + i)...), to + i);
  using Wide = std::common_type_t<T, std::conditional_t<std::is_signed_v<T>, int, unsigned>>;
  for (; i < count; ++i) to[i] = static_cast<T>(Row::scalar(static_cast<Wide>(from[I][i])...));
}

template <class T, class Row>
constexpr TileFunction narrow_loop_for() {
  if constexpr (is_one_of<Row, ops::Max, ops::Min>) {
    return integer_loop<T, Row, 0, 1>;
  } else if constexpr (is_one_of<Row, ops::Add, ops::Sub, ops::Mul, ops::BitAnd, ops::BitOr,
                                 ops::BitXor>) {
    return integer_loop<std::make_unsigned_t<T>, Row, 0, 1>;
  } else {
    return nullptr;
  }
}

template <class T>
constexpr auto narrow_loops =
    map_table([]<class Row>(Row /*row*/) { return narrow_loop_for<T, Row>(); });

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
  } else if constexpr (std::is_integral_v<T> && is_one_of<Row, ops::Add, ops::Sub, ops::Mul>) {
    return integer_loop<std::make_unsigned_t<T>, Row, I...>;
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

template <class T>
T low_bits(std::int32_t value) {
  return static_cast<T>(value);
}

template <class... Ts, class Find>
TileFunction find_among(TypeList<Ts...> /*list*/, Type type, Find find) {
  TileFunction found = nullptr;
  ((found = type == type_of<Ts> ? find(Ts{}) : found), ...);
  return found;
}

using NarrowIntegers = TypeList<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t>;
using Numbers = TypeList<std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, float, double>;

}  // namespace

[[gnu::flatten]] TileFunction find_op(std::size_t row, Type compute) {
  if (row >= op_count) return nullptr;
  const auto find = [&]<class T>(T /*type*/) { return loops<T>[row]; };
  if (const TileFunction found = find_among(Numbers{}, compute, find)) return found;
  if (const TileFunction found = find_special_loop(row, compute)) return found;
  const auto find_narrow = [&]<class T>(T /*type*/) { return narrow_loops<T>[row]; };
  if (const TileFunction found = find_among(NarrowIntegers{}, compute, find_narrow)) return found;
  return find_plain_op(row, compute);
}

[[gnu::flatten]] TileFunction find_convert(Type from, Type to, bool to_odd) {
  if (from == Type::i32 && (to == Type::i8 || to == Type::u8))
    return convert_loop<std::int32_t, std::uint8_t, low_bits<std::uint8_t>>;
  if (from == Type::i32 && (to == Type::i16 || to == Type::u16))
    return convert_loop<std::int32_t, std::uint16_t, low_bits<std::uint16_t>>;
  if (to_odd) {
    if (to == Type::f32 && from == Type::f64)
      return convert_loop<double, float, convert_to_odd<float, double>>;
    if (to == Type::f32 && from == Type::i32)
      return convert_loop<std::int32_t, float, convert_to_odd<float, std::int32_t>>;
    if (to == Type::f32 && from == Type::i64)
      return convert_loop<std::int64_t, float, convert_to_odd<float, std::int64_t>>;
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
                                            find_word_moves,
                                            find_reads,
                                            find_store,
                                            find_stream,
                                            are_below,
                                            find_row_fold,
                                            find_column_fold,
                                            find_dot,
                                            find_tuple_function,
                                            find_search,
                                            find_loop_kit,
                                            &matrix_kernels,
                                            &fourier_kernels};

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
