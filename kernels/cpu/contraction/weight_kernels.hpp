// What a product with narrow weights asks of an instruction set. The weights have a row for each
// column of the result.
#pragma once
#include <weft/core/element.hpp>

#include <cstddef>
#include <cstdint>

namespace weft::detail::cpu {

struct WeightRows {
  const std::byte* first;
  /// In bytes, from one row of halves to the next, or from one panel of groups.
  std::int64_t stride;
  std::int64_t count;
  /// Of halves, the elements of a row that are read. Of groups, how many a row has, and their
  /// sizes.
  std::int64_t length, group_length, group_octets;
};

/// Where sums are stored. Past the last column, there is room up to a multiple of 16.
struct WeightSums {
  float* base;
  const std::int64_t* rows;
  std::int64_t count;
};

/// The most octets in a chunk of a rounded row.
inline constexpr std::int64_t most_octets = 4;

struct WeightKernels {
  /// Widens the weights in registers. Each of `a` has zeros where groups have them.
  void (*multiply)(const WeightRows& weights, const float* const* a, const WeightSums& c) = nullptr;
  /// Widens part of each row into the panels of floats that tiles read.
  void (*pack)(const WeightRows& weights, std::int64_t begin, std::int64_t depth,
               float* panels) = nullptr;

  // These are null unless the processor multiplies narrow integers. Rows are rounded in chunks of a
  // few octets. Chunk i of a tile's row r is number `i * rounded_rows + r`, and the next tile
  // follows.
  std::int64_t rounded_rows = 1, chunk_bytes = 0;
  void (*round)(const float* row, std::int64_t chunks, std::int64_t octets,
                std::byte* to) = nullptr;
  void (*multiply_rounded)(const WeightRows& weights, const std::byte* a, std::int64_t octets,
                           const WeightSums& c) = nullptr;
};

}  // namespace weft::detail::cpu
