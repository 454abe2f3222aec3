// The vendors' instructions, with the layouts that their manuals give: the PTX ISA for `ldmatrix`
// and `mma.m16n8k16`, and the CDNA 2 ISA for V_MFMA_F32_16X16X16F16.

// The wave's values of one type.
template <class T>
struct Shown {
  explicit Shown(const T& own) {
    static_assert(sizeof(T) <= sizeof(emulation::Slot));
    emulation::Slot slot;
    __builtin_memcpy(slot.bytes, &own, sizeof(T));
    slots = machine->exchange(slot);
  }
  const T& operator[](int lane) const { return *reinterpret_cast<const T*>(slots[lane].bytes); }
  const emulation::Slot* slots;
};

inline int own_lane() { return threadIdx.x % wave_lanes; }
inline u32 shuffle_word(u32 word, int distance) {
  if (distance >= wave_lanes) __builtin_trap();
  return Shown(word)[own_lane() ^ distance];
}
inline f32 from_half(f16 value) { return same_bits<_Float16>(value); }
inline f16 to_half(f32 value) { return same_bits<f16>(_Float16(value)); }

template <class Half>
f32 widened(u16 bits) {
  return is_same<Half, f16> ? from_half({bits}) : same_bits<f32>(u32(bits) << 16);
}

template <class Half>
void mfma_16x16x16(Pack<Half, 4> a, Pack<Half, 4> b, Pack<f32, 4>& sums) {
  static_assert(sizeof(Half) == 2 && wave_lanes == 32 * sizeof(Half));
  struct Operands { f32 a[4], b[4]; } own;
  for (int i = 0; i < 4; ++i) {
    own.a[i] = widened<Half>(a.at[i].bits);
    own.b[i] = widened<Half>(b.at[i].bits);
  }
  const Shown wave(own);
  // A[i][k] is item k % 4 of lane i + 16 * (k / 4), and B[k][j] likewise. D[i][j] is item i % 4 of
  // lane j + 16 * (i / 4).
  for (int item = 0; item < 4; ++item) {
    const int i = own_lane() / 16 * 4 + item, j = own_lane() % 16;
    for (int k = 0; k < 16; ++k)
      sums.at[item] += wave[i + 16 * (k / 4)].a[k % 4] * wave[j + 16 * (k / 4)].b[k % 4];
  }
}

template <bool Transposes>
Pack<u32, 4> load_matrices(const void* row) {
  const Shown rows(static_cast<const Pack<u16, 8>*>(row));
  Pack<u32, 4> registers = {};
  for (int matrix = 0; matrix < 4; ++matrix) {
    for (int half = 0; half < 2; ++half) {
      const int i = own_lane() / 4, j = own_lane() % 4 * 2 + half;
      const u16 bits = Transposes ? rows[8 * matrix + j]->at[i] : rows[8 * matrix + i]->at[j];
      registers.at[matrix] |= u32(bits) << 16 * half;
    }
  }
  return registers;
}

template <class Half>
void mma_16x8x16(const Pack<u32, 4>& a, u32 b0, u32 b1, Pack<f32, 4>& c) {
  static_assert(sizeof(Half) == 2 && wave_lanes == 16 * sizeof(Half));
  struct Operands { u32 a[4], b[2]; };
  const Shown wave(Operands{{a.at[0], a.at[1], a.at[2], a.at[3]}, {b0, b1}});
  for (int item = 0; item < 4; ++item) {
    const int i = own_lane() / 4 + (item < 2 ? 0 : 8), j = own_lane() % 4 * 2 + item % 2;
    for (int k = 0; k < 16; ++k) {
      // The group of four lanes is the row of A or the column of B; the lane in it has two depths.
      const u32 of_a = wave[i % 8 * 4 + k % 8 / 2].a[i / 8 + k / 8 * 2];
      const u32 of_b = wave[j * 4 + k % 8 / 2].b[k / 8];
      c.at[item] += widened<Half>(of_a >> k % 2 * 16) * widened<Half>(of_b >> k % 2 * 16);
    }
  }
}
