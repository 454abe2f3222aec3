#include "kernels/hip/runtime/execution.hpp"
#include "dsl/core/fail.hpp"
#include "kernels/hip/runtime/blas.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace weft::detail::hip {
namespace {

SharedChecks checks_of(const Plan& plan) {
  auto checks = std::make_shared<std::vector<kind::Check>>();
  for (const Check& check : plan.checks) checks->push_back(*check.statement.as<kind::Check>());
  return checks;
}

}  // namespace

Execution::Execution(Plan plan, Gpu& gpu)
    : Executable(std::move(plan)),
      gpu_(gpu),
      verdicts_(plan_.is_eager ? gpu.verdicts_of_statements() : gpu.verdicts()),
      checks_(checks_of(plan_)),
      host_checks_(plan_),
      schedule_(schedule_of(plan_, blas_on(gpu))),
      module_(emit_module(schedule_, plan_.buffers)),
      buffers_(plan_, schedule_, module_, gpu_, verdicts_) {
  issue_tickets();
  find_sweeps();
  if (!module_.functions.empty()) loaded_ = gpu_.load(module_.source);
  // Reserved, since the pointers lead into the elements.
  ready_.reserve(module_.launches.size());
  for (const Launch& launch : module_.launches) {
    Ready& ready = ready_.emplace_back();
    if (const Bundle& bundle = schedule_.bundles[ready_.size() - 1]; bundle.is_call()) {
      ready.call = std::make_unique<GpuCall>(plan_, bundle.tasks[0].kernel, gpu_);
      continue;
    }
    if (!launch.call) ready.function = gpu_.function(loaded_, function_name(launch.function));
    ready.values.resize(launch.arguments.size());
    if (ready.values.size() > most_arguments) {
      ready.table = gpu_.pool().allocate(std::span(ready.values).size_bytes());
      ready.table_address = ready.table.get();
      ready.pointers = {&ready.table_address};
    } else {
      for (std::uint64_t& value : ready.values) ready.pointers.push_back(&value);
    }
  }
}

void Execution::issue_tickets() {
  if (checks_->empty()) return;
  void* const tickets = plan_.own_arguments.all()[schedule_.tickets].on_host(Intent::write).base;
  std::ranges::transform(*checks_, static_cast<std::uint64_t*>(tickets), ticket_of);
}

void Execution::find_sweeps() {
  const std::vector<Bundle>& bundles = schedule_.bundles;
  if (!plan_.is_fused) {
    for (std::size_t sweep = 0, at = 0; sweep <= sweeps_.size(); ++sweep) {
      while (at < bundles.size() && bundles[at].tasks[0].position < sweep) ++at;
      starts_.push_back(at);
    }
    return;
  }
  plan_.kernels.clear();
  plan_.checks.clear();
  plan_.regions.clear();
  sweeps_.clear();
  for (const Bundle& bundle : bundles) {
    starts_.push_back(sweeps_.size());
    Sweep& sweep = sweeps_.emplace_back();
    sweep.first = plan_.kernels.size();
    std::ranges::move(bundle.kernels(), std::back_inserter(plan_.kernels));
    sweep.end = plan_.kernels.size();
  }
  starts_.push_back(sweeps_.size());
}

std::string Execution::describe(std::size_t sweep) const {
  std::string text;
  for (std::size_t at = starts_[sweep]; at < starts_[sweep + 1]; ++at) {
    const Launch& launch = module_.launches[at];
    if (!text.empty()) text += "; then ";
    if (ready_[at].call) text += ready_[at].call->describe();
    if (launch.function != no_function) {
      text += fmt::format("{} on {}×{} threads of gpu:{}, ", function_name(launch.function),
                          launch.blocks, block_threads, gpu_.index());
    }
    text += launch.method;
  }
  return text;
}

std::string Execution::source(std::size_t sweep) const {
  std::string text;
  for (std::size_t at = starts_[sweep]; at < starts_[sweep + 1]; ++at) {
    const int function = module_.launches[at].function;
    if (function != no_function) text += module_.functions[function];
  }
  const Executable* const body = body_of(sweep);
  for (std::size_t at = 0; body != nullptr && at < body->sweeps().size(); ++at)
    text += body->source(at);
  return text;
}

const Executable* Execution::body_of(std::size_t sweep) const {
  for (std::size_t at = starts_[sweep]; at < starts_[sweep + 1]; ++at) {
    if (ready_[at].call) return ready_[at].call->body();
  }
  return nullptr;
}

std::int64_t Execution::held_bytes() const {
  std::int64_t bytes = Executable::held_bytes() + plan_.arena_bytes + std::ssize(module_.source);
  for (const Ready& ready : ready_) bytes += ready.call ? ready.call->held_bytes() : 0;
  return bytes;
}

void Execution::bind_arguments() {
  for (std::size_t at = 0; at < ready_.size(); ++at) {
    Ready& ready = ready_[at];
    for (std::size_t i = 0; i < ready.values.size(); ++i) {
      const std::uint64_t value = buffers_.value_of(module_.launches[at].arguments[i]);
      if (std::exchange(ready.values[i], value) == value) continue;
      sequence_->forget_graphs();
      ready.table_is_stale = ready.table != nullptr;
    }
    const auto bytes = std::as_bytes(std::span(ready.values));
    if (ready.table_is_stale) gpu_.upload(ready.table.get(), bytes.data(), bytes.size());
    ready.table_is_stale = false;
  }
}

void Execution::launch(std::size_t first, std::size_t end) {
  for (std::size_t at = first; at < end; ++at) {
    const Launch& launch = module_.launches[at];
    if (ready_[at].call) {
      ready_[at].call->run(buffers_, verdicts_);
      expect_checks();
    } else if (launch.call) {
      launch.call->launch(ready_[at].values);
    } else {
      gpu_.launch(ready_[at].function, launch.blocks, ready_[at].pointers.data());
    }
  }
}

void Execution::give_launches() {
  sequence_->give([this](std::size_t first, std::size_t end) { launch(first, end); });
}

void Execution::repeat(std::span<const Memory> arguments, std::int64_t count) {
  buffers_.borrow(arguments);
  try {
    bind_arguments();
    expect_checks();
    for (std::int64_t turn = 0; turn < count; ++turn) give_launches();
  } catch (...) {
    buffers_.give_back();
    throw;
  }
  buffers_.give_back();
}

void Execution::run(const Arguments& arguments, SweepObserver* observer) {
  if (observer != nullptr) return run_in_steps(arguments, *observer);
  const Gpu::Entered entered(gpu_);
  if (schedule_.needs_verdicts_first) verdicts_.collect();
  verdicts_.report();
  const bool may_fail = !host_checks_.run(plan_, arguments);
  buffers_.prepare(arguments, !may_fail && !has_calls_ && !verdicts_.are_open());
  try {
    bind_arguments();
    verdicts_.expect(may_fail ? checks_ : nullptr);
    give_launches();
    if (plan_.is_eager) verdicts_.collect();
    buffers_.publish(sequence_, verdicts_.are_open());
  } catch (...) {
    buffers_.abandon();
    throw;
  }
  // A result that the user has a pointer to has been waited for too.
  verdicts_.report();
}

void Execution::run_in_steps(const Arguments& arguments, SweepObserver& observer) {
  const Gpu::Entered entered(gpu_);
  const auto complete = [&](std::size_t first, std::size_t end) {
    expect_checks();
    launch(first, end);
    gpu_.stream().wait();
    verdicts_.collect();
    verdicts_.report();
  };
  gpu_.synchronise();
  buffers_.prepare(arguments, false);
  try {
    bind_arguments();
    gpu_.stream().wait();
  } catch (...) {
    buffers_.abandon();
    throw;
  }
  try {
    observer.calling();
    for (std::size_t sweep = 0; sweep < sweeps_.size(); ++sweep) {
      observer.starting(sweep);
      complete(starts_[sweep], starts_[sweep + 1]);
      observer.finished(*this, sweep);
    }
    complete(starts_.back(), ready_.size());
  } catch (...) {
    buffers_.publish();
    throw;
  }
  buffers_.publish();
  host_copies_.clear();
}

}  // namespace weft::detail::hip
