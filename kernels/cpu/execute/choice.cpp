// Chooses how the CPU runs a kernel.
#include "dsl/run/inner_plans.hpp"
#include "kernels/cpu/execute/executors.hpp"

#include <fmt/format.h>

namespace weft::detail::cpu {
namespace {

class Sequence final : public Executor {
 public:
  Executors parts;
  /// The part with the most points.
  std::size_t largest = 0;

  void run(const CallFrame& frame) override {
    for (const auto& part : parts) part->run(frame);
  }
  std::size_t scratch_bytes() const override {
    std::size_t bytes = 0;
    for (const auto& part : parts) bytes = std::max(bytes, part->scratch_bytes());
    return bytes;
  }
  std::int64_t held_bytes() const override { return bytes_held_by(parts); }
  std::string describe() const override {
    return parts.empty() ? "nothing"
                         : fmt::format("{} parts; the largest is {}", parts.size(),
                                       parts[largest]->describe());
  }
};

std::unique_ptr<Executor> make_box(const Plan& plan, Kernel box, int threads) {
  if (!box.head) return make_pointwise(plan, std::move(box), threads);
  box.head->classify(box.space);
  if (box.stores.empty()) unfold_pointwise(box.space, *box.head);
  if (box.head->is<kind::Map>()) {
    Write& head = *box.head;
    return make_pointwise(
        plan, pointwise_kernel(box.space, std::move(head.formula), {{head.target, head.value}}),
        threads);
  }
  if (std::unique_ptr<Executor> contraction = make_contraction(plan, box, threads))
    return contraction;
  if (std::optional<Kernel> unrolled = unroll_reduction(box))
    return make_pointwise(plan, std::move(*unrolled), threads);
  return make_reduction(plan, std::move(box), threads);
}

/// For a fold that must keep its order, or a head of too many boxes.
std::unique_ptr<Executor> make_in_order(const Plan& plan, Kernel kernel, int threads) {
  if (!kernel.head->clears() && kernel.stores.empty()) return make_scatter(plan, std::move(kernel));
  auto sequence = std::make_unique<Sequence>();
  Kernel epilogue = kernel.split_off_stores();
  if (kernel.head->clears()) {
    sequence->parts.push_back(make_box(plan, emptied(kernel), threads));
    kernel.head->fold_by(kernel.head->fold());
    kernel.head->classify(kernel.space);
  }
  sequence->largest = sequence->parts.size();
  sequence->parts.push_back(make_scatter(plan, std::move(kernel)));
  if (!epilogue.stores.empty())
    sequence->parts.push_back(make_pointwise(plan, std::move(epilogue), threads));
  return sequence;
}

}  // namespace

std::unique_ptr<Executor> make_executor(const Plan& plan, const Kernel& kernel, int threads) {
  if (plan.is_unrolled) return make_scalars(kernel);
  if (!kernel.head) return make_pointwise(plan, kernel, threads);
  if (const kind::Call* call = kernel.call()) {
    return call->loop ? make_inner_call(plan, kernel, Device::cpu(threads))
                      : make_library_call(plan, kernel, threads);
  }
  const Write& head = *kernel.head;
  if (head.is<kind::Scan>()) return make_scan(plan, kernel, threads);
  std::optional<std::vector<Kernel>> boxes =
      head.is<kind::Scatter>() ? std::nullopt : split_into_boxes(kernel);
  if (!boxes) return make_in_order(plan, kernel, threads);
  if (boxes->size() == 1) return make_box(plan, std::move(boxes->front()), threads);

  auto sequence = std::make_unique<Sequence>();
  sequence->largest = std::ranges::max_element(
                          *boxes, {}, [](const Kernel& box) { return point_count(box.space); }) -
                      boxes->begin();
  for (Kernel& box : *boxes) sequence->parts.push_back(make_box(plan, std::move(box), threads));
  return sequence;
}

}  // namespace weft::detail::cpu
