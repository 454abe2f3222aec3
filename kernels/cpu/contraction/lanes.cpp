// Runs a contraction by its `LaneLayout`.
#include "dsl/core/numbers.hpp"
#include "kernels/cpu/contraction/lane_layout.hpp"
#include "kernels/cpu/contraction/method.hpp"
#include "kernels/cpu/threads/tasks.hpp"

#include <fmt/format.h>

namespace weft::detail::cpu {
namespace {

constexpr std::int64_t task_rows = 32, task_vectors = 128;
/// Passes add up in turn, so rounding errors grow with their number. Past this depth, the sums
/// start again in another copy of a packed c.
constexpr std::int64_t slice_depth = 1 << 14;
/// Enough to hide the latency of memory.
constexpr std::int64_t vectors_ahead = 48;

std::vector<std::int64_t> offsets_of(const std::vector<ContractionAxis>& axes, Operand operand) {
  const Walk walk(axes, operand);
  std::vector<std::int64_t> offsets(walk.points());
  for (std::int64_t at = 0; at < walk.points(); ++at) offsets[at] = walk.offset(at);
  return offsets;
}

template <class T>
class LaneContraction final : public Contraction {
 public:
  LaneContraction(LaneLayout layout, bool accumulates, const TypedMatrixKernels<T>& kernels,
                  int threads)
      : layout_(std::move(layout)),
        kernels_(kernels),
        accumulates_(accumulates),
        threads_(useful_threads(layout_.cycles, threads)),
        a_(side_of(&ContractionAxis::a)),
        b_(side_of(&ContractionAxis::b)),
        c_outer_(layout_.outer, &ContractionAxis::c),
        c_reach_(layout_.reach(&ContractionAxis::c)),
        row_parts_(divide_up(layout_.rows.extent, task_rows)),
        cut_parts_(divide_up(layout_.vectors(), task_vectors)) {
    if (layout_.packs_b) lay_out_packed_b();
    a_.depths.tabulate();
    b_.depths.tabulate();
    pass_depth_ = choose_pass_depth();
    for (Side* side : {&a_, &b_})
      side->streams = side->depths.points() > pass_depth_ && is_far(*side, pass_depth_);
  }

  std::size_t workspace_bytes() const override { return 0; }
  std::int64_t table_bytes() const override {
    return a_.depths.table_bytes() + b_.depths.table_bytes() + std::ssize(sources_) * 8 +
           std::ssize(packed_) * sizeof(T);
  }
  std::string describe() const override {
    return fmt::format("{} results in a vector{}, {}", layout_.points * layout_.cut.c,
                       !layout_.packs_b  ? ""
                       : layout_.swapped ? ", packs a"
                                         : ", packs b",
                       counted(threads_, "thread"));
  }

  void run(const void* first, const void* second, void* c, const ContractionCounts& /*counts*/,
           const Workspace& /*workspace*/, const Epilogue& /*epilogue*/) const override {
    const T *const a = static_cast<const T*>(layout_.swapped ? second : first),
                   *b = static_cast<const T*>(layout_.swapped ? first : second);
    for (std::size_t at = 0; at < sources_.size(); ++at) packed_[at] = b[sources_[at]];
    if (layout_.packs_b) b = packed_.data();
    const auto work = [&](std::int64_t begin, std::int64_t end) {
      std::int64_t a_depths[longest_lane_pass], b_depths[longest_lane_pass];
      for (std::int64_t k = 0, depth = 0; k < a_.depths.points(); k += depth) {
        depth = std::min({pass_depth_, a_.depths.points() - k, slice_depth - k % slice_depth});
        const Pass pass{a_.depths.offsets(k, depth, a_depths),
                        b_.depths.offsets(k, depth, b_depths), depth,
                        accumulates_ || k % slice_depth > 0};
        T* const sums = static_cast<T*>(c) + k / slice_depth * (c_reach_ + 1);
        for (std::int64_t task = begin; task < end; ++task) run_task(task, pass, a, b, sums);
      }
    };
    const std::int64_t tasks = c_outer_.points() * row_parts_ * cut_parts_;
    // Where the operands are larger than c, a pass serves all of a thread's tasks while it is in
    // the cache. Otherwise the passes of a task follow each other, and find its part of c there.
    const std::int64_t gulp = a_.depths.points() <= pass_depth_ ? divide_up(tasks, 16 * threads_)
                              : c_reach_ < cached_elements      ? divide_up(tasks, threads_)
                                                                : 1;
    share_out(tasks, gulp, threads_, [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
      for (; begin < end; begin += gulp) work(begin, std::min(begin + gulp, end));
    });
  }

 private:
  struct Side {
    Walk outer, depths;
    std::vector<std::int64_t> fresh;
    std::vector<std::int32_t> order;
    std::int64_t row_step, vector_step, span, last_span;
    /// Of a whole vector, and of a last one that has fewer points.
    LaneMoves moves = LaneMoves::none, last_moves = LaneMoves::any;
    /// Every point of a pass is fresh.
    bool streams = false;
  };

  /// Some points of k.
  struct Pass {
    const std::int64_t *a_depths, *b_depths;
    std::int64_t depth;
    bool accumulates;
  };

  /// Half of a recent core's cache. It is fixed, since it decides where sums are cut.
  static constexpr std::int64_t cached_elements = (512 << 10) / sizeof(T);

  static bool is_far(const Side& side, std::int64_t depth) {
    return std::abs(side.depths.offset(std::min(depth, side.depths.points()) - 1)) >
           cached_elements;
  }

  /// A pass whose terms lie far apart is short, so that the prefetcher can follow them all.
  std::int64_t choose_pass_depth() const {
    constexpr std::int64_t shortest = 32;
    const std::int64_t all = a_.depths.points();
    std::int64_t depth = longest_lane_pass;
    while (depth > shortest && (is_far(a_, depth) || is_far(b_, depth))) depth /= 2;
    return divide_up(all, divide_up(all, depth));
  }

  std::int64_t last_points() const {
    return layout_.cut.extent - (layout_.vectors() - 1) * layout_.points;
  }

  /// Of the lanes that are used.
  std::vector<std::int64_t> lane_offsets(Operand operand) const {
    std::vector<ContractionAxis> axes = layout_.inner;
    axes.insert(axes.begin(), layout_.cut)->extent = layout_.points;
    return offsets_of(axes, operand);
  }

  /// One for each cache line of a large operand that the neighbours before haven't read.
  std::vector<std::int64_t> fresh_depths(Operand operand) const {
    constexpr std::int64_t line = 64 / sizeof(T), most = 8;
    if (layout_.reach(operand) <= cached_elements || count_points(layout_.k) > longest_lane_pass)
      return {};
    std::vector<ContractionAxis> kept = layout_.outer;
    kept.insert(kept.end(), {layout_.rows, layout_.cut});
    std::erase_if(kept, [&](const ContractionAxis& axis) { return axis.*operand == 0; });
    std::vector<std::int64_t> depths = offsets_of(layout_.k, operand), fresh;
    std::ranges::sort(depths, std::greater());
    for (const std::int64_t depth : depths) {
      const auto has_read_it = [&](const ContractionAxis& axis) {
        return std::ranges::binary_search(depths, depth + axis.*operand, std::greater());
      };
      if (std::ranges::none_of(kept, has_read_it) &&
          (fresh.empty() || fresh.back() - depth >= line))
        fresh.push_back(depth);
      if (std::ssize(fresh) == most) break;
    }
    return fresh;
  }

  Side side_of(Operand operand) const {
    std::vector<std::int32_t> order(kernels_.lanes);
    std::ranges::transform(lane_offsets(operand), order.begin(),
                           [](std::int64_t at) { return static_cast<std::int32_t>(at); });
    const std::int64_t span = layout_.span(operand, layout_.points),
                       used = layout_.points * layout_.cut.c;
    LaneMoves moves = span == kernels_.lanes ? LaneMoves::none : LaneMoves::within_16_bytes;
    for (std::int32_t lane = 0; lane < used; ++lane) {
      const bool is_near = order[lane] * sizeof(T) / 16 == lane * sizeof(T) / 16;
      if (order[lane] != lane)
        moves = std::max(moves, is_near ? LaneMoves::within_16_bytes : LaneMoves::any);
    }
    return {{layout_.outer, operand},
            {layout_.k, operand},
            fresh_depths(operand),
            std::move(order),
            layout_.rows.*operand,
            layout_.cut.*operand * layout_.points,
            span,
            layout_.span(operand, last_points()),
            moves};
  }

  /// As [vector along the cut axis][k][lane].
  void lay_out_packed_b() {
    const std::vector<std::int64_t> lanes = lane_offsets(&ContractionAxis::b),
                                    depths = offsets_of(layout_.k, &ContractionAxis::b);
    const std::int64_t vectors = b_.vector_step == 0 ? 1 : layout_.vectors(),
                       used = std::ssize(lanes);
    for (std::int64_t vector = 0; vector < vectors; ++vector) {
      const std::int64_t present =
          vector + 1 < layout_.vectors() ? used : last_points() * layout_.cut.c;
      for (const std::int64_t depth : depths) {
        for (std::int64_t lane = 0; lane < used; ++lane)
          sources_.push_back(vector * b_.vector_step + depth + lanes[lane < present ? lane : 0]);
      }
    }
    packed_.resize(sources_.size() + kernels_.lanes);
    b_.fresh.clear();
    b_.moves = b_.last_moves = LaneMoves::none;
    b_.depths = {std::ssize(depths), used};
    for (std::int32_t lane = 0; lane < used; ++lane) b_.order[lane] = lane;
    b_.span = b_.last_span = used;
    if (b_.vector_step != 0) b_.vector_step = used * std::ssize(depths);
  }

  void run_task(std::int64_t task, const Pass& pass, const T* a, const T* b, T* c) const {
    const std::int64_t outer = task / (row_parts_ * cut_parts_),
                       row = task / cut_parts_ % row_parts_ * task_rows,
                       first = task % cut_parts_ * task_vectors,
                       end = std::min(first + task_vectors, layout_.vectors());
    a += a_.outer.offset(outer) + row * a_.row_step;
    b += b_.outer.offset(outer) + row * b_.row_step;
    c += c_outer_.offset(outer) + row * layout_.rows.c;
    const std::int64_t rows = std::min(task_rows, layout_.rows.extent - row),
                       whole = std::min(end, layout_.cut.extent / layout_.points);
    run_vectors(pass, a, b, c, rows, first, whole);
    run_vectors(pass, a, b, c, rows, whole, end);
  }

  /// Some vectors of some rows: first in whole tiles, and then those that are left, one by one.
  void run_vectors(const Pass& pass, const T* a, const T* b, T* c, std::int64_t rows,
                   std::int64_t first, std::int64_t end) const {
    const bool by_rows = layout_.chains_rows,
               is_part = first * layout_.points + layout_.points > layout_.cut.extent;
    const std::int64_t used = layout_.points * layout_.cut.c, vectors = end - first,
                       count = by_rows ? rows : vectors;
    std::int64_t done = 0;
    for (const std::int64_t chains : {lane_chains, std::int64_t{1}}) {
      const std::int64_t tiles = (count - done) / chains;
      if (tiles == 0 || vectors == 0) continue;
      const auto start = [&](std::int64_t row_step, std::int64_t vector_step) {
        return first * vector_step + done * (by_rows ? row_step : vector_step);
      };
      const auto steps = [&](std::int64_t row_step, std::int64_t vector_step) {
        return by_rows ? LaneSteps{row_step, vector_step, chains * row_step}
                       : LaneSteps{vector_step, chains * vector_step, row_step};
      };
      const auto ahead = [&](std::int64_t row_step, std::int64_t vector_step) {
        return vectors >= vectors_ahead ? vectors_ahead * vector_step
                                        : divide_up(vectors_ahead, vectors) * row_step;
      };
      const auto operand = [&](const T* base, const Side& side, const std::int64_t* depths) {
        return LaneOperand<T>{base + start(side.row_step, side.vector_step),
                              steps(side.row_step, side.vector_step),
                              depths,
                              side.order.data(),
                              is_part ? side.last_span : side.span,
                              is_part ? side.last_moves : side.moves,
                              side.streams ? depths : side.fresh.data(),
                              side.streams ? pass.depth : std::ssize(side.fresh),
                              ahead(side.row_step, side.vector_step)};
      };
      kernels_.multiply_lanes(
          {operand(a, a_, pass.a_depths), operand(b, b_, pass.b_depths),
           c + start(layout_.rows.c, used), steps(layout_.rows.c, used),
           ahead(layout_.rows.c, used), is_part ? last_points() * layout_.cut.c : used, chains,
           by_rows ? vectors : tiles, by_rows ? tiles : rows, pass.depth, pass.accumulates});
      done += tiles * chains;
    }
  }

  LaneLayout layout_;
  const TypedMatrixKernels<T>& kernels_;
  bool accumulates_;
  int threads_;
  Side a_, b_;
  Walk c_outer_;
  std::int64_t c_reach_, row_parts_, cut_parts_, pass_depth_ = 0;
  /// Where each element of the packed b comes from.
  std::vector<std::int64_t> sources_;
  mutable std::vector<T> packed_;
};

}  // namespace

template <class T>
std::unique_ptr<Contraction> plan_in_lanes(const ContractionProblem& problem,
                                           const TypedMatrixKernels<T>& kernels, int threads,
                                           double cycles_to_beat) {
  if (!problem.is_always_whole || problem.semiring != Semiring::plus_times || problem.words)
    return nullptr;
  // An epilogue would take a pass of its own.
  if (problem.has_epilogue) cycles_to_beat /= 1.5;
  const std::int64_t results = count_points(problem.batch) * count_points(problem.m) *
                               count_points(problem.n),
                     slices = divide_up(count_points(problem.k), slice_depth);
  std::optional<LaneLayout> direct, moved;
  if (slices == 1) direct = choose_lane_layout(problem, kernels.lanes);
  if (direct && direct->cycles >= cycles_to_beat) direct.reset();
  constexpr std::int64_t most_slices = 64, most_moved = 1 << 17, cycles_to_move = 4;
  if (slices <= most_slices && results <= most_moved / slices)
    moved = choose_lane_layout(in_operand_order(problem), kernels.lanes);
  if (moved && moved->cycles + static_cast<double>(cycles_to_move * results * slices) <
                   (direct ? direct->cycles : cycles_to_beat)) {
    return with_results_moved(
        problem, slices,
        std::make_unique<LaneContraction<T>>(std::move(*moved), false, kernels, threads));
  }
  if (!direct) return nullptr;
  return std::make_unique<LaneContraction<T>>(std::move(*direct), problem.accumulates, kernels,
                                              threads);
}

template std::unique_ptr<Contraction> plan_in_lanes(const ContractionProblem&,
                                                    const TypedMatrixKernels<float>&, int, double);
template std::unique_ptr<Contraction> plan_in_lanes(const ContractionProblem&,
                                                    const TypedMatrixKernels<double>&, int, double);
template std::unique_ptr<Contraction> plan_in_lanes(const ContractionProblem&,
                                                    const TypedMatrixKernels<std::uint32_t>&, int,
                                                    double);
template std::unique_ptr<Contraction> plan_in_lanes(const ContractionProblem&,
                                                    const TypedMatrixKernels<std::uint64_t>&, int,
                                                    double);

}  // namespace weft::detail::cpu
