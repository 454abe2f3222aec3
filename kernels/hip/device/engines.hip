// Engines multiply two panels in shared memory into a block's tile of sums, kept in registers.
namespace weft_kernels {

// The padding keeps rows on 16 bytes, and spreads a column over the banks.
template <class T, int Rows, int Depth, bool DepthIsInner>
struct alignas(16) Panel {
  using Element = T;
  static constexpr bool depth_is_inner = DepthIsInner;
  static constexpr int pitch = (DepthIsInner ? Depth : Rows) + (sizeof(T) == 2 ? 8 : 4);
  T elements[(DepthIsInner ? Rows : Depth) * pitch];

  WEFT_DEVICE T* at(int row, int k) {
    return &elements[DepthIsInner ? row * pitch + k : k * pitch + row];
  }
};

// Any semiring, on 16×16 threads. At 128×128, each has 64 sums for 16 operands that it reads.
template <class Operand, class T, int Rows, int Columns>
struct ScalarEngine {
  static constexpr int depth = 64 / sizeof(Operand);
  template <int Extent, bool>
  using PanelOf = Panel<Operand, Extent, depth, false>;

  // A thread's places come in runs of up to four, so a wave reads whole vectors without conflict.
  template <int Count>
  struct Places {
    static constexpr int run = Count < 4 ? Count : 4;
    static WEFT_DEVICE int of(int thread, int i) { return (i / run * 16 + thread) * run + i % run; }

    template <class P>
    static WEFT_DEVICE void read(P& panel, int thread, int k, Operand (&to)[Count]) {
      WEFT_UNROLL for (int i = 0; i < Count; i += run) {
        const Pack<Operand, run> pack = load_pack<run>(panel.at(of(thread, i), k));
        WEFT_UNROLL for (int j = 0; j < run; ++j) to[i + j] = pack.at[j];
      }
    }
  };
  static constexpr int down = Rows / 16, across = Columns / 16;
  T sums[down][across];

  WEFT_DEVICE explicit ScalarEngine(T neutral) {
    WEFT_UNROLL for (int i = 0; i < down; ++i) {
      WEFT_UNROLL for (int j = 0; j < across; ++j) sums[i][j] = neutral;
    }
  }

  template <class A, class B, class Step>
  WEFT_DEVICE void multiply(A& a, B& b, Step step) {
    _Pragma("unroll 4") for (int k = 0; k < depth; ++k) {
      Operand rows[down], columns[across];
      Places<down>::read(a, threadIdx.x / 16, k, rows);
      Places<across>::read(b, threadIdx.x % 16, k, columns);
      WEFT_UNROLL for (int i = 0; i < down; ++i) {
        WEFT_UNROLL for (int j = 0; j < across; ++j)
          sums[i][j] = step(sums[i][j], rows[i], columns[j]);
      }
    }
  }

  template <class Visit>
  WEFT_DEVICE void for_each_sum(Visit visit) const {
    WEFT_UNROLL for (int i = 0; i < down; ++i) {
      WEFT_UNROLL for (int j = 0; j < across; ++j) {
        visit(Places<down>::of(threadIdx.x / 16, i), Places<across>::of(threadIdx.x % 16, j),
              sums[i][j]);
      }
    }
  }
};

#if defined(WEFT_MFMA)
// A product of 16×16×16 on CDNA. Lane l has row l % 16 of an operand, at four depths from
// l / 16 * 4; and of the sums, column l % 16, at four rows from l / 16 * 4.
struct Fragment {
  Pack<f32, 4> sums[1];

  template <class P>
  static WEFT_DEVICE auto read(P& panel, int row, int k, int lane) {
    row += lane % 16;
    k += lane / 16 * 4;
    if constexpr (P::depth_is_inner) {
      return load_pack<4>(panel.at(row, k));
    } else {
      Pack<typename P::Element, 4> pack;
      WEFT_UNROLL for (int i = 0; i < 4; ++i) pack.at[i] = *panel.at(row, k + i);
      return pack;
    }
  }
  template <class Half, class Operand>
  WEFT_DEVICE void add(const Operand& a, const Operand& b) { mfma_16x16x16(a, b, sums[0]); }
  static WEFT_DEVICE int row_of(int lane, int i) { return lane / 16 * 4 + i; }
  static WEFT_DEVICE int column_of(int lane, int /*i*/) { return lane % 16; }
};
#elif defined(WEFT_MMA)
// The same on NVIDIA, as two products of 16×8×16. An operand is four matrices of 8×8: its upper
// and lower rows at the first eight depths, and then at the others.
struct Fragment {
  Pack<f32, 4> sums[2];

  template <class P>
  static WEFT_DEVICE auto read(P& panel, int row, int k, int lane) {
    row += lane / 8 % 2 * 8 + (P::depth_is_inner ? lane % 8 : 0);
    k += lane / 16 * 8 + (P::depth_is_inner ? 0 : lane % 8);
    return load_matrices<!P::depth_is_inner>(panel.at(row, k));
  }
  template <class Half, class Operand>
  WEFT_DEVICE void add(const Operand& a, const Operand& b) {
    mma_16x8x16<Half>(a, b.at[0], b.at[2], sums[0]);
    mma_16x8x16<Half>(a, b.at[1], b.at[3], sums[1]);
  }
  static WEFT_DEVICE int row_of(int lane, int i) { return lane / 4 + i / 2 % 2 * 8; }
  static WEFT_DEVICE int column_of(int lane, int i) { return i / 4 * 8 + lane % 4 * 2 + i % 2; }
};
#endif

#if defined(WEFT_MFMA) || defined(WEFT_MMA)
// Sums of products of halves. The waves stand in two rows, and each has a grid of fragments.
template <class Half, int Rows, int Columns>
struct HalfEngine {
  static constexpr int depth = 32, waves_across = block_threads / wave_lanes / 2;
  static constexpr int down = Rows / 2 / 16, across = Columns / waves_across / 16;
  template <int Extent, bool DepthIsInner>
  using PanelOf = Panel<Half, Extent, depth, DepthIsInner>;
  Fragment fragments[down][across] = {};

  WEFT_DEVICE explicit HalfEngine(f32 /*zero*/) {}

  static WEFT_DEVICE u32 wave() { return threadIdx.x / wave_lanes; }
  static WEFT_DEVICE int top(int i) { return (wave() / waves_across * down + i) * 16; }
  static WEFT_DEVICE int left(int j) { return (wave() % waves_across * across + j) * 16; }

  template <class A, class B, class Step>
  WEFT_DEVICE void multiply(A& a, B& b, Step /*step*/) {
    const int lane = threadIdx.x % wave_lanes;
    WEFT_UNROLL for (int k = 0; k < depth; k += 16) {
      decltype(Fragment::read(b, 0, 0, 0)) columns[across];
      WEFT_UNROLL for (int j = 0; j < across; ++j) columns[j] = Fragment::read(b, left(j), k, lane);
      WEFT_UNROLL for (int i = 0; i < down; ++i) {
        const auto rows = Fragment::read(a, top(i), k, lane);
        WEFT_UNROLL for (int j = 0; j < across; ++j)
          fragments[i][j].template add<Half>(rows, columns[j]);
      }
    }
  }

  template <class Visit>
  WEFT_DEVICE void for_each_sum(Visit visit) const {
    const int lane = threadIdx.x % wave_lanes;
    WEFT_UNROLL for (int i = 0; i < down; ++i) {
      WEFT_UNROLL for (int j = 0; j < across; ++j) {
        WEFT_UNROLL for (int at = 0; at < 256 / wave_lanes; ++at) {
          visit(top(i) + Fragment::row_of(lane, at), left(j) + Fragment::column_of(lane, at),
                fragments[i][j].sums[at / 4].at[at % 4]);
        }
      }
    }
  }
};
#else
template <class Half, int Rows, int Columns>
using HalfEngine = ScalarEngine<f32, f32, Rows, Columns>;
#endif

}  // namespace weft_kernels
