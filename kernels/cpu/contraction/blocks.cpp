#include "kernels/cpu/contraction/blocks.hpp"
#include <weft/ops/table.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

namespace weft::detail::cpu {
namespace {

/// A whole vector of any width.
constexpr std::int64_t turned_columns = 16;

template <class T>
T* place(std::byte* scratch, std::size_t offset) {
  return reinterpret_cast<T*>(scratch + offset);
}

std::size_t fold_row(Semiring semiring) {
  if (semiring == Semiring::plus_times) return row_index<ops::Add>;
  return semiring == Semiring::max_plus ? row_index<ops::Max> : row_index<ops::Min>;
}

template <class Row, class T>
void merge_rows(const T* from, std::int64_t stride, T* to, const Lines<T>& lines) {
  for (std::int64_t row = 0; row < lines.count; ++row) {
    const T* next = from + row * stride;
    for (const Run* run = lines.runs; run != lines.runs + lines.run_count; ++run) {
      T* c = to + lines.offsets[row] + run->offset;
      for (std::int64_t i = 0; i < run->length; ++i) {
        c[i * lines.step] = Row::scalar(c[i * lines.step], next[i]);
      }
      next += run->length;
    }
  }
}

}  // namespace

template <class T>
BlockLoops<T>::BlockLoops(Geometry geometry, const Method& method, Semiring semiring,
                          const TypedMatrixKernels<T>& kernels, const SemiringKernels<T>& ring,
                          const InstructionSet& instructions)
    : geometry_(std::move(geometry)),
      method_(method),
      semiring_(semiring),
      kernels_(kernels),
      ring_(ring),
      fold_(instructions.op(fold_row(semiring), type_of<T>)),
      copy_(instructions.words(sizeof(T)).copy) {
  Geometry& g = geometry_;
  for (Walk* walk : {&g.a_m, &g.c_m, &g.b_n, &g.c_n}) walk->tabulate();
  for (Walk* walk : {&g.a_k, &g.b_k}) {
    if (!walk->is_even()) walk->tabulate();
  }
  const std::int64_t rows = method.block_rows, columns = method.block_columns,
                     depth = method.block_depth;
  std::size_t end = 0;
  const auto take = [&](std::int64_t count, std::int64_t size) {
    return std::exchange(end, end + round_up(count * size, 64));
  };
  places_ = {.a_rows = take(rows, 8),
             .c_rows = take(rows, 8),
             .b_columns = take(columns, 8),
             .c_columns = take(columns, 8),
             .a_runs = take(g.a_k.most_runs(depth), sizeof(Run)),
             .b_runs = take(g.b_k.most_runs(depth), sizeof(Run)),
             .c_runs = take(g.c_n.most_runs(columns), sizeof(Run)),
             .c_row_runs = take(method.turns_c ? g.c_m.most_runs(rows) : 0, sizeof(Run)),
             .a = take(method.packs_a ? rows * depth + kernels.lanes : 0, sizeof(T)),
             .b = take(method.packs_b ? method.held_blocks * columns * depth + kernels.lanes : 0,
                       sizeof(T)),
             .c = take(method.buffers_c ? rows * columns : 0, sizeof(T)),
             .turned = take(method.turns_c ? rows * turned_columns : 0, sizeof(T)),
             .end = end};
  if (method.buffers_c) {
    buffer_rows_.resize(rows);
    for (std::int64_t row = 0; row < rows; ++row) buffer_rows_[row] = row * columns;
    buffer_columns_.resize(columns);
    std::iota(buffer_columns_.begin(), buffer_columns_.end(), 0);
  }
}

template <class T>
void BlockLoops<T>::prepare_b(const Lines<T>& lines, std::int64_t depth, bool is_packed, T* to,
                              std::byte* scratch, BlockProduct<T>& block) const {
  block.is_b_padded = method_.packs_b || lines.count % kernels_.lanes == 0;
  if (!method_.packs_b) {
    block.b = lines.base + lines.runs->offset + (method_.dots ? 0 : lines.offsets[0]);
    block.b_step = lines.step;
    block.b_panel_stride = kernels_.tile_columns;
    block.b_columns = lines.offsets;
    return;
  }

  block.b = to;
  if (!method_.dots) {
    // A narrow b would use only a few of the cache's sets in a whole tile's width.
    const std::int64_t vectors = divide_up(lines.count, kernels_.lanes);
    if (!is_packed) kernels_.pack_columns[std::min<std::int64_t>(vectors, 3) - 1](lines, depth, to);
    block.b_step = vectors <= 2 ? vectors * kernels_.lanes : kernels_.tile_columns;
    block.b_panel_stride = kernels_.tile_columns * depth;
    return;
  }
  auto* const columns = place<std::int64_t>(scratch, places_.b_columns);
  for (std::int64_t line = 0; line < lines.count && !is_packed; ++line) {
    for (const Run* run = lines.runs; run != lines.runs + lines.run_count; ++run) {
      const T* const from = lines.base + lines.offsets[line] + run->offset;
      // Words of narrow terms needn't be aligned.
      for (std::int64_t i = 0; i < run->length; ++i)
        std::memcpy(to++, static_cast<const void*>(from + i * lines.step), sizeof(T));
    }
  }
  for (std::int64_t line = 0; line < lines.count; ++line) columns[line] = line * depth;
  block.b_columns = columns;
}

template <class T>
void BlockLoops<T>::pack_b(const T* b, Interval n, Interval k, T* panels,
                           std::byte* scratch) const {
  const std::int64_t columns = n.end - n.begin, depth = k.end - k.begin;
  Run* const runs = place<Run>(scratch, places_.b_runs);
  BlockProduct<T> unused;
  prepare_b(
      {b, geometry_.b_n.offsets(n.begin, columns, place<std::int64_t>(scratch, places_.b_columns)),
       columns, runs, geometry_.b_k.runs(k.begin, depth, runs), geometry_.b_k.step()},
      depth, false, panels, scratch, unused);
}

template <class T>
bool BlockLoops<T>::screens() const {
  return ring_.screen != nullptr && !method_.dots && method_.packs_b &&
         (method_.packs_a || geometry_.a_k.step() == 1);
}

template <class T>
T BlockLoops<T>::screen_packed(const T* panels, std::int64_t count) const {
  const Run all{0, count};
  return ring_.screen({panels, &all.offset, 1, &all, 1, 1});
}

template <class T>
void BlockLoops<T>::multiply(const T* a, const T* b, const Destination<T>& c, Interval m,
                             Interval n, Interval k, Scratch<T>& held,
                             const Finisher& finish) const {
  const Geometry& g = geometry_;
  std::byte* const scratch = held.base;
  const auto table = [&](std::size_t offset) { return place<std::int64_t>(scratch, offset); };
  Run *const a_runs = place<Run>(scratch, places_.a_runs), *const b_runs =
                                                               place<Run>(scratch, places_.b_runs);
  const bool buffers = method_.buffers_c && !c.columns.is_contiguous();
  // With one block of rows, the sums stay in the buffer until the last pass. What c holds then
  // joins them last and not first, so where it counts, the threads' cuts of m must have no say.
  const bool keeps_sums = (c.accumulates ? g.a_m.points() : m.end - m.begin) <= method_.block_rows;
  BlockProduct<T> block;

  for (std::int64_t column = n.begin; column < n.end; column += method_.block_columns) {
    const std::int64_t columns = std::min(method_.block_columns, n.end - column);
    block.columns = columns;
    block.c_columns = buffers ? buffer_columns_.data()
                              : c.columns.offsets(column, columns, table(places_.c_columns));
    const bool holds_all = k.end - k.begin <= method_.held_blocks * method_.block_depth;
    const bool is_packed =
        held.shared_panels != nullptr || (holds_all && held.b == b && held.column == column &&
                                          held.columns == columns && held.k == k.begin);
    if (!is_packed) held = {scratch, b, column, columns, k.begin};
    T* const panels_of_b =
        held.shared_panels != nullptr ? held.shared_panels : place<T>(scratch, places_.b);
    for (std::int64_t at = k.begin; at < k.end; at += method_.block_depth) {
      const std::int64_t depth = std::min(method_.block_depth, k.end - at);
      T* const packed = panels_of_b + (holds_all ? (at - k.begin) * method_.block_columns : 0);
      const std::int64_t a_run_count = g.a_k.runs(at, depth, a_runs);
      // Of an unpacked block for tiles, only the first column's offset is read.
      const std::int64_t listed = method_.packs_b || method_.dots ? columns : 1;

      prepare_b({b, g.b_n.offsets(column, listed, table(places_.b_columns)), columns, b_runs,
                 g.b_k.runs(at, depth, b_runs), g.b_k.step()},
                depth, is_packed, packed, scratch, block);
      if (screens() && !is_packed)
        held.b_total += screen_packed(packed, round_up(columns, block.b_step) * depth);
      const bool accumulates = c.accumulates || at != k.begin;
      const bool is_last_pass = at + method_.block_depth >= k.end;
      const Run packed_run{0, depth};

      for (std::int64_t row = m.begin; row < m.end; row += method_.block_rows) {
        const std::int64_t rows = std::min(method_.block_rows, m.end - row);
        std::int64_t* const a_rows = table(places_.a_rows);
        block.a = {a, g.a_m.offsets(row, rows, a_rows), rows, a_runs, a_run_count, g.a_k.step()};
        if (method_.packs_a) {
          T* const panels = place<T>(scratch, places_.a);
          kernels_.pack_rows(block.a, depth, panels);
          for (std::int64_t i = 0; i < rows; ++i)
            a_rows[i] = (i - i % tile_rows) * depth + i % tile_rows;
          block.a = {panels, a_rows, rows, &packed_run, 1, tile_rows};
        }
        auto kernel = method_.dots ? ring_.dots : ring_.tiles;
        if (screens()) {
          const T a_total = method_.packs_a
                                ? screen_packed(block.a.base, round_up(rows, tile_rows) * depth)
                                : ring_.screen(block.a);
          if (!std::isnan(a_total + held.b_total)) kernel = ring_.screened_tiles;
        }
        if (buffers) {
          block.c = place<T>(scratch, places_.c);
          block.c_rows = buffer_rows_.data();
          block.accumulates = keeps_sums && at != k.begin;
          kernel(block);
          if (!keeps_sums || is_last_pass) {
            merge(block.c, method_.block_columns,
                  {c.base, c.rows, c.columns, keeps_sums ? c.accumulates : accumulates},
                  {row, row + rows}, {column, column + columns}, scratch);
          }
        } else {
          block.c = c.base;
          block.c_rows = c.rows.offsets(row, rows, table(places_.c_rows));
          block.accumulates = accumulates;
          kernel(block);
        }
        if (is_last_pass) finish({row, row + rows}, {column, column + columns});
      }
    }
  }
}

template <class T>
void BlockLoops<T>::merge(const T* from, std::int64_t stride, const Destination<T>& c, Interval m,
                          Interval n, std::byte* scratch) const {
  if (method_.turns_c && c.rows.step() == 1) return merge_turned(from, stride, c, m, n, scratch);
  const std::int64_t rows = m.end - m.begin;
  Run* const runs = place<Run>(scratch, places_.c_runs);
  const Lines<T> lines{c.base,
                       c.rows.offsets(m.begin, rows, place<std::int64_t>(scratch, places_.c_rows)),
                       rows,
                       runs,
                       c.columns.runs(n.begin, n.end - n.begin, runs),
                       c.columns.step()};
  if (!c.accumulates) return merge_rows<ops::Snd>(from, stride, c.base, lines);
  switch (semiring_) {
    case Semiring::plus_times: return merge_rows<ops::Add>(from, stride, c.base, lines);
    case Semiring::max_plus: return merge_rows<ops::Max>(from, stride, c.base, lines);
    default: return merge_rows<ops::Min>(from, stride, c.base, lines);
  }
}

template <class T>
void BlockLoops<T>::merge_turned(const T* from, std::int64_t stride, const Destination<T>& c,
                                 Interval m, Interval n, std::byte* scratch) const {
  constexpr std::int64_t size = sizeof(T);
  const auto runs_of = [&](const Walk& walk, Interval points, std::size_t where) {
    Run* const runs = place<Run>(scratch, where);
    return std::span(runs, walk.runs(points.begin, points.end - points.begin, runs));
  };
  const std::span<const Run> columns = runs_of(c.columns, n, places_.c_runs);
  T* const turned = place<T>(scratch, places_.turned);
  const std::int64_t step = c.columns.step();
  for (const auto [top, height] : runs_of(c.rows, m, places_.c_row_runs)) {
    const T* part = from;
    for (const auto [left, width] : columns) {
      for (std::int64_t done = 0; done < width; done += turned_columns) {
        const std::int64_t count = std::min(turned_columns, width - done);
        T* const to = c.base + top + left + done * step;
        copy_(part + done, c.accumulates ? turned : to,
              {count, height, size, stride * size, (c.accumulates ? height : step) * size, size});
        for (std::int64_t i = 0; i < count && c.accumulates; ++i) {
          const void* const operands[] = {to + i * step, turned + i * height};
          fold_(operands, to + i * step, height);
        }
      }
      part += width;
    }
    from += height * stride;
  }
}

template class BlockLoops<float>;
template class BlockLoops<double>;
template class BlockLoops<std::uint32_t>;
template class BlockLoops<std::uint64_t>;

}  // namespace weft::detail::cpu
