// The vendors' instructions, with the layouts that their manuals give: the PTX ISA for `ldmatrix`,
// `mma` and `cp.async`, the CDNA 2 ISA for V_MFMA_F32_16X16X16F16, and the RDNA 3 ISA for
// V_WMMA_F32_16X16X16_F16.

// The wave's values of one type.
template <class T>
struct Shown {
  UNMETERED explicit Shown(const T& own) {
    static_assert(sizeof(T) <= sizeof(emulation::Slot));
    emulation::Slot slot;
    __builtin_memcpy(slot.bytes, &own, sizeof(T));
    slots = machine->exchange(slot);
  }
  UNMETERED const T& operator[](int lane) const { return *reinterpret_cast<const T*>(slots[lane].bytes); }
  const emulation::Slot* slots;
};

inline u32 word_of_lane(u32 word, u32 lane) {
  if (lane >= wave_lanes) __builtin_trap();
  return Shown(word)[lane];
}
inline u32 shuffle_word(u32 word, int distance) { return word_of_lane(word, own_lane() ^ distance); }

inline f32 from_half(f16 value) { return same_bits<_Float16>(value); }
inline f16 to_half(f32 value) { return same_bits<f16>(_Float16(value)); }
// To the nearest, and of two the even one.
inline bf16 to_bf16(f32 value) {
  const u32 bits = same_bits<u32>(value), rest = bits & 0xffff;
  if (value != value) return {0x7fff};
  return {u16((bits >> 16) + (rest > 0x8000 || (rest == 0x8000 && (bits & 0x10000) != 0)))};
}
// To the nearest with 10 bits of mantissa, and of two the one further from 0.
inline u32 to_tf32(f32 value) {
  return value != value ? 0x7fffe000 : (same_bits<u32>(value) + 0x1000) & 0xffffe000;
}

// Element `at` of some registers.
template <class T>
UNMETERED f32 element_of(const void* registers, int at) {
  if constexpr (is_same<T, f16>) return static_cast<const _Float16*>(registers)[at];
  union { u32 bits; f32 value; } wide;
  if constexpr (is_same<T, bf16>) wide.bits = u32(static_cast<const u16*>(registers)[at]) << 16;
  else wide.bits = static_cast<const u32*>(registers)[at] & 0xffffe000;
  return wide.value;
}

// A[i][k] is item k % 4 of lane i + 16 * (k / 4), and B[k][j] likewise. D[i][j] is item i % 4 of lane
// j + 16 * (i / 4).
template <class Half>
UNMETERED void mfma_16x16x16(Pack<Half, 4> a, Pack<Half, 4> b, Pack<f32, 4>& sums) {
  static_assert(sizeof(Half) == 2 && wave_lanes == 32 * sizeof(Half));
  struct Operands { f32 a[4], b[4]; } own;
  for (int i = 0; i < 4; ++i) {
    own.a[i] = element_of<Half>(&a, i);
    own.b[i] = element_of<Half>(&b, i);
  }
  const auto* const wave = Shown(own).slots;
  const int lane = threadIdx.x % wave_lanes;
  for (int item = 0; item < 4; ++item) {
    const int i = lane / 16 * 4 + item, j = lane % 16;
    for (int k = 0; k < 16; ++k) {
      sums.at[item] += ((const Operands*)&wave[i + 16 * (k / 4)])->a[k % 4] *
                       ((const Operands*)&wave[j + 16 * (k / 4)])->b[k % 4];
    }
  }
  machine->matrix_terms += 4 * 16;
}

// Lanes i and i + 16 both have A's row i and B's column i. D[i][j] is item i / 2 of lane
// j + 16 * (i % 2).
template <class Half>
UNMETERED void wmma_16x16x16(const Pack<u32, 8>& a, const Pack<u32, 8>& b, Pack<f32, 8>& sums) {
  static_assert(sizeof(Half) == 2 && wave_lanes == 16 * sizeof(Half));
  struct Operands { Pack<u32, 8> a, b; };
  const Shown wave(Operands{a, b});
  const int lane = threadIdx.x % wave_lanes;
  if (__builtin_memcmp(&wave[lane], &wave[lane ^ 16], sizeof(Operands)) != 0) __builtin_trap();
  for (int item = 0; item < 8; ++item) {
    const void *const row = &wave[2 * item + lane / 16].a, *const column = &wave[lane % 16].b;
    for (int k = 0; k < 16; ++k) sums.at[item] += element_of<Half>(row, k) * element_of<Half>(column, k);
  }
  machine->matrix_terms += 8 * 16;
}

// The banks serve each of the four matrices in a pass of its own, as they would eight lanes' vectors.
template <bool Transposes>
UNMETERED Pack<u32, 4> load_matrices(const void* row) {
  meter(row, 16, false, __builtin_return_address(0));
  const Shown rows(static_cast<const Pack<u16, 8>*>(row));
  const int lane = threadIdx.x % wave_lanes;
  Pack<u32, 4> registers = {};
  for (int matrix = 0; matrix < 4; ++matrix) {
    for (int half = 0; half < 2; ++half) {
      const int i = lane / 4, j = lane % 4 * 2 + half;
      const u16 bits = Transposes ? rows[8 * matrix + j]->at[i] : rows[8 * matrix + i]->at[j];
      registers.at[matrix] |= u32(bits) << 16 * half;
    }
  }
  return registers;
}

// A group of four lanes has a row of A or a column of B. Each of its lanes has one register's depths
// in the first half of them, and as many in the second.
template <class T>
UNMETERED void mma_16x8(const Pack<u32, 4>& a, u32 b0, u32 b1, Pack<f32, 4>& c) {
  static_assert(wave_lanes == 32 || sizeof(T) == 0);
  constexpr int each = 4 / sizeof(T), half = 4 * each;
  struct Operands { f32 a[4][each], b[2][each]; } own;
  for (int i = 0; i < each; ++i) {
    for (int part = 0; part < 4; ++part) own.a[part][i] = element_of<T>(&a.at[part], i);
    own.b[0][i] = element_of<T>(&b0, i);
    own.b[1][i] = element_of<T>(&b1, i);
  }
  const auto* const wave = Shown(own).slots;
  const int lane = threadIdx.x % wave_lanes;
  for (int item = 0; item < 4; ++item) {
    const int i = lane / 4 + (item < 2 ? 0 : 8), j = lane % 4 * 2 + item % 2;
    for (int k = 0; k < 2 * half; ++k) {
      const int holder = k % half / each;
      c.at[item] += ((const Operands*)&wave[i % 8 * 4 + holder])->a[i / 8 + k / half * 2][k % each] *
                    ((const Operands*)&wave[j * 4 + holder])->b[k / half][k % each];
    }
  }
  machine->matrix_terms += 4 * 2 * half;
}

#if defined(WEFT_MMA)
// A copy spoils its target as it starts, and fills it only when it is waited for.
struct Copies {
  struct Copy { void* to; const void* from; int group; } waiting[64];
  int count, groups;
};
static Copies copies_of_threads[block_threads];

// The module's own memory, which is where its shared arrays are.
extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[], _end[];

UNMETERED inline void copy_async(void* to, const void* from, const void* any) {
  if (u64(any) >= u64(__ehdr_start) && u64(any) < u64(_end)) __builtin_trap();
  Copies& copies = copies_of_threads[threadIdx.x];
  if (copies.count == 64 || any == nullptr || (u64(to) | u64(from)) % 16 != 0) __builtin_trap();
  meter(to, 16, true, __builtin_return_address(0));
  if (from != nullptr) meter(from, 16, false, nullptr);
  __builtin_memset(to, 0xff, 16);
  copies.waiting[copies.count++] = {to, from, copies.groups};
}
UNMETERED inline void end_copy_group() { ++copies_of_threads[threadIdx.x].groups; }

template <int Left>
UNMETERED void wait_for_copies() {
  Copies& copies = copies_of_threads[threadIdx.x];
  int kept = 0;
  for (int i = 0; i < copies.count; ++i) {
    const Copies::Copy copy = copies.waiting[i];
    if (copy.group >= copies.groups - Left) copies.waiting[kept++] = copy;
    else *(Pack<u32, 4>*)copy.to = copy.from != nullptr ? *(const Pack<u32, 4>*)copy.from : Pack<u32, 4>{};
  }
  copies.count = kept;
}
#endif
