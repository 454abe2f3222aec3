// What the op table's text calls, beyond the vendors' own mathematical functions.
namespace weft_kernels {

template <class T>
WEFT_DEVICE auto abs(T a) {
  if constexpr (is_complex<T>) return hypot(a.re, a.im);
  else if constexpr (is_real<T>) return fabs(a);
  else return a > 0 ? a : T(0 - Unsigned<T>(a));
}

template <class T>
WEFT_DEVICE T floor(T a) {
  if constexpr (is_real<T>) return ::floor(a); else return a;
}

template <class T>
WEFT_DEVICE T ceil(T a) {
  if constexpr (is_real<T>) return ::ceil(a); else return a;
}

template <class T>
WEFT_DEVICE T rint(T a) {
  if constexpr (is_real<T>) return ::rint(a); else return a;
}

template <class T>
WEFT_DEVICE T rsqrt(T a) { return T(1) / sqrt(a); }

template <class A, class B, class C>
WEFT_DEVICE auto fma(A a, B b, C c) {
  using T = decltype(a * b + c);
  if constexpr (is_real<T>) return ::fma(T(a), T(b), T(c));
  else if constexpr (is_whole<T>) return T(Unsigned<T>(a) * Unsigned<T>(b) + Unsigned<T>(c));
  else return a * b + c;
}

template <class T>
WEFT_DEVICE T divide(T a, T b) {
  if constexpr (is_whole<T>) {
    if (b == 0) return 0;
    if (is_signed<T> && b == T(-1)) return T(0 - Unsigned<T>(a));
  }
  return a / b;
}

template <class T>
WEFT_DEVICE T modulo(T a, T b) {
  if constexpr (is_real<T>) return fmod(a, b);
  else return b == 0 || (is_signed<T> && b == T(-1)) ? 0 : a % b;
}

template <class A, class B>
WEFT_DEVICE auto pow(A base, B exponent) {
  using T = decltype(base * exponent);
  const T a = base, b = exponent;
  if constexpr (is_real<T>) {
    return ::pow(a, b);
  } else if constexpr (is_complex<T>) {
    return b == T(0) ? T(1) : a == T(0) && b.re > 0 ? T(0) : exp(b * log(a));
  } else {
    // A negative power is the truncated reciprocal.
    if constexpr (is_signed<T>) {
      if (b < 0 && a != 1 && a != -1) return T(0);
    }
    Unsigned<T> result = 1, square = a;
    for (Unsigned<T> left = b; left != 0; left >>= 1, square *= square) {
      if (left & 1) result *= square;
    }
    return T(result);
  }
}

template <class T>
WEFT_DEVICE T shift_right(T a, T b) {
  constexpr u32 top = 8 * sizeof(T) - 1;
  return Unsigned<T>(b) <= top ? a >> b : a >> top >> 1;
}

WEFT_DEVICE uint4x32 shift_right(uint4x32 a, uint4x32 b) {
  const u32 count = b.words[0] % 128;
  if (count >= 64) return a.high() >> (count - 64);
  return {a.low() >> count | a.high() << 1 << (63 - count), a.high() >> count};
}

// Threefry-4x32 (Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3").
template <int Rounds>
WEFT_DEVICE uint4x32 threefry(uint4x32 key, uint4x32 x) {
  const u32 turns[16] = {10, 26, 11, 21, 13, 27, 23, 5, 6, 20, 17, 11, 25, 10, 18, 20};
  const u32* const k = key.words;
  const u32 schedule[5] = {k[0], k[1], k[2], k[3], 0x1BD11BDA ^ k[0] ^ k[1] ^ k[2] ^ k[3]};
  const auto inject = [&](int count) {
    WEFT_UNROLL for (int i = 0; i < 4; ++i) x.words[i] += schedule[(count + i) % 5];
    x.words[3] += count;
  };
  const auto mix = [](u32& sum, u32& other, u32 turn) {
    sum += other;
    other = (other << turn | other >> (32 - turn)) ^ sum;
  };
  inject(0);
  WEFT_UNROLL for (int round = 0; round < Rounds; ++round) {
    mix(x.words[0], x.words[round % 2 == 0 ? 1 : 3], turns[round % 8 * 2]);
    mix(x.words[2], x.words[round % 2 == 0 ? 3 : 1], turns[round % 8 * 2 + 1]);
    if (round % 4 == 3) inject(round / 4 + 1);
  }
  return x;
}

}  // namespace weft_kernels
