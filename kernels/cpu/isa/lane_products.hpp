// Sums of products in which each lane is an element of c, and has operands of its own.
#pragma once
#include "kernels/cpu/contraction/matrix_kernels.hpp"
#include "kernels/cpu/isa/semirings.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {

/// Loads neighbours, and deals them out to the lanes.
template <class T>
class LaneReader {
 public:
  explicit LaneReader(const LaneOperand<T>& operand) : span_(operand.span) {
    for (std::int64_t lane = 0; lane < lanes<T>; ++lane) order_[lane] = operand.order[lane];
  }
  Vector<T> operator()(const T* from) const { return permuted(load_first(from, span_), order_); }

 private:
  std::int64_t span_;
  Vector<IndexFor<T>> order_{};
};

/// With `SharesB`, b's step is 0.
template <class T, std::int64_t Vectors, bool SharesB>
[[gnu::flatten, gnu::noinline]] void multiply_lane_tiles(const LaneBlock<T>& given,
                                                         std::int64_t begin, std::int64_t end) {
  // Each sum of so many terms starts from zero, which keeps rounding errors small.
  constexpr std::int64_t longest_chain = 256;
  // A copy tells the compiler that stores don't change it.
  const LaneBlock<T> block = given;
  const LaneReader<T> read_a(block.a), read_b(block.b);
  for (std::int64_t first = begin; first < end; first += Vectors) {
    // Of a window, only the last point reaches lines that no earlier vector has read.
    WEFT_UNROLLED_FOR(v, Vectors) {
      const std::int64_t later = first + v + lane_rows;
      __builtin_prefetch(block.a.base + later * block.a.step + block.a.depths[block.depth - 1], 0,
                         2);
      __builtin_prefetch(block.c + later * block.c_step, 0, 2);
    }
    Vector<T> sums[Vectors] = {};
    for (std::int64_t start = 0; start < block.depth; start += longest_chain) {
      Vector<T> totals[Vectors] = {};
      for (std::int64_t k = start; k < at_most(start + longest_chain, block.depth); ++k) {
        const T *const a = block.a.base + first * block.a.step + block.a.depths[k],
                       *const b = block.b.base + first * block.b.step + block.b.depths[k];
        WEFT_UNROLLED_FOR(v, Vectors) {
          totals[v] = PlusTimes::step(totals[v], read_a(a + v * block.a.step),
                                      read_b(SharesB ? b : b + v * block.b.step));
        }
      }
      WEFT_UNROLLED_FOR(v, Vectors) sums[v] += totals[v];
    }
    WEFT_UNROLLED_FOR(v, Vectors) {
      T* const c = block.c + (first + v) * block.c_step;
      store_first(block.accumulates ? load_first(c, block.used) + sums[v] : sums[v], c, block.used);
    }
  }
}

template <class T>
void multiply_lanes(const LaneBlock<T>& block) {
  const std::int64_t whole = block.count / lane_chains * lane_chains;
  if (whole > 0) {
    (block.b.step == 0 ? multiply_lane_tiles<T, lane_chains, true>
                       : multiply_lane_tiles<T, lane_chains, false>)(block, 0, whole);
  }
  if (whole < block.count) multiply_lane_tiles<T, 1, false>(block, whole, block.count);
}

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
