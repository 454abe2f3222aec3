#include <weft/nn/schedules.hpp>
#include "dsl/core/fail.hpp"

#include <numbers>

namespace weft::nn {
namespace {

/// `fall` takes the share of the decay that has passed, and goes from 1 to 0.
template <class Fall>
Tensor<double> scheduled(const StepCounter& counter, const Schedule& schedule, Where line,
                         Fall fall) {
  if (schedule.steps == 0)
    detail::fail_at(line, "a schedule needs its length, as in {{.peak = 0.001, .steps = 10'000}}");
  if (schedule.warmup < 0 || schedule.steps <= schedule.warmup)
    detail::fail_at(line, "a schedule needs more steps than its warm-up has");
  const auto step = cast<double>(counter.count);
  const auto passed = sat01((step - schedule.warmup) / (schedule.steps - schedule.warmup));
  return where(step < schedule.warmup, schedule.peak * (step + 1) / schedule.warmup,
               schedule.last + (schedule.peak - schedule.last) * fall(passed));
}

}  // namespace

Code StepCounter::advance() const { return assign<"=+">(count, 1); }

Tensor<double> linear_decay(const StepCounter& counter, const Schedule& schedule, Where line) {
  return scheduled(counter, schedule, line, [](const auto& passed) { return 1 - passed; });
}

Tensor<double> cosine_decay(const StepCounter& counter, const Schedule& schedule, Where line) {
  return scheduled(counter, schedule, line,
                   [](const auto& passed) { return 0.5 + 0.5 * cos(std::numbers::pi * passed); });
}

Tensor<double> step_decay(const StepCounter& counter, double first, std::int64_t period,
                          double factor, Where line) {
  if (period < 1) detail::fail_at(line, "a schedule's period must be positive");
  return first * pow(factor, cast<double>(counter.count / period));
}

}  // namespace weft::nn
