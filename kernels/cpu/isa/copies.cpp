// Copies a tile of elements of one size from any layout to any other. Strides are in bytes.
#include "kernels/cpu/isa/shuffles.hpp"
#include "kernels/cpu/isa_parts.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {
namespace {

using Byte = unsigned char;
constexpr std::int64_t widest = vector_bytes;

template <std::int64_t Size>
using Word = std::conditional_t<
    Size == 1, std::uint8_t,
    std::conditional_t<Size == 2, std::uint16_t,
                       std::conditional_t<Size == 4, std::uint32_t, std::uint64_t>>>;

template <std::int64_t Bytes>
void move(const Byte* from, Byte* to) {
  if constexpr (Bytes <= 8) {
    __builtin_memcpy(to, from, Bytes);
  } else {
    using Unaligned = typename VectorOf<std::uint64_t, Bytes>::unaligned;
    *reinterpret_cast<Unaligned*>(to) = *reinterpret_cast<const Unaligned*>(from);
  }
}

/// Calls `body` with the largest power of 2, up to a vector, that is at most `bytes`.
template <std::int64_t Least, std::int64_t Bytes = widest>
void with_piece_of(std::int64_t bytes, auto body) {
  if constexpr (Bytes > Least) {
    if (bytes < Bytes) return with_piece_of<Least, Bytes / 2>(bytes, body);
  }
  body(std::integral_constant<std::int64_t, Bytes>());
}

/// Short rows that lie apart, or that run backward, end before the processor's prefetcher has found
/// them.
void fetch_later_row(const Byte* from, const TileCopy& tile) {
  constexpr std::int64_t rows_ahead = 8, longest = 1024, line = 64;
  const std::int64_t span = tile.columns * tile.from_column, bytes = span < 0 ? -span : span;
  if (tile.rows <= rows_ahead || bytes < line || bytes > longest || tile.from_row <= span) return;
  for (std::int64_t i = 0; i < bytes; i += line)
    fetch_ahead(from, rows_ahead * tile.from_row + at_most(span, 0) + i);
}

/// The last piece overlaps the one before, so there is no tail.
template <std::int64_t Piece>
void copy_row(const Byte* from, Byte* to, std::int64_t bytes) {
  std::int64_t i = 0;
  if constexpr (Piece == widest) {
    // The C library knows which processors write whole lines without reading them first.
    constexpr std::int64_t long_row = 8192;
    if (bytes >= long_row) {
      __builtin_memmove(to, from, bytes);
      return;
    }
    for (; i + 2 * Piece < bytes; i += 2 * Piece) {
      move<Piece>(from + i, to + i);
      move<Piece>(from + i + Piece, to + i + Piece);
    }
    i = at_most(i, bytes - Piece);
  }
  move<Piece>(from + i, to + i);
  move<Piece>(from + bytes - Piece, to + bytes - Piece);
}

[[gnu::flatten, gnu::noinline]] void copy_rows(const Byte* from, Byte* to, const TileCopy tile,
                                               std::int64_t bytes) {
  with_piece_of<1>(bytes, [&](auto piece) {
    for (std::int64_t r = 0; r < tile.rows; ++r, from += tile.from_row, to += tile.to_row) {
      if constexpr (piece == widest) fetch_later_row(from, tile);
      copy_row<piece>(from, to, bytes);
    }
  });
}

/// Whole cache lines go straight to memory, which saves reading them first.
[[gnu::flatten, gnu::noinline]] void stream_rows(const Byte* from, Byte* to, const TileCopy tile,
                                                 std::int64_t bytes) {
  constexpr std::int64_t line = 64;
  const TileCopy one_row{1, 0, 0, 0, 0, 0};
  for (std::int64_t r = 0; r < tile.rows; ++r, from += tile.from_row, to += tile.to_row) {
    fetch_later_row(from, tile);
    std::int64_t i = -reinterpret_cast<std::uintptr_t>(to) % line;
    if (i > 0) copy_rows(from, to, one_row, i);
    for (; i + line <= bytes; i += line) {
      WEFT_UNROLLED_FOR(v, line / widest)
      stream(load(from + i + v * widest), to + i + v * widest);
    }
    if (i < bytes) copy_rows(from + i, to + i, one_row, bytes - i);
  }
}

template <std::int64_t Size>
void fill_rows(const Byte* from, Byte* to, const TileCopy& tile) {
  const std::int64_t bytes = tile.columns * Size;
  with_piece_of<Size>(bytes, [&](auto piece) {
    for (std::int64_t r = 0; r < tile.rows; ++r, from += tile.from_row, to += tile.to_row) {
      Word<Size> word;
      __builtin_memcpy(&word, from, Size);
      const auto words = word + typename VectorOf<Word<Size>, piece>::type{};
      const auto put = [&](std::int64_t at) {
        *reinterpret_cast<typename VectorOf<Word<Size>, piece>::unaligned*>(to + at) = words;
      };
      put(0);
      for (std::int64_t i = piece; piece == widest && i + piece < bytes; i += piece) put(i);
      put(bytes - piece);
    }
  });
}

/// With a constant step, the compiler makes this loads and shuffles.
template <std::int64_t Size, std::int64_t Step>
[[gnu::noinline]] void copy_by_step(const Byte* __restrict from, Byte* __restrict to,
                                    const TileCopy tile) {
  for (std::int64_t r = 0; r < tile.rows; ++r, from += tile.from_row, to += tile.to_row) {
    for (std::int64_t i = 0; i < tile.columns; ++i)
      __builtin_memcpy(to + i * Size, from + i * Step * Size, Size);
  }
}

/// By whole vectors, of which the last overlaps the one before.
template <std::int64_t Size>
[[gnu::noinline]] void copy_reversed(const Byte* __restrict from, Byte* __restrict to,
                                     const TileCopy tile) {
  constexpr std::int64_t count = widest / Size;
  for (std::int64_t r = 0; r < tile.rows; ++r, from += tile.from_row, to += tile.to_row) {
    fetch_later_row(from, tile);
    for (std::int64_t done = 0; done < tile.columns; done += count) {
      const std::int64_t first = at_most(done, tile.columns - count);
      for (std::int64_t i = 0; i < count; ++i)
        __builtin_memcpy(to + (first + i) * Size, from - (first + i) * Size, Size);
    }
  }
}

/// A few long lines become the columns of packed rows.
template <std::int64_t Size, std::int64_t Columns>
[[gnu::noinline]] void interleave_lines(const Byte* __restrict from, Byte* __restrict to,
                                        const TileCopy tile) {
  for (std::int64_t r = 0; r < tile.rows; ++r) {
    WEFT_UNROLLED_FOR(c, Columns)
    __builtin_memcpy(to + (r * Columns + c) * Size, from + c * tile.from_column + r * Size, Size);
  }
}

/// By squares whose side has so many bytes, along the lines of the source. The last ones overlap.
template <std::int64_t Size, std::int64_t Bytes>
[[gnu::flatten, gnu::noinline]] void copy_transposed(const Byte* from, Byte* to,
                                                     const TileCopy tile) {
  using Line = VectorOf<Word<Size>, Bytes>;
  constexpr std::int64_t side = Bytes / Size;
  for (std::int64_t column = 0; column < tile.columns; column += side) {
    for (std::int64_t row = 0; row < tile.rows; row += side) {
      const std::int64_t i = at_most(row, tile.rows - side),
                         j = at_most(column, tile.columns - side);
      typename Line::type square[side];
      const Byte* source = from + i * Size + j * tile.from_column;
      WEFT_UNROLLED_FOR(r, side) {
        square[r] = *reinterpret_cast<const typename Line::unaligned*>(source);
        source += tile.from_column;
      }
      if constexpr (Bytes == 16) {
        transpose_groups(square);
      } else {
        transpose<Word<Size>>(square);
      }
      Byte* target = to + i * tile.to_row + j * Size;
      WEFT_UNROLLED_FOR(r, side) {
        *reinterpret_cast<typename Line::unaligned*>(target) = square[r];
        target += tile.to_row;
      }
    }
  }
}

TileCopy turned(const TileCopy& tile) {
  return {tile.columns,   tile.rows,   tile.from_column, tile.from_row,
          tile.to_column, tile.to_row, tile.streams};
}

template <std::int64_t Size>
void copy_elements(const Byte* from, Byte* to, TileCopy tile) {
  if (tile.columns < 8 && tile.rows > tile.columns) tile = turned(tile);
  for (std::int64_t r = 0; r < tile.rows; ++r, from += tile.from_row, to += tile.to_row) {
    if (tile.from_column < 0) fetch_later_row(from, tile);
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < tile.columns; ++i)
      move<Size>(from + i * tile.from_column, to + i * tile.to_column);
  }
}

/// The target's columns are adjacent, and the source's are not. False if vectors don't help.
template <std::int64_t Size>
bool try_to_shuffle(const Byte* from, Byte* to, const TileCopy& tile) {
  const auto run = [&](auto copy) { return copy(from, to, tile), true; };
  const bool is_transposed = tile.from_row == Size;
  const std::int64_t side = at_most(tile.rows, tile.columns) * Size;
  if (tile.from_column == 0) return run(fill_rows<Size>);
  if constexpr (Size >= 4) {
    if (is_transposed && side >= widest) return run(copy_transposed<Size, widest>);
  }
  if (is_transposed && side >= 16) return run(copy_transposed<Size, 16>);
  if (tile.columns * Size >= widest) {
    if (tile.from_column == -Size) return run(copy_reversed<Size>);
    if (tile.from_column == 2 * Size) return run(copy_by_step<Size, 2>);
    if (tile.from_column == 3 * Size) return run(copy_by_step<Size, 3>);
    if (tile.from_column == 4 * Size) return run(copy_by_step<Size, 4>);
  }
  if (!is_transposed || tile.to_row != tile.columns * Size || tile.columns > 4) return false;
  return run(tile.columns == 2   ? interleave_lines<Size, 2>
             : tile.columns == 3 ? interleave_lines<Size, 3>
                                 : interleave_lines<Size, 4>);
}

}  // namespace

template <std::int64_t Size>
[[gnu::flatten]] void copy_tile(const void* source, void* target, const TileCopy& given) {
  const auto* from = static_cast<const Byte*>(source);
  auto* to = static_cast<Byte*>(target);
  TileCopy tile = given;
  if (tile.columns == 1 || (tile.rows > 1 && tile.to_row == Size)) tile = turned(tile);
  if (tile.from_row == tile.columns * tile.from_column &&
      tile.to_row == tile.columns * tile.to_column) {
    tile.columns *= tile.rows;
    tile.rows = 1;
  }
  if (tile.to_column == -Size) {
    from += (tile.columns - 1) * tile.from_column;
    to += (tile.columns - 1) * tile.to_column;
    tile.from_column = -tile.from_column;
    tile.to_column = Size;
  }
  const std::int64_t bytes = tile.columns * Size;
  if (tile.to_column == Size && tile.from_column == Size) {
    return (tile.streams && bytes >= 256 && widest > 16 ? stream_rows : copy_rows)(from, to, tile,
                                                                                   bytes);
  }
  if constexpr (Size <= 8) {
    if (tile.to_column == Size && tile.columns > 1 && try_to_shuffle<Size>(from, to, tile)) return;
  }
  copy_elements<Size>(from, to, tile);
}

template <std::int64_t Size>
[[gnu::flatten]] void copy_indexed_rows(const void* source, void* target, const TileCopy& given,
                                        const std::int64_t* indices, std::int64_t index_bytes) {
  const TileCopy tile = given;
  const auto for_each_row = [&](auto copy) {
    for (std::int64_t r = 0; r < tile.rows; ++r) {
      copy(static_cast<const Byte*>(source) + r * tile.from_row + indices[r] * index_bytes,
           static_cast<Byte*>(target) + r * tile.to_row);
    }
  };
  if (tile.from_column == Size) {
    const std::int64_t bytes = tile.columns * Size;
    return with_piece_of<Size>(bytes, [&](auto piece) {
      for_each_row([&](const Byte* from, Byte* to) { copy_row<piece>(from, to, bytes); });
    });
  }
  // Strided rows that are longer than this may be worth shuffling.
  constexpr std::int64_t short_row = 16;
  const TileCopy row{1, tile.columns, 0, tile.from_column, 0, Size};
  const CopyFunction copy = find_word_moves(Size).copy;
  if (tile.columns > short_row)
    return for_each_row([&](const Byte* from, Byte* to) { copy(from, to, row); });
  for_each_row([&](const Byte* from, Byte* to) { copy_elements<Size>(from, to, row); });
}

template void copy_tile<1>(const void*, void*, const TileCopy&);
template void copy_tile<2>(const void*, void*, const TileCopy&);
template void copy_tile<4>(const void*, void*, const TileCopy&);
template void copy_tile<8>(const void*, void*, const TileCopy&);
template void copy_tile<16>(const void*, void*, const TileCopy&);

using IndexedCopy = void(const void*, void*, const TileCopy&, const std::int64_t*, std::int64_t);
template IndexedCopy copy_indexed_rows<1>;
template IndexedCopy copy_indexed_rows<2>;
template IndexedCopy copy_indexed_rows<4>;
template IndexedCopy copy_indexed_rows<8>;
template IndexedCopy copy_indexed_rows<16>;

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
