// Loads and stores between tiles and the common stored types.
#include "kernels/cpu/isa/narrow_vectors.hpp"
#include "kernels/cpu/isa_parts.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {
namespace {

template <std::int64_t Size>
std::byte* start_of(const Memory& memory, const TileLayout& layout) {
  return static_cast<std::byte*>(memory.base) + layout.offset * Size;
}

/// Types that are stored as they compute move as words of their size.
template <std::int64_t Size>
void load_words(const Memory& memory, const TileLayout& layout, void* tile) {
  const std::int64_t row_bytes = layout.columns * Size;
  // Many narrow copies of one row, such as a bias, are made by doubling the first few.
  constexpr std::int64_t few = 8;
  const bool repeats = layout.row_stride == 0 && layout.rows >= 4 * few && row_bytes < 64;
  copy_tile<Size>(start_of<Size>(memory, layout), tile,
                  {repeats ? few : layout.rows, layout.columns, layout.row_stride * Size,
                   layout.column_stride * Size, row_bytes, Size});
  for (std::int64_t done = few; repeats && done < layout.rows; done *= 2) {
    copy_tile<1>(tile, static_cast<std::byte*>(tile) + done * row_bytes,
                 {1, at_most(done, layout.rows - done) * row_bytes, 0, 1, 0, 1});
  }
}

template <std::int64_t Size, bool Streams = false>
void store_words(const Memory& memory, const TileLayout& layout, const void* tile) {
  copy_tile<Size>(tile, start_of<Size>(memory, layout),
                  {layout.rows, layout.columns, layout.columns * Size, Size,
                   layout.row_stride * Size, layout.column_stride * Size, Streams});
}

template <std::int64_t Size>
void copy_listed(const void* source, void* target, const TileCopy& given, const Move* moves,
                 std::int64_t count) {
  const auto* from = static_cast<const std::byte*>(source);
  auto* to = static_cast<std::byte*>(target);
  const TileCopy tile = given;
  for (std::int64_t r = 0; r < tile.rows; ++r, from += tile.from_row, to += tile.to_row) {
    for (std::int64_t i = 0; i < count; ++i)
      __builtin_memcpy(to + moves[i].to, from + moves[i].from, Size);
  }
}

/// Calls `convert(i)` for vectors that cover a row, of which the last may overlap the one before,
/// and asks for the memory that follows. False if the row is shorter than one.
template <class T>
bool for_each_vector_of(const T* row, std::int64_t count, auto convert) {
  constexpr std::int64_t stride = 4 * lanes<float>;
  if (count < lanes<float>) return false;
  std::int64_t i = 0;
  for (; i + stride <= count; i += stride) {
    fetch_lines_ahead<stride>(row + i);
    WEFT_UNROLLED_FOR(v, 4) convert(i + v * lanes<float>);
  }
  for (; i < count; i += lanes<float>) convert(at_most(i, count - lanes<float>));
  return true;
}

template <class T>
void widen_row(const Memory& memory, std::int64_t first, ComputeOf<T>* __restrict to,
               std::int64_t count) {
  const Memory own = memory;
  if constexpr (!std::is_same_v<T, bool>) {
    const WideReader<T> read(own.quantisation);
    const T* const from = static_cast<const T*>(own.base) + first;
    if (for_each_vector_of(from, count, [&](std::int64_t i) { store(read(from + i), to + i); }))
      return;
  }
  for (std::int64_t i = 0; i < count; ++i) to[i] = read_element<T>(own, first + i);
}

/// The compiler vectorises those that have no rounding.
template <class T>
void narrow_row(const ComputeOf<T>* __restrict from, T* __restrict to, std::int64_t count) {
  if constexpr (requires(Vector<ComputeOf<T>> value) { store_rounded(value, to); }) {
    const auto round = [&](std::int64_t i) { store_rounded(load(from + i), to + i); };
    if (for_each_vector_of(to, count, round)) return;
  }
#pragma GCC unroll 2
  for (std::int64_t i = 0; i < count; ++i) to[i] = static_cast<T>(from[i]);
}

/// Elements that are staged at a time, on the stack.
constexpr std::int64_t staged_elements = 4096;

/// Calls `staged(part, first)` for parts of a tile that are whole rows or in one row.
void for_each_stage(const TileLayout layout, auto staged) {
  const auto [offset, rows, columns, row_stride, column_stride] = layout;
  const std::int64_t width = at_most(columns, staged_elements), height = staged_elements / width;
  for (std::int64_t r = 0; r < rows; r += height) {
    for (std::int64_t c = 0; c < columns; c += width) {
      staged(TileLayout{offset + r * row_stride + c * column_stride, at_most(rows - r, height),
                        at_most(columns - c, width), row_stride, column_stride},
             r * columns + c);
    }
  }
}

/// Calls `direct(place, first, count)` for each run of a tile that is long enough to convert where
/// it lies. Any other tile is staged.
void for_each_part(const TileLayout layout, auto direct, auto staged) {
  const auto [offset, rows, columns, row_stride, column_stride] = layout;
  const bool is_dense = column_stride == 1 || columns == 1;
  if (is_dense && (rows == 1 || row_stride == columns)) return direct(offset, 0, rows * columns);
  if (is_dense && (columns >= 128 || columns % lanes<float> == 0)) {
    for (std::int64_t r = 0; r < rows; ++r) direct(offset + r * row_stride, r * columns, columns);
    return;
  }
  for_each_stage(layout, staged);
}

template <std::int64_t Size>
void gather_word_rows(const Memory& memory, const TileLayout& layout, const std::int64_t* indices,
                      std::int64_t index_stride, void* tile) {
  copy_indexed_rows<Size>(start_of<Size>(memory, layout), tile,
                          {layout.rows, layout.columns, layout.row_stride * Size,
                           layout.column_stride * Size, layout.columns * Size, Size},
                          indices, index_stride * Size);
}

/// The elements are gathered as they are stored, and then widened by vectors.
template <class T, bool TakesRows>
[[gnu::flatten]] void gather_narrow(const Memory& memory, const TileLayout& layout,
                                    const std::int64_t* indices, std::int64_t index_stride,
                                    void* tile) {
  constexpr GatherFunction gather =
      TakesRows ? gather_word_rows<sizeof(T)> : gather_words<sizeof(T)>;
  for_each_stage(layout, [&](const TileLayout& part, std::int64_t first) {
    T stage[staged_elements];
    gather(memory, part, indices + (TakesRows ? first / layout.columns : first), index_stride,
           stage);
    widen_row<T>({stage, memory.quantisation}, 0, static_cast<ComputeOf<T>*>(tile) + first,
                 part.rows * part.columns);
  });
}

template <class T>
void load_narrow(const Memory& memory, const TileLayout& layout, void* tile) {
  auto* const to = static_cast<ComputeOf<T>*>(tile);
  const auto widen =
      [to](const Memory& from, std::int64_t place, std::int64_t first, std::int64_t count)
          __attribute__((flatten, noinline)) { widen_row<T>(from, place, to + first, count); };
  for_each_part(
      layout, [&](auto... run) { widen(memory, run...); },
      [&](const TileLayout& part, std::int64_t first) {
        T stage[staged_elements];
        load_words<sizeof(T)>(memory, part, stage);
        widen({stage, memory.quantisation}, 0, first, part.rows * part.columns);
      });
}

template <class T>
void store_narrow(const Memory& memory, const TileLayout& layout, const void* tile) {
  const auto narrow = [tile](T* to, std::int64_t first, std::int64_t count)
                          __attribute__((flatten, noinline)) {
                            narrow_row(static_cast<const ComputeOf<T>*>(tile) + first, to, count);
                          };
  for_each_part(
      layout,
      [&](std::int64_t place, auto... run) {
        narrow(static_cast<T*>(memory.base) + place, run...);
      },
      [&](const TileLayout& part, std::int64_t first) {
        T stage[staged_elements];
        narrow(stage, first, part.rows * part.columns);
        store_words<sizeof(T)>(memory, part, stage);
      });
}

struct Transfers {
  Reads reads;
  StoreFunction store;
};

template <class T>
Transfers narrow_transfers() {
  const Reads reads{load_narrow<T>, gather_narrow<T, false>, gather_narrow<T, true>};
  if constexpr (is_quantised(type_of<T>)) {
    return {reads, find_plain_store(type_of<T>)};
  } else {
    return {reads, store_narrow<T>};
  }
}

[[gnu::flatten]] Transfers find_transfers(Type stored) {
  if (stored == compute_type(stored)) {
    const WordMoves& words = find_word_moves(size_of(stored));
    return {words.reads, words.store};
  }
  switch (stored) {
    case Type::f16: return narrow_transfers<f16>();
    case Type::bf16: return narrow_transfers<bf16>();
    case Type::u8: return narrow_transfers<std::uint8_t>();
    case Type::i8: return narrow_transfers<std::int8_t>();
    case Type::i16: return narrow_transfers<std::int16_t>();
    case Type::u16: return narrow_transfers<std::uint16_t>();
    case Type::qi8: return narrow_transfers<qi8>();
    case Type::qu8: return narrow_transfers<qu8>();
    case Type::boolean: return narrow_transfers<bool>();
    default: return {find_plain_reads(stored), find_plain_store(stored)};
  }
}

template <std::int64_t Size>
constexpr WordMoves word_moves{copy_tile<Size>,
                               copy_listed<Size>,
                               {load_words<Size>, gather_words<Size>, gather_word_rows<Size>},
                               store_words<Size>};

}  // namespace

const WordMoves& find_word_moves(std::int64_t bytes) {
  static constexpr WordMoves by_size[] = {word_moves<1>, word_moves<2>, word_moves<4>,
                                          word_moves<8>, word_moves<16>};
  return by_size[__builtin_ctzll(bytes)];
}

Reads find_reads(Type stored) { return find_transfers(stored).reads; }
StoreFunction find_store(Type stored) { return find_transfers(stored).store; }

StoreFunction find_stream(Type stored) {
  const StoreFunction plain = find_store(stored);
  if (plain == store_words<4>) return store_words<4, true>;
  if (plain == store_words<8>) return store_words<8, true>;
  return plain;
}

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
