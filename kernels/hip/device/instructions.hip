// All that differs between the vendors: the wave's width, shuffles, halves and matrix instructions.
#if !defined(WEFT_WAVE) && defined(__AMDGCN_WAVEFRONT_SIZE)
#define WEFT_WAVE __AMDGCN_WAVEFRONT_SIZE
#elif !defined(WEFT_WAVE) && defined(__GFX9__)
#define WEFT_WAVE 64
#elif !defined(WEFT_WAVE)
#define WEFT_WAVE 32
#endif
#if defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
#define WEFT_MFMA
#elif WEFT_WAVE == 32 && (defined(__gfx1100__) || defined(__gfx1101__) || defined(__gfx1102__) || \
                          defined(__gfx1103__) || defined(__gfx1150__) || defined(__gfx1151__))
#define WEFT_WMMA
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define WEFT_MMA
#endif

namespace weft_kernels {

constexpr int wave_lanes = WEFT_WAVE;
WEFT_DEVICE u32 own_lane() { return threadIdx.x % wave_lanes; }
WEFT_DEVICE u32 own_wave() { return threadIdx.x / wave_lanes; }

// Has a value be ready here, and hides where it came from. Without this, AMD's compiler computes
// every operand's address ahead of a loop, or keeps all operands until the sums are next used, and
// runs out of registers.
template <class T>
WEFT_DEVICE void pin(T& value) {
#if defined(__HIP__)
  asm volatile("" : "+v"(value) : : "memory");
#endif
}

WEFT_DEVICE u32 pinned_lane() {
  u32 thread = threadIdx.x;
  pin(thread);
  return thread % wave_lanes;
}

// On NVIDIA too, where addresses are many and each is used once in a turn of a loop.
WEFT_DEVICE u32 pinned_thread() {
  u32 thread = threadIdx.x;
#if defined(__CUDA_ARCH__) && !defined(WEFT_INSTRUCTIONS)
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
#endif
  pin(thread);
  return thread % block_threads;
}

#if defined(WEFT_INSTRUCTIONS)
// Any other compiler brings its own.
#include WEFT_INSTRUCTIONS
#elif defined(__HIP__)
#pragma clang fp contract(off)

WEFT_DEVICE u32 shuffle_word(u32 word, int distance) { return __shfl_xor(i32(word), distance); }
WEFT_DEVICE u32 word_of_lane(u32 word, u32 lane) { return __shfl(i32(word), lane); }
WEFT_DEVICE f32 from_half(f16 value) { return same_bits<_Float16>(value); }
WEFT_DEVICE f16 to_half(f32 value) {
  // Or the compiler would join this to the op before it, and round once where the CPU does twice.
  asm("" : "+v"(value));
  return same_bits<f16>(_Float16(value));
}

template <class T, int Width>
using Vector = T __attribute__((ext_vector_type(Width)));

#if defined(WEFT_MFMA)
template <class Half>
WEFT_DEVICE void mfma_16x16x16(Pack<Half, 4> a, Pack<Half, 4> b, Pack<f32, 4>& sums) {
  Vector<f32, 4> c = same_bits<Vector<f32, 4>>(sums);
  if constexpr (is_same<Half, f16>) {
#if defined(__gfx90a__)
    // Its instruction for halves takes subnormals, which begin at 6e-5, as 0.
    WEFT_UNROLL for (int i = 0; i < 4; ++i) {
      c = __builtin_amdgcn_mfma_f32_16x16x4f32(from_half(a.at[i]), from_half(b.at[i]), c, 0, 0, 0);
    }
#else
    c = __builtin_amdgcn_mfma_f32_16x16x16f16(same_bits<Vector<_Float16, 4>>(a),
                                              same_bits<Vector<_Float16, 4>>(b), c, 0, 0, 0);
#endif
  } else {
    c = __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(same_bits<Vector<i16, 4>>(a), same_bits<Vector<i16, 4>>(b),
                                                  c, 0, 0, 0);
  }
  sums = same_bits<Pack<f32, 4>>(c);
}
#elif defined(WEFT_WMMA)
template <class Half>
WEFT_DEVICE void wmma_16x16x16(const Pack<u32, 8>& a, const Pack<u32, 8>& b, Pack<f32, 8>& sums) {
  Vector<f32, 8> c = same_bits<Vector<f32, 8>>(sums);
  if constexpr (is_same<Half, f16>) {
    c = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(same_bits<Vector<_Float16, 16>>(a),
                                                   same_bits<Vector<_Float16, 16>>(b), c);
  } else {
    c = __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(same_bits<Vector<i16, 16>>(a),
                                                    same_bits<Vector<i16, 16>>(b), c);
  }
  pin(c);
  sums = same_bits<Pack<f32, 8>>(c);
}
#endif
#else
WEFT_DEVICE u32 shuffle_word(u32 word, int distance) {
  return __shfl_xor_sync(0xffffffffu, word, distance);
}
WEFT_DEVICE u32 word_of_lane(u32 word, u32 lane) { return __shfl_sync(0xffffffffu, word, lane); }
WEFT_DEVICE f32 from_half(f16 value) {
  f32 wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
  return wide;
}
WEFT_DEVICE f16 to_half(f32 value) {
  f16 half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
  return half;
}

#if defined(WEFT_MMA)
WEFT_DEVICE bf16 to_bf16(f32 value) {
  bf16 half;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
  return half;
}
WEFT_DEVICE u32 to_tf32(f32 value) {
  u32 bits;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
  return bits;
}

// Starts to copy 16 bytes to shared memory, or zeros if there is no source. An address must be given
// even then, so `any` is one that is valid.
WEFT_DEVICE void copy_async(void* to, const void* from, const void* any) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :
               : "r"(u32(__cvta_generic_to_shared(to))), "l"(from != nullptr ? from : any),
                 "r"(from != nullptr ? 16 : 0)
               : "memory");
}
WEFT_DEVICE void end_copy_group() { asm volatile("cp.async.commit_group;" ::: "memory"); }
// Waits for all of this thread's groups but the newest so many.
template <int Left>
WEFT_DEVICE void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" : : "n"(Left) : "memory");
}

// Four matrices of 8×8 halves. Lanes 8j to 8j + 7 give the addresses of the rows of matrix j.
template <bool Transposes>
WEFT_DEVICE Pack<u32, 4> load_matrices(const void* row) {
  const u32 address = u32(__cvta_generic_to_shared(row));
  Pack<u32, 4> m;
#define WEFT_LDMATRIX(how)                                                              \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(m.at[0]), "=r"(m.at[1]), "=r"(m.at[2]), "=r"(m.at[3])             \
               : "r"(address)                                                           \
               : "memory")
  if constexpr (Transposes) WEFT_LDMATRIX(".trans"); else WEFT_LDMATRIX("");
  return m;
}

// Adds to 16×8 sums. The depth is 16 of halves, or 8 of floats, which it takes as TF32.
template <class T>
WEFT_DEVICE void mma_16x8(const Pack<u32, 4>& a, u32 b0, u32 b1, Pack<f32, 4>& c) {
#define WEFT_MMA_OF(depth, type)                                                          \
  asm volatile("mma.sync.aligned.m16n8k" depth ".row.col.f32." type "." type ".f32 "      \
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"          \
               : "+f"(c.at[0]), "+f"(c.at[1]), "+f"(c.at[2]), "+f"(c.at[3])               \
               : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]), "r"(b0), "r"(b1))
  if constexpr (is_same<T, f16>) WEFT_MMA_OF("16", "f16");
  else if constexpr (is_same<T, bf16>) WEFT_MMA_OF("16", "bf16");
  else WEFT_MMA_OF("8", "tf32");
}
#endif
#endif

// The exponential is for scores, which are about to be rounded for matrix instructions: it is off by
// up to 1e-5 of itself, and has no subnormals. The others are for scores and for products in other
// semirings. Of 0 and -0, they may give either.
namespace rough {
#if defined(WEFT_MMA) && !defined(WEFT_INSTRUCTIONS)
WEFT_DEVICE f32 exp_f32(f32 a) {
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(a) : "f"(a * 1.44269504f));
  return a;
}
WEFT_DEVICE f32 max_f32(f32 a, f32 b) {
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(a) : "f"(a), "f"(b));
  return a;
}
WEFT_DEVICE f32 min_f32(f32 a, f32 b) {
  asm("min.NaN.f32 %0, %1, %2;" : "=f"(a) : "f"(a), "f"(b));
  return a;
}
#else
WEFT_DEVICE f32 exp_f32(f32 a) { return __expf(a); }
WEFT_DEVICE f32 max_f32(f32 a, f32 b) { return a > b || a != a ? a : b; }
WEFT_DEVICE f32 min_f32(f32 a, f32 b) { return a < b || a != a ? a : b; }
#endif
}  // namespace rough

}  // namespace weft_kernels
