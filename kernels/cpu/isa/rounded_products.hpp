// Products of integers in groups with floats that are first rounded to bytes. A lane multiplies
// four terms of one column at once, and each chunk's sum is then scaled and added as a float.
#pragma once
#include "dsl/core/groups.hpp"
#include "kernels/cpu/isa/narrow_vectors.hpp"
#include "kernels/cpu/isa/shuffles.hpp"
#include "kernels/cpu/isa_parts.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {

inline constexpr std::int64_t panel_vectors = panel_rows / lanes<float>;

inline Vector<std::uint32_t> words_at(const std::byte* line, std::int64_t v) {
  return load(reinterpret_cast<const std::uint32_t*>(line) + v * lanes<float>);
}

inline Vector<float> scales_at(const std::byte* group, std::int64_t v) {
  return WideReader<bf16>()(reinterpret_cast<const bf16*>(group) + v * lanes<float>);
}

template <std::int64_t Rows>
void store_panel(const Vector<float> (&totals)[Rows][panel_vectors], float* c,
                 const std::int64_t* rows) {
  WEFT_UNROLLED_FOR(r, Rows) {
    WEFT_UNROLLED_FOR(v, panel_vectors) store(totals[r][v], c + rows[r] + v * lanes<float>);
  }
}

#ifdef __AVX2__

namespace bytes {

using Words = Vector<std::uint32_t>;

/// Unsigned bytes times signed ones, summed in pairs.
inline Words pair_products(Words unsigned_bytes, Words signed_bytes) {
  Words pairs;
  asm("vpmaddubsw %2, %1, %0" : "=v"(pairs) : "v"(unsigned_bytes), "v"(signed_bytes));
  return pairs;
}

inline Words sums_of_pairs(Words pairs) {
  asm("vpmaddwd %2, %1, %0" : "=v"(pairs) : "v"(pairs), "v"(splat(0x00010001U)));
  return pairs;
}

// Each of these has the sum that a lane starts from, given that of the other operand's bytes; the
// step that adds four terms to it; and the sum as 32 bits.

/// A chunk's terms of 4 bits by 8 fit in the two halves of a lane.
struct NibblePairs {
  static std::uint32_t start(std::int32_t total) { return (-4 * total & 0xffff) * 0x00010001U; }
  static Words step(Words total, Words weights, Words a) {
    asm("vpaddw %1, %0, %0" : "+v"(total) : "v"(pair_products(weights, a)));
    return total;
  }
  static Words finish(Words total) { return sums_of_pairs(total); }
};

/// A pair of products would overflow with 128 added to each weight, so their signs move instead.
struct BytePairs {
  static std::uint32_t start(std::int32_t /*total*/) { return 0; }
  static Words step(Words total, Words weights, Words a) {
#ifdef __AVX512F__
    const auto w = bits_as<__m512i>(weights), x = bits_as<__m512i>(a);
    const auto sizes = _mm512_abs_epi8(w),
               turned = _mm512_mask_sub_epi8(x, _mm512_movepi8_mask(w), __m512i{}, x);
#else
    const auto w = bits_as<__m256i>(weights);
    const auto sizes = _mm256_abs_epi8(w), turned = _mm256_sign_epi8(bits_as<__m256i>(a), w);
#endif
    const Words sums = sums_of_pairs(pair_products(bits_as<Words>(sizes), bits_as<Words>(turned)));
    asm("vpaddd %1, %0, %0" : "+v"(total) : "v"(sums));
    return total;
  }
  static Words finish(Words total) { return total; }
};

template <int Bits>
struct Quads {
  static std::uint32_t start(std::int32_t total) { return -(1 << (Bits - 1)) * total; }
  static Words step(Words total, Words weights, Words a) {
    return add_quads(total, Bits == 8 ? weights ^ 0x80808080U : weights, a);
  }
  static Words finish(Words total) { return total; }
};

/// Rows whose sums, as integers, take half of AVX2's registers.
inline constexpr std::int64_t tile_height = 8 / panel_vectors;

template <class Lane>
[[gnu::flatten]] void round(const float* row, std::int64_t chunks, std::int64_t octets,
                            RoundedChunk* to) {
  using Floats = VectorOf<float, 32>::unaligned;
  using Ints = VectorOf<std::int32_t, 32>::type;
  const auto across = [](Ints x, auto fold) {
    x = fold(x, __builtin_shufflevector(x, x, 4, 5, 6, 7, 0, 1, 2, 3));
    x = fold(x, __builtin_shufflevector(x, x, 2, 3, 0, 1, 6, 7, 4, 5));
    return fold(x, __builtin_shufflevector(x, x, 1, 0, 3, 2, 5, 4, 7, 6))[0];
  };
  const auto larger_of = [](Ints a, Ints b) { return a > b ? a : b; };
  const auto* from = reinterpret_cast<const Floats*>(row);
  for (; chunks > 0; --chunks, from += octets, to += tile_height) {
    // As bits, a NaN is the largest, and so reaches the scale. The least keeps the inverse finite.
    Ints sizes = Ints{} + bits_as<std::int32_t>(0x1p-118F), total{};
    for (std::int64_t i = 0; i < octets; ++i)
      sizes = larger_of(sizes, bits_as<Ints>(from[i]) & 0x7fffffff);
    const auto largest = bits_as<float>(across(sizes, larger_of));
    const float inverse = 127 / largest;
    for (std::int64_t i = 0; i < octets; ++i) {
      const __m256i codes = _mm256_cvtps_epi32(from[i] * inverse);
      const __m128i shorts =
          _mm_packs_epi32(_mm256_castsi256_si128(codes), _mm256_extracti128_si256(codes, 1));
      _mm_storeu_si64(to->codes + i * octet, _mm_packs_epi16(shorts, shorts));
      total = bits_as<Ints>(_mm256_add_epi32(bits_as<__m256i>(total), codes));
    }
    to->scale = largest * (1.F / 127);
    const auto add = [](Ints a, Ints b) {
      return bits_as<Ints>(_mm256_add_epi32(bits_as<__m256i>(a), bits_as<__m256i>(b)));
    };
    to->start =
        static_cast<std::int32_t>(Lane::start(static_cast<std::int16_t>(across(total, add))));
  }
}

template <int Bits, class Lane, std::int64_t Rows>
[[gnu::flatten, gnu::noinline]] void multiply_tile(const WeightRows& weights, const std::byte* at,
                                                   const RoundedChunk* a, std::int64_t octets,
                                                   float* c, const std::int64_t* c_rows) {
  Vector<float> totals[Rows][panel_vectors] = {};
  for (std::int64_t group = weights.length; group > 0; --group) {
    const std::byte* const scales = at;
    at += panel_scale_bytes;
    for (std::int64_t left = weights.group_octets; left > 0; left -= octets, a += tile_height) {
      Words sums[Rows][panel_vectors];
      WEFT_UNROLLED_FOR(r, Rows) {
        WEFT_UNROLLED_FOR(v, panel_vectors) sums[r][v] = splat<std::uint32_t>(a[r].start);
      }
      for (std::int64_t k = 0; k < octets * octet; k += octet, at += panel_rows * Bits) {
        fetch_lines_ahead<panel_rows * Bits>(at);
        WEFT_UNROLLED_FOR(half, 2) {
          Words terms[panel_vectors];
          WEFT_UNROLLED_FOR(v, panel_vectors) {
            terms[v] = Bits == 8 ? words_at(at + half * cache_line_bytes, v)
                                 : words_at(at, v) >> static_cast<int>(4 * half) & 0x0f0f0f0fU;
          }
          WEFT_UNROLLED_FOR(r, Rows) {
            std::uint32_t four = 0;
            __builtin_memcpy(&four, a[r].codes + k + 4 * half, sizeof four);
            WEFT_UNROLLED_FOR(v, panel_vectors)
            sums[r][v] = Lane::step(sums[r][v], terms[v], splat(four));
          }
        }
      }
      WEFT_UNROLLED_FOR(r, Rows) {
        WEFT_UNROLLED_FOR(v, panel_vectors) {
          const auto sum = bits_as<Vector<std::int32_t>>(Lane::finish(sums[r][v]));
          totals[r][v] = mul_add(__builtin_convertvector(sum, Vector<float>),
                                 scales_at(scales, v) * a[r].scale, totals[r][v]);
        }
      }
    }
  }
  store_panel<Rows>(totals, c, c_rows);
}

template <int Bits, class Lane>
void multiply(const WeightRows& weights, const RoundedChunk* a, std::int64_t octets,
              const WeightSums& c) {
  const std::int64_t chunks = weights.length * weights.group_octets / octets,
                     whole = c.count - c.count % tile_height;
  for (std::int64_t column = 0; column < weights.count; column += panel_rows) {
    const std::byte* const panel = weights.first + column / panel_rows * weights.stride;
    for (std::int64_t row = 0; row < whole; row += tile_height) {
      multiply_tile<Bits, Lane, tile_height>(weights, panel, a + row * chunks, octets,
                                             c.base + column, c.rows + row);
    }
    for (std::int64_t row = whole; row < c.count; ++row) {
      multiply_tile<Bits, Lane, 1>(weights, panel, a + whole * chunks + (row - whole), octets,
                                   c.base + column, c.rows + row);
    }
  }
}

}  // namespace bytes

template <int Bits>
WeightKernels with_rounding(WeightKernels kernels) {
  const auto use = [&]<class Lane>(Lane /*lane*/) {
    kernels.rounded_rows = bytes::tile_height;
    kernels.round = bytes::round<Lane>;
    kernels.multiply_rounded = bytes::multiply<Bits, Lane>;
    return kernels;
  };
  if (has_extension(vector_bytes == 64 ? Extension::avx512_vnni : Extension::avx_vnni))
    return use(bytes::Quads<Bits>());
  return use(std::conditional_t<Bits == 4, bytes::NibblePairs, bytes::BytePairs>());
}

#else

template <int Bits>
WeightKernels with_rounding(WeightKernels kernels) {
  return kernels;
}

#endif

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
