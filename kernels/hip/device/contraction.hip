// A contraction, tile by tile. While one pair of panels is multiplied, the next is on its way.
namespace weft_kernels {

// An operand of a semiring that has no value to pad with.
template <class T>
struct alignas(2 * sizeof(T)) Masked {
  T value;
  bool is_there;
};

// The rows or the columns: how many there are and a tile has, and how their operand is fetched.
template <u64 Extent, int Tile, int Width, bool AlongDepth>
struct Side {
  static constexpr u64 extent = Extent, tiles = (Extent + Tile - 1) / Tile;
  static constexpr int tile = Tile, width = Width;
  static constexpr bool along_depth = AlongDepth;
};

// A thread's part of one panel, between global and shared memory.
template <class Operand, class S, int Depth>
struct InTransit {
  static constexpr int total = S::tile * Depth / S::width;
  static constexpr int count = (total + block_threads - 1) / block_threads;
  static constexpr int per_line = (S::along_depth ? Depth : S::tile) / S::width;
  Pack<Operand, S::width> packs[count];

  template <class Visit>
  WEFT_DEVICE void for_each_pack(Visit visit) {
    WEFT_UNROLL for (int i = 0; i < count; ++i) {
      const u32 number = i * block_threads + threadIdx.x;
      const int line = number / per_line, along = number % per_line * S::width;
      if (total % block_threads == 0 || number < total)
        visit(S::along_depth ? line : along, S::along_depth ? along : line, packs[i]);
    }
  }

  template <class U, U Terms, class Fetch>
  WEFT_DEVICE void fetch(U batch, U first_row, U first_term, Operand padding, Fetch fetch_pack) {
    for_each_pack([&](int row, int k, Pack<Operand, S::width>& pack) {
      WEFT_UNROLL for (Operand& element : pack.at) element = padding;
      if ((S::extent % S::tile == 0 || first_row + row < U(S::extent)) &&
          (Terms % Depth == 0 || first_term + k < Terms))
        fetch_pack(batch, first_row + row, first_term + k, pack);
    });
  }

  template <class P>
  WEFT_DEVICE void put(P& panel) {
    using Staged = typename P::Element;
    for_each_pack([&](int row, int k, Pack<Operand, S::width>& pack) {
      if constexpr (is_same<Staged, Operand> && P::depth_is_inner == S::along_depth) {
        // As words, or the compiler takes halves apart. Barriers stand between this and any read.
        using Words = Either<(sizeof(pack) < 4), Operand, Pack<u32, (sizeof(pack) + 3) / 4>>;
        *reinterpret_cast<Words*>(panel.at(row, k)) = same_bits<Words>(pack);
      } else {
        WEFT_UNROLL for (int i = 0; i < S::width; ++i) {
          Staged* const to = S::along_depth ? panel.at(row, k + i) : panel.at(row + i, k);
          if constexpr (is_same<Staged, Operand>) *to = pack.at[i]; else *to = decode(pack.at[i]);
        }
      }
    });
  }
};

// The sums go through shared memory, some rows at a time, so that whatever an engine's layout is,
// neighbours finish neighbouring elements, and the epilogue's code is there only once.
template <class T, int Rows, int Columns, int SharedBytes, class Engine, class Finish>
WEFT_DEVICE void finish_tile(const Engine& engine, void* shared, Finish finish) {
  constexpr int fit = SharedBytes / sizeof(T) / Columns;
  constexpr int rows = fit >= Rows ? Rows : fit >= 64 ? 64 : fit >= 32 ? 32 : fit >= 16 ? 16 : 8;
  static_assert(rows <= fit);
  T* const sums = static_cast<T*>(shared);
  _Pragma("unroll 1") for (int first = 0; first < Rows; first += rows) {
    __syncthreads();
    engine.for_each_sum([&](int row, int column, T sum) {
      if (row >= first && row < first + rows) sums[(row - first) * Columns + column] = sum;
    });
    __syncthreads();
    _Pragma("unroll 2") for (u32 at = threadIdx.x; at < rows * Columns; at += block_threads)
      finish(first + at / Columns, at % Columns, sums[at]);
  }
  __syncthreads();
}

template <class U, U Batches, U Terms, class Rows, class Columns, int SharedBytes, class Operand,
          class T, class FetchRows, class FetchColumns, class Step, class Finish>
WEFT_DEVICE void contract(Share share, void* shared, Operand padding, T neutral,
                          FetchRows fetch_rows, FetchColumns fetch_columns, Step step,
                          Finish finish) {
  using Engine = Either<sizeof(Operand) == 2, HalfEngine<Operand, Rows::tile, Columns::tile>,
                        ScalarEngine<Operand, T, Rows::tile, Columns::tile>>;
  struct Panels {
    typename Engine::template PanelOf<Rows::tile, Rows::along_depth> rows;
    typename Engine::template PanelOf<Columns::tile, Columns::along_depth> columns;
  };
  static_assert(2 * sizeof(Panels) <= SharedBytes);
  constexpr U per_batch = Rows::tiles * Columns::tiles, depth = Engine::depth;

  for (U tile = share.first; tile < Batches * per_batch; tile += share.step) {
    const U batch = tile / per_batch, top = tile % per_batch / U(Columns::tiles) * Rows::tile,
            left = tile % U(Columns::tiles) * Columns::tile;
    InTransit<Operand, Rows, depth> rows;
    InTransit<Operand, Columns, depth> columns;
    const auto fetch = [&](U term) {
      rows.template fetch<U, Terms>(batch, top, term, padding, fetch_rows);
      columns.template fetch<U, Terms>(batch, left, term, padding, fetch_columns);
    };
    Engine engine(neutral);
    fetch(0);
    // With two sets of panels, one barrier a turn is enough.
    _Pragma("unroll 1") for (U term = 0; term < Terms; term += depth) {
      Panels& panels = static_cast<Panels*>(shared)[term / depth % 2];
      rows.put(panels.rows);
      columns.put(panels.columns);
      __syncthreads();
      if (term + depth < Terms) fetch(term + depth);
      engine.multiply(panels.rows, panels.columns, step);
    }
    const auto finish_inside = [&](U row, U column, T sum) {
      if (top + row < U(Rows::extent) && left + column < U(Columns::extent))
        finish(batch, top + row, left + column, sum);
    };
    finish_tile<T, Rows::tile, Columns::tile, SharedBytes>(engine, shared, finish_inside);
  }
}

}  // namespace weft_kernels
