// A few results of long sums are computed in the order that suits the operands, and then moved to
// their places. So the gradient of a grouped window's weights has its groups side by side.
#include "kernels/cpu/contraction/contraction.hpp"
#include "kernels/cpu/contraction/walk.hpp"

#include <algorithm>

namespace weft::detail::cpu {
namespace {

/// From the coarsest in the operands to the finest.
std::vector<ContractionAxis*> kept_axes_of(ContractionProblem& problem) {
  std::vector<ContractionAxis*> kept;
  for (auto* group : {&problem.batch, &problem.m, &problem.n}) {
    for (ContractionAxis& axis : *group) kept.push_back(&axis);
  }
  std::ranges::stable_sort(kept, std::greater(), [](const ContractionAxis* axis) {
    return std::max(std::abs(axis->a), std::abs(axis->b));
  });
  return kept;
}

Walk places_of_results(ContractionProblem problem) {
  std::vector<ContractionAxis> kept;
  for (const ContractionAxis* axis : kept_axes_of(problem)) kept.push_back(*axis);
  return {kept, &ContractionAxis::c};
}

template <class T>
class ReorderedContraction final : public Contraction {
 public:
  ReorderedContraction(const ContractionProblem& problem, std::int64_t slices,
                       std::unique_ptr<Contraction> inner)
      : inner_(std::move(inner)),
        accumulates_(problem.accumulates),
        places_(places_of_results(problem)),
        sums_(slices * places_.points()) {}

  std::size_t workspace_bytes() const override { return inner_->workspace_bytes(); }
  std::int64_t table_bytes() const override {
    return inner_->table_bytes() + std::ssize(sums_) * sizeof(T);
  }
  std::string describe() const override { return "buffers c, " + inner_->describe(); }

  void run(const void* a, const void* b, void* c, const ContractionCounts& counts,
           const Workspace& workspace, const Epilogue& /*epilogue*/) const override {
    inner_->run(a, b, sums_.data(), counts, workspace, {});
    for (std::int64_t at = std::ssize(sums_); at-- > places_.points();)
      sums_[at - places_.points()] += sums_[at];
    for (std::int64_t at = 0; at < places_.points(); at += places_.run_length()) {
      T* result = static_cast<T*>(c) + places_.offset(at);
      for (std::int64_t i = 0; i < places_.run_length(); ++i, result += places_.step())
        *result = accumulates_ ? *result + sums_[at + i] : sums_[at + i];
    }
  }

 private:
  std::unique_ptr<Contraction> inner_;
  bool accumulates_;
  Walk places_;
  mutable std::vector<T> sums_;
};

}  // namespace

ContractionProblem in_operand_order(ContractionProblem problem) {
  const std::vector<ContractionAxis*> kept = kept_axes_of(problem);
  std::int64_t stride = 1;
  for (auto axis = kept.rbegin(); axis != kept.rend(); ++axis)
    (*axis)->c = std::exchange(stride, stride * (*axis)->extent);
  problem.accumulates = false;
  return problem;
}

std::unique_ptr<Contraction> with_results_moved(const ContractionProblem& problem,
                                                std::int64_t slices,
                                                std::unique_ptr<Contraction> inner) {
  const auto make = [&]<class T>(T /*zero*/) -> std::unique_ptr<Contraction> {
    return std::make_unique<ReorderedContraction<T>>(problem, slices, std::move(inner));
  };
  if (!is_whole(problem.type)) return problem.type == Type::f32 ? make(0.0F) : make(0.0);
  return size_of(problem.type) == 4 ? make(std::uint32_t{}) : make(std::uint64_t{});
}

}  // namespace weft::detail::cpu
