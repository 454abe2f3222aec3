// A contraction, tile by tile. While one pair of panels is multiplied, the next are on their way.
namespace weft_kernels {

// An operand of a semiring that has no value to pad with.
template <class T>
struct alignas(2 * sizeof(T)) Masked {
  T value;
  bool is_there;
};

// The sums go through shared memory, some rows at a time, so that whatever an engine's layout is,
// neighbours finish neighbouring vectors, and the epilogue's code is there only once.
template <class T, int Rows, int Columns, int Width, int SharedBytes, class Engine, class Finish>
WEFT_DEVICE void finish_tile(const Engine& engine, void* shared, Finish finish) {
  constexpr int fit = SharedBytes / sizeof(T) / Columns;
  constexpr int rows = fit >= Rows ? Rows : fit >= 64 ? 64 : fit >= 32 ? 32 : fit >= 16 ? 16 : 8;
  static_assert(rows <= fit);
  auto& sums = *static_cast<Panel<T, rows, Columns, true>*>(shared);
  _Pragma("unroll 1") for (u32 first = 0; first < Rows; first += rows) {
    engine.for_each_run([&](u32 row, u32 column, const T* run) {
      Pack<T, Engine::run> pack;
      WEFT_UNROLL for (int i = 0; i < Engine::run; ++i) pack.at[i] = run[i];
      if (row - first < rows) sums.put(row - first, column, pack);
    });
    __syncthreads();
    _Pragma("unroll 1") for (u32 at = threadIdx.x * Width; at < rows * Columns;
                             at += block_threads * Width)
      finish(first + at / Columns, at % Columns, load_pack<Width>(sums.at(at / Columns, at % Columns)));
    __syncthreads();
  }
}

// What a contraction's kernel is made of. `Width` is that of the vectors that it finishes.
template <class Index, Index Batches, Index Terms, class RowSide, class ColumnSide, int Width,
          int Stages, bool WantsMatrices>
struct Contraction {
  using U = Index;
  using Rows = RowSide;
  using Columns = ColumnSide;

  // Tiles go down bands of eight rows of them, so that blocks which run together share operands.
  static WEFT_DEVICE void place_tile(U number, U& top, U& left) {
    constexpr U tall = Rows::tiles, wide = Columns::tiles, band = tall < 8 ? tall : 8;
    const U first = number / (band * wide) * band, within = number % (band * wide);
    const U height = tall % band == 0 || tall - first >= band ? band : tall % band;
    top = (first + within % height) * Rows::tile;
    left = within / height * Columns::tile;
  }

  template <class Operand, class T, class FetchRows, class FetchColumns, class Step, class Finish>
  static WEFT_DEVICE void run(Share share, void* shared, Operand padding, T neutral,
                              FetchRows fetch_rows, const void* in_rows, FetchColumns fetch_columns,
                              const void* in_columns, Step step, Finish finish) {
    using Engine = EngineFor<WantsMatrices, Operand, T, Rows::tile, Columns::tile>;
    struct Panels {
      typename Engine::template PanelOf<Rows::tile, Rows::along_depth> rows;
      typename Engine::template PanelOf<Columns::tile, Columns::along_depth> columns;
    };
    constexpr U per_batch = Rows::tiles * Columns::tiles, depth = Engine::depth;

    for (U tile = share.first; tile < Batches * per_batch; tile += share.step) {
      const U batch = tile / per_batch;
      U top, left;
      place_tile(tile % per_batch, top, left);
      Feed<Operand, Rows, decltype(Panels::rows), Terms> rows;
      Feed<Operand, Columns, decltype(Panels::columns), Terms> columns;
      Engine engine(neutral);
      pipeline<Stages, Panels>(
          shared, U(0), (Terms + depth - 1) / depth,
          [&](U turn, Panels& to) {
            rows.start(to.rows, batch, top, turn * depth, padding, fetch_rows, in_rows);
            columns.start(to.columns, batch, left, turn * depth, padding, fetch_columns, in_columns);
          },
          [&](Panels& to) {
            rows.land(to.rows);
            columns.land(to.columns);
          },
          [&](U /*turn*/, Panels& panels) { engine.multiply(panels.rows, panels.columns, step); });
      finish_tile<T, Rows::tile, Columns::tile, Width, Stages * sizeof(Panels)>(
          engine, shared, [&](U row, U column, Pack<T, Width> sums) {
            if (top + row < U(Rows::extent) && left + column < U(Columns::extent))
              finish(batch, top + row, left + column, sums);
          });
    }
  }
};

}  // namespace weft_kernels
