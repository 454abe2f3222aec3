// Loads and stores between tiles and the common stored types.
#include "kernels/cpu/isa/shuffles.hpp"
#include "kernels/cpu/isa_parts.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {
namespace {

/// Makes the rows as long as they can be.
TileLayout lengthened(TileLayout tile) {
  if (tile.columns == 1) return {tile.offset, 1, tile.rows, 0, tile.row_stride};
  if (tile.row_stride != tile.columns * tile.column_stride) return tile;
  return {tile.offset, 1, tile.rows * tile.columns, 0, tile.column_stride};
}

template <class T>
void copy_row(const T* from, T* to, std::int64_t count) {
  std::int64_t i = 0;
  for (; i + 2 * lanes<T> <= count; i += 2 * lanes<T>) {
    const Vector<T> first = load(from + i), second = load(from + i + lanes<T>);
    store(first, to + i);
    store(second, to + i + lanes<T>);
  }
  if (count < lanes<T>) return store_first(load_first(from, count), to, count);
  if (count - i > lanes<T>) store(load(from + i), to + i);
  if (i < count) store(load(from + count - lanes<T>), to + count - lanes<T>);
}

template <class T>
void fill_row(T value, T* to, std::int64_t count) {
  if (count < lanes<T>) return store_first(splat(value), to, count);
  for (std::int64_t i = 0; i + lanes<T> < count; i += lanes<T>) store(splat(value), to + i);
  store(splat(value), to + count - lanes<T>);
}

/// to[j][i] = from[i][j], by squares. Both extents are at least a vector; the last squares overlap.
template <class T>
void copy_transposed(const T* from, std::int64_t from_stride, T* to, std::int64_t to_stride,
                     std::int64_t rows, std::int64_t columns) {
  for (std::int64_t row = 0; row < rows; row += lanes<T>) {
    for (std::int64_t column = 0; column < columns; column += lanes<T>) {
      const std::int64_t i = at_most(row, rows - lanes<T>), j = at_most(column, columns - lanes<T>);
      Vector<T> square[lanes<T>];
      unrolled<lanes<T>>([&](auto r) { square[r] = load(from + (i + r) * from_stride + j); });
      transpose<T>(square);
      unrolled<lanes<T>>([&](auto r) { store(square[r], to + (j + r) * to_stride + i); });
    }
  }
}

template <class T>
bool is_transposed(const TileLayout& tile) {
  return tile.row_stride == 1 && tile.rows >= lanes<T> && tile.columns >= lanes<T>;
}

/// Types that are stored as they compute move as words of their size.
template <class T>
T read_word(const T* from) {
  T word;
  __builtin_memcpy(&word, from, sizeof(T));
  return word;
}

template <class T>
[[gnu::flatten, gnu::noinline]] void load_words(const Memory& memory, const TileLayout& layout,
                                                void* tile) {
  const TileLayout shape = lengthened(layout);
  const std::int64_t rows = shape.rows, columns = shape.columns, step = shape.column_stride;
  const T* const from = static_cast<const T*>(memory.base) + shape.offset;
  T* const to = static_cast<T*>(tile);
  const auto each_row = [&](std::int64_t first, auto copy) {
    for (std::int64_t r = first; r < rows; ++r) copy(from + r * shape.row_stride, to + r * columns);
  };
  if (step != 0 && step != 1) {
    if (is_transposed<T>(shape)) return copy_transposed(from, step, to, columns, columns, rows);
    return each_row(0, [&](const T* row, T* target) {
      for (std::int64_t i = 0; i < columns; ++i)
        __builtin_memcpy(target + i, row + i * step, sizeof(T));
    });
  }
  // Narrow rows are written as whole vectors while the tile has room: later rows cover the excess.
  std::int64_t r = 0;
  for (; columns < lanes<T> && (rows - r) * columns >= lanes<T>; ++r) {
    const T* const row = from + r * shape.row_stride;
    store(step == 0 ? splat(read_word(row)) : load_first(row, columns), to + r * columns);
  }
  if (step == 1)
    return each_row(r, [&](const T* row, T* target) { copy_row(row, target, columns); });
  each_row(r, [&](const T* row, T* target) { fill_row(read_word(row), target, columns); });
}

/// Many narrow copies of one row, such as a bias, are made by doubling the first few.
template <class T>
[[gnu::flatten]] void load_or_repeat(const Memory& memory, const TileLayout& layout, void* tile) {
  if (layout.row_stride != 0 || layout.rows < 4 * lanes<T> || layout.columns >= 2 * lanes<T>) {
    return load_words<T>(memory, layout, tile);
  }
  load_words<T>(memory, {layout.offset, lanes<T>, layout.columns, 0, layout.column_stride}, tile);
  T* const to = static_cast<T*>(tile);
  const std::int64_t count = layout.rows * layout.columns;
  for (std::int64_t done = lanes<T> * layout.columns; done < count; done *= 2) {
    copy_row(to, to + done, at_most(done, count - done));
  }
}

template <class T>
[[gnu::flatten]] void store_words(const Memory& memory, const TileLayout& layout,
                                  const void* tile) {
  const TileLayout shape = lengthened(layout);
  const std::int64_t columns = shape.columns, step = shape.column_stride;
  const T* from = static_cast<const T*>(tile);
  T* const to = static_cast<T*>(memory.base) + shape.offset;
  if (step != 1 && is_transposed<T>(shape)) {
    return copy_transposed(from, columns, to, step, shape.rows, columns);
  }
  for (std::int64_t r = 0; r < shape.rows; ++r, from += columns) {
    T* const row = to + r * shape.row_stride;
    if (step == 1) {
      copy_row(from, row, columns);
    } else {
      for (std::int64_t i = 0; i < columns; ++i)
        __builtin_memcpy(row + i * step, from + i, sizeof(T));
    }
  }
}

/// Whole cache lines go straight to memory, which saves reading them first.
template <class T>
[[gnu::flatten]] void stream_words(const Memory& memory, const TileLayout& layout,
                                   const void* tile) {
  constexpr std::int64_t line = 64 / sizeof(T);
  const TileLayout shape = lengthened(layout);
  if (shape.column_stride != 1 || shape.columns < 4 * line ||
      reinterpret_cast<std::uintptr_t>(memory.base) % sizeof(T) != 0)
    return store_words<T>(memory, layout, tile);
  const T* from = static_cast<const T*>(tile);
  for (std::int64_t r = 0; r < shape.rows; ++r, from += shape.columns) {
    T* const to = static_cast<T*>(memory.base) + shape.offset + r * shape.row_stride;
    std::int64_t i = -reinterpret_cast<std::uintptr_t>(to) % 64 / sizeof(T);
    if (i > 0) copy_row(from, to, i);
    for (; i + line <= shape.columns; i += line) {
      WEFT_UNROLLED_FOR(v, line / lanes<T>) {
        const std::int64_t at = i + v * lanes<T>;
        stream(load(from + at), to + at);
      }
    }
    if (i < shape.columns) copy_row(from + i, to + i, shape.columns - i);
  }
}

/// The compiler vectorises these, but for f16, which has instructions of its own.
template <class From, class To>
void convert_row(const From* __restrict from, To* __restrict to, std::int64_t count) {
  std::int64_t i = 0;
#ifdef __AVX2__
  const hn::ScalableTag<float> floats;
  const hn::Rebind<hwy::float16_t, decltype(floats)> halves;
  if constexpr (std::is_same_v<From, f16>) {
    for (; i + lanes<float> <= count; i += lanes<float>) {
      const auto* source = reinterpret_cast<const hwy::float16_t*>(from + i);
      hn::StoreU(hn::PromoteTo(floats, hn::LoadU(halves, source)), floats, to + i);
    }
  } else if constexpr (std::is_same_v<To, f16>) {
    for (; i + lanes<float> <= count; i += lanes<float>) {
      auto* target = reinterpret_cast<hwy::float16_t*>(to + i);
      hn::StoreU(hn::DemoteTo(halves, hn::LoadU(floats, from + i)), halves, target);
    }
  }
#endif
  for (; i < count; ++i) {
    if constexpr (std::is_same_v<From, bf16>) {
      to[i] = bits_as<float>(std::uint32_t{from[i].bits()} << 16U);
    } else if constexpr (std::is_same_v<From, bool>) {
      to[i] = reinterpret_cast<const std::uint8_t*>(from)[i] != 0;
    } else {
      to[i] = static_cast<To>(from[i]);
    }
  }
}

template <class T>
void widen_row(const Memory& memory, std::int64_t first, ComputeOf<T>* __restrict to,
               std::int64_t count) {
  if constexpr (is_quantised(type_of<T>)) {
    const Memory own = memory;
    for (std::int64_t i = 0; i < count; ++i) to[i] = read_element<T>(own, first + i);
  } else {
    convert_row(static_cast<const T*>(memory.base) + first, to, count);
  }
}

template <class T>
[[gnu::flatten]] void load_narrow(const Memory& memory, const TileLayout& layout, void* tile) {
  using Wide = ComputeOf<T>;
  const TileLayout shape = lengthened(layout);
  Wide* const to = static_cast<Wide*>(tile);
  if (shape.column_stride == 1) {
    for (std::int64_t r = 0; r < shape.rows; ++r)
      widen_row<T>(memory, shape.offset + r * shape.row_stride, to + r * shape.columns,
                   shape.columns);
    return;
  }
  if (!is_transposed<Wide>(shape)) return find_plain_load(type_of<T>)(memory, shape, tile);
  // Squares are widened along the rows that memory has, and then turned. The last ones overlap.
  constexpr std::int64_t side = lanes<Wide>;
  for (std::int64_t column = 0; column < shape.columns; column += side) {
    for (std::int64_t row = 0; row < shape.rows; row += side) {
      const std::int64_t i = at_most(row, shape.rows - side),
                         j = at_most(column, shape.columns - side);
      Wide square[side * side];
      for (std::int64_t line = 0; line < side; ++line)
        widen_row<T>(memory, shape.offset + i + (j + line) * shape.column_stride,
                     square + line * side, side);
      copy_transposed(square, side, to + i * shape.columns + j, shape.columns, side, side);
    }
  }
}

template <class T>
[[gnu::flatten]] void store_narrow(const Memory& memory, const TileLayout& layout,
                                   const void* tile) {
  const TileLayout shape = lengthened(layout);
  if (shape.column_stride != 1) return find_plain_store(type_of<T>)(memory, shape, tile);
  for (std::int64_t r = 0; r < shape.rows; ++r) {
    convert_row(static_cast<const ComputeOf<T>*>(tile) + r * shape.columns,
                static_cast<T*>(memory.base) + shape.offset + r * shape.row_stride, shape.columns);
  }
}

}  // namespace

LoadFunction find_load(Type stored) {
  switch (stored) {
    case Type::f32:
    case Type::i32:
    case Type::u32: return load_or_repeat<std::uint32_t>;
    case Type::f64:
    case Type::i64:
    case Type::u64:
    case Type::c32: return load_or_repeat<std::uint64_t>;
    case Type::f16: return load_narrow<f16>;
    case Type::bf16: return load_narrow<bf16>;
    case Type::u8: return load_narrow<std::uint8_t>;
    case Type::i8: return load_narrow<std::int8_t>;
    case Type::i16: return load_narrow<std::int16_t>;
    case Type::u16: return load_narrow<std::uint16_t>;
    case Type::qi8: return load_narrow<qi8>;
    case Type::qu8: return load_narrow<qu8>;
    case Type::boolean: return load_narrow<bool>;
    default: return find_plain_load(stored);
  }
}

StoreFunction find_stream(Type stored) {
  const StoreFunction plain = find_store(stored);
  if (vector_bytes == 16) return plain;
  if (plain == store_words<std::uint32_t>) return stream_words<std::uint32_t>;
  if (plain == store_words<std::uint64_t>) return stream_words<std::uint64_t>;
  return plain;
}

StoreFunction find_store(Type stored) {
  switch (stored) {
    case Type::f32:
    case Type::i32:
    case Type::u32: return store_words<std::uint32_t>;
    case Type::f64:
    case Type::i64:
    case Type::u64:
    case Type::c32: return store_words<std::uint64_t>;
    case Type::f16: return store_narrow<f16>;
    case Type::bf16: return store_narrow<bf16>;
    case Type::u8: return store_narrow<std::uint8_t>;
    case Type::i8: return store_narrow<std::int8_t>;
    case Type::i16: return store_narrow<std::int16_t>;
    case Type::u16: return store_narrow<std::uint16_t>;
    case Type::boolean: return store_narrow<bool>;
    default: return find_plain_store(stored);
  }
}

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
