// Engines multiply two panels in shared memory into a block's tile of sums, kept in registers. A
// panel has 64 bytes for each of its rows.
namespace weft_kernels {

struct AddProduct {
  template <class T>
  WEFT_DEVICE T operator()(T total, T a, T b) const { return fma(a, b, total); }
};

// Any semiring, on 16×16 threads. At 128×128, each has 64 sums for 16 operands that it reads.
template <class Operand, class T, int Rows, int Columns>
struct ScalarEngine {
  static constexpr int depth = 64 / sizeof(Operand);
  template <int Extent, bool>
  using PanelOf = Panel<Operand, Extent, depth, false, true>;

  // A thread's places come in runs of up to a vector, so a wave reads whole ones without conflict.
  template <int Count>
  struct Places {
    static constexpr int run = Count * sizeof(Operand) < 16 ? Count : 16 / sizeof(Operand);
    static WEFT_DEVICE u32 of(u32 thread, int i) { return (i / run * 16 + thread) * run + i % run; }

    // Its runs are too far apart for a line's order to exchange them.
    static WEFT_DEVICE void read(const Operand* first, Operand (&to)[Count]) {
      WEFT_UNROLL for (int i = 0; i < Count; i += run) {
        const Pack<Operand, run> pack = load_pack<run>(first + of(0, i));
        WEFT_UNROLL for (int j = 0; j < run; ++j) to[i + j] = pack.at[j];
      }
    }
  };
  static constexpr int down = Rows / 16, across = Columns / 16, run = Places<across>::run;
  T sums[down][across];

  WEFT_DEVICE explicit ScalarEngine(T neutral) {
    WEFT_UNROLL for (int i = 0; i < down; ++i) {
      WEFT_UNROLL for (int j = 0; j < across; ++j) sums[i][j] = neutral;
    }
  }

  template <class A, class B, class Step>
  WEFT_DEVICE void multiply(A& a, B& b, Step step) {
    // Other semirings need registers between their two ops, and would spill.
    constexpr int steps_at_once = is_same<Step, AddProduct> ? A::chunk : 1;
    _Pragma("unroll 1") for (u32 first = 0; first < depth; first += A::chunk) {
      const Operand* const in_a = a.at(Places<down>::of(threadIdx.x / 16, 0), first);
      const Operand* const in_b = b.at(Places<across>::of(threadIdx.x % 16, 0), first);
      _Pragma("unroll steps_at_once") for (int k = 0; k < A::chunk; ++k) {
        Operand rows[down], columns[across];
        Places<down>::read(in_a + k * Rows, rows);
        Places<across>::read(in_b + k * Columns, columns);
        WEFT_UNROLL for (int i = 0; i < down; ++i) {
          WEFT_UNROLL for (int j = 0; j < across; ++j)
            sums[i][j] = step(sums[i][j], rows[i], columns[j]);
        }
      }
    }
  }

  // Gives each run's row, its first column and its first sum.
  template <class Visit>
  WEFT_DEVICE void for_each_run(Visit visit) const {
    WEFT_UNROLL for (int i = 0; i < down; ++i) {
      WEFT_UNROLL for (int j = 0; j < across; j += run) {
        visit(Places<down>::of(threadIdx.x / 16, i), Places<across>::of(threadIdx.x % 16, j),
              &sums[i][j]);
      }
    }
  }
};

// Sums of products on matrix instructions. The waves stand in pairs across the tile's shorter side,
// so that each has a nearly square grid of fragments, and reads the fewest operands.
template <class Operand, int Rows, int Columns>
struct MatrixEngine {
  using Unit = MatrixUnit<Operand>;
  static constexpr int depth = 64 / sizeof(Operand), run = Fragment::run;
  static constexpr int waves = block_threads / wave_lanes, waves_across = Rows > Columns ? 2 : waves / 2;
  static constexpr int down = Rows / (waves / waves_across) / 16, across = Columns / waves_across / 16;
  template <int Extent, bool DepthIsInner>
  using PanelOf = Panel<Operand, Extent, depth, DepthIsInner>;
  Square<f32> sums[down][across] = {};

  WEFT_DEVICE explicit MatrixEngine(f32 /*zero*/) {}

  static WEFT_DEVICE u32 top(int i) { return (own_wave() / waves_across * down + i) * 16; }
  static WEFT_DEVICE u32 left(int j) { return (own_wave() % waves_across * across + j) * 16; }

  template <class A, class B, class Step>
  WEFT_DEVICE void multiply(A& a, B& b, Step /*step*/) {
    WEFT_UNROLL for (int k = 0; k < depth; k += 16) {
      typename Unit::Operand columns[across];
      WEFT_UNROLL for (int j = 0; j < across; ++j) columns[j] = Unit::second(b, left(j), k);
      WEFT_UNROLL for (int i = 0; i < down; ++i) {
        const auto rows = Unit::first(a, top(i), k);
        WEFT_UNROLL for (int j = 0; j < across; ++j) Unit::add(sums[i][j], rows, columns[j]);
      }
    }
  }

  template <class Visit>
  WEFT_DEVICE void for_each_run(Visit visit) const {
    WEFT_UNROLL for (int i = 0; i < down * Fragment::slots; ++i) {
      const int square = i / Fragment::slots, slot = i % Fragment::slots;
      WEFT_UNROLL for (int j = 0; j < across * Fragment::items; j += run) {
        const int item = j % Fragment::items;
        visit(top(square) + Fragment::row(own_lane(), slot),
              left(j / Fragment::items) + Fragment::column(own_lane(), item),
              &sums[square][j / Fragment::items].at[slot][item]);
      }
    }
  }
};

// Without matrix instructions, halves are widened on their way to the panels.
template <bool WantsMatrices, class Operand, class T, int Rows, int Columns>
using EngineFor = Either<WantsMatrices && MatrixUnit<Operand>::exists,
                         MatrixEngine<Operand, Rows, Columns>,
                         ScalarEngine<Either<WantsMatrices, f32, Operand>, T, Rows, Columns>>;

}  // namespace weft_kernels
