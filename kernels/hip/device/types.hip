// The types that kernels use. No header is needed, so a run-time compiler starts quickly.
#if defined(__HIP__) && !defined(__HIPCC_RTC__)
#include <hip/hip_runtime.h>
#endif
#define WEFT_DEVICE __device__ __forceinline__
#define WEFT_UNROLL _Pragma("unroll")

namespace weft_kernels {

using u8 = unsigned char;
using i8 = signed char;
using u16 = unsigned short;
using i16 = short;
using u32 = unsigned;
using i32 = int;
using u64 = unsigned long long;
using i64 = long long;
using f32 = float;
using f64 = double;

constexpr int block_threads = 256;

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;
template <class T> constexpr bool is_real = is_same<T, f32> || is_same<T, f64>;
template <class T> constexpr bool is_signed = is_same<T, i32> || is_same<T, i64>;
template <class T> constexpr bool is_whole = is_signed<T> || is_same<T, u32> || is_same<T, u64>;

template <bool First, class A, class B> struct Choice { using Type = A; };
template <class A, class B> struct Choice<false, A, B> { using Type = B; };
template <bool First, class A, class B> using Either = typename Choice<First, A, B>::Type;
template <class T> using Unsigned = Either<sizeof(T) == 8, u64, u32>;

template <class To, class From>
WEFT_DEVICE To same_bits(From value) {
  static_assert(sizeof(To) == sizeof(From));
  union { From from; To to; } both = {value};
  return both.to;
}

// Neighbours that one instruction loads or stores.
template <class T, int Width>
struct alignas(sizeof(T) * Width < 16 ? sizeof(T) * Width : 16) Pack { T at[Width]; };

template <int Width, class T>
WEFT_DEVICE Pack<T, Width> load_pack(const T* from) {
  return *reinterpret_cast<const Pack<T, Width>*>(from);
}
template <class T, int Width>
WEFT_DEVICE void store_pack(T* to, const Pack<T, Width>& pack) {
  *reinterpret_cast<Pack<T, Width>*>(to) = pack;
}

// These are only stored.
struct boolean { u8 bits; };
struct u4 { u8 bits; };
struct i4 { u8 bits; };
struct g4 { u8 bits; };
struct g8 { u8 bits; };
struct qu8 { u8 bits; };
struct qi8 { i8 bits; };
struct f8e4m3 { u8 bits; };
struct f8e5m2 { u8 bits; };
struct f16 { u16 bits; };
struct bf16 { u16 bits; };
struct c16 { f16 re, im; };

struct uint4x32 {
  u32 words[4];

  uint4x32() = default;
  WEFT_DEVICE uint4x32(u64 low, u64 high = 0)
      : words{u32(low), u32(low >> 32), u32(high), u32(high >> 32)} {}
  WEFT_DEVICE u64 low() const { return words[0] | u64(words[1]) << 32; }
  WEFT_DEVICE u64 high() const { return words[2] | u64(words[3]) << 32; }
  WEFT_DEVICE bool operator==(uint4x32 b) const { return low() == b.low() && high() == b.high(); }
  WEFT_DEVICE bool operator!=(uint4x32 b) const { return !(*this == b); }
};

}  // namespace weft_kernels
