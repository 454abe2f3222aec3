// A fragment is a square of 16×16 values in the registers of one wave, laid out as that GPU's matrix
// instructions leave their sums. Each lane has `items` columns of `slots` rows, in runs of neighbours.
namespace weft_kernels {

struct Fragment {
#if defined(WEFT_MMA)
  static constexpr int slots = 2, items = 4, run = 2;
  // The bits in which the lanes of one row differ.
  static constexpr u32 sharers = 3;
  static WEFT_DEVICE u32 row(u32 lane, int slot) { return lane / 4 + slot * 8; }
  static WEFT_DEVICE u32 column(u32 lane, int item) { return item / 2 * 8 + lane % 4 * 2 + item % 2; }
#else
  // AMD's instructions give a lane one column. They are given their operands the other way round.
  static constexpr int slots = 1, items = 256 / wave_lanes;
#if defined(WEFT_WMMA)
  static constexpr int run = 2;
#else
  static constexpr int run = 4;
#endif
  static constexpr u32 sharers = wave_lanes - 16;
  static WEFT_DEVICE u32 row(u32 lane, int /*slot*/) { return lane % 16; }
  static WEFT_DEVICE u32 column(u32 lane, int item) {
    return (item / run * (wave_lanes / 16) + lane / 16) * run + item % run;
  }
#endif
};

template <class T>
struct Square { T at[Fragment::slots][Fragment::items]; };

// The rows of a panel from `row` on, at the depths from `k` on.
template <class P>
WEFT_DEVICE auto read_square(P& panel, u32 row, u32 k) {
  constexpr int run = P::depth_is_inner ? Fragment::run : 1;
  const u32 lane = pinned_thread() % wave_lanes;
  Square<typename P::Element> square;
  WEFT_UNROLL for (int slot = 0; slot < Fragment::slots; ++slot) {
    WEFT_UNROLL for (int item = 0; item < Fragment::items; item += run) {
      const auto pack =
          load_pack<run>(panel.at(row, k, Fragment::row(lane, slot), Fragment::column(lane, item)));
      WEFT_UNROLL for (int i = 0; i < run; ++i) square.at[slot][item + i] = pack.at[i];
    }
  }
  return square;
}

template <class Half>
WEFT_DEVICE u32 word_of(const Half* pair) { return pair[0].bits | u32(pair[1].bits) << 16; }

// The matrix instructions for operands of one type, if the GPU has any. `add` multiplies the rows of
// one square by those of another, along their columns. The first comes from registers or a panel, and
// the second from a panel.
template <class T>
struct MatrixUnit { static constexpr bool exists = false; };

#if defined(WEFT_MMA)
// An operand is four matrices of 8×8. The first has its upper and lower rows at the first eight
// depths, and then at the others. The second has both depths of its upper rows first, since an
// instruction takes those from neighbouring registers.
template <class Half>
struct HalfUnit {
  static constexpr bool exists = true;
  using Operand = Pack<u32, 4>;

  static WEFT_DEVICE Operand first(const Square<Half>& a) {
    return {word_of(a.at[0]), word_of(a.at[1]), word_of(a.at[0] + 2), word_of(a.at[1] + 2)};
  }
  template <class P>
  static WEFT_DEVICE Operand first(P& panel, u32 row, u32 k) {
    return read(panel, row, k, own_lane() & 8, own_lane() / 16 * 8);
  }
  template <class P>
  static WEFT_DEVICE Operand second(P& panel, u32 row, u32 k) {
    return read(panel, row, k, own_lane() / 16 * 8, own_lane() & 8);
  }
  // Each eight lanes give the corner of one matrix.
  template <class P>
  static WEFT_DEVICE Operand read(P& panel, u32 top, u32 first, u32 row, u32 k) {
    (P::depth_is_inner ? row : k) += own_lane() % 8;
    return load_matrices<!P::depth_is_inner>(panel.at(top, first, row, k));
  }

  static WEFT_DEVICE void add(Square<f32>& sums, const Operand& a, const Operand& b) {
    add_half(sums, 0, a, b.at[0], b.at[1]);
    add_half(sums, 1, a, b.at[2], b.at[3]);
  }
  // To the left or the right eight columns.
  static WEFT_DEVICE void add_half(Square<f32>& sums, int side, const Operand& a, u32 b0, u32 b1) {
    Pack<f32, 4> c;
    WEFT_UNROLL for (int i = 0; i < 4; ++i) c.at[i] = sums.at[i / 2][2 * side + i % 2];
    mma_16x8<Half>(a, b0, b1, c);
    WEFT_UNROLL for (int i = 0; i < 4; ++i) sums.at[i / 2][2 * side + i % 2] = c.at[i];
  }
};

// The instruction wants a lane to have depths t and t + 4. It gets 2t and 2t + 1 of both operands,
// which is the same sum.
template <>
struct MatrixUnit<f32> {
  static constexpr bool exists = true;
  using Operand = Square<u32>;

  static WEFT_DEVICE Operand first(const Square<f32>& a) {
    Operand rounded;
    WEFT_UNROLL for (int i = 0; i < 8; ++i) rounded.at[i / 4][i % 4] = to_tf32(a.at[i / 4][i % 4]);
    return rounded;
  }
  template <class P>
  static WEFT_DEVICE Operand first(P& panel, u32 row, u32 k) { return first(read_square(panel, row, k)); }
  template <class P>
  static WEFT_DEVICE Operand second(P& panel, u32 row, u32 k) { return first(panel, row, k); }

  static WEFT_DEVICE void add(Square<f32>& sums, const Operand& a, const Operand& b) {
    WEFT_UNROLL for (int k = 0; k < 4; k += 2) {
      const Pack<u32, 4> rows{a.at[0][k], a.at[1][k], a.at[0][k + 1], a.at[1][k + 1]};
      WEFT_UNROLL for (int side = 0; side < 2; ++side)
        HalfUnit<f32>::add_half(sums, side, rows, b.at[side][k], b.at[side][k + 1]);
    }
  }
};
#elif defined(WEFT_MFMA)
// Operands are laid out as the sums are.
template <class Half>
struct HalfUnit {
  static constexpr bool exists = true;
  using Operand = Pack<Half, 4>;

  static WEFT_DEVICE Operand first(const Square<Half>& a) { return same_bits<Operand>(a); }
  template <class P>
  static WEFT_DEVICE Operand first(P& panel, u32 row, u32 k) { return first(read_square(panel, row, k)); }
  template <class P>
  static WEFT_DEVICE Operand second(P& panel, u32 row, u32 k) { return first(panel, row, k); }

  static WEFT_DEVICE void add(Square<f32>& sums, const Operand& a, const Operand& b) {
    Pack<f32, 4> c = same_bits<Pack<f32, 4>>(sums);
    mfma_16x16x16(b, a, c);
    sums = same_bits<Square<f32>>(c);
  }
};
#elif defined(WEFT_WMMA)
// Lanes l and l + 16 both have the whole of an operand's row l.
template <class Half>
struct HalfUnit {
  static constexpr bool exists = true;
  using Operand = Pack<u32, 8>;

  static WEFT_DEVICE Operand first(const Square<Half>& a) {
    Operand whole;
    WEFT_UNROLL for (int i = 0; i < 8; i += 2) {
      const u32 own = word_of(a.at[0] + i), other = shuffle_word(own, 16);
      whole.at[i] = own_lane() < 16 ? own : other;
      whole.at[i + 1] = own_lane() < 16 ? other : own;
    }
    return whole;
  }
  template <class P>
  static WEFT_DEVICE Operand read_row(P& panel, u32 row, u32 k) {
    constexpr int run = P::depth_is_inner ? 8 : 1;
    Pack<Half, run> runs[16 / run];
    WEFT_UNROLL for (int i = 0; i < 16 / run; ++i) runs[i] = load_pack<run>(panel.at(row, k + i * run));
    Operand whole;
    __builtin_memcpy(&whole, runs, sizeof whole);
    return whole;
  }
  template <class P>
  static WEFT_DEVICE Operand first(P& panel, u32 row, u32 k) {
    return read_row(panel, row + pinned_lane() % 16, k);
  }
  // The instruction gives a lane every other sum. With these rows exchanged, it has pairs.
  template <class P>
  static WEFT_DEVICE Operand second(P& panel, u32 row, u32 k) {
    const u32 lane = pinned_lane();
    return read_row(panel, row + (lane & 12) + (lane & 1) * 2 + (lane >> 1 & 1), k);
  }

  static WEFT_DEVICE void add(Square<f32>& sums, const Operand& a, const Operand& b) {
    Pack<f32, 8> c = same_bits<Pack<f32, 8>>(sums);
    wmma_16x16x16<Half>(b, a, c);
    sums = same_bits<Square<f32>>(c);
  }
};
#endif

#if defined(WEFT_MMA) || defined(WEFT_MFMA) || defined(WEFT_WMMA)
template <> struct MatrixUnit<f16> : HalfUnit<f16> {};
template <> struct MatrixUnit<bf16> : HalfUnit<bf16> {};
#endif

}  // namespace weft_kernels
