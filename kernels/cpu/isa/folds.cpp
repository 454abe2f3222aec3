// Folds along either axis of a tile. Long ones are halved, so that error grows with log n.
#include "kernels/cpu/isa/narrow_vectors.hpp"
#include "kernels/cpu/isa/shuffles.hpp"
#include "kernels/cpu/isa_parts.hpp"

#include <limits>

namespace weft::detail::cpu::WEFT_DETAIL_ISA {
namespace {

/// Two pipes with a latency of up to 4 cycles would take 8, but a tile's rows overlap in time.
constexpr std::int64_t accumulators = 4;
/// How many values one accumulator folds in turn.
constexpr std::int64_t longest_chain = 32;

template <class T, class Row>
constexpr T neutral = convert<T>(Row::neutral);

/// The last vector of a row, with the neutral element in the lanes past its end.
template <class Row, class Stored, class T = ComputeOf<Stored>>
Vector<T> load_padded(const Stored* from, std::int64_t count) {
  return first_lanes<T>(count) ? WideReader<Stored>().first(from, count) : splat(neutral<T, Row>);
}

template <class Row, class V>
V best(V a, V b) {
  return Row::neutral < 0 ? larger(a, b) : smaller(a, b);
}

/// Folds the vectors `read(i)` below `end`, which is one or more whole strides.
template <class T>
Vector<T> fold_strides(std::int64_t end, auto read, auto fold, auto before_stride) {
  constexpr std::int64_t stride = accumulators * lanes<T>;
  Vector<T> totals[accumulators];
  WEFT_UNROLLED_FOR(v, accumulators) totals[v] = read(v * lanes<T>);
  for (std::int64_t i = stride; i < end; i += stride) {
    before_stride(i);
    WEFT_UNROLLED_FOR(v, accumulators) totals[v] = fold(totals[v], read(i + v * lanes<T>));
  }
  return fold(fold(totals[0], totals[1]), fold(totals[2], totals[3]));
}

/// Looks for NaN apart, and in two vectors at once, which halves the instructions.
template <class Row, class Stored, class T = ComputeOf<Stored>>
Vector<T> extreme_of_strides(const Stored* from, std::int64_t end) {
  const WideReader<Stored> load;
  Vector<T> first = splat(neutral<T, Row>), second = first;
  decltype(first < second) has_nan{};
  for (std::int64_t i = 0; i < end; i += accumulators * lanes<T>) {
    Vector<T> v[accumulators];
    WEFT_UNROLLED_FOR(j, accumulators) v[j] = load(from + i + j * lanes<T>);
    first = best<Row>(first, best<Row>(v[0], v[1]));
    second = best<Row>(second, best<Row>(v[2], v[3]));
    has_nan |= either_is_nan(v[0], v[1]) | either_is_nan(v[2], v[3]);
  }
  return has_nan ? splat(std::numeric_limits<T>::quiet_NaN()) : best<Row>(first, second);
}

template <class Row, class Stored, class T = ComputeOf<Stored>>
[[gnu::flatten, gnu::noinline]] T fold_row(const Stored* from, std::int64_t count) {
  const WideReader<Stored> load;
  constexpr std::int64_t stride = accumulators * lanes<T>, longest = longest_chain * stride;
  if (count > longest) {
    const std::int64_t half = (count / longest + 1) / 2 * longest;
    const T first = fold_row<Row>(from, half);
    return Row::scalar(first, fold_row<Row>(from + half, count - half));
  }
  Vector<T> total = splat(neutral<T, Row>);
  std::int64_t i = count / stride * stride;
  if constexpr (std::is_floating_point_v<T> &&
                (std::is_same_v<Row, ops::Max> || std::is_same_v<Row, ops::Min>)) {
    total = extreme_of_strides<Row>(from, i);
  } else if (i > 0) {
    const auto fetch = [&]([[maybe_unused]] std::int64_t at) {
      // Widening takes so many instructions that few of a row's loads would be in flight.
      if constexpr (!std::is_same_v<Stored, T>) fetch_lines_ahead<stride>(from + at);
    };
    total = fold_strides<T>(i, [&](std::int64_t at) { return load(from + at); }, Row::simd, fetch);
  }
  for (; i + lanes<T> <= count; i += lanes<T>) total = Row::simd(total, load(from + i));
  if (i < count) total = Row::simd(total, load_padded<Row>(from + i, count - i));
  return fold_lanes(total, Row::simd);
}

template <class T, class Row>
[[gnu::flatten]] void fold_each_row(const void* tile, std::int64_t rows, std::int64_t columns,
                                    std::int64_t row_stride, void* result) {
  const T* const from = static_cast<const T*>(tile);
  T* const to = static_cast<T*>(result);
  if (columns > 8 * lanes<T>) {
    for (std::int64_t r = 0; r < rows; ++r) {
      to[r] = fold_row<Row>(from + r * row_stride, columns);
    }
    return;
  }
  // Short rows go four at a time, and share the work across lanes.
  const std::int64_t last = (columns - 1) / lanes<T> * lanes<T>;
  for (std::int64_t first = 0; first < rows; first += 4) {
    const T* lines[4];
    Vector<T> totals[4];
    WEFT_UNROLLED_FOR(r, 4) {
      lines[r] = from + at_most(first + r, rows - 1) * row_stride;
      totals[r] = load_padded<Row>(lines[r] + last, columns - last);
    }
    for (std::int64_t i = 0; i < last; i += lanes<T>) {
      WEFT_UNROLLED_FOR(r, 4) totals[r] = Row::simd(totals[r], load(lines[r] + i));
    }
    const Four<T> results = fold_lanes_of_four(totals, Row::simd);
    WEFT_UNROLLED_FOR(r, 4) {
      if (first + r < rows) to[first + r] = results.values[r];
    }
  }
}

/// Sums whole vectors from the start of a row, eight bytes to a lane. Gives how many bytes that
/// was.
template <class Byte>
std::int64_t sum_bytes([[maybe_unused]] const Byte* row, [[maybe_unused]] std::int64_t columns,
                       [[maybe_unused]] std::uint32_t& total) {
  std::int64_t i = 0;
#ifdef __AVX2__
  constexpr std::uint8_t shift = std::is_signed_v<Byte> ? 128 : 0;
  Vector<std::uint64_t> sums{};
#pragma GCC unroll 4
  for (; i + lanes<Byte> <= columns; i += lanes<Byte>) {
    const auto shifted = bits_as<Vector<std::uint8_t>>(load(row + i)) ^ shift;
    sums += bits_as<Vector<std::uint64_t>>(hn::SumsOf8(to_highway(shifted)));
  }
  total = static_cast<std::uint32_t>(fold_lanes(sums, ops::Add::simd) - i * shift);
#endif
  return i;
}

/// The extreme of whole strides from the start of a row. Gives how many elements that was.
template <class Row, class Narrow>
std::int64_t find_narrow_extreme(const Narrow* row, std::int64_t columns, Narrow& extreme) {
  constexpr std::int64_t stride = accumulators * lanes<Narrow>;
  if (columns < 2 * stride) return 0;
  const std::int64_t end = columns / stride * stride;
  Narrow last[lanes<Narrow>];
  store(fold_strides<Narrow>(
            end, [&](std::int64_t i) { return load(row + i); }, best<Row, Vector<Narrow>>,
            [](std::int64_t /*i*/) {}),
        last);
  for (const Narrow each : last) extreme = Row::scalar(extreme, each);
  return end;
}

/// The compiler vectorises the loop on integers, and finds their extreme at their own width.
template <class Stored, class Row>
[[gnu::flatten]] void fold_narrow_rows(const void* tile, std::int64_t rows, std::int64_t columns,
                                       std::int64_t row_stride, void* result) {
  using T = ComputeOf<Stored>;
  for (std::int64_t r = 0; r < rows; ++r) {
    const Stored* const row = static_cast<const Stored*>(tile) + r * row_stride;
    if constexpr (std::is_integral_v<Stored>) {
      using Total = std::conditional_t<std::is_same_v<Row, ops::Add>, std::uint32_t, Stored>;
      auto total = static_cast<Total>(std::is_same_v<Row, ops::Add> ? 0 : row[0]);
      std::int64_t i = 0;
      if constexpr (std::is_same_v<Row, ops::Add> && sizeof(Stored) == 1)
        i = sum_bytes(row, columns, total);
      if constexpr (!std::is_same_v<Row, ops::Add>)
        i = find_narrow_extreme<Row>(row, columns, total);
#pragma GCC unroll 4
      for (; i < columns; ++i) total = Row::scalar(total, static_cast<Total>(row[i]));
      static_cast<T*>(result)[r] = static_cast<T>(total);
    } else {
      static_cast<T*>(result)[r] = fold_row<Row>(row, columns);
    }
  }
}

/// They are found at their own width, by loops that the compiler vectorises.
template <class Stored, class Row>
[[gnu::flatten]] void extremes_of_narrow_columns(const void* tile, std::int64_t rows,
                                                 std::int64_t columns, std::int64_t row_stride,
                                                 void* result) {
  constexpr std::int64_t band = 2048;
  for (std::int64_t first = 0; first < columns; first += band) {
    const Stored* const row = static_cast<const Stored*>(tile) + first;
    const std::int64_t count = at_most(columns - first, band);
    Stored best[band];
    __builtin_memcpy(best, row, count * sizeof(Stored));
    // Four rows go together, which keeps more of them in flight. The last may come several times.
    for (std::int64_t r = 1; r < rows; r += 4) {
      const auto line = [&](std::int64_t i) { return row + at_most(r + i, rows - 1) * row_stride; };
      const Stored *a = line(0), *b = line(1), *c = line(2), *d = line(3);
      for (std::int64_t i = 0; i < count; ++i) {
        best[i] =
            Row::scalar(best[i], Row::scalar(Row::scalar(a[i], b[i]), Row::scalar(c[i], d[i])));
      }
    }
    std::int32_t* const to = static_cast<std::int32_t*>(result) + first;
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): they are numbers.
    for (std::int64_t i = 0; i < count; ++i) to[i] = best[i];
  }
}

/// Folds `Vectors` vectors of columns. A single vector may be ragged, with only `count` lanes.
template <class Stored, class Row, std::int64_t Vectors, class T = ComputeOf<Stored>>
[[gnu::flatten, gnu::noinline]] void fold_band(const Stored* from, std::int64_t rows,
                                               std::int64_t stride, std::int64_t count,
                                               Vector<T>* result) {
  Vector<T> totals[Vectors];
  if (rows > longest_chain) {
    const std::int64_t half = (rows / longest_chain + 1) / 2 * longest_chain;
    Vector<T> rest[Vectors];
    fold_band<Stored, Row, Vectors>(from, half, stride, count, result);
    fold_band<Stored, Row, Vectors>(from + half * stride, rows - half, stride, count, rest);
    unrolled<Vectors>([&](auto v) { result[v] = Row::simd(result[v], rest[v]); });
    return;
  }
  unrolled<Vectors>([&](auto v) { totals[v] = splat(neutral<T, Row>); });
  for (std::int64_t r = 0; r < rows; ++r) {
    unrolled<Vectors>([&](auto v) {
      const Stored* const at = from + r * stride + v * lanes<T>;
      const WideReader<Stored> read;
      totals[v] = Row::simd(totals[v], Vectors == 1 ? read.first(at, count) : read(at));
    });
  }
  unrolled<Vectors>([&](auto v) { result[v] = totals[v]; });
}

template <class Stored, class Row, class T = ComputeOf<Stored>>
[[gnu::flatten]] void fold_each_column(const void* tile, std::int64_t rows, std::int64_t columns,
                                       std::int64_t row_stride, void* result) {
  const auto* const from = static_cast<const Stored*>(tile);
  T* const to = static_cast<T*>(result);
  if constexpr (std::is_same_v<Stored, T>) {
    // Packed rows that are shorter than a vector first fold in groups that fill whole ones.
    if (row_stride == columns && columns < lanes<T> && rows >= 4 * lanes<T>) {
      const std::int64_t width = lanes<T> * columns, groups = rows / lanes<T>,
                         rest = rows % lanes<T>;
      T partial[2 * lanes<T> * lanes<T>];
      fold_each_column<T, Row>(from, groups, width, width, partial);
      __builtin_memcpy(partial + width, from + groups * width, rest * columns * sizeof(T));
      return fold_each_column<T, Row>(partial, lanes<T> + rest, columns, columns, result);
    }
  }
  Vector<T> totals[accumulators];
  std::int64_t i = 0;
  const auto fold_bands = [&]<std::int64_t Vectors>() {
    for (; i + Vectors * lanes<T> <= columns; i += Vectors * lanes<T>) {
      fold_band<Stored, Row, Vectors>(from + i, rows, row_stride, 0, totals);
      unrolled<Vectors>([&](auto v) { store(totals[v], to + i + v * lanes<T>); });
    }
  };
  fold_bands.template operator()<accumulators>();
  if constexpr (std::is_same_v<Stored, float>) fold_bands.template operator()<2>();
  for (; i < columns; i += lanes<T>) {
    const std::int64_t count = at_most(columns - i, lanes<T>);
    fold_band<Stored, Row, 1>(from + i, rows, row_stride, count, totals);
    store_first(totals[0], to + i, count);
  }
}

/// Complex numbers add as pairs of reals. A row is first folded into one vector of those.
template <class T, bool EachRow>
void sum_complex(const void* tile, std::int64_t rows, std::int64_t columns, std::int64_t row_stride,
                 void* result) {
  if constexpr (!EachRow)
    return fold_each_column<T, ops::Add>(tile, rows, 2 * columns, 2 * row_stride, result);
  constexpr std::int64_t band = accumulators * lanes<T>;
  const std::int64_t count = 2 * columns, bands = count / band;
  for (std::int64_t r = 0; r < rows; ++r) {
    const T* const row = static_cast<const T*>(tile) + 2 * r * row_stride;
    Vector<T> pairs{};
    if (bands > 0) {
      Vector<T> sums[accumulators];
      fold_band<T, ops::Add, accumulators>(row, bands, band, 0, sums);
      pairs = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    for (std::int64_t i = bands * band; i < count; i += lanes<T>)
      pairs += load_first(row + i, at_most(count - i, lanes<T>));
    pairs = fold_down_to<2>(pairs, ops::Add::simd);
    WEFT_UNROLLED_FOR(part, 2) static_cast<T*>(result)[2 * r + part] = pairs[part];
  }
}

template <class T, class Row, bool EachRow>
constexpr FoldFunction fold = EachRow ? fold_each_row<T, Row> : fold_each_column<T, Row>;

/// Only the common folds are built for each instruction set, to keep the build short.
template <class T, class Row, bool EachRow>
constexpr FoldFunction fold_for() {
  constexpr bool sums = std::is_same_v<Row, ops::Add>;
  constexpr bool orders = std::is_same_v<Row, ops::Max> || std::is_same_v<Row, ops::Min>;
  constexpr bool is_logic = std::is_same_v<Row, ops::Or> || std::is_same_v<Row, ops::And>;
  if constexpr (sums && std::is_integral_v<T>) {
    return fold<std::make_unsigned_t<T>, Row, EachRow>;  // Unsigned sums wrap.
  } else if constexpr (sums || (std::is_same_v<T, float> && Row::reassociates) ||
                       ((std::is_same_v<T, double> || std::is_same_v<T, std::int64_t>) && orders) ||
                       (std::is_same_v<T, std::int32_t> && (orders || is_logic))) {
    return fold<T, Row, EachRow>;
  } else {
    return nullptr;
  }
}

template <class T, bool EachRow>
constexpr auto folds =
    map_table([]<class Row>(Row /*row*/) { return fold_for<T, Row, EachRow>(); });

template <class Stored, bool EachRow>
FoldFunction narrow_fold_for(std::size_t row) {
  if constexpr (EachRow) {
    if (row == row_index<ops::Max>) return fold_narrow_rows<Stored, ops::Max>;
    if (row == row_index<ops::Min>) return fold_narrow_rows<Stored, ops::Min>;
    return row == row_index<ops::Add> ? fold_narrow_rows<Stored, ops::Add> : nullptr;
  } else if constexpr (std::is_integral_v<Stored>) {
    if (row == row_index<ops::Max>) return extremes_of_narrow_columns<Stored, ops::Max>;
    return row == row_index<ops::Min> ? extremes_of_narrow_columns<Stored, ops::Min> : nullptr;
  } else {
    return row == row_index<ops::Add> ? fold_each_column<Stored, ops::Add> : nullptr;
  }
}

template <bool EachRow>
[[gnu::flatten]] FoldFunction find_fold(std::size_t row, Type stored) {
  if (stored == Type::f16) return narrow_fold_for<f16, EachRow>(row);
  if (stored == Type::bf16) return narrow_fold_for<bf16, EachRow>(row);
  if (stored == Type::u8) return narrow_fold_for<std::uint8_t, EachRow>(row);
  if (stored == Type::i8) return narrow_fold_for<std::int8_t, EachRow>(row);
  if (stored == Type::u16) return narrow_fold_for<std::uint16_t, EachRow>(row);
  if (stored == Type::i16) return narrow_fold_for<std::int16_t, EachRow>(row);
  const Type compute = compute_type(stored);
  if (row >= op_count || stored != compute) return nullptr;
  FoldFunction found = nullptr;
  if (compute == Type::i32) found = folds<std::int32_t, EachRow>[row];
  if (compute == Type::i64) found = folds<std::int64_t, EachRow>[row];
  if (compute == Type::f32) found = folds<float, EachRow>[row];
  if (compute == Type::f64) found = folds<double, EachRow>[row];
  if (compute == Type::c32 && row == row_index<ops::Add>) found = sum_complex<float, EachRow>;
  if (compute == Type::c64 && row == row_index<ops::Add>) found = sum_complex<double, EachRow>;
  return found != nullptr ? found : find_plain_fold(row, compute, EachRow);
}

}  // namespace

FoldFunction find_row_fold(std::size_t row, Type stored) { return find_fold<true>(row, stored); }

FoldFunction find_column_fold(std::size_t row, Type stored) {
  return find_fold<false>(row, stored);
}

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
