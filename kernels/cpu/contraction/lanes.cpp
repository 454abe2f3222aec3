// Runs a contraction by its `LaneLayout`.
#include "dsl/core/numbers.hpp"
#include "kernels/cpu/contraction/lane_layout.hpp"
#include "kernels/cpu/contraction/method.hpp"
#include "kernels/cpu/threads/tasks.hpp"

#include <fmt/format.h>

namespace weft::detail::cpu {
namespace {

constexpr std::int64_t task_rows = 32, task_vectors = 128;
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
        row_parts_(divide_up(layout_.rows.extent, task_rows)),
        cut_parts_(divide_up(layout_.vectors(), task_vectors)) {
    if (layout_.packs_b) lay_out_packed_b();
  }

  std::size_t workspace_bytes() const override { return 0; }
  std::int64_t table_bytes() const override {
    return (2 * std::ssize(a_.depths) + std::ssize(sources_)) * 8 + std::ssize(packed_) * sizeof(T);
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
    share_out(c_outer_.points() * row_parts_ * cut_parts_, threads_,
              [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
                for (std::int64_t task = begin; task < end; ++task)
                  run_task(task, a, b, static_cast<T*>(c));
              });
  }

 private:
  struct Side {
    Walk outer;
    std::vector<std::int64_t> depths, fresh;
    std::vector<std::int32_t> order;
    std::int64_t row_step, vector_step, span, last_span;
    /// Of a whole vector, and of a last one that has fewer points.
    LaneMoves moves = LaneMoves::none, last_moves = LaneMoves::any;
  };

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
    constexpr std::int64_t cached_bytes = 512 << 10, line = 64 / sizeof(T), most = 8;
    std::vector<ContractionAxis> kept = layout_.outer;
    kept.insert(kept.end(), {layout_.rows, layout_.cut});
    std::erase_if(kept, [&](const ContractionAxis& axis) { return axis.*operand == 0; });
    std::vector<std::int64_t> depths = offsets_of(layout_.k, operand), fresh;
    if (layout_.reach(operand) * std::int64_t{sizeof(T)} <= cached_bytes) return fresh;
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
            offsets_of(layout_.k, operand),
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
    const std::vector<std::int64_t> lanes = lane_offsets(&ContractionAxis::b);
    const std::int64_t vectors = b_.vector_step == 0 ? 1 : layout_.vectors(),
                       used = std::ssize(lanes);
    for (std::int64_t vector = 0; vector < vectors; ++vector) {
      const std::int64_t present =
          vector + 1 < layout_.vectors() ? used : last_points() * layout_.cut.c;
      for (const std::int64_t depth : b_.depths) {
        for (std::int64_t lane = 0; lane < used; ++lane)
          sources_.push_back(vector * b_.vector_step + depth + lanes[lane < present ? lane : 0]);
      }
    }
    packed_.resize(sources_.size() + kernels_.lanes);
    b_.fresh.clear();
    b_.moves = b_.last_moves = LaneMoves::none;
    for (std::int64_t k = 0; k < std::ssize(b_.depths); ++k) b_.depths[k] = k * used;
    for (std::int32_t lane = 0; lane < used; ++lane) b_.order[lane] = lane;
    b_.span = b_.last_span = used;
    if (b_.vector_step != 0) b_.vector_step = used * std::ssize(b_.depths);
  }

  void run_task(std::int64_t task, const T* a, const T* b, T* c) const {
    const std::int64_t outer = task / (row_parts_ * cut_parts_),
                       row = task / cut_parts_ % row_parts_ * task_rows,
                       first = task % cut_parts_ * task_vectors,
                       end = std::min(first + task_vectors, layout_.vectors());
    a += a_.outer.offset(outer) + row * a_.row_step;
    b += b_.outer.offset(outer) + row * b_.row_step;
    c += c_outer_.offset(outer) + row * layout_.rows.c;
    const std::int64_t rows = std::min(task_rows, layout_.rows.extent - row),
                       whole = std::min(end, layout_.cut.extent / layout_.points);
    run_vectors(a, b, c, rows, first, whole);
    run_vectors(a, b, c, rows, whole, end);
  }

  /// Some vectors of some rows: first in whole tiles, and then those that are left, one by one.
  void run_vectors(const T* a, const T* b, T* c, std::int64_t rows, std::int64_t first,
                   std::int64_t end) const {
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
      const auto operand = [&](const T* base, const Side& side) {
        return LaneOperand<T>{base + start(side.row_step, side.vector_step),
                              steps(side.row_step, side.vector_step),
                              side.depths.data(),
                              side.order.data(),
                              is_part ? side.last_span : side.span,
                              is_part ? side.last_moves : side.moves,
                              side.fresh.data(),
                              std::ssize(side.fresh),
                              ahead(side.row_step, side.vector_step)};
      };
      kernels_.multiply_lanes({operand(a, a_), operand(b, b_), c + start(layout_.rows.c, used),
                               steps(layout_.rows.c, used), ahead(layout_.rows.c, used),
                               is_part ? last_points() * layout_.cut.c : used, chains,
                               by_rows ? vectors : tiles, by_rows ? tiles : rows,
                               std::ssize(a_.depths), accumulates_});
      done += tiles * chains;
    }
  }

  LaneLayout layout_;
  const TypedMatrixKernels<T>& kernels_;
  bool accumulates_;
  int threads_;
  Side a_, b_;
  Walk c_outer_;
  std::int64_t row_parts_, cut_parts_;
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
  std::optional<LaneLayout> layout = choose_lane_layout(problem, kernels.lanes);
  // An epilogue would take a pass of its own.
  const double handicap = problem.has_epilogue ? 1.5 : 1;
  if (!layout || handicap * layout->cycles >= cycles_to_beat) return nullptr;
  return std::make_unique<LaneContraction<T>>(std::move(*layout), problem.accumulates, kernels,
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
