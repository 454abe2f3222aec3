#include "kernels/hip/runtime/execution.hpp"
#include "dsl/core/fail.hpp"

#include <span>
#include <utility>

namespace weft::detail::hip {

class Execution::SweepExecutor final : public Executor {
 public:
  SweepExecutor(Execution& whole, std::size_t sweep)
      : whole_(whole), first_(whole.starts_[sweep]), end_(whole.starts_[sweep + 1]) {}

  void run(const CallFrame& /*frame*/) override {
    whole_.launch(first_, end_);
    whole_.gpu_.synchronise();
    whole_.read_verdicts(first_, end_);
  }

  std::string describe() const override {
    std::string text;
    for (std::size_t at = first_; at < end_; ++at) {
      const Launch& launch = whole_.module_.launches[at];
      text += fmt::format("{}{} on {}×{} threads of gpu:{}, {}", at == first_ ? "" : "; then ",
                          function_name(launch.function), launch.blocks, block_threads,
                          whole_.gpu_.index(), launch.method);
    }
    return text;
  }

  std::string source() const override {
    std::string text;
    for (std::size_t at = first_; at < end_; ++at)
      text += whole_.module_.functions[whole_.module_.launches[at].function];
    return text;
  }

 private:
  Execution& whole_;
  std::size_t first_, end_;
};

Execution::Execution(Plan& plan, int index)
    : gpu_(Gpu::at(index)),
      is_fused_(plan.places.empty()),
      checks_(plan.checks),
      schedule_(schedule_of(plan)),
      module_(emit_module(schedule_, plan.buffers)),
      buffers_(plan, schedule_, module_, gpu_) {
  find_sweeps(plan);
  if (module_.launches.empty()) return;
  loaded_ = gpu_.load(module_.source);
  // Reserved, since the pointers lead into the elements.
  ready_.reserve(module_.launches.size());
  for (const Launch& launch : module_.launches) {
    Ready& ready = ready_.emplace_back();
    ready.function = gpu_.function(loaded_, function_name(launch.function));
    ready.values.resize(launch.arguments.size());
    if (ready.values.size() > most_arguments) {
      ready.table = gpu_.allocate(std::span(ready.values).size_bytes());
      ready.table_address = ready.table.get();
      ready.pointers = {&ready.table_address};
    } else {
      for (std::uint64_t& value : ready.values) ready.pointers.push_back(&value);
    }
  }
}

void Execution::find_sweeps(Plan& plan) {
  const std::vector<Bundle>& bundles = schedule_.bundles;
  if (!is_fused_) {
    sweeps_ = plan.sweeps();
    for (std::size_t sweep = 0, at = 0; sweep <= sweeps_.size(); ++sweep) {
      while (at < bundles.size() && bundles[at].tasks[0].position < sweep) ++at;
      starts_.push_back(at);
    }
    return;
  }
  plan.kernels.clear();
  plan.checks.clear();
  for (const Bundle& bundle : bundles) {
    starts_.push_back(sweeps_.size());
    Sweep& sweep = sweeps_.emplace_back();
    sweep.first = plan.kernels.size();
    for (const Task& task : bundle.tasks) plan.kernels.push_back(task.kernel);
    sweep.end = plan.kernels.size();
  }
  starts_.push_back(sweeps_.size());
}

std::unique_ptr<Executor> Execution::executor(std::size_t sweep) {
  return std::make_unique<SweepExecutor>(*this, sweep);
}

void Execution::bind_arguments() {
  for (std::size_t at = 0; at < ready_.size(); ++at) {
    Ready& ready = ready_[at];
    for (std::size_t i = 0; i < ready.values.size(); ++i) {
      const std::uint64_t value = buffers_.value_of(module_.launches[at].arguments[i]);
      if (std::exchange(ready.values[i], value) == value) continue;
      graph_.reset();
      has_run_ = false;
      ready.table_is_stale = ready.table != nullptr;
    }
    const auto bytes = std::as_bytes(std::span(ready.values));
    if (ready.table_is_stale) gpu_.upload(ready.table.get(), bytes.data(), bytes.size());
    ready.table_is_stale = false;
  }
}

void Execution::launch(std::size_t first, std::size_t end) {
  for (std::size_t at = first; at < end; ++at)
    gpu_.launch(ready_[at].function, module_.launches[at].blocks, ready_[at].pointers.data());
}

void Execution::read_verdicts(std::size_t first, std::size_t end) {
  const std::uint64_t* verdicts = nullptr;
  for (std::size_t at = first; at < end && !checks_.empty(); ++at) {
    const int check = schedule_.bundles[at].tasks[0].judges;
    if (check == no_check) continue;
    if (verdicts == nullptr)
      verdicts =
          static_cast<std::uint64_t*>(buffers_.copy_to_host(schedule_.verdicts, verdicts_).base);
    if (verdicts[2 * check + 1] != 0)
      checks_[check].statement.complaint(static_cast<std::int64_t>(verdicts[2 * check]));
  }
}

void Execution::launch_all() {
  // A graph pays from the second call with the same addresses, so what runs once makes none.
  if (has_run_ && !graph_ && ready_.size() > 1 && gpu_.hardware().has_graphs)
    graph_ = gpu_.record([&] { launch(0, ready_.size()); });
  if (graph_) {
    gpu_.replay(graph_);
  } else {
    launch(0, ready_.size());
  }
  has_run_ = true;
}

void Execution::run() {
  const Gpu::Entered entered(gpu_);
  buffers_.prepare(true);
  bind_arguments();
  try {
    launch_all();
    buffers_.publish();
  } catch (...) {
    buffers_.abandon();
    throw;
  }
  read_verdicts(0, ready_.size());
}

void Execution::run_in_steps(const std::function<void(std::size_t)>& step) {
  const auto lock = lock_runtime();
  buffers_.prepare(false);
  bind_arguments();
  gpu_.synchronise();
  try {
    for (std::size_t sweep = 0; sweep < sweeps_.size(); ++sweep) step(sweep);
    launch(starts_.back(), ready_.size());
    read_verdicts(starts_.back(), ready_.size());
  } catch (...) {
    buffers_.publish();
    throw;
  }
  buffers_.publish();
  host_copies_.clear();
}

}  // namespace weft::detail::hip
