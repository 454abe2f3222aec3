// Chooses how the CPU runs a kernel.
#include "kernels/cpu/execute/executors.hpp"
#include "kernels/reference/reference.hpp"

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
  std::unique_ptr<Executor> contraction = make_contraction(plan, box, threads);
  return contraction ? std::move(contraction) : make_reduction(plan, std::move(box), threads);
}

/// For a fold that must keep its order, or a head of too many boxes.
std::unique_ptr<Executor> make_point_by_point(const Plan& plan, const Kernel& kernel, int threads) {
  std::unique_ptr<Executor> head = reference::make_executor(plan, kernel.space, *kernel.head);
  if (kernel.stores.empty()) return head;
  auto sequence = std::make_unique<Sequence>();
  sequence->parts.push_back(std::move(head));
  sequence->parts.push_back(make_pointwise(
      plan, pointwise_kernel(kernel.store_space(), kernel.formula, kernel.stores), threads));
  return sequence;
}

}  // namespace

std::unique_ptr<Executor> make_executor(const Plan& plan, const Kernel& kernel, int threads) {
  if (!kernel.head) return make_pointwise(plan, kernel, threads);
  const Write& head = *kernel.head;
  if (head.index() != no_step && head.bounds.empty()) return make_scatter(plan, kernel);
  std::optional<std::vector<Kernel>> boxes =
      head.is<kind::Scatter>() ? std::nullopt : split_into_boxes(kernel);
  if (!boxes) return make_point_by_point(plan, kernel, threads);
  if (boxes->size() == 1) return make_box(plan, std::move(boxes->front()), threads);

  auto sequence = std::make_unique<Sequence>();
  sequence->largest = std::ranges::max_element(
                          *boxes, {}, [](const Kernel& box) { return point_count(box.space); }) -
                      boxes->begin();
  for (Kernel& box : *boxes) sequence->parts.push_back(make_box(plan, std::move(box), threads));
  return sequence;
}

}  // namespace weft::detail::cpu
