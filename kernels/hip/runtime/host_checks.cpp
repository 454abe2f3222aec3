#include "kernels/hip/runtime/host_checks.hpp"
#include "dsl/plan/renumbering.hpp"
#include "dsl/run/backend.hpp"
#include "kernels/hip/plan/schedule.hpp"
#include "kernels/hip/runtime/mirror.hpp"

#include <algorithm>
#include <optional>

namespace weft::detail::hip {

HostChecks::HostChecks(const Plan& plan) {
  // By group.
  std::vector<bool> written(plan.buffers.size());
  std::size_t at = 0;
  for (const Check& check : plan.checks) {
    for (; at < check.position; ++at) {
      for (const Access* target : targets_of(plan.kernels[at]))
        written[plan.buffers[target->buffer].group] = true;
    }
    checks_.push_back(early_form_of(check.statement, plan, written));
  }
}

HostChecks::Early HostChecks::early_form_of(Statement check, const Plan& plan,
                                            const std::vector<bool>& written) {
  Renumbering numbers;
  numbers.apply_to(check.space, check);
  Plan alone;
  alone.buffers = numbers.buffers_from(plan.buffers);
  Early early;
  early.operands = std::move(numbers.originals);
  early.needs_earlier = std::ranges::any_of(check.formula.steps, [](const Step& step) {
    return step.kind == Step::load && !step.is_plain_load();
  });
  const auto is_computed = [&](int buffer) {
    return !plan.buffers[buffer].is_argument || written[plan.buffers[buffer].group];
  };
  if (std::ranges::any_of(early.operands, is_computed)) return early;
  alone.checks.push_back({0, std::move(check)});
  early.on_cpu = backend_of(Device::cpu()).compile(std::move(alone), Device::cpu(1), {});
  return early;
}

bool HostChecks::try_to_pass(Early& check, const Plan& plan, const Arguments& arguments) {
  if (!check.on_cpu) return false;
  Arguments own;
  decltype(check.passed) versions;
  for (int buffer = 0; const int operand : check.operands) {
    const BufferArgument given = plan.argument(operand, arguments);
    const std::optional<std::uint64_t> version = version_on_host(*given.storage);
    if (!version) return false;
    versions.emplace_back(*version, given.start);
    own.lend(buffer++, given);
  }
  if (versions.empty() || versions != check.passed) check.on_cpu->run(own, nullptr);
  check.passed = std::move(versions);
  return true;
}

bool HostChecks::run(const Plan& plan, const Arguments& arguments) {
  bool all_passed = true;
  for (Early& check : checks_) {
    if (all_passed || !check.needs_earlier)
      all_passed = try_to_pass(check, plan, arguments) && all_passed;
  }
  return all_passed;
}

}  // namespace weft::detail::hip
