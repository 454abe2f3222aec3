// The products of one block, with the accumulators in registers.
#pragma once
#include "kernels/cpu/contraction/matrix_kernels.hpp"
#include "kernels/cpu/isa/semirings.hpp"
#include "kernels/cpu/isa/shuffles.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr std::int64_t vector_registers = 32;
#else
inline constexpr std::int64_t vector_registers = 16;
#endif
inline constexpr std::int64_t tile_vectors = vector_registers / 8;
template <class T>
inline constexpr std::int64_t tile_columns = tile_vectors * lanes<T>;

/// The tiles of `Rows` rows from column `begin` to `end`. A `Ragged` one ends in part of a vector.
/// Rows of a are broadcast from where they lie, so the same code serves packed and unpacked ones.
/// If `Step` isn't 0, it is a's, and b's is the tile's width: with constant steps the loop is worth
/// unrolling.
template <class T, class Ring, std::int64_t Rows, std::int64_t Vectors, bool Ragged,
          std::int64_t Step = 0>
[[gnu::flatten, gnu::noinline]] void multiply_strip(const BlockProduct<T>& block, std::int64_t row,
                                                    std::int64_t begin, std::int64_t end) {
  const std::int64_t a_step = Step != 0 ? Step : block.a.step;
  const std::int64_t b_step = Step != 0 ? Vectors * lanes<T> : block.b_step;

  const std::int64_t last_lanes = end - begin - (Vectors - 1) * lanes<T>;
  const auto load_part = [&](const T* from, std::int64_t v) {
    return Ragged && v == Vectors - 1 ? load_first(from, last_lanes) : load(from);
  };
  const T* a[Rows];
  T* c[Rows];
  WEFT_UNROLLED_FOR(r, Rows) {
    a[r] = block.a.base + block.a.offsets[row + r];
    c[r] = block.c + block.c_rows[row + r];
  }
  std::int64_t next_row = row + Rows;
  for (std::int64_t column = begin; column < end; column += Vectors * lanes<T>) {
    Vector<T> totals[Rows][Vectors];
    WEFT_UNROLLED_FOR(r, Rows) {
      WEFT_UNROLLED_FOR(v, Vectors) totals[r][v] = splat(static_cast<T>(Ring::neutral));
      if constexpr (Step != 0 && !Ragged)
        __builtin_prefetch(c[r] + block.c_columns[column + tile_columns<T> - 1]);
    }
    const T* b = block.b + column / tile_columns<T> * block.b_panel_stride;
    // Each tile fetches one row of the next strip into L2.
    const T* const ahead =
        block.a.base +
        block.a.offsets[at_most(at_most(next_row++, row + 2 * Rows - 1), block.a.count - 1)];
    const Run* run = block.a.runs;
    do {
      std::int64_t at = run->offset, left = run->length;
      const auto step = [&] {
        Vector<T> terms[Vectors];
        WEFT_UNROLLED_FOR(v, Vectors)
        terms[v] = Step != 0 ? load(b + v * lanes<T>) : load_part(b + v * lanes<T>, v);
        WEFT_UNROLLED_FOR(r, Rows) {
          const Vector<T> factor = splat(a[r][at]);
          WEFT_UNROLLED_FOR(v, Vectors)
          totals[r][v] = Ring::step(totals[r][v], factor, terms[v]);
        }
        at += a_step;
        b += b_step;
      };
      if constexpr (Step != 0) {
        for (; left >= 4; left -= 4) {
          if constexpr (Step == 1) __builtin_prefetch(ahead + at, 0, 2);
          WEFT_UNROLLED_FOR(copy, 4) step();
        }
      }
      for (; left != 0; --left) step();
    } while (++run != block.a.runs + block.a.run_count);

    std::int64_t places[Vectors];
    WEFT_UNROLLED_FOR(v, Vectors) places[v] = block.c_columns[column + v * lanes<T>];
    if (block.accumulates) {
      WEFT_UNROLLED_FOR(r, Rows) {
        WEFT_UNROLLED_FOR(v, Vectors)
        totals[r][v] = Ring::fold(load_part(c[r] + places[v], v), totals[r][v]);
      }
    }
    constexpr std::int64_t whole = Ragged ? Vectors - 1 : Vectors;
    WEFT_UNROLLED_FOR(r, Rows) {
      WEFT_UNROLLED_FOR(v, whole) store(totals[r][v], c[r] + places[v]);
    }
    if constexpr (Ragged) {
      Vector<T> ends[Rows];
      WEFT_UNROLLED_FOR(r, Rows) ends[r] = totals[r][whole];
      for (std::int64_t r = 0; r < Rows; ++r)
        store_first(ends[r], c[r] + places[whole], last_lanes);
      return;
    }
  }
}

template <class T, class Ring, std::int64_t Rows, std::int64_t Vectors, bool Ragged>
auto* choose_strip(const BlockProduct<T>& block) {
  // Wider ragged tiles hide their loop's cost without being unrolled.
  if constexpr (Rows == tile_rows && (!Ragged || 2 * Vectors <= tile_vectors)) {
    if (block.b_step == Vectors * lanes<T> && (!Ragged || block.is_b_padded)) {
      if (block.a.step == 1) return multiply_strip<T, Ring, Rows, Vectors, Ragged, 1>;
      if constexpr (!Ragged) {
        if (block.a.step == tile_rows)
          return multiply_strip<T, Ring, Rows, Vectors, Ragged, tile_rows>;
      }
    }
  }
  return multiply_strip<T, Ring, Rows, Vectors, Ragged>;
}

template <class T, class Ring, std::int64_t Rows>
void multiply_rows(const BlockProduct<T>& block, std::int64_t row) {
  const std::int64_t rest = block.columns % tile_columns<T>, whole = block.columns - rest;
  std::int64_t column = 0;
  if constexpr (Rows <= 2 && std::is_same_v<Ring, PlusTimes>) {
    // With few rows, a tile over an unpacked b widens to the 8 accumulators that hide the latency.
    constexpr std::int64_t vectors = 8 / Rows, width = vectors * lanes<T>;
    if (block.b_panel_stride == tile_columns<T>) column = whole / width * width;
    if (column > 0) multiply_strip<T, Ring, Rows, vectors, false>(block, row, 0, column);
  }
  if (column < whole)
    choose_strip<T, Ring, Rows, tile_vectors, false>(block)(block, row, column, whole);
  if (rest == 0) return;
  unrolled<tile_vectors>([&](auto v) {
    constexpr std::int64_t vectors = decltype(v)::value + 1;
    if ((rest + lanes<T> - 1) / lanes<T> != vectors) return;
    choose_strip<T, Ring, Rows, vectors, true>(block)(block, row, whole, block.columns);
  });
}

/// Calls `visit(vector, chain)` for all the elements of lines whose step is 1, with zeros past the
/// end of a run. Neighbouring vectors are in four different chains.
template <class T, class Visit>
void for_each_vector(const Lines<T>& lines, Visit visit) {
  for (std::int64_t line = 0; line < lines.count; ++line) {
    for (const Run* run = lines.runs; run != lines.runs + lines.run_count; ++run) {
      const T* from = lines.base + lines.offsets[line] + run->offset;
      std::int64_t left = run->length;
      for (; left >= 4 * lanes<T>; left -= 4 * lanes<T>, from += 4 * lanes<T>)
        unrolled<4>([&](auto i) { visit(load(from + i * lanes<T>), i); });
      for (std::int64_t i = 0; i < left; i += lanes<T>)
        visit(load_first(from + i, at_most(left - i, lanes<T>)), 0);
    }
  }
}

/// `Heights` descend to 1.
template <class T, class Ring, std::int64_t... Heights>
void multiply_tiles(const BlockProduct<T>& block) {
  std::int64_t row = 0;
  const auto take = [&]<std::int64_t Rows>() {
    using Used = typename RingOfTile<Ring, Rows>::type;
    for (; row + Rows <= block.a.count; row += Rows) multiply_rows<T, Used, Rows>(block, row);
  };
  (take.template operator()<Heights>(), ...);
}

/// Vectors run along k. Rows past the block's last repeat it, and are not stored.
template <class T, class Ring, std::int64_t Columns>
[[gnu::flatten, gnu::noinline]] void multiply_dot_tile(const BlockProduct<T>& block,
                                                       std::int64_t row, std::int64_t column) {
  const Vector<T> neutral = splat(static_cast<T>(Ring::neutral));
  const std::int64_t rows = at_most(block.a.count - row, dot_rows);
  Vector<T> totals[dot_rows][Columns];
  WEFT_UNROLLED_FOR(r, dot_rows) { WEFT_UNROLLED_FOR(j, Columns) totals[r][j] = neutral; }
  std::int64_t done = 0;
  for (const Run* run = block.a.runs; run != block.a.runs + block.a.run_count; ++run) {
    const T *a[dot_rows], *b[Columns];
    WEFT_UNROLLED_FOR(r, dot_rows) {
      a[r] = block.a.base + block.a.offsets[row + at_most(r, rows - 1)] + run->offset;
    }
    WEFT_UNROLLED_FOR(j, Columns) b[j] = block.b + block.b_columns[column + j] + done;
    const auto step = [&](auto read) {
      Vector<T> terms[Columns];
      WEFT_UNROLLED_FOR(j, Columns) terms[j] = read(b[j]);
      WEFT_UNROLLED_FOR(r, dot_rows) {
        const Vector<T> factor = read(a[r]);
        WEFT_UNROLLED_FOR(j, Columns) totals[r][j] = Ring::step(totals[r][j], factor, terms[j]);
      }
    };
    std::int64_t k = 0;
    for (; k + lanes<T> <= run->length; k += lanes<T>) {
      step([&](const T* line) { return load(line + k); });
    }
    if (const std::int64_t rest = run->length - k; rest > 0) {
      // In all three semirings, two neutral operands make a neutral term.
      step([&](const T* line) {
        return first_lanes<T>(rest) ? load_first(line + k, rest) : neutral;
      });
    }
    done += run->length;
  }
  WEFT_UNROLLED_FOR(j, Columns) {
    const Vector<T> column_totals[] = {totals[0][j], totals[1][j], totals[2][j], totals[3][j]};
    const auto results = fold_lanes_of_four(column_totals, Ring::fold);
    T* const c = block.c + block.c_columns[column + j];
    for (std::int64_t r = 0; r < rows; ++r) {
      T& result = c[block.c_rows[row + r]];
      result = block.accumulates ? Ring::fold(result, results.values[r]) : results.values[r];
    }
  }
}

template <class T, class Ring>
void multiply_dots(const BlockProduct<T>& block) {
  for (std::int64_t row = 0; row < block.a.count; row += dot_rows) {
    for (std::int64_t column = 0; column < block.columns;) {
      const std::int64_t left = block.columns - column;
      // Two pairs beat a triple and a single, whose 4 accumulators can't hide the latency.
      const std::int64_t width = left == dot_columns + 1 ? 2 : at_most(left, dot_columns);
      if (width == 1) multiply_dot_tile<T, Ring, 1>(block, row, column);
      if (width == 2) multiply_dot_tile<T, Ring, 2>(block, row, column);
      if (width == 3) multiply_dot_tile<T, Ring, 3>(block, row, column);
      column += width;
    }
  }
}

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
