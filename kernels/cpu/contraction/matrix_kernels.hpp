// What a contraction asks of an instruction set: packing, and the product of one block.
#pragma once
#include <weft/core/element.hpp>
#include "kernels/cpu/contraction/weight_kernels.hpp"

#include <array>
#include <cstddef>
#include <cstdint>

namespace weft::detail::cpu {

/// 6 rows of 2 vectors leave 4 of 16 registers for operands; 6 rows of 4 leave 8 of 32.
inline constexpr std::int64_t tile_rows = 6;
/// 4 × 3 dot products, 3 vectors of b and one of a fill 16 registers.
inline constexpr std::int64_t dot_rows = 4, dot_columns = 3;

/// Points that are evenly spaced in an operand.
struct Run {
  std::int64_t offset, length;
};

/// Part of an operand. Each line is a point of m or n, and passes along k through the same runs.
template <class T>
struct Lines {
  const T* base;
  const std::int64_t* offsets;
  std::int64_t count;
  const Run* runs;
  std::int64_t run_count, step;
};

template <class T>
struct BlockProduct {
  Lines<T> a;
  const T* b;
  /// For tiles: b's columns are adjacent within a panel, and c's within a vector.
  std::int64_t b_step, b_panel_stride;
  /// Whole vectors of b may be read.
  bool is_b_padded;
  /// For dot products: a and b have step 1 along k, and columns lie anywhere.
  const std::int64_t* b_columns;
  T* c;
  const std::int64_t *c_rows, *c_columns;
  std::int64_t columns;
  bool accumulates;
};

/// A step waits for its shuffles, so this many vectors are computed together to hide its latency.
inline constexpr std::int64_t lane_chains = 4;

/// Each sum of so many terms starts from zero, which keeps rounding errors small.
inline constexpr std::int64_t longest_lane_pass = 256;

/// How far a vector's elements have to move to reach their lanes.
enum class LaneMoves : std::uint8_t { none, within_16_bytes, any };

/// From one vector to the next: within a tile, from tile to tile, and from one line of tiles to the
/// next.
struct LaneSteps {
  std::int64_t chain, across, down;
};

/// An operand of a `LaneBlock`. A vector of it is any choice from a few neighbouring elements.
template <class T>
struct LaneOperand {
  const T* base;
  LaneSteps steps;
  /// The offset of each point of k.
  const std::int64_t* depths;
  /// Which of the neighbours each lane takes, and how many there are.
  const std::int32_t* order;
  std::int64_t span;
  /// With `none`, a whole vector may be read.
  LaneMoves moves;
  /// The offsets at which a vector reads what no earlier one has. Memory is asked for those of the
  /// vector that lies `ahead`.
  const std::int64_t* fresh;
  std::int64_t fresh_count, ahead;
};

/// Tiles of 1 or of `lane_chains` vectors of sums of products, whose first `used` lanes are
/// neighbours in c.
template <class T>
struct LaneBlock {
  LaneOperand<T> a, b;
  T* c;
  LaneSteps c_steps;
  std::int64_t c_ahead;
  std::int64_t used, chains, width, height, depth;
  bool accumulates;
};

template <class T>
struct SemiringKernels {
  using Kernel = void (*)(const BlockProduct<T>& block);
  Kernel tiles = nullptr, dots = nullptr;
  /// Unless what this gives for a and for b, at a step of 1, adds up to NaN, `screened_tiles` has
  /// the bits of `tiles` and is faster. Most have neither.
  T (*screen)(const Lines<T>& lines) = nullptr;
  Kernel screened_tiles = nullptr;
};

template <class T>
struct TypedMatrixKernels {
  /// Copies to [panel][k][line of the panel], with zeros for the lines that the last panel lacks.
  /// May write one vector past the end.
  using Pack = void (*)(const Lines<T>& lines, std::int64_t depth, T* panels);

  std::int64_t lanes, tile_columns;
  /// Panels of `tile_rows` lines.
  Pack pack_rows;
  /// Panels of one vector of lines, of two, and of `tile_columns`.
  std::array<Pack, 3> pack_columns;
  /// In the order of `Semiring`.
  std::array<SemiringKernels<T>, 3> semirings{};
  /// For sums of products where each element of a and of b is a word of narrow ones. It gives null
  /// for types that the processor has no instructions for.
  const SemiringKernels<T>* (*find_words)(Type a, Type b) = nullptr;
  void (*multiply_lanes)(const LaneBlock<T>& block);
};

struct MatrixKernels {
  TypedMatrixKernels<float> f32;
  TypedMatrixKernels<double> f64;
  /// These have only sums of products, which wrap, and so serve signed integers too.
  TypedMatrixKernels<std::uint32_t> u32;
  TypedMatrixKernels<std::uint64_t> u64;
  /// For f16, bf16, g4 and g8.
  WeightKernels (*find_weights)(Type stored);
};

}  // namespace weft::detail::cpu
