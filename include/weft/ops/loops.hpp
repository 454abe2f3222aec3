// Turns a row's rules into loops over tiles, for the library's rows and for users' alike.
#pragma once
#include <weft/ops/row.hpp>
#include <weft/ops/table.hpp>

#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

// The inline namespace keeps files that were built with different flags from sharing code.
#if defined(__AVX512F__)
#define WEFT_DETAIL_ISA avx512
#define WEFT_DETAIL_VECTOR_BYTES 64
#elif defined(__AVX2__)
#define WEFT_DETAIL_ISA avx2
#define WEFT_DETAIL_VECTOR_BYTES 32
#else
#define WEFT_DETAIL_ISA baseline
#define WEFT_DETAIL_VECTOR_BYTES 16
#endif

namespace weft::detail {

/// Runs a tile function on less than one vector, through padded copies. A tail so goes through
/// the same instructions as the rest, and results don't depend on where tiles end.
void run_padded(TileFunction function, std::size_t arity, const void* const* operands, void* result,
                std::int64_t first_byte, std::int64_t end_byte, std::int64_t lanes);

inline namespace WEFT_DETAIL_ISA {

inline constexpr std::size_t vector_bytes = WEFT_DETAIL_VECTOR_BYTES;
#undef WEFT_DETAIL_VECTOR_BYTES

template <class T, std::size_t Bytes = vector_bytes>
struct VectorOf {
  using type [[gnu::vector_size(Bytes)]] = T;
  using unaligned [[gnu::vector_size(Bytes), gnu::aligned(1), gnu::may_alias]] = T;
};

/// Applies `Rule::simd` to whole vectors.
template <class T, class Rule, std::size_t... I>
[[gnu::flatten]] void vector_loop(const void* const* operands, void* result, std::int64_t count) {
  using Vector = typename VectorOf<T>::type;
  using Memory = typename VectorOf<T>::unaligned;
  constexpr std::int64_t lanes = vector_bytes / sizeof(T), size = sizeof(T);
  const T* const from[] = {static_cast<const T*>(operands[I])...};
  T* const to = static_cast<T*>(result);
  std::int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    *reinterpret_cast<Memory*>(to + i) =
        Rule::simd(Vector(*reinterpret_cast<const Memory*>(from[I] + i))...);
  }
  if (i == count) return;
  run_padded(vector_loop<T, Rule, I...>, sizeof...(I), operands, result, i * size, count * size,
             lanes);
}

template <class T, class Row, std::size_t... I>
[[gnu::flatten]] void scalar_loop(const void* const* operands, void* result, std::int64_t count) {
  const T* const from[] = {static_cast<const T*>(operands[I])...};
  T* const to = static_cast<T*>(result);
  for (std::int64_t i = 0; i < count; ++i) to[i] = static_cast<T>(Row::scalar(from[I][i]...));
}

template <class T, class Rule, std::size_t... I>
constexpr TileFunction make_vector_loop(std::index_sequence<I...> /*operands*/) {
  return vector_loop<T, Rule, I...>;
}

template <class T, class Row, std::size_t... I>
constexpr TileFunction make_scalar_loop(std::index_sequence<I...> /*operands*/) {
  if constexpr ((Row::domain & domain_of(type_of<T>)) == 0) {
    return nullptr;
  } else if constexpr (Row::wraps && std::is_integral_v<T>) {
    return scalar_loop<std::make_unsigned_t<T>, Row, I...>;
  } else {
    return scalar_loop<T, Row, I...>;
  }
}

template <class Row>
TileFunction find_scalar_loop(Type type) {
  constexpr auto operands = std::make_index_sequence<Row::arity>{};
  switch (type) {
    case Type::i32: return make_scalar_loop<std::int32_t, Row>(operands);
    case Type::u32: return make_scalar_loop<std::uint32_t, Row>(operands);
    case Type::i64: return make_scalar_loop<std::int64_t, Row>(operands);
    case Type::u64: return make_scalar_loop<std::uint64_t, Row>(operands);
    case Type::f32: return make_scalar_loop<float, Row>(operands);
    case Type::f64: return make_scalar_loop<double, Row>(operands);
    case Type::c32: return make_scalar_loop<std::complex<float>, Row>(operands);
    case Type::c64: return make_scalar_loop<std::complex<double>, Row>(operands);
    case Type::u4x32: return make_scalar_loop<uint4x32, Row>(operands);
    default: return nullptr;
  }
}

template <class Row>
TileFunction find_vector_loop([[maybe_unused]] Type type) {
  if constexpr (HasSimdRule<Row>) {
    constexpr auto operands = std::make_index_sequence<Row::arity>{};
    if (type == Type::f32) return make_vector_loop<float, Row>(operands);
    if (type == Type::f64) return make_vector_loop<double, Row>(operands);
  }
  return nullptr;
}

template <class Row>
Partials differentiate([[maybe_unused]] const Term* t) {
  if constexpr (requires { Row::derivative(*t, *t, *t); }) {
    return Row::derivative(t[0], t[1], t[2]);
  } else if constexpr (requires { Row::derivative(*t, *t, *t, *t); }) {
    return Row::derivative(t[0], t[1], t[2], t[3]);
  } else if constexpr (requires { Row::derivative(*t, *t, *t, *t, *t); }) {
    return Row::derivative(t[0], t[1], t[2], t[3], t[4]);
  } else {
    return {};
  }
}

template <class Row>
inline constexpr Op user_op{facts_of<Row>, differentiate<Row>, find_scalar_loop<Row>,
                            find_vector_loop<Row>};

/// A row at run time.
template <class Row>
constexpr const Op* op_of() {
  if constexpr (row_index<Row> < op_count) {
    return &builtin_ops[row_index<Row>];
  } else {
    return &user_op<Row>;
  }
}

}  // namespace WEFT_DETAIL_ISA
}  // namespace weft::detail
