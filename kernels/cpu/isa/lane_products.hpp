// Sums of products in which each lane is an element of c, and has operands of its own.
#pragma once
#include "kernels/cpu/contraction/matrix_kernels.hpp"
#include "kernels/cpu/isa/semirings.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {

/// Loads neighbours, and deals them out to the lanes.
template <class T, LaneMoves Moves>
class LaneReader {
 public:
  explicit LaneReader(const LaneOperand<T>& operand) : span_(operand.span) {
    for (std::int64_t lane = 0; Moves != LaneMoves::none && lane < lanes<T>; ++lane) {
      using Word = std::make_unsigned_t<IndexFor<T>>;
      // The numbers of an element's bytes count up from that of its first.
      constexpr auto each_byte = static_cast<Word>(0x0101010101010101),
                     rising = static_cast<Word>(0x0706050403020100);
      const Word from = operand.order[lane];
      order_[lane] = moves_bytes ? from * sizeof(T) % 16 * each_byte + rising : from;
    }
  }

  Vector<T> operator()(const T* from) const {
    if constexpr (Moves == LaneMoves::none) {
      return load(from);
    } else if constexpr (moves_bytes) {
      return permuted_in_groups(load_first(from, span_), bits_as<Vector<std::uint8_t>>(order_));
    } else {
      return permuted(load_first(from, span_), order_);
    }
  }

 private:
  static constexpr bool moves_bytes = Moves == LaneMoves::within_16_bytes && vector_bytes > 16;

  std::int64_t span_;
  Vector<IndexFor<T>> order_{};
};

/// The processor's prefetcher is misled by one instruction that reads all the taps of a window.
template <class T, std::int64_t Vectors>
void fetch_later_tile(const LaneOperand<T>& operand, const T* tile) {
  for (std::int64_t i = 0; i < operand.fresh_count; ++i) {
    WEFT_UNROLLED_FOR(v, Vectors)
    fetch_ahead(tile, (operand.fresh[i] + operand.ahead + v * operand.steps.chain) * sizeof(T));
  }
}

/// With `SharesB`, b is the same for a whole tile.
template <class T, std::int64_t Vectors, LaneMoves A, LaneMoves B, bool SharesB>
[[gnu::flatten, gnu::noinline]] void multiply_lane_tiles(const LaneBlock<T>& given) {
  // A copy tells the compiler that stores don't change it.
  const LaneBlock<T> block = given;
  const LaneReader<T, A> read_a(block.a);
  const LaneReader<T, B> read_b(block.b);
  for (std::int64_t line = 0; line < block.height; ++line) {
    const T *a = block.a.base + line * block.a.steps.down,
            *b = block.b.base + line * block.b.steps.down;
    T* c = block.c + line * block.c_steps.down;
    for (std::int64_t left = block.width; left > 0; --left) {
      fetch_later_tile<T, Vectors>(block.a, a);
      fetch_later_tile<T, Vectors>(block.b, b);
      WEFT_UNROLLED_FOR(v, Vectors)
      fetch_ahead(c, (block.c_ahead + v * block.c_steps.chain) * sizeof(T));
      Vector<T> totals[Vectors] = {};
      for (std::int64_t k = 0; k < block.depth; ++k) {
        const T *const x = a + block.a.depths[k], *const y = b + block.b.depths[k];
        WEFT_UNROLLED_FOR(v, Vectors) {
          totals[v] = PlusTimes::step(totals[v], read_a(x + v * block.a.steps.chain),
                                      read_b(SharesB ? y : y + v * block.b.steps.chain));
        }
      }
      if (block.accumulates) {
        WEFT_UNROLLED_FOR(v, Vectors)
        totals[v] += load_first(c + v * block.c_steps.chain, block.used);
      }
      if (block.used == lanes<T>) {
        WEFT_UNROLLED_FOR(v, Vectors) store(totals[v], c + v * block.c_steps.chain);
      } else {
        WEFT_UNROLLED_FOR(v, Vectors)
        store_first(totals[v], c + v * block.c_steps.chain, block.used);
      }
      a += block.a.steps.across;
      b += block.b.steps.across;
      c += block.c_steps.across;
    }
  }
}

template <class T, LaneMoves A, LaneMoves B>
void multiply_lanes_moving(const LaneBlock<T>& block) {
  if (block.chains == 1) return multiply_lane_tiles<T, 1, A, B, true>(block);
  if (block.b.steps.chain == 0) return multiply_lane_tiles<T, lane_chains, A, B, true>(block);
  multiply_lane_tiles<T, lane_chains, A, B, false>(block);
}

/// Only the common cases on floats have loops of their own, to keep the build short.
template <class T>
void multiply_lanes(const LaneBlock<T>& block) {
  using enum LaneMoves;
  if constexpr (std::is_floating_point_v<T>) {
    if (block.b.moves == none) {
      if (block.a.moves == none) return multiply_lanes_moving<T, none, none>(block);
      if (block.a.moves == any) return multiply_lanes_moving<T, any, none>(block);
      return multiply_lanes_moving<T, within_16_bytes, none>(block);
    }
  }
  multiply_lanes_moving<T, any, any>(block);
}

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
