// How a contraction runs: which way round, with which kernel, what is packed, and in what blocks.
#pragma once
#include "dsl/core/rounding.hpp"
#include "kernels/cpu/contraction/contraction.hpp"
#include "kernels/cpu/contraction/walk.hpp"

#include <cstdint>
#include <string>

namespace weft::detail::cpu {

/// A problem as the kernels see it. If `swapped`, their a and m are the problem's b and n.
struct Geometry {
  Geometry(const ContractionProblem& problem, bool swap);

  bool swapped;
  Walk a_batch, b_batch, c_batch, a_m, c_m, b_n, c_n, a_k, b_k;
};

struct TileShape {
  std::int64_t element_bytes, lanes, columns;
};

/// Nothing here depends on the number of threads, so neither does the order of any sum.
struct Method {
  /// Vectors run along k, and not along n.
  bool dots = false;
  bool packs_a = false, packs_b = false;
  /// Tiles go to a buffer first, as a vector's columns are not adjacent in c.
  bool buffers_c = false;
  /// But the rows are, so the buffer is transposed by vectors.
  bool turns_c = false;
  std::int64_t block_rows = 0, block_columns = 0, block_depth = 0;
  /// How many blocks of b a thread keeps packed: all those along k, or only the current one.
  std::int64_t held_blocks = 1;
  /// Parts of k that are folded apart and then joined.
  std::int64_t slices = 1;
  /// Estimates for one thread: of all the work, and of packing one b for tiles.
  double cycles = 0, packing_cycles = 0;
};

/// The cheapest for this way round. Kernels that screen their operands need those to be dense.
Method choose_method(const Geometry& geometry, const TileShape& tile, bool screens);

/// How many of the `available` threads pay for themselves.
int useful_threads(double cycles, int available);

/// Enough rows to hide bringing a packed block of b back to L2.
inline constexpr std::int64_t rows_per_fetch = 60;
/// Enough to hide the taking of a task from another thread.
inline constexpr double cycles_per_task = 16000;

/// How each product of a batch is cut into tasks. There are enough for all threads to start with
/// equal shares, and if it costs little, for one that falls behind to be helped.
struct Grid {
  std::int64_t rows = 1, columns = 1;
};
Grid choose_grid(const Method& method, const TileShape& tile, const ContractionCounts& counts,
                 int threads, double cycles);

/// Whether threads should first pack all of b between them, and then read each other's panels.
bool shares_panels(const Geometry& geometry, const Method& method, const TileShape& tile,
                   int threads);

std::string describe(const Method& method, const TileShape& tile, bool swapped);

}  // namespace weft::detail::cpu
