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

inline void store_panel(const Vector<float> (&totals)[panel_vectors], float* c) {
  WEFT_UNROLLED_FOR(v, panel_vectors) store(totals[v], c + v * lanes<float>);
}

/// A core gets a third more from memory if it reads at this many places that are far apart, and
/// asks for each so many bytes ahead.
inline constexpr std::int64_t streams = 4, stream_lead = 768;

#ifdef __AVX2__

namespace bytes {

using Words = Vector<std::uint32_t>;

/// The first or the last four codes of an octet, as they are stored.
template <int Bits>
Words stored_codes(const std::byte* at, std::int64_t v, std::int64_t half) {
  if constexpr (Bits == 8) return words_at(at + half * cache_line_bytes, v);
  return (half == 0 ? words_at(at, v) : words_at(at, v) >> 4) & 0x0f0f0f0fU;
}

// Each of these is a way to sum in a lane. It has the type of the other operand's codes; the
// weights that meet each word of an octet of those; the sum to start from, given that of the codes;
// the step that adds a word's terms; and the sum as 32 bits, which is `excess` times too large.

/// A chunk's terms of 4 bits by 8 fit in the two halves of a lane.
struct NibblePairs {
  using Code = std::int8_t;
  static constexpr float excess = 1;
  static Words weights(const std::byte* at, std::int64_t v, std::int64_t word) {
    return stored_codes<4>(at, v, word);
  }
  static std::uint32_t start(std::int32_t total) { return (-4 * total & 0xffff) * 0x00010001U; }
  static Words step(Words total, Words weights, Words a) {
    asm("vpmaddubsw %2, %1, %0" : "=v"(a) : "v"(weights), "v"(a));
    asm("vpaddw %1, %0, %0" : "+v"(total) : "v"(a));
    return total;
  }
  static Words finish(Words total) { return sums_of_pairs(total, splat(0x00010001U)); }
};

/// A pair of terms of 8 bits by 8 may not fit, so each weight becomes the upper half of 16 bits:
/// first the even ones of four, and then the odd ones.
struct ShortPairs {
  using Code = std::int16_t;
  static constexpr float excess = 256;
  static Words weights(const std::byte* at, std::int64_t v, std::int64_t word) {
    const auto codes = bits_as<Vector<std::uint16_t>>(stored_codes<8>(at, v, word / 2));
    return bits_as<Words>(word % 2 == 0 ? codes << 8 : codes & 0xff00);
  }
  static std::uint32_t start(std::int32_t /*total*/) { return 0; }
  static Words step(Words total, Words weights, Words a) { return add_pairs(total, a, weights); }
  static Words finish(Words total) { return total; }
};

/// With VNNI.
template <int Bits>
struct Quads {
  using Code = std::int8_t;
  static constexpr float excess = 1;
  static Words weights(const std::byte* at, std::int64_t v, std::int64_t word) {
    return stored_codes<Bits>(at, v, word) ^ (Bits == 8 ? 0x80808080U : 0U);
  }
  static std::uint32_t start(std::int32_t total) { return -(1 << (Bits - 1)) * total; }
  static Words step(Words total, Words weights, Words a) { return add_quads(total, weights, a); }
  static Words finish(Words total) { return total; }
};

/// 8, 16 or 32 neighbours of a row of the other operand, which meet one group.
template <class Lane>
struct Chunk {
  typename Lane::Code codes[most_octets * octet];
  float scale;
  std::uint32_t start;
};

/// So many rows' sums, as integers, take half of AVX2's registers.
inline constexpr std::int64_t tile_height = 8 / panel_vectors;

template <class Lane>
[[gnu::flatten]] void round(const float* row, std::int64_t chunks, std::int64_t octets,
                            std::byte* first) {
  using Floats = VectorOf<float, 32>::unaligned;
  using Bits = VectorOf<std::uint32_t, 32>::type;
  const auto across = [](Bits x, auto fold) {
    x = fold(x, __builtin_shufflevector(x, x, 4, 5, 6, 7, 0, 1, 2, 3));
    x = fold(x, __builtin_shufflevector(x, x, 2, 3, 0, 1, 6, 7, 4, 5));
    return fold(x, __builtin_shufflevector(x, x, 1, 0, 3, 2, 5, 4, 7, 6))[0];
  };
  const auto larger_of = [](Bits a, Bits b) { return a > b ? a : b; };
  const auto* from = reinterpret_cast<const Floats*>(row);
  auto* to = reinterpret_cast<Chunk<Lane>*>(first);
  for (; chunks > 0; --chunks, from += octets, to += tile_height) {
    // As bits, a NaN is the largest, and so reaches the scale. The least keeps the inverse finite.
    constexpr float least = 0x1p-110F;
    Bits sizes = Bits{} + bits_as<std::uint32_t>(least), total{};
    for (std::int64_t i = 0; i < octets; ++i)
      sizes = larger_of(sizes, bits_as<Bits>(from[i]) & 0x7fffffffU);
    const auto largest = bits_as<float>(across(sizes, larger_of));
    const float inverse = 127 / largest;
    for (std::int64_t i = 0; i < octets; ++i) {
      const __m256i codes = _mm256_cvtps_epi32(from[i] * inverse);
      const __m128i shorts =
          _mm_packs_epi32(_mm256_castsi256_si128(codes), _mm256_extracti128_si256(codes, 1));
      constexpr int evens_first = 0b11'01'10'00;
      const __m128i stored =
          sizeof(typename Lane::Code) == 1
              ? _mm_packs_epi16(shorts, shorts)
              : _mm_shufflehi_epi16(_mm_shufflelo_epi16(shorts, evens_first), evens_first);
      __builtin_memcpy(to->codes + i * octet, &stored, octet * sizeof(typename Lane::Code));
      total += bits_as<Bits>(codes);
    }
    to->scale = largest == least ? 0 : largest * (1 / (127 * Lane::excess));
    to->start =
        Lane::start(static_cast<std::int16_t>(across(total, [](Bits a, Bits b) { return a + b; })));
  }
}

/// Several rows meet one panel, or one row meets several that are `apart` panels from each other.
/// If `IsUsual`, each group is one whole chunk whose loop is unrolled: a tenth faster at 4 bits on
/// Zen 3.
template <int Bits, class Lane, std::int64_t Rows, std::int64_t Panels, bool IsUsual = false>
[[gnu::flatten, gnu::noinline]] void multiply_tile(const WeightRows& weights, std::int64_t panel,
                                                   std::int64_t apart, const Chunk<Lane>* a,
                                                   std::int64_t given_octets, float* c,
                                                   const std::int64_t* c_rows) {
  constexpr std::int64_t codes_in_word = 4 / sizeof(typename Lane::Code);
  const std::int64_t octets = IsUsual ? most_octets : given_octets,
                     group_octets = IsUsual ? most_octets : weights.group_octets;
  const std::int64_t gap = apart * weights.stride, lead = Rows == 1 ? stream_lead : weights.stride;
  const std::byte* at = weights.first + panel * weights.stride;
  Vector<float> totals[Rows * Panels][panel_vectors] = {};
  for (std::int64_t group = weights.length; group > 0; --group) {
    const std::byte* const scales = at;
    at += panel_scale_bytes;
    for (std::int64_t left = group_octets; left > 0; left -= octets, a += tile_height) {
      Words sums[Rows * Panels][panel_vectors];
      WEFT_UNROLLED_FOR(i, Rows * Panels) {
        WEFT_UNROLLED_FOR(v, panel_vectors) sums[i][v] = splat(a[i % Rows].start);
      }
      const auto add_octet = [&](std::int64_t k) {
        WEFT_UNROLLED_FOR(p, Panels) {
          WEFT_UNROLLED_FOR(line, Bits / 4)
          fetch_ahead(at + p * gap, lead + line * cache_line_bytes);
          WEFT_UNROLLED_FOR(word, octet / codes_in_word) {
            Words terms[panel_vectors];
            WEFT_UNROLLED_FOR(v, panel_vectors) terms[v] = Lane::weights(at + p * gap, v, word);
            WEFT_UNROLLED_FOR(r, Rows) {
              std::uint32_t codes = 0;
              __builtin_memcpy(&codes, a[r].codes + k + word * codes_in_word, sizeof codes);
              WEFT_UNROLLED_FOR(v, panel_vectors)
              sums[p + r][v] = Lane::step(sums[p + r][v], terms[v], splat(codes));
            }
          }
        }
        at += panel_rows * Bits;
      };
      if constexpr (IsUsual) {
        WEFT_UNROLLED_FOR(i, most_octets) add_octet(i * octet);
      } else {
        for (std::int64_t i = 0; i < octets; ++i) add_octet(i * octet);
      }
      WEFT_UNROLLED_FOR(i, Rows * Panels) {
        WEFT_UNROLLED_FOR(v, panel_vectors) {
          const auto sum = bits_as<Vector<std::int32_t>>(Lane::finish(sums[i][v]));
          totals[i][v] =
              mul_add(__builtin_convertvector(sum, Vector<float>),
                      scales_at(scales + i % Panels * gap, v) * a[i % Rows].scale, totals[i][v]);
        }
      }
    }
  }
  WEFT_UNROLLED_FOR(i, Rows * Panels)
  store_panel(totals[i], c + c_rows[i % Rows] + (panel + i % Panels * apart) * panel_rows);
}

template <int Bits, class Lane>
void multiply(const WeightRows& weights, const std::byte* rounded, std::int64_t octets,
              const WeightSums& c) {
  const auto* const a = reinterpret_cast<const Chunk<Lane>*>(rounded);
  const std::int64_t chunks = weights.length * weights.group_octets / octets,
                     panels = (weights.count + panel_rows - 1) / panel_rows,
                     whole = c.count - c.count % tile_height, apart = panels / streams;
  const auto tall = weights.group_octets == most_octets
                        ? multiply_tile<Bits, Lane, tile_height, 1, true>
                        : multiply_tile<Bits, Lane, tile_height, 1>;
  for (std::int64_t panel = 0; panel < panels; ++panel) {
    for (std::int64_t row = 0; row < whole; row += tile_height) {
      tall(weights, panel, 0, a + row * chunks, octets, c.base, c.rows + row);
    }
  }
  for (std::int64_t panel = 0; panel < panels; ++panel) {
    if (panel >= apart && panel < apart * streams) continue;
    const auto flat =
        panel < apart ? multiply_tile<Bits, Lane, 1, streams> : multiply_tile<Bits, Lane, 1, 1>;
    for (std::int64_t row = whole; row < c.count; ++row)
      flat(weights, panel, apart, a + whole * chunks + (row - whole), octets, c.base, c.rows + row);
  }
}

}  // namespace bytes

template <int Bits>
WeightKernels with_rounding(WeightKernels kernels) {
  const auto use = [&]<class Lane>(Lane /*lane*/) {
    kernels.rounded_rows = bytes::tile_height;
    kernels.chunk_bytes = sizeof(bytes::Chunk<Lane>);
    kernels.round = bytes::round<Lane>;
    kernels.multiply_rounded = bytes::multiply<Bits, Lane>;
    return kernels;
  };
  if (has_extension(vector_bytes == 64 ? Extension::avx512_vnni : Extension::avx_vnni))
    return use(bytes::Quads<Bits>());
  return use(std::conditional_t<Bits == 4, bytes::NibblePairs, bytes::ShortPairs>());
}

#else

template <int Bits>
WeightKernels with_rounding(WeightKernels kernels) {
  return kernels;
}

#endif

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
