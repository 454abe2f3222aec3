#include "dsl/run/host_executable.hpp"
#include "dsl/core/rounding.hpp"

#include <algorithm>

namespace weft::detail {

std::int64_t bytes_held_by(const Executors& executors) {
  std::int64_t bytes = 0;
  for (const auto& executor : executors) bytes += executor->held_bytes();
  return bytes;
}

HostExecutable::HostExecutable(Plan plan, Workspace workspace)
    : Executable(std::move(plan)), workspace_(std::move(workspace)), memory_(plan_.buffers.size()) {
  lay_out_arena(plan_);
  workspace_.arena->reserve(plan_.arena_bytes);

  std::vector<Intent> intents(plan_.buffers.size(), Intent::read);
  for (const Kernel& kernel : plan_.kernels) {
    if (kernel.head)
      for_each_target(*kernel.head, [&](int each) { intents[each] = Intent::write; });
    for (const Store& store : kernel.stores) intents[store.target.buffer] = Intent::write;
  }
  for (int buffer = 0; buffer < std::ssize(memory_); ++buffer) {
    if (const Storage* own = plan_.own_arguments[buffer].storage) {
      memory_[buffer] = own->memory;
    } else if (plan_.buffers[buffer].is_argument) {
      uses_.push_back({buffer, intents[buffer]});
    }
  }
}

void HostExecutable::take_executors(Executors kernels, Executors checks, int threads) {
  kernels_ = std::move(kernels);
  checks_ = std::move(checks);
  for (const Executors* executors : {&kernels_, &checks_}) {
    for (const auto& executor : *executors)
      workspace_stride_ = std::max(workspace_stride_, executor->scratch_bytes());
  }
  workspace_stride_ = in_cache_lines(workspace_stride_ + 1);
  workspace_.scratch->reserve(static_cast<std::int64_t>(workspace_stride_) * threads);
}

void HostExecutable::place_temporaries() {
  std::byte* const start = workspace_.arena->bytes();
  if (std::exchange(arena_start_, start) == start) return;
  for (std::size_t buffer = 0; buffer < memory_.size(); ++buffer) {
    if (plan_.places[buffer] >= 0)
      memory_[buffer] = {start + plan_.places[buffer], plan_.buffers[buffer].quantisation};
  }
}

void HostExecutable::run(const Arguments& arguments, SweepObserver* observer) {
  place_temporaries();
  for (const auto& [buffer, intent] : uses_)
    memory_[buffer] = arguments.all()[buffer].on_host(intent);
  run_sweeps(observer);
}

void HostExecutable::repeat(std::span<const Memory> arguments, std::int64_t count) {
  place_temporaries();
  std::ranges::copy(arguments, memory_.begin());
  for (std::int64_t turn = 0; turn < count; ++turn) {
    const std::int64_t counter = plan_.runs_backward ? count - 1 - turn : turn;
    for (const auto [buffer, step] : plan_.moving_arguments)
      memory_[buffer].base = static_cast<std::byte*>(arguments[buffer].base) + counter * step;
    try {
      run_sweeps(nullptr);
    } catch (const Error& error) {
      fail("{}, in turn {} of a loop", error.what(), counter);
    }
  }
}

void HostExecutable::run_sweeps(SweepObserver* observer) {
  const CallFrame frame{memory_.data(), workspace_.scratch->bytes(), workspace_stride_};
  if (observer != nullptr) observer->calling();
  std::size_t check = 0;
  for (std::size_t at = 0; at < sweeps_.size(); ++at) {
    for (; check < checks_.size() && plan_.checks[check].position == sweeps_[at].first; ++check)
      checks_[check]->run(frame);
    if (observer != nullptr) observer->starting(at);
    kernels_[at]->run(frame);
    if (observer != nullptr) observer->finished(*this, at);
  }
  for (; check < checks_.size(); ++check) checks_[check]->run(frame);
}

std::int64_t HostExecutable::held_bytes() const {
  return Executable::held_bytes() + bytes_held_by(kernels_) + bytes_held_by(checks_) +
         std::ssize(memory_) * sizeof(Memory);
}

}  // namespace weft::detail
