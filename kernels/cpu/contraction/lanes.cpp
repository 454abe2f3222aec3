// Runs a contraction by its `LaneLayout`.
#include "dsl/core/numbers.hpp"
#include "kernels/cpu/contraction/lane_layout.hpp"
#include "kernels/cpu/contraction/method.hpp"
#include "kernels/cpu/threads/tasks.hpp"

#include <fmt/format.h>

namespace weft::detail::cpu {
namespace {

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
        task_vectors_(layout_.rows.extent > 1 ? 16 : 128),
        row_parts_(divide_up(layout_.rows.extent, lane_rows)),
        cut_parts_(divide_up(layout_.vectors(), task_vectors_)) {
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
    std::vector<std::int64_t> depths;
    std::vector<std::int32_t> order;
    std::int64_t row_step, vector_step, span, last_span;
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

  Side side_of(Operand operand) const {
    std::vector<std::int32_t> order(kernels_.lanes);
    std::ranges::transform(lane_offsets(operand), order.begin(),
                           [](std::int64_t at) { return static_cast<std::int32_t>(at); });
    return {{layout_.outer, operand},
            offsets_of(layout_.k, operand),
            std::move(order),
            layout_.rows.*operand,
            layout_.cut.*operand * layout_.points,
            layout_.span(operand, layout_.points),
            layout_.span(operand, last_points())};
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
    packed_.resize(sources_.size());
    for (std::int64_t k = 0; k < std::ssize(b_.depths); ++k) b_.depths[k] = k * used;
    for (std::int32_t lane = 0; lane < used; ++lane) b_.order[lane] = lane;
    b_.span = b_.last_span = used;
    if (b_.vector_step != 0) b_.vector_step = used * std::ssize(b_.depths);
  }

  void run_task(std::int64_t task, const T* a, const T* b, T* c) const {
    const std::int64_t outer = task / (row_parts_ * cut_parts_),
                       row = task / cut_parts_ % row_parts_ * lane_rows,
                       first = task % cut_parts_ * task_vectors_,
                       end = std::min(first + task_vectors_, layout_.vectors());
    a += a_.outer.offset(outer) + row * a_.row_step;
    b += b_.outer.offset(outer) + row * b_.row_step;
    c += c_outer_.offset(outer) + row * layout_.rows.c;
    const bool by_rows = layout_.rows.extent > 1;
    const std::int64_t whole = layout_.cut.extent / layout_.points,
                       width = layout_.points * layout_.cut.c;
    for (std::int64_t vector = first; vector < end;) {
      const bool is_part = vector == whole;
      const std::int64_t taken = by_rows || is_part ? 1 : std::min(end, whole) - vector;
      const auto operand = [&](const T* base, const Side& side) {
        return LaneOperand<T>{base + vector * side.vector_step,
                              by_rows ? side.row_step : side.vector_step, side.depths.data(),
                              side.order.data(), is_part ? side.last_span : side.span};
      };
      kernels_.multiply_lanes({operand(a, a_), operand(b, b_), c + vector * width,
                               by_rows ? layout_.rows.c : width,
                               is_part ? last_points() * layout_.cut.c : width,
                               by_rows ? std::min(lane_rows, layout_.rows.extent - row) : taken,
                               std::ssize(a_.depths), accumulates_});
      vector += taken;
    }
  }

  LaneLayout layout_;
  const TypedMatrixKernels<T>& kernels_;
  bool accumulates_;
  int threads_;
  Side a_, b_;
  Walk c_outer_;
  std::int64_t task_vectors_, row_parts_, cut_parts_;
  /// Where each element of the packed b comes from.
  std::vector<std::int64_t> sources_;
  mutable std::vector<T> packed_;
};

}  // namespace

template <class T>
std::unique_ptr<Contraction> plan_in_lanes(const ContractionProblem& problem,
                                           const TypedMatrixKernels<T>& kernels, int threads,
                                           double cycles_to_beat) {
  if (!problem.is_always_whole || problem.semiring != Semiring::plus_times) return nullptr;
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
