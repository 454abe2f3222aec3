// Vectors as wide as the instruction set that the including file is compiled for. They are the
// compilers' extension types, which the op table's rules take. Highway supplies what those lack;
// with no flags its target is scalar, so the baseline has portable forms instead.
#pragma once
#include <weft/ops/loops.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#ifdef __AVX2__
#include <hwy/highway.h>
#endif

// A loop that is unrolled in full, so that the arrays it indexes stay in registers.
// NOLINTBEGIN(bugprone-macro-parentheses,modernize-loop-convert)
#define WEFT_UNROLLED_FOR(index, count) \
  _Pragma("GCC unroll 32") for (std::int64_t index = 0; index != std::int64_t{count}; ++index)
// NOLINTEND(bugprone-macro-parentheses,modernize-loop-convert)

namespace weft::detail::cpu::WEFT_DETAIL_ISA {

template <class T>
using Vector = typename VectorOf<T>::type;
template <class V>
using LaneOf = std::remove_cvref_t<decltype(V{}[0])>;
template <class T>
inline constexpr std::int64_t lanes = vector_bytes / sizeof(T);

template <class V>
concept NativeVector = !std::is_class_v<V>;

/// As many lanes as `V` has, of another type.
template <class T, class V>
struct Relaned {
  using type [[gnu::vector_size(sizeof(V) / sizeof(LaneOf<V>) * sizeof(T))]] = T;
};

template <class To, class From>
To bits_as(From from) {
  return __builtin_bit_cast(To, from);
}

/// Unlike `std::min`, whose one copy in a program could be built for another instruction set.
inline std::int64_t at_most(std::int64_t value, std::int64_t limit) {
  return value < limit ? value : limit;
}

/// Calls `body` with each index below `Count` as a constant. Slower to compile than the macro.
template <std::size_t Count, class Body>
[[gnu::always_inline]] inline void unrolled(Body body) {
  [&]<std::size_t... I>(std::index_sequence<I...>) __attribute__((always_inline)) {
    (body(std::integral_constant<std::int64_t, I>{}), ...);
  }(std::make_index_sequence<Count>{});
}

template <class T>
Vector<T> splat(T value) {
  return value - Vector<T>{};  // Adding would lose the sign of -0.
}

template <class T>
Vector<T> load(const T* from) {
  return *reinterpret_cast<const typename VectorOf<T>::unaligned*>(from);
}

template <class T>
void store(Vector<T> value, T* to) {
  *reinterpret_cast<typename VectorOf<T>::unaligned*>(to) = value;
}

/// Asks memory for what lies so many bytes on, which may be past the end of the buffer.
inline void fetch_ahead(const void* place, std::int64_t bytes) {
  __builtin_prefetch(bits_as<const void*>(bits_as<std::uintptr_t>(place) + bytes));
  // GCC would take a function that only prefetches to have no effect, and drop its calls.
  asm volatile("");
}

/// The same for `Count` elements of a stream, about as far on as memory delivers in its latency.
template <std::int64_t Count, class T>
void fetch_lines_ahead(const T* place) {
  constexpr std::int64_t ahead = 4096, line = 64, bytes = Count * sizeof(T);
  WEFT_UNROLLED_FOR(i, (bytes + line - 1) / line) fetch_ahead(place, ahead + i * line);
}

template <class T>
using IndexFor = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

/// True in the first `count` lanes.
template <class T>
auto first_lanes(std::int64_t count) {
  using Index = IndexFor<T>;
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return Vector<Index>{I...} < static_cast<Index>(count);
  }(std::make_index_sequence<lanes<T>>{});
}

#ifdef __AVX2__

namespace hn = hwy::HWY_NAMESPACE;

template <class V>
auto to_highway(V value) {
  return bits_as<hn::Vec<hn::ScalableTag<LaneOf<V>>>>(value);
}

/// Reads `count` elements, from 1 to a whole vector, and nothing beyond. The other lanes are 0.
template <class T>
Vector<T> load_first(const T* from, std::int64_t count) {
  const hn::ScalableTag<T> tag;
  return bits_as<Vector<T>>(hn::MaskedLoad(hn::FirstN(tag, count), tag, from));
}

/// Lane i of the result is lane `order[i]` of the value.
template <class V, class Order>
V permuted(V value, Order order) {
  const hn::ScalableTag<LaneOf<V>> tag;
  return bits_as<V>(
      hn::TableLookupLanes(to_highway(value), hn::IndicesFromVec(tag, to_highway(order))));
}

/// Byte i of the result is byte `order[i]` of the same 16, which costs less than crossing them.
template <class V>
V permuted_in_groups(V value, Vector<std::uint8_t> order) {
  return bits_as<V>(
      hn::TableLookupBytes(to_highway(bits_as<Vector<std::uint8_t>>(value)), to_highway(order)));
}

/// Stores past the caches, to an aligned address.
template <class T>
void stream(Vector<T> value, T* to) {
  hn::Stream(to_highway(value), hn::ScalableTag<T>(), to);
}

/// Code for narrow vectors is slow while wide ones are in use. A compiler ends that use itself, but
/// not after a call that passed some.
inline void leave_wide_vectors() { _mm256_zeroupper(); }

/// Rounds once where the processor can.
template <NativeVector V>
V mul_add(V a, V b, V c) {
  return bits_as<V>(hn::MulAdd(to_highway(a), to_highway(b), to_highway(c)));
}

/// In each lane, the sum of the products of its two signed 16-bit numbers. It needs AVX2.
template <class V>
V sums_of_pairs(V a, V b) {
  asm("vpmaddwd %2, %1, %0" : "=v"(a) : "v"(a), "v"(b));
  return a;
}

/// The sum is written out too, which keeps the compiler from regrouping a tile's sums.
template <class V>
V add_pairs(V total, V a, V b) {
  asm("vpaddd %1, %0, %0" : "+v"(total) : "v"(sums_of_pairs(a, b)));
  return total;
}

/// Adds to each lane the products of its four unsigned bytes with its four signed ones. It is
/// written out, since only processors with VNNI have it.
template <class V>
V add_quads(V total, V unsigned_bytes, V signed_bytes) {
#ifdef __AVX512F__
  asm("vpdpbusd %2, %1, %0" : "+v"(total) : "v"(unsigned_bytes), "v"(signed_bytes));
#else
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(total) : "x"(unsigned_bytes), "x"(signed_bytes));
#endif
  return total;
}

/// These two give `b` if either is NaN.
template <class V>
V larger(V a, V b) {
  return bits_as<V>(hn::Max(to_highway(a), to_highway(b)));
}
template <class V>
V smaller(V a, V b) {
  return bits_as<V>(hn::Min(to_highway(a), to_highway(b)));
}

template <class Mask>
bool any(Mask mask) {
  using Lane = std::conditional_t<sizeof(LaneOf<Mask>) == 4, float, double>;
  const auto real = to_highway(bits_as<Vector<Lane>>(mask));
  return !hn::AllFalse(hn::ScalableTag<Lane>{}, hn::MaskFromVec(real));
}

#else

template <class T>
Vector<T> load_first(const T* from, std::int64_t count) {
  if constexpr (lanes<T> == 2) {
    return Vector<T>{from[0], count > 1 ? from[1] : 0};
  } else {
    return Vector<T>{from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0,
                     count > 3 ? from[3] : 0};
  }
}

template <class T>
void stream(Vector<T> value, T* to) {
  store(value, to);
}

template <class V, class Order>
V permuted(V value, Order order) {
  if constexpr (sizeof(LaneOf<V>) == 8) {
    return V{value[order[0]], value[order[1]]};
  } else {
    return V{value[order[0]], value[order[1]], value[order[2]], value[order[3]]};
  }
}

inline void leave_wide_vectors() {}

template <class V>
V fused_mul_add(V a, V b, V c) {
  if constexpr (sizeof(LaneOf<V>) == 8) {
    return V{__builtin_fma(a[0], b[0], c[0]), __builtin_fma(a[1], b[1], c[1])};
  } else {
    return V{__builtin_fmaf(a[0], b[0], c[0]), __builtin_fmaf(a[1], b[1], c[1]),
             __builtin_fmaf(a[2], b[2], c[2]), __builtin_fmaf(a[3], b[3], c[3])};
  }
}

template <NativeVector V>
V mul_add(V a, V b, V c) {
#ifdef __aarch64__
  return fused_mul_add(a, b, c);
#else
  return a * b + c;
#endif
}

template <class V>
V larger(V a, V b) {
  return a > b ? a : b;
}
template <class V>
V smaller(V a, V b) {
  return a < b ? a : b;
}

template <class Mask>
bool any(Mask mask) {
  const auto halves = bits_as<Vector<std::uint64_t>>(mask);
  return (halves[0] | halves[1]) != 0;
}

#endif

/// The upper half of each lane's product with a multiplier that all lanes share.
inline Vector<std::uint32_t> high_product(Vector<std::uint32_t> x,
                                          Vector<std::uint32_t> multiplier) {
  using Pairs = Vector<std::uint64_t>;
  const auto of_even_lanes = [&](Pairs pairs) {
#ifdef __AVX2__
    return bits_as<Pairs>(
        hn::MulEven(to_highway(bits_as<Vector<std::uint32_t>>(pairs)), to_highway(multiplier)));
#else
    return (pairs & 0xffffffffU) * multiplier[0];
#endif
  };
  const auto pairs = bits_as<Pairs>(x);
  return bits_as<Vector<std::uint32_t>>(of_even_lanes(pairs) >> 32U |
                                        (of_even_lanes(pairs >> 32U) & 0xffffffff00000000U));
}

template <class V>
auto either_is_nan(V a, V b) {
#ifdef __AVX512F__
  using Mask = decltype(a < b);
  if constexpr (sizeof(LaneOf<V>) == 4) {
    return bits_as<Mask>(_mm512_movm_epi32(_mm512_cmp_ps_mask(a, b, _CMP_UNORD_Q)));
  } else {
    return bits_as<Mask>(_mm512_movm_epi64(_mm512_cmp_pd_mask(a, b, _CMP_UNORD_Q)));
  }
#elif defined(__AVX2__)
  using Mask = decltype(a < b);
  if constexpr (sizeof(LaneOf<V>) == 4) {
    return bits_as<Mask>(_mm256_cmp_ps(a, b, _CMP_UNORD_Q));
  } else {
    return bits_as<Mask>(_mm256_cmp_pd(a, b, _CMP_UNORD_Q));
  }
#else
  return (a != a) | (b != b);  // NOLINT(misc-redundant-expression)
#endif
}

#ifdef __AVX512F__
/// Writes the first `count` lanes.
template <class T>
void store_first(Vector<T> value, T* to, std::int64_t count) {
  const hn::ScalableTag<T> tag;
  hn::BlendedStore(to_highway(value), hn::FirstN(tag, count), tag, to);
}
#else
/// Writes the first `count` lanes, by halves: AVX2's masked store takes dozens of cycles on Zen.
template <class V, class T>
void store_first(V value, T* to, std::int64_t count) {
  constexpr std::size_t width = sizeof(V) / sizeof(T), half = width / 2;
  if (count == width) {
    __builtin_memcpy(to, &value, sizeof(V));
  } else if constexpr (half == 1) {
    if (count == 1) __builtin_memcpy(to, &value, sizeof(T));
  } else {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      auto part = __builtin_shufflevector(value, value, I...);
      if ((count & half) != 0) {
        __builtin_memcpy(to, &part, sizeof(part));
        part = __builtin_shufflevector(value, value, (half + I)...);
        to += half;
      }
      store_first(part, to, count & (half - 1));
    }(std::make_index_sequence<half>{});
  }
}
#endif

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
