// Products of floats with weights that are halves, or integers in groups.
#include "dsl/core/groups.hpp"
#include "kernels/cpu/isa/microkernels.hpp"
#include "kernels/cpu/isa/narrow_vectors.hpp"
#include "kernels/cpu/isa/rounded_products.hpp"
#include "kernels/cpu/isa_parts.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {
namespace {

/// Where a vector of columns starts in the panels that tiles read.
float* place_in_panels(float* panels, std::int64_t column, std::int64_t depth) {
  constexpr std::int64_t width = tile_columns<float>;
  return panels + column / width * width * depth + column % width;
}

template <class Half>
struct HalfWeights {
  static constexpr std::int64_t width = lanes<float>;

  /// The columns are cut into this many turns, each of which takes one from every stream.
  static std::int64_t turns(std::int64_t count) { return (count + streams - 1) / streams; }

  /// Rows past the last repeat it.
  static const Half* row_of(const WeightRows& weights, std::int64_t row) {
    return reinterpret_cast<const Half*>(weights.first +
                                         at_most(row, weights.count - 1) * weights.stride);
  }

  template <std::int64_t Rows>
  [[gnu::flatten]] static void multiply(const WeightRows& weights, std::int64_t turn,
                                        const float* const* a, float* c,
                                        const std::int64_t* c_rows) {
    constexpr std::int64_t line = 64 / sizeof(Half);
    const WideReader<Half> read;
    const std::int64_t apart = turns(weights.count);
    const Half* b[streams];
    WEFT_UNROLLED_FOR(j, streams) b[j] = row_of(weights, turn + j * apart);
    Vector<float> totals[Rows][streams] = {};
    const auto step = [&](auto of_a, auto of_b) {
      WEFT_UNROLLED_FOR(j, streams) {
        const Vector<float> terms = of_b(b[j]);
        WEFT_UNROLLED_FOR(r, Rows) totals[r][j] = mul_add(of_a(a[r]), terms, totals[r][j]);
      }
    };
    std::int64_t k = 0;
    for (; k + line <= weights.length; k += line) {
      WEFT_UNROLLED_FOR(j, streams) fetch_ahead(b[j] + k, stream_lead);
      WEFT_UNROLLED_FOR(i, line / width) {
        step([&](const float* row) { return load(row + k + i * width); },
             [&](const Half* row) { return read(row + k + i * width); });
      }
    }
    for (; k < weights.length; k += width) {
      const std::int64_t count = at_most(weights.length - k, width);
      step([&](const float* row) { return load_first(row + k, count); },
           [&](const Half* row) { return read.first(row + k, count); });
    }
    WEFT_UNROLLED_FOR(r, Rows) {
      const auto sums = fold_lanes_of_four(totals[r], PlusTimes::fold);
      WEFT_UNROLLED_FOR(j, streams) c[c_rows[r] + turn + j * apart] = sums.values[j];
    }
  }

  [[gnu::flatten]] static void pack(const WeightRows& weights, std::int64_t begin,
                                    std::int64_t depth, float* panels) {
    const WideReader<Half> read;
    for (std::int64_t column = 0; column < weights.count; column += width) {
      const Half* rows[width];
      WEFT_UNROLLED_FOR(i, width) rows[i] = row_of(weights, column + i) + begin;
      float* const to = place_in_panels(panels, column, depth);
      std::int64_t k = 0;
      for (; k + width <= depth; k += width) {
        Vector<float> square[width];
        WEFT_UNROLLED_FOR(i, width) square[i] = read(rows[i] + k);
        if (k * sizeof(Half) % 64 == 0) {
          WEFT_UNROLLED_FOR(i, width) fetch_ahead(rows[i] + k, width * weights.stride);
        }
        transpose<float>(square);
        WEFT_UNROLLED_FOR(i, width) store(square[i], to + (k + i) * tile_columns<float>);
      }
      for (; k < depth; ++k) {
        for (std::int64_t i = 0; i < width; ++i)
          to[k * tile_columns<float> + i] = read.first(rows[i] + k, 1)[0];
      }
    }
  }
};

template <int Bits>
struct GroupWeights {
  static std::int64_t turns(std::int64_t count) { return (count + panel_rows - 1) / panel_rows; }

  /// Code `k` of an octet, for the rows in vector `v` of a panel.
  static Vector<float> codes(const std::byte* at, std::int64_t v, std::int64_t k) {
    Vector<std::uint32_t> words = words_at(at + (Bits == 8 ? k / 4 * cache_line_bytes : 0), v);
    if constexpr (Bits == 4) words ^= 0x88888888U;
    const auto end = static_cast<std::uint32_t>(k % 4 * 8 + (Bits == 8 || k >= 4 ? 8 : 4));
    return __builtin_convertvector(
        bits_as<Vector<std::int32_t>>(words << (32 - end)) >> (32 - Bits), Vector<float>);
  }

  template <std::int64_t Rows>
  [[gnu::flatten]] static void multiply(const WeightRows& weights, std::int64_t turn,
                                        const float* const* a, float* c,
                                        const std::int64_t* c_rows) {
    const std::byte* at = weights.first + turn * weights.stride;
    Vector<float> totals[Rows][panel_vectors] = {};
    for (std::int64_t group = 0, k = 0; group < weights.length; ++group) {
      const std::byte* const scales = at;
      at += panel_scale_bytes;
      // Two chains for each, to hide their latency.
      Vector<float> sums[Rows][panel_vectors][2] = {};
      for (std::int64_t left = weights.group_octets; left > 0; --left, k += octet) {
        fetch_lines_ahead<panel_rows * Bits>(at);
        WEFT_UNROLLED_FOR(i, octet) {
          WEFT_UNROLLED_FOR(v, panel_vectors) {
            const Vector<float> terms = codes(at, v, i);
            WEFT_UNROLLED_FOR(r, Rows)
            sums[r][v][i % 2] = mul_add(splat(a[r][k + i]), terms, sums[r][v][i % 2]);
          }
        }
        at += panel_rows * Bits;
      }
      WEFT_UNROLLED_FOR(r, Rows) {
        WEFT_UNROLLED_FOR(v, panel_vectors)
        totals[r][v] = mul_add(sums[r][v][0] + sums[r][v][1], scales_at(scales, v), totals[r][v]);
      }
    }
    WEFT_UNROLLED_FOR(r, Rows) store_panel(totals[r], c + c_rows[r] + turn * panel_rows);
  }

  [[gnu::flatten]] static void pack(const WeightRows& weights, std::int64_t begin,
                                    std::int64_t depth, float* panels) {
    const std::int64_t length = weights.group_length, end = begin + depth,
                       group_bytes = weights.stride / weights.length;
    for (std::int64_t column = 0; column < weights.count; column += lanes<float>) {
      const std::int64_t v = column % panel_rows / lanes<float>;
      const std::byte* group =
          weights.first + column / panel_rows * weights.stride + begin / length * group_bytes;
      float* const to = place_in_panels(panels, column, depth);
      for (std::int64_t start = begin - begin % length; start < end; start += length) {
        const Vector<float> scales = scales_at(group, v);
        const std::int64_t last = at_most(start + length, end),
                           skipped = start < begin ? (begin - start) / octet : 0;
        const std::byte* at = group + panel_scale_bytes + skipped * panel_rows * Bits;
        for (std::int64_t k = start + skipped * octet; k < last; k += octet) {
          fetch_lines_ahead<panel_rows * Bits>(at);
          WEFT_UNROLLED_FOR(i, octet) {
            if (k + i >= begin && k + i < last)
              store(codes(at, v, i) * scales, to + (k + i - begin) * tile_columns<float>);
          }
          at += panel_rows * Bits;
        }
        group += group_bytes;
      }
    }
  }
};

template <class Weights>
void multiply_widened(const WeightRows& weights, const float* const* a, const WeightSums& c) {
  for (std::int64_t turn = 0; turn < Weights::turns(weights.count); ++turn) {
    std::int64_t row = 0;
    for (; row + 2 <= c.count; row += 2)
      Weights::template multiply<2>(weights, turn, a + row, c.base, c.rows + row);
    if (row < c.count) Weights::template multiply<1>(weights, turn, a + row, c.base, c.rows + row);
  }
}

template <class Weights>
constexpr WeightKernels widening_kernels{multiply_widened<Weights>, Weights::pack};

}  // namespace

WeightKernels find_weight_kernels(Type stored) {
  switch (stored) {
    case Type::f16: return widening_kernels<HalfWeights<f16>>;
    case Type::bf16: return widening_kernels<HalfWeights<bf16>>;
    case Type::g4: return with_rounding<4>(widening_kernels<GroupWeights<4>>);
    default: return with_rounding<8>(widening_kernels<GroupWeights<8>>);
  }
}

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
