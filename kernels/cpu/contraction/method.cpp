#include "kernels/cpu/contraction/method.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>

namespace weft::detail::cpu {
namespace {

struct Caches {
  std::int64_t l1 = 32 << 10, l2 = 512 << 10;
};

const Caches& caches() {
  static const Caches found = [] {
    Caches sizes;
#ifdef _SC_LEVEL1_DCACHE_SIZE
    if (const auto size = sysconf(_SC_LEVEL1_DCACHE_SIZE); size >= 16 << 10) sizes.l1 = size;
    if (const auto size = sysconf(_SC_LEVEL2_CACHE_SIZE); size >= 128 << 10) sizes.l2 = size;
#endif
    return sizes;
  }();
  return found;
}

/// Equal blocks of whole units, none larger than `limit` if one unit isn't.
std::int64_t even_block(std::int64_t extent, std::int64_t limit, std::int64_t unit) {
  limit = std::max(limit / unit, std::int64_t{1}) * unit;
  return round_up(divide_up(extent, divide_up(extent, limit)), unit);
}

/// Cycles for each element: by copying vectors, by transposing them, or one at a time.
double packing_cost(const Walk& across, const Walk& along, const TileShape& tile) {
  const auto has_vectors = [&](const Walk& walk) {
    return walk.step() == 1 && walk.run_length() >= tile.lanes;
  };
  return has_vectors(across) ? 2.0 / tile.lanes : has_vectors(along) ? 4.0 / tile.lanes : 1.5;
}

/// Bounds the offset tables of a block.
constexpr std::int64_t most_columns = 4096, most_rows = 384;
/// Enough elements to hide the epilogue's call, and few enough for it to find them in the cache.
constexpr std::int64_t finished_elements = 8192;

Method tile_method(const Geometry& g, const TileShape& tile, bool may_screen) {
  const std::int64_t m = g.a_m.points(), n = g.b_n.points(), k = g.a_k.points();
  const std::int64_t size = tile.element_bytes, l1 = caches().l1;
  const auto fits_l1 = [&](const Walk& along) { return k * std::abs(along.step()) * size <= l1; };
  const bool few_rows = m <= 4 * tile_rows, narrow = n <= 2 * tile.columns;
  const bool screens = may_screen && m > tile_rows;

  Method method;
  method.buffers_c = !g.c_n.has_whole_vectors(tile.lanes);
  method.turns_c =
      method.buffers_c && g.c_m.step() == 1 && g.c_m.run_length() >= 4 && g.c_n.run_length() >= 4;
  method.packs_b =
      !g.b_n.is_contiguous() || !g.b_k.is_even() || screens || !(few_rows || fits_l1(g.b_k));
  // Shorter runs leave the microkernel's loop too often.
  const bool long_runs = g.a_k.is_even() || g.a_k.run_length() >= 8 || narrow;
  const bool near = fits_l1(g.a_k) || std::abs(g.a_k.step()) * size <= 64;
  method.packs_a =
      !long_runs || (g.a_k.step() != 1 &&
                     (screens || !(near || (narrow && std::abs(g.a_k.step()) * size <= 1024))));

  // A strip of a stays in L1 while b's block streams past it from half of L2.
  std::int64_t depth = l1 / 2 / (tile_rows * size);
  // Passes over a small c cost nothing, and shorter sums round less, whatever the size of L1.
  if (few_rows && narrow) depth = std::min<std::int64_t>(depth, 512);
  // Each block of columns packs a again, so then blocks are wider and less deep.
  if (method.packs_a) depth = std::min<std::int64_t>(depth, 256);
  // Where b is read once, from memory, the prefetcher can follow only a few of its rows.
  // More of them save passes over c. On Zen 5, 8 suited one row of a best, and 16 two to four.
  if (!method.packs_b && !fits_l1(g.b_k) && n * size > 512) depth = m == 1 ? 8 : m <= 4 ? 16 : 24;
  method.block_depth = even_block(k, depth, 2);

  const std::int64_t columns = caches().l2 / 2 / (method.block_depth * size);
  method.block_columns = even_block(n, std::min(columns, most_columns), tile.columns);
  // 96 packed rows use whole cache lines of a transposed a.
  const std::int64_t rows = method.packs_a ? 96
                                           : std::clamp(finished_elements / method.block_columns,
                                                        2 * tile_rows, most_rows);
  // 48 are whole tiles, and whole cache lines of a turned c.
  method.block_rows = even_block(m, rows, method.turns_c && m > rows ? 48 : tile_rows);

  // Two vector steps a cycle, unless the 4 cycles of a step's latency take longer.
  const double vectors = divide_up(n, tile.lanes), rows_by_k = 1.0 * m * k;
  const double tiles = 1.0 * divide_up(m, tile_rows) * divide_up(n, tile.columns);
  const double passes = divide_up(k, method.block_depth);
  method.cycles = std::max(rows_by_k * vectors / 2, tiles * k * 4) + passes * m * vectors;
  // The last columns are stored in pieces, by a call of their own.
  constexpr double to_store_ragged_row = 10;
  if (n % tile.lanes != 0) method.cycles += passes * m * to_store_ragged_row;
  if (method.packs_a) {
    method.cycles +=
        rows_by_k * divide_up(n, method.block_columns) * 2 * packing_cost(g.a_m, g.a_k, tile);
  }
  if (method.packs_b)
    method.packing_cycles = vectors * tile.lanes * k * packing_cost(g.b_n, g.b_k, tile);
  method.cycles += method.packing_cycles;
  if (method.buffers_c)
    method.cycles += (m <= method.block_rows ? 1 : passes) * m * n * (method.turns_c ? 0.5 : 1.5);
  return method;
}

Method dot_method(const Geometry& g, const TileShape& tile) {
  const std::int64_t m = g.a_m.points(), n = g.b_n.points(), k = g.a_k.points();
  Method method{.dots = true, .packs_b = !g.b_k.is_contiguous()};
  // Each lane sums 512 terms at most, as a tile's does.
  method.block_depth = even_block(k, 512 * tile.lanes, tile.lanes);
  const std::int64_t columns = caches().l2 / 2 / (method.block_depth * tile.element_bytes);
  method.block_columns = even_block(n, std::min(columns, most_columns), dot_columns);
  method.block_rows = even_block(
      m, std::clamp(finished_elements / method.block_columns, dot_rows, most_rows), dot_rows);

  const std::int64_t run = g.a_k.run_length();
  const double steps = 1.0 * divide_up(k, run) * (divide_up(run, tile.lanes) + 1);
  method.cycles = 1.0 * round_up(m, dot_rows) * n * (steps * (n == 1 ? 1 : 0.65) + 4);
  if (method.packs_b) method.cycles += 1.5 * n * k;
  return method;
}

/// A long k is sliced to keep rounding errors small, and to give threads work where c is small.
std::int64_t count_slices(const Geometry& g, const Method& method) {
  constexpr std::int64_t most_partials = 1 << 19, most_slices = 64;
  const std::int64_t results = g.c_batch.points() * g.c_m.points() * g.c_n.points();
  const std::int64_t shortest = std::max<std::int64_t>(256, method.block_depth);
  const std::int64_t limit =
      std::min({g.a_k.points() / shortest, most_partials / results, most_slices});
  std::int64_t slices = 1;
  while (slices * 2 <= limit) slices *= 2;
  return slices;
}

}  // namespace

Geometry::Geometry(const ContractionProblem& problem, bool swap)
    : swapped(swap),
      a_batch(problem.batch, swap ? &ContractionAxis::b : &ContractionAxis::a),
      b_batch(problem.batch, swap ? &ContractionAxis::a : &ContractionAxis::b),
      c_batch(problem.batch, &ContractionAxis::c),
      a_m(swap ? problem.n : problem.m, swap ? &ContractionAxis::b : &ContractionAxis::a),
      c_m(swap ? problem.n : problem.m, &ContractionAxis::c),
      b_n(swap ? problem.m : problem.n, swap ? &ContractionAxis::a : &ContractionAxis::b),
      c_n(swap ? problem.m : problem.n, &ContractionAxis::c),
      a_k(problem.k, swap ? &ContractionAxis::b : &ContractionAxis::a),
      b_k(problem.k, swap ? &ContractionAxis::a : &ContractionAxis::b) {}

Method choose_method(const Geometry& geometry, const TileShape& tile, bool screens) {
  Method method = tile_method(geometry, tile, screens);
  if (geometry.a_k.step() == 1) {
    const Method dots = dot_method(geometry, tile);
    if (dots.cycles < method.cycles) method = dots;
  }
  method.slices = count_slices(geometry, method);
  const std::int64_t passes = divide_up(geometry.a_k.points(), method.block_depth);
  // Each block that is held costs memory, which only many rows repay.
  if (method.slices == 1 && passes <= 8 && geometry.a_m.points() >= passes * rows_per_fetch)
    method.held_blocks = passes;
  // Products that lie within each other's cache lines each fetch all of those lines again.
  constexpr std::int64_t cycles_to_fetch = 8;
  for (const auto& [batch, depth] :
       {std::pair(&geometry.a_batch, &geometry.a_k), {&geometry.b_batch, &geometry.b_k}}) {
    const auto is_fine = [&](const Walk* walk) {
      return std::abs(walk->step()) * tile.element_bytes < 64;
    };
    if (batch->points() > 1 && is_fine(batch) && !is_fine(depth) &&
        depth->points() * 64 > caches().l1)
      method.cycles += static_cast<double>(cycles_to_fetch * depth->points());
  }
  constexpr double cycles_to_start = 60;
  method.cycles = (method.cycles + cycles_to_start) * geometry.c_batch.points();
  return method;
}

int useful_threads(double cycles, int available) {
  // About twice what it takes to start and join a team that is awake.
  constexpr double cycles_per_thread = 8000;
  return static_cast<int>(
      std::clamp(cycles / cycles_per_thread, 1.0, std::max(1.0, 1.0 * available)));
}

namespace {

/// Into so many parts of one product, such that they fetch and pack least.
Grid split_among(std::int64_t parts, const Method& method, const TileShape& tile,
                 const ContractionCounts& counts) {
  Grid best;
  double least = std::numeric_limits<double>::infinity();
  for (std::int64_t across = 1; across <= parts; ++across) {
    if (parts % across != 0) continue;
    const double rows = divide_up(counts.m, parts / across);
    const double columns = round_up(divide_up(counts.n, across), method.dots ? 1 : tile.columns);
    // Fetching or packing an element costs about as much as this many products with it.
    const double a_cost = method.packs_a ? 8 : 2, b_cost = method.packs_b ? 8 : 2;
    const double passes = divide_up(static_cast<std::int64_t>(columns), method.block_columns);
    const double cost = rows * columns + a_cost * rows * passes + b_cost * columns;
    if (cost < least) {
      least = cost;
      best = {parts / across, across};
    }
  }
  return best;
}

}  // namespace

Grid choose_grid(const Method& method, const TileShape& tile, const ContractionCounts& counts,
                 int threads, double cycles) {
  const std::int64_t products = counts.batch * method.slices;
  if (products >= 8 * threads) return {};
  Grid best =
      split_among(threads / std::gcd(products, std::int64_t{threads}), method, tile, counts);
  // Tasks that are whole blocks wide cost nothing extra.
  best.columns *= divide_up(divide_up(counts.n, best.columns), method.block_columns);
  // Short ones cost little, unless each packs b again.
  std::int64_t fewest_rows = method.packs_a ? 48 : 4 * tile_rows;
  if (method.packs_b && counts.k > method.block_depth) {
    fewest_rows = method.held_blocks > 1 ? rows_per_fetch : 512;
  }
  const auto wanted = static_cast<std::int64_t>(std::min(cycles / cycles_per_task, 32.0 * threads));
  best.rows *= std::max<std::int64_t>(1, std::min(wanted / (products * best.rows * best.columns),
                                                  counts.m / best.rows / fewest_rows));
  return best;
}

bool shares_panels(const Geometry& g, const Method& method, const TileShape& tile, int threads) {
  const ContractionCounts counts{g.c_batch.points(), g.c_m.points(), g.c_n.points(),
                                 g.a_k.points()};
  if (counts.batch * method.slices > 1 || counts.k > method.held_blocks * method.block_depth)
    return false;
  // The threads that would each pack the same columns.
  const std::int64_t alike = split_among(threads, method, tile, counts).rows;
  const double saved = method.packing_cycles * static_cast<double>(alike - 1) / threads;
  // A thread still has to fetch what another has packed, and to wait for it.
  return alike >= 4 && saved / 2 > cycles_per_task;
}

std::string describe(const Method& method, const TileShape& tile, bool swapped) {
  return fmt::format("{}x{} {}, blocks of {}x{}x{}{}{}{}{}{}", method.dots ? dot_rows : tile_rows,
                     method.dots ? dot_columns : tile.columns, method.dots ? "dots" : "tiles",
                     method.block_rows, method.block_columns, method.block_depth,
                     swapped ? ", swapped" : "",
                     (swapped ? method.packs_b : method.packs_a) ? ", packs a" : "",
                     (swapped ? method.packs_a : method.packs_b) ? ", packs b" : "",
                     method.buffers_c ? ", buffers c" : "",
                     method.slices > 1 ? fmt::format(", {} slices", method.slices) : "");
}

}  // namespace weft::detail::cpu
