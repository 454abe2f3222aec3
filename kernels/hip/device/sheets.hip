// A sheet is a block's rows of one value, in registers: `sheet[slot][item]` in each thread. A layout
// says which row a slot is and which column an item, and in which bits of their numbers, `sharers`,
// the threads that have the same rows differ. A value with no columns is the same in all of those.
namespace weft_kernels {

// A team of neighbours takes each row, in vectors.
template <int Team, int Width, int Rows>
struct TeamLayout {
  static constexpr int teams = block_threads / Team, slots = (Rows + teams - 1) / teams;
  static constexpr u32 sharers = Team - 1;
  template <int Columns>
  static constexpr int items = (Columns + Team * Width - 1) / (Team * Width) * Width;

  static WEFT_DEVICE u32 row(u32 thread, int slot) { return slot * teams + thread / Team; }
  static WEFT_DEVICE u32 column(u32 thread, int item) {
    return (item / Width * Team + thread % Team) * Width + item % Width;
  }
};

// Each wave has whole rows of fragments, so a product's sums are the next one's operand as they are.
template <int Rows>
struct FragmentLayout {
  static constexpr int down = Rows / 16 / (block_threads / wave_lanes);
  static constexpr int slots = down * Fragment::slots;
  static constexpr u32 sharers = Fragment::sharers;
  template <int Columns>
  static constexpr int items = (Columns + 15) / 16 * Fragment::items;

  static WEFT_DEVICE u32 row(u32 thread, int slot) {
    return (thread / wave_lanes * down + slot / Fragment::slots) * 16 +
           Fragment::row(thread % wave_lanes, slot % Fragment::slots);
  }
  static WEFT_DEVICE u32 column(u32 thread, int item) {
    return item / Fragment::items * 16 + Fragment::column(thread % wave_lanes, item % Fragment::items);
  }
};

// Gives every thread the fold of those whose numbers differ from its own only in these bits.
template <u32 Bits, class T, class Fold>
WEFT_DEVICE T fold_threads(T value, Fold fold, void* shared) {
  WEFT_UNROLL for (u32 bit = 1; bit < block_threads; bit *= 2) {
    if ((Bits & bit) != 0) value = fold(value, partner_value(value, bit, shared));
  }
  return value;
}

// The fold of a vector of columns over all of the block's rows.
template <class Layout, int Width, class T, int Items, class Fold>
WEFT_DEVICE Pack<T, Width> fold_rows(const T (&sheet)[Layout::slots][Items], int item, Fold fold,
                                     void* shared) {
  const auto fold_vectors = [&](Pack<T, Width> a, const Pack<T, Width>& b) {
    WEFT_UNROLL for (int i = 0; i < Width; ++i) a.at[i] = fold(a.at[i], b.at[i]);
    return a;
  };
  Pack<T, Width> total, own;
  WEFT_UNROLL for (int slot = 0; slot < Layout::slots; ++slot) {
    WEFT_UNROLL for (int i = 0; i < Width; ++i) own.at[i] = sheet[slot][item + i];
    total = slot == 0 ? own : fold_vectors(total, own);
  }
  return fold_threads<~Layout::sharers>(total, fold_vectors, shared);
}

template <class T, int Slots, int Items>
WEFT_DEVICE void fill_sheet(T (&sheet)[Slots][Items], T value) {
  WEFT_UNROLL for (int i = 0; i < Slots * Items; ++i) sheet[i / Items][i % Items] = value;
}

template <class T, int Slots, int Items>
WEFT_DEVICE Square<T> square_of(const T (&sheet)[Slots][Items], int down, int across) {
  Square<T> square;
  WEFT_UNROLL for (int i = 0; i < Fragment::slots * Fragment::items; ++i) {
    const int slot = i / Fragment::items, item = i % Fragment::items;
    square.at[slot][item] = sheet[down * Fragment::slots + slot][across * Fragment::items + item];
  }
  return square;
}

template <class T, int Slots, int Items>
WEFT_DEVICE void put_square(T (&sheet)[Slots][Items], int down, int across, const Square<T>& square) {
  WEFT_UNROLL for (int i = 0; i < Fragment::slots * Fragment::items; ++i) {
    const int slot = i / Fragment::items, item = i % Fragment::items;
    sheet[down * Fragment::slots + slot][across * Fragment::items + item] = square.at[slot][item];
  }
}

template <class Layout, class Sums, class T, int Items, class P>
WEFT_DEVICE void multiply_by_matrices(Sums& sums, const T (&a)[Layout::slots][Items], P& b) {
  using Unit = MatrixUnit<T>;
  WEFT_UNROLL for (int k = 0; k < P::depth / 16; ++k) {
    typename Unit::Operand rows[Layout::down];
    WEFT_UNROLL for (int i = 0; i < Layout::down; ++i) rows[i] = Unit::first(square_of(a, i, k));
    WEFT_UNROLL for (int j = 0; j < P::rows / 16; ++j) {
      const auto columns = Unit::second(b, 16 * j, 16 * k);
      WEFT_UNROLL for (int i = 0; i < Layout::down; ++i) {
        Square<f32> square = square_of(sums, i, j);
        Unit::add(square, rows[i], columns);
        put_square(sums, i, j, square);
      }
    }
  }
}

// For 16 depths from `first` on. The lanes of a row show each other their values in turn.
template <class Layout, class Sums, class P>
WEFT_DEVICE void add_scalar_products(Sums& sums, const f32 (&a)[Layout::slots][Fragment::items], P& b,
                                     u32 first) {
  constexpr u32 step = Layout::sharers & -Layout::sharers;
  constexpr int run = Fragment::run, deep = P::depth_is_inner ? run : 1, wide = run / deep;
  _Pragma("unroll 1") for (u32 sharer = 0; sharer <= Layout::sharers; sharer += step) {
    WEFT_UNROLL for (int k = 0; k < Fragment::items; k += deep) {
      const u32 own = pinned_lane(), lane = (own & ~Layout::sharers) | sharer;
      f32 rows[Layout::slots][deep];
      WEFT_UNROLL for (int i = 0; i < Layout::slots * deep; ++i) {
        const u32 shown = same_bits<u32>(a[i / deep][k + i % deep]);
        rows[i / deep][i % deep] = same_bits<f32>(word_of_lane(shown, lane));
      }
      WEFT_UNROLL for (int j = 0; j < Layout::template items<P::rows>; j += wide) {
        const auto pack = load_pack<run>(b.at(Layout::column(own, j), first + Fragment::column(lane, k)));
        WEFT_UNROLL for (int i = 0; i < Layout::slots * run; ++i) {
          f32& sum = sums[i / run][j + i % run % wide];
          sum = fma(rows[i / run][i % run % deep], decode(pack.at[i % run]), sum);
          if (i % run % deep == deep - 1) pin(sum);
        }
      }
    }
  }
}

// Written out, its loops would take long to compile. Registers can't be indexed, so each turn selects
// its own.
template <class Layout, class Sums, class T, int Items, class P>
WEFT_DEVICE void multiply_by_scalars(Sums& sums, const T (&a)[Layout::slots][Items], P& b) {
  _Pragma("unroll 1") for (int turn = 0; turn < P::depth / 16; ++turn) {
    f32 chosen[Layout::slots][Fragment::items] = {};
    WEFT_UNROLL for (int i = 0; i < Layout::slots * Items; ++i) {
      const f32 value = decode(a[i / Items][i % Items]);
      f32& to = chosen[i / Items][i % Fragment::items];
      to = i % Items / Fragment::items == turn ? value : to;
    }
    add_scalar_products<Layout>(sums, chosen, b, 16 * turn);
  }
}

// Adds the product of a sheet's first `depth` columns and a panel, which has zeros beyond them.
template <class Layout, bool WantsMatrices, class Sums, class T, int Items, class P, class I>
WEFT_DEVICE void multiply_sheet(Sums& sums, const T (&sheet)[Layout::slots][Items], P& panel, I depth) {
  T a[Layout::slots][Items];
  WEFT_UNROLL for (int i = 0; i < Layout::slots * Items; ++i) {
    const bool is_inside = depth >= P::depth || I(Layout::column(threadIdx.x, i % Items)) < depth;
    a[i / Items][i % Items] = is_inside ? sheet[i / Items][i % Items] : T{};
  }
  if constexpr (WantsMatrices && MatrixUnit<T>::exists) multiply_by_matrices<Layout>(sums, a, panel);
  else multiply_by_scalars<Layout>(sums, a, panel);
}

}  // namespace weft_kernels
