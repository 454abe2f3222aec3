// A product of floats with narrow weights, which it reads as they are stored. The method follows
// each call's number of rows, so that one plan serves a prompt and a single token alike.
#include "dsl/core/numbers.hpp"
#include "kernels/cpu/contraction/blocks.hpp"
#include "kernels/cpu/contraction/weight_kernels.hpp"
#include "kernels/cpu/threads/tasks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace weft::detail::cpu {
namespace {

class WeightProduct final : public Contraction {
 public:
  WeightProduct(const ContractionProblem& problem, const InstructionSet& instructions, int threads)
      : weights_(*problem.weights),
        geometry_(problem, weights_.are_a),
        tiles_(instructions.matrix->f32),
        kernels_(instructions.matrix->find_weights(weights_.stored)),
        accumulates_(problem.accumulates),
        rounds_(weights_.may_round && kernels_.round != nullptr),
        threads_(useful_threads(cycles_for(all_rows(), geometry_.b_n.points()), threads)) {
    const Grouping& groups = weights_.grouping;
    const std::int64_t depth = geometry_.a_k.points();
    line_ = is_grouped(weights_.stored) ? groups.groups() * groups.octets() * octet : depth;
    if (rounds_) chunk_octets_ = std::gcd(groups.octets(), most_octets);
    // A block of rounded rows passes each panel of weights from L2.
    constexpr std::int64_t rounded_bytes = 192 << 10;
    height_ = std::min(
        all_rows(),
        rounds_ ? std::clamp<std::int64_t>(rounded_bytes / line_ / 8 * 8, 16, 64) : most_rows);
    std::size_t end = 0;
    const auto take = [&](std::int64_t count, std::int64_t size) {
      return std::exchange(end, end + in_cache_lines(count * size));
    };
    const bool packs = !rounds_ && all_rows() > few_rows;
    places_ = {
        .lines = take(rounds_ ? line_ : std::min(all_rows(), few_rows) * line_, sizeof(float)),
        .chunks = take(rounds_ ? round_up(height_, kernels_.rounded_rows) * chunks() : 0,
                       kernels_.chunk_bytes),
        .panels = take(packs ? block_columns * block_depth : 0, sizeof(float)),
        .sums = take(std::max(height_ * block_columns, block_elements), sizeof(float)),
        .a_rows = take(height_, 8),
        .c_rows = take(height_, 8),
        .runs = take(geometry_.a_k.most_runs(depth), sizeof(Run)),
        .end = end};
    std::iota(columns_.begin(), columns_.end(), 0);
  }

  std::size_t workspace_bytes() const override { return places_.end; }
  std::int64_t table_bytes() const override { return sizeof columns_; }
  std::optional<std::pair<std::int64_t, std::int64_t>> block_extents() const override {
    const std::int64_t width = widest_for(1);
    return weights_.are_a ? std::pair(width, height_) : std::pair(height_, width);
  }

  void run(const void* a, const void* b, void* c, const ContractionCounts& given,
           const Workspace& workspace, const Epilogue& epilogue) const override {
    ContractionCounts counts = given;
    if (weights_.are_a) {
      std::swap(a, b);
      std::swap(counts.m, counts.n);
    }
    const int threads = useful_threads(cycles_for(counts.m, counts.n), threads_);
    // No sum is cut, so the threads may have a say in the blocks.
    const std::int64_t height = round_up(divide_up(counts.m, divide_up(counts.m, height_)),
                                         counts.m > height_ ? 8 : 1),
                       blocks = divide_up(counts.m, height),
                       parts = round_up(divide_up(counts.n, widest_for(height)),
                                        blocks % threads == 0 ? 1 : threads),
                       width = round_up(divide_up(counts.n, parts),
                                        rounds_ || counts.m <= few_rows
                                            ? panel_rows
                                            : std::max(panel_rows, tiles_.tile_columns)),
                       across = divide_up(counts.n, width);
    const Call call{static_cast<const float*>(a), static_cast<const std::byte*>(b),
                    static_cast<float*>(c), counts};
    // Each thread has its own copy, so the rows that it has prepared last from task to task.
    share_out(
        blocks * across, 1, threads,
        [&, ready = std::int64_t{-1}](int thread, std::int64_t begin, std::int64_t end) mutable {
          for (std::int64_t task = begin; task < end; ++task) {
            const std::int64_t top = task / across * height, left = task % across * width;
            const Interval m{top, std::min(top + height, counts.m)},
                n{left, std::min(left + width, counts.n)};
            multiply(call, m, n, std::exchange(ready, top) == top,
                     workspace.base + thread * workspace.stride);
            Finisher{epilogue, thread, weights_.are_a, 0}(m, n);
          }
        });
  }

  std::string describe() const override {
    const std::string method =
        rounds_ ? "by rows rounded to bytes"
        : all_rows() <= few_rows
            ? "widened in registers"
            : fmt::format("widened in blocks, or for {} rows in registers", few_rows);
    return fmt::format("{} weights, {}, {}", facts(weights_.stored).name, method,
                       counted(threads_, "thread"));
  }

 private:
  struct Call {
    const float* a;
    const std::byte* weights;
    float* c;
    ContractionCounts counts;
  };
  /// Byte offsets into a thread's scratch memory.
  struct Places {
    std::size_t lines, chunks, panels, sums, a_rows, c_rows, runs, end;
  };

  /// Widening a weight for tiles costs about as much as this many products with it.
  static constexpr std::int64_t few_rows = 8;
  /// The panels take half of a small L2, and an epilogue finds its block in the cache.
  static constexpr std::int64_t block_columns = 128, block_depth = 512, most_rows = 384,
                                block_elements = 8192;

  template <class T>
  static T* at(std::byte* scratch, std::size_t place) {
    return reinterpret_cast<T*>(scratch + place);
  }

  std::int64_t all_rows() const { return geometry_.a_m.points(); }
  std::int64_t chunks() const { return line_ / octet / chunk_octets_; }
  static std::int64_t widest_for(std::int64_t rows) {
    return rows <= few_rows ? block_elements / few_rows : block_columns;
  }
  double cycles_for(std::int64_t rows, std::int64_t columns) const {
    constexpr double bits_each_cycle = 48;
    return 1.0 * columns * geometry_.a_k.points() *
           (facts(weights_.stored).bits / bits_each_cycle + rows / (rounds_ ? 32.0 : 16.0));
  }

  WeightRows rows_of(const Call& call, Interval n) const {
    if (!is_grouped(weights_.stored)) {
      const std::int64_t stride = geometry_.b_n.step() * size_of(weights_.stored);
      return {call.weights + n.begin * stride, stride, n.end - n.begin, call.counts.k, 0, 0};
    }
    const Grouping& groups = weights_.grouping;
    return {call.weights + groups.panel_start(weights_.first_row + n.begin),
            groups.panel_bytes(),
            n.end - n.begin,
            groups.groups(),
            groups.group_length,
            groups.octets()};
  }

  /// A row of a, with its elements adjacent and padded as the groups are. It may be in `room`.
  const float* line_of(const Call& call, std::int64_t row, float* room, bool is_there) const {
    const float* const start = call.a + geometry_.a_m.offset(row);
    const Walk& walk = geometry_.a_k;
    if (walk.is_contiguous() && line_ == walk.points()) return start;
    if (is_there) return room;
    const std::int64_t length = line_ == walk.points() ? line_ : weights_.grouping.group_length;
    std::fill_n(room, line_, 0.F);
    for (std::int64_t k = 0, place = 0; k < call.counts.k; k += length) {
      for (std::int64_t i = 0; i < std::min(length, call.counts.k - k); ++i)
        room[place + i] = start[walk.offset(k + i)];
      place += round_up(length, octet);
    }
    return room;
  }

  void multiply(const Call& call, Interval m, Interval n, bool has_rows, std::byte* scratch) const {
    const Geometry& g = geometry_;
    const std::int64_t rows = m.end - m.begin, width = round_up(n.end - n.begin, panel_rows);
    const bool is_direct = !accumulates_ && g.c_n.is_contiguous() && width == n.end - n.begin;
    auto* const c_rows = at<std::int64_t>(scratch, places_.c_rows);
    for (std::int64_t row = 0; row < rows; ++row)
      c_rows[row] = is_direct ? g.c_m.offset(m.begin + row) : row * width;
    const WeightSums sums{is_direct ? call.c + n.begin : at<float>(scratch, places_.sums), c_rows,
                          rows};
    if (rounds_) {
      if (!has_rows) round_rows(call, m, scratch);
      kernels_.multiply_rounded(rows_of(call, n), scratch + places_.chunks, chunk_octets_, sums);
    } else if (call.counts.m <= few_rows) {
      const float* lines[few_rows];
      for (std::int64_t row = 0; row < rows; ++row) {
        lines[row] =
            line_of(call, m.begin + row, at<float>(scratch, places_.lines) + row * line_, has_rows);
      }
      kernels_.multiply(rows_of(call, n), lines, sums);
    } else {
      multiply_in_tiles(call, m, rows_of(call, n), sums, scratch);
    }
    for (std::int64_t column = n.begin; !is_direct && column < n.end; ++column) {
      float* const to = call.c + g.c_n.offset(column);
      for (std::int64_t row = 0; row < rows; ++row) {
        float& result = to[g.c_m.offset(m.begin + row)];
        const float sum = sums.base[row * width + column - n.begin];
        result = accumulates_ ? result + sum : sum;
      }
    }
  }

  void round_rows(const Call& call, Interval m, std::byte* scratch) const {
    for (std::int64_t row = 0; row < m.end - m.begin; ++row) {
      const std::int64_t within = row % kernels_.rounded_rows;
      kernels_.round(
          line_of(call, m.begin + row, at<float>(scratch, places_.lines), false), chunks(),
          chunk_octets_,
          scratch + places_.chunks + ((row - within) * chunks() + within) * kernels_.chunk_bytes);
    }
  }

  void multiply_in_tiles(const Call& call, Interval m, const WeightRows& weights,
                         const WeightSums& sums, std::byte* scratch) const {
    const Walk& a_k = geometry_.a_k;
    const std::int64_t all = call.counts.k,
                       step = round_up(divide_up(all, divide_up(all, block_depth)), 32);
    auto* const panels = at<float>(scratch, places_.panels);
    Run* const runs = at<Run>(scratch, places_.runs);
    const std::int64_t* const a_rows =
        geometry_.a_m.offsets(m.begin, sums.count, at<std::int64_t>(scratch, places_.a_rows));
    for (std::int64_t k = 0; k < all; k += step) {
      const std::int64_t depth = std::min(step, all - k);
      kernels_.pack(weights, k, depth, panels);
      tiles_.semirings[static_cast<int>(Semiring::plus_times)].tiles(
          {.a = {call.a, a_rows, sums.count, runs, a_k.runs(k, depth, runs), a_k.step()},
           .b = panels,
           .b_step = tiles_.tile_columns,
           .b_panel_stride = tiles_.tile_columns * depth,
           .is_b_padded = true,
           .b_columns = nullptr,
           .c = sums.base,
           .c_rows = sums.rows,
           .c_columns = columns_.data(),
           .columns = weights.count,
           .accumulates = k > 0});
    }
  }

  ContractionProblem::Weights weights_;
  Geometry geometry_;
  const TypedMatrixKernels<float>& tiles_;
  WeightKernels kernels_;
  bool accumulates_, rounds_;
  int threads_;
  /// The elements of a row of a, with any padding, and the most rows of a block.
  std::int64_t line_ = 0, height_ = 0;
  std::int64_t chunk_octets_ = 1;
  Places places_{};
  std::array<std::int64_t, block_columns> columns_{};
};

}  // namespace

std::unique_ptr<Contraction> plan_with_weights(const ContractionProblem& problem,
                                               const InstructionSet& instructions, int threads) {
  return std::make_unique<WeightProduct>(problem, instructions, threads);
}

}  // namespace weft::detail::cpu
