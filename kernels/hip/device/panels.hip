// Panels of a product's operands in shared memory, and the pipeline that fills them ahead of use.
namespace weft_kernels {

// Each line is in chunks of 16 bytes, which lie in an order of that line's own. So the same chunk of
// neighbouring lines is in different banks, with no padding.
template <class T, int Rows, int Depth, bool DepthIsInner, bool IsReadByLines = false>
struct alignas(16) Panel {
  using Element = T;
  // The same bytes, for a product in which rows and depth change places.
  using Turned = Panel<T, Depth, Rows, !DepthIsInner, IsReadByLines>;
  static constexpr bool depth_is_inner = DepthIsInner;
  static constexpr int rows = Rows, depth = Depth, length = DepthIsInner ? Depth : Rows;
  static constexpr int chunk = 16 / sizeof(T), chunks = length / chunk;
  T elements[Rows * Depth];

  // Eight lines in a row get eight different chunks of the banks. Four lines that are 1, 2 or 4
  // apart get four different pairs of chunks, which TF32 and transposing stores need. Where a wave
  // reads one line at a time, only those stores matter, and `chunk` lines in a row share an order.
  static WEFT_DEVICE u32 shuffle_of(u32 line) {
    const u32 odd = line >> 2 & 1;
    if constexpr (IsReadByLines) return line / chunk * 2 % (chunks < 8 ? chunks : 8);
    else if constexpr (chunks % 8 == 0) return ((line ^ line >> 2) & 3) << 1 | odd;
    else if constexpr (chunks % 4 == 0) return ((line ^ line >> 1) & 2) | odd;
    else return odd;
  }
  // MFMA reads half a chunk from each of 16 lines, so the later eight have their halves exchanged.
  static WEFT_DEVICE u32 exchange_of(u32 line) {
#if defined(WEFT_MFMA)
    if constexpr (sizeof(T) == 2) return line >> 1 & 4;
#endif
    return 0;
  }

  WEFT_DEVICE T* at(u32 row, u32 k) {
    const u32 line = DepthIsInner ? row : k, along = DepthIsInner ? k : row;
    return &elements[line * length + (along ^ (shuffle_of(line) * chunk + exchange_of(line)))];
  }

  // In the square whose corner is at `top` and `first`, which are multiples of 16. Written so, all of
  // a lane's places are a few addresses and constant offsets.
  WEFT_DEVICE T* at(u32 top, u32 first, u32 row, u32 k) {
    static_assert(!IsReadByLines);
    const u32 lines = DepthIsInner ? top : first, along = DepthIsInner ? first : top;
    const u32 shuffled = along % (8 * chunk);
    (DepthIsInner ? k : row) += shuffled;
    return at(row, k) + lines * length + (along - shuffled);
  }

  // Of neighbours in a line. It stores words, or the compiler would take halves apart.
  template <int Width>
  WEFT_DEVICE void put(u32 row, u32 k, const Pack<T, Width>& pack) {
    using Words = Either<(sizeof(pack) < 4), T, Pack<u32, (sizeof(pack) + 3) / 4>>;
    Words words = same_bits<Words>(pack);
    T* to = at(row, k);
    if constexpr (sizeof(T) == 2 && Width == 8) {
      const u32 moved = exchange_of(DepthIsInner ? row : k);
      if (moved != 0) words = {words.at[2], words.at[3], words.at[0], words.at[1]};
      to -= moved;
    }
    *reinterpret_cast<Words*>(to) = words;
  }

  WEFT_DEVICE Turned& turned() { return *reinterpret_cast<Turned*>(this); }
};

// The rows or the columns: how many there are and a tile has, and how their operand is fetched. One
// that `IsLocated` has a function that gives a vector's address, or null; any other fills a vector.
template <u64 Extent, int Tile, int Width, bool AlongDepth, bool IsLocated>
struct Side {
  static constexpr u64 extent = Extent, tiles = (Extent + Tile - 1) / Tile;
  static constexpr int tile = Tile, width = Width;
  static constexpr bool along_depth = AlongDepth, is_located = IsLocated;
};

// Lets the compiler drop the tests of an address that is known to be one.
template <class T>
WEFT_DEVICE const T* located(const T* address) {
  __builtin_assume(address != nullptr);
  return address;
}

// A thread's part of one panel, on its way from global to shared memory. It passes through registers
// unless the GPU can copy it as it is.
template <class Operand, class S, class P, u64 Terms>
struct Feed {
  using Vector = Pack<Operand, S::width>;
  static constexpr int total = S::tile * P::depth / S::width;
  static constexpr int count = (total + block_threads - 1) / block_threads;
  static constexpr int per_line = (S::along_depth ? P::depth : S::tile) / S::width;
  static constexpr bool is_as_fetched =
      is_same<typename P::Element, Operand> && P::depth_is_inner == S::along_depth;
#if defined(WEFT_MMA)
  static constexpr bool is_copied = S::is_located && is_as_fetched;
#else
  static constexpr bool is_copied = false;
#endif
  Vector vectors[count];

  template <class Visit>
  WEFT_DEVICE void for_each_vector(u32 thread, Visit visit) {
    WEFT_UNROLL for (int i = 0; i < count; ++i) {
      const u32 number = i * block_threads + thread;
      const u32 line = number / per_line, along = number % per_line * S::width;
      if (total % block_threads == 0 || number < total)
        visit(S::along_depth ? line : along, S::along_depth ? along : line, vectors[i]);
    }
  }

  // `any` is an address in the operand, if it is located. The padding is then 0.
  template <class U, class Fetch>
  WEFT_DEVICE void start(P& panel, U batch, U first_row, U first_term, Operand padding, Fetch fetch,
                         const void* any) {
    for_each_vector(threadIdx.x, [&](u32 row, u32 k, Vector& vector) {
      const bool is_inside = (S::extent % S::tile == 0 || first_row + row < U(S::extent)) &&
                             (Terms % P::depth == 0 || first_term + k < U(Terms));
      WEFT_UNROLL for (Operand& element : vector.at) element = padding;
      if constexpr (S::is_located) {
        const Operand* const from =
            is_inside ? fetch(batch, first_row + row, first_term + k) : nullptr;
        if constexpr (is_copied) copy_async(panel.at(row, k), from, any);
        else if (from != nullptr) vector = load_pack<S::width>(from);
      } else if (is_inside) {
        fetch(batch, first_row + row, first_term + k, vector);
      }
    });
  }

  WEFT_DEVICE void land(P& panel) {
    if constexpr (!is_copied) for_each_vector(pinned_thread(), [&](u32 row, u32 k, Vector& vector) {
      if constexpr (is_as_fetched) {
        panel.put(row, k, vector);
      } else {
        WEFT_UNROLL for (int i = 0; i < S::width; ++i) {
          auto* const to = S::along_depth ? panel.at(row, k + i) : panel.at(row + i, k);
          if constexpr (is_same<typename P::Element, Operand>) *to = vector.at[i];
          else *to = decode(vector.at[i]);
        }
      }
    });
  }
};

#if !defined(WEFT_MMA)
WEFT_DEVICE void end_copy_group() {}
template <int Left> WEFT_DEVICE void wait_for_copies() {}
#endif

// Calls `use(turn, panels)` for each turn, while the panels of the next `Stages - 1` are on their way.
// One barrier a turn is enough: it both ends the last use of a set, and publishes the next.
template <int Stages, class Panels, class U, class Start, class Land, class Use>
WEFT_DEVICE void pipeline(void* shared, U first, U end, Start start, Land land, Use use) {
  Panels* const sets = static_cast<Panels*>(shared);
  WEFT_UNROLL for (int stage = 0; stage < Stages - 1; ++stage) {
    if (first + stage < end) {
      start(first + stage, sets[stage]);
      land(sets[stage]);
    }
    end_copy_group();
  }
  u32 ready = 0, vacant = Stages - 1;
  _Pragma("unroll 1") for (U turn = first; turn < end; ++turn) {
    wait_for_copies<Stages - 2>();
    __syncthreads();
    const bool has_next = turn + (Stages - 1) < end;
    if (has_next) start(turn + (Stages - 1), sets[vacant]);
    end_copy_group();
    use(turn, sets[ready]);
    if (has_next) land(sets[vacant]);
    vacant = ready;
    ready = ready == Stages - 1 ? 0 : ready + 1;
  }
  __syncthreads();
}

}  // namespace weft_kernels
