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

/// A double holds 32-bit integers and has bits to spare, so its quotient has the right whole part.
template <class T, class Row>
[[gnu::flatten]] void division_loop(const void* const* operands, void* result, std::int64_t count) {
  const T *const a = static_cast<const T*>(operands[0]), *const b =
                                                             static_cast<const T*>(operands[1]);
  T* const to = static_cast<T*>(result);
  const auto each = [&](auto quotient_at) {
    for (std::int64_t i = 0; i < count; ++i) {
      const T quotient = static_cast<T>(quotient_at(i));
      to[i] = std::is_same_v<Row, ops::Div> ? quotient : a[i] - quotient * b[i];
    }
  };
  T differences = 0, specials = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    differences |= b[i] ^ b[0];
    specials |= static_cast<std::uint32_t>(b[i]) + 1U <= 1U ? 1 : 0;
  }
  // Dividing by 0 has no result, and by -1 may overflow.
  if (specials != 0 || count == 0)
    return find_plain_op(row_index<Row>, type_of<T>)(operands, result, count);
  if (differences != 0)
    return each([&](std::int64_t i) { return static_cast<double>(a[i]) / b[i]; });
  // A little too large, so that an exact quotient isn't rounded to just below itself.
  const double inverse = (1 + 0x1p-48) / b[0];
  each([&](std::int64_t i) { return a[i] * inverse; });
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

template <class From, class To>
[[gnu::flatten]] void convert_loop(const void* const* operands, void* result, std::int64_t count) {
  const From* __restrict from = static_cast<const From*>(operands[0]);
  To* __restrict to = static_cast<To*>(result);
  for (std::int64_t i = 0; i < count; ++i) to[i] = convert<To>(from[i]);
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
  const TileFunction found =
      compute == Type::u4x32 ? find(uint4x32{}) : find_among(Numbers{}, compute, find);
  return found != nullptr ? found : find_plain_op(row, compute);
}

TileFunction find_convert(Type from, Type to) {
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
                                            find_load,
                                            find_store,
                                            find_stream,
                                            find_plain_gather,
                                            find_row_fold,
                                            find_column_fold,
                                            find_row_dot,
                                            find_tuple_function,
                                            find_loop_kit,
                                            &matrix_kernels};

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
