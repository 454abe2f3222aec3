// Folds along either axis of a tile. Long ones are halved, so that error grows with log n.
#include <weft/internal/cpu/isa_parts.hpp>
#include <weft/internal/cpu/shuffles.hpp>

#include <limits>

namespace weft::detail::cpu::WEFT_DETAIL_ISA {
namespace {

/// Two pipes with a latency of up to 4 cycles would take 8, but a tile's rows overlap in time.
constexpr std::int64_t accumulators = 4;
/// How many values one accumulator folds in turn.
constexpr std::int64_t longest_chain = 32;

template <class T, class Row>
constexpr T neutral = convert<T>(Row::neutral);

template <class T, class Row>
[[gnu::always_inline]] inline Vector<T> fold_short_row(const T* from, std::int64_t count) {
  const Vector<T> start = splat(neutral<T, Row>);
  Vector<T> total = start;
  std::int64_t i = 0;
  if (count >= accumulators * lanes<T>) {
    Vector<T> totals[accumulators];
    unrolled<accumulators>([&](auto v) { totals[v] = load(from + v * lanes<T>); });
    for (i = accumulators * lanes<T>; i + accumulators * lanes<T> <= count;
         i += accumulators * lanes<T>) {
      unrolled<accumulators>(
          [&](auto v) { totals[v] = Row::simd(totals[v], load(from + i + v * lanes<T>)); });
    }
    total = Row::simd(Row::simd(totals[0], totals[1]), Row::simd(totals[2], totals[3]));
  }
  for (; i + lanes<T> <= count; i += lanes<T>) total = Row::simd(total, load(from + i));
  if (i == count) return total;
  return Row::simd(total, first_lanes<T>(count - i) ? load_first(from + i, count - i) : start);
}

template <class T>
constexpr std::int64_t short_row = longest_chain * accumulators * lanes<T>;

template <class T, class Row>
[[gnu::flatten, gnu::noinline]] Vector<T> fold_long_row(const T* from, std::int64_t count) {
  if (count <= short_row<T>) return fold_short_row<T, Row>(from, count);
  const std::int64_t half = (count / short_row<T> + 1) / 2 * short_row<T>;
  const Vector<T> first = fold_long_row<T, Row>(from, half);
  return Row::simd(first, fold_long_row<T, Row>(from + half, count - half));
}

template <class T, class Row>
[[gnu::flatten]] void fold_each_row(const void* tile, std::int64_t rows, std::int64_t columns,
                                    std::int64_t row_stride, void* result) {
  for (std::int64_t r = 0; r < rows; ++r) {
    const T* const from = static_cast<const T*>(tile) + r * row_stride;
    const Vector<T> total = columns <= short_row<T> ? fold_short_row<T, Row>(from, columns)
                                                    : fold_long_row<T, Row>(from, columns);
    static_cast<T*>(result)[r] = fold_lanes(total, Row::simd);
  }
}

/// Folds `Vectors` vectors of columns. A single vector may be ragged, with only `count` lanes.
template <class T, class Row, std::int64_t Vectors>
[[gnu::flatten, gnu::noinline]] void fold_band(const T* from, std::int64_t rows,
                                               std::int64_t stride, std::int64_t count,
                                               Vector<T>* result) {
  Vector<T> totals[Vectors];
  if (rows > longest_chain) {
    const std::int64_t half = (rows / longest_chain + 1) / 2 * longest_chain;
    Vector<T> rest[Vectors];
    fold_band<T, Row, Vectors>(from, half, stride, count, result);
    fold_band<T, Row, Vectors>(from + half * stride, rows - half, stride, count, rest);
    unrolled<Vectors>([&](auto v) { result[v] = Row::simd(result[v], rest[v]); });
    return;
  }
  unrolled<Vectors>([&](auto v) { totals[v] = splat(neutral<T, Row>); });
  for (std::int64_t r = 0; r < rows; ++r) {
    unrolled<Vectors>([&](auto v) {
      const T* const at = from + r * stride + v * lanes<T>;
      totals[v] = Row::simd(totals[v], Vectors == 1 ? load_first(at, count) : load(at));
    });
  }
  unrolled<Vectors>([&](auto v) { result[v] = totals[v]; });
}

template <class T, class Row>
[[gnu::flatten]] void fold_each_column(const void* tile, std::int64_t rows, std::int64_t columns,
                                       std::int64_t row_stride, void* result) {
  const T* const from = static_cast<const T*>(tile);
  T* const to = static_cast<T*>(result);
  Vector<T> totals[accumulators];
  std::int64_t i = 0;
  for (; i + accumulators * lanes<T> <= columns; i += accumulators * lanes<T>) {
    fold_band<T, Row, accumulators>(from + i, rows, row_stride, 0, totals);
    unrolled<accumulators>([&](auto v) { store(totals[v], to + i + v * lanes<T>); });
  }
  for (; i < columns; i += lanes<T>) {
    const std::int64_t count = at_most(columns - i, lanes<T>);
    fold_band<T, Row, 1>(from + i, rows, row_stride, count, totals);
    store_first(totals[0], to + i, count);
  }
}

template <class T, bool EachRow>
constexpr auto folds = map_table([]<class Row>(Row /*row*/) -> FoldFunction {
  if constexpr (!Row::reassociates) {
    return nullptr;
  } else {
    // Only an order needs the sign, and unsigned sums wrap.
    constexpr bool orders = Row::neutral < 0 || Row::neutral > 1;
    using Lane = typename std::conditional_t<std::is_integral_v<T> && !orders,
                                             std::make_unsigned<T>, std::type_identity<T>>::type;
    return EachRow ? fold_each_row<Lane, Row> : fold_each_column<Lane, Row>;
  }
});

template <bool EachRow>
[[gnu::flatten]] FoldFunction find_fold(std::size_t row, Type compute) {
  if (row >= op_count) return nullptr;
  switch (compute) {
    case Type::i32: return folds<std::int32_t, EachRow>[row];
    case Type::u32: return folds<std::uint32_t, EachRow>[row];
    case Type::i64: return folds<std::int64_t, EachRow>[row];
    case Type::u64: return folds<std::uint64_t, EachRow>[row];
    case Type::f32: return folds<float, EachRow>[row];
    case Type::f64: return folds<double, EachRow>[row];
    default: return find_complex_fold(row, compute, EachRow);
  }
}

}  // namespace

FoldFunction find_row_fold(std::size_t row, Type compute) { return find_fold<true>(row, compute); }

FoldFunction find_column_fold(std::size_t row, Type compute) {
  return find_fold<false>(row, compute);
}

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
