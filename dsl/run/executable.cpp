#include "dsl/run/executable.hpp"
#include <weft/run/cores.hpp>
#include "dsl/core/rounding.hpp"
#include "dsl/graph/node.hpp"
#include "kernels/cpu/threads/tasks.hpp"
#include "kernels/hip/runtime/execution.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// Counting the cores takes a system call, which a small statement would notice and never repay.
int default_threads_for(const Plan& plan) {
  constexpr double fewest_points_to_share = 1000;
  const auto is_small = [](const Kernel& kernel) {
    return point_count(kernel.space) < fewest_points_to_share;
  };
  return std::ranges::all_of(plan.kernels, is_small) ? 1 : default_threads();
}

}  // namespace

std::int64_t bytes_held_by(const Executors& executors) {
  std::int64_t bytes = 0;
  for (const auto& executor : executors) bytes += executor->held_bytes();
  return bytes;
}

Executable::Executable(Plan plan, Device device, Workspace workspace)
    : plan_(std::move(plan)), workspace_(std::move(workspace)) {
  if (device.kind() != Device::Kind::gpu) {
    prepare_cpu(device);
    return;
  }
  gpu_ = std::make_unique<hip::Execution>(plan_, device.index());
  sweeps_ = gpu_->sweeps();
  for (std::size_t at = 0; at < sweeps_.size(); ++at) kernels_.push_back(gpu_->executor(at));
}

Executable::~Executable() = default;

void Executable::prepare_cpu(Device device) {
  if (device.threads() < 0) fail("a device can't have {} threads", device.threads());
  sweeps_ = plan_.sweeps();
  workspace_.arena->reserve(plan_.arena_bytes);
  const bool tuned = device.kind() == Device::Kind::cpu;
  const int threads = device.threads() > 0 ? device.threads() : default_threads_for(plan_);
  for (const Sweep& sweep : sweeps_) {
    const Kernel& kernel = plan_.kernels[sweep.first];
    kernels_.push_back(!tuned ? make_reference_executor(plan_, kernel.space, *kernel.head)
                       : sweep.chain != nullptr ? make_cpu_chain(plan_, *sweep.chain, threads)
                                                : make_cpu_executor(plan_, kernel, threads));
  }
  for (const Check& check : plan_.checks) {
    checks_.push_back((tuned ? make_cpu_check : make_reference_check)(plan_, check.statement));
  }

  for (const auto* executors : {&kernels_, &checks_}) {
    for (const auto& executor : *executors)
      workspace_stride_ = std::max(workspace_stride_, executor->scratch_bytes());
  }
  workspace_stride_ = in_cache_lines(workspace_stride_ + 1);
  workspace_.scratch->reserve(static_cast<std::int64_t>(workspace_stride_) * threads);

  std::vector<Intent> intents(plan_.buffers.size(), Intent::read);
  for (const Kernel& kernel : plan_.kernels) {
    if (kernel.head) intents[kernel.head->target.buffer] = Intent::write;
    for (const Store& store : kernel.stores) intents[store.target.buffer] = Intent::write;
  }
  memory_.resize(plan_.buffers.size());
  for (int buffer = 0; buffer < std::ssize(memory_); ++buffer) {
    if (plan_.buffers[buffer].storage) externals_.push_back({buffer, intents[buffer]});
  }
}

void Executable::place_temporaries() {
  std::byte* const start = workspace_.arena->bytes();
  if (std::exchange(arena_start_, start) == start) return;
  for (std::size_t buffer = 0; buffer < memory_.size(); ++buffer) {
    if (plan_.places[buffer] >= 0)
      memory_[buffer] = {start + plan_.places[buffer], plan_.buffers[buffer].quantisation};
  }
}

void Executable::run(SweepObserver* observer) {
  if (gpu_) return run_on_gpu(observer);
  run_on_cpu(observer);
}

void Executable::run_on_cpu(SweepObserver* observer) {
  place_temporaries();
  for (const auto& [buffer, intent] : externals_)
    memory_[buffer] = plan_.buffers[buffer].storage->on_host(intent);
  const CallFrame frame{memory_.data(), workspace_.scratch->bytes(), workspace_stride_};
  std::size_t check = 0;
  for (std::size_t at = 0; at < sweeps_.size(); ++at) {
    for (; check < checks_.size() && plan_.checks[check].position == sweeps_[at].first; ++check)
      checks_[check]->run(frame);
    if (observer != nullptr) observer->starting(*this, at);
    kernels_[at]->run(frame);
    if (observer != nullptr) observer->finished(*this, at);
  }
  cpu::publish_streamed_stores();
  for (; check < checks_.size(); ++check) checks_[check]->run(frame);
}

void Executable::run_on_gpu(SweepObserver* observer) {
  if (observer == nullptr) return gpu_->run();
  gpu_->run_in_steps([&](std::size_t at) {
    observer->starting(*this, at);
    kernels_[at]->run({});
    observer->finished(*this, at);
  });
}

std::int64_t Executable::held_bytes() const {
  std::int64_t bytes = bytes_held_by(kernels_) + bytes_held_by(checks_);
  for (const Kernel& kernel : plan_.kernels) {
    const std::size_t steps =
        kernel.formula.steps.capacity() + (kernel.head ? kernel.head->formula.steps.capacity() : 0);
    bytes += sizeof kernel + steps * sizeof(Step) + kernel.stores.capacity() * sizeof(Store);
  }
  for (const Buffer& buffer : plan_.buffers) {
    bytes += sizeof buffer + sizeof(Memory);
    if (buffer.storage && !buffer.storage->is_shared()) bytes += buffer.storage->byte_count();
  }
  // On the CPU, a routine's plans share one arena.
  return bytes + (gpu_ ? plan_.arena_bytes : 0);
}

Memory Executable::host_memory(int buffer) const {
  return gpu_ ? gpu_->host_memory(buffer) : memory_[buffer];
}

Plan plan_for(Device device, Program program, std::span<const int> virtual_buffers) {
  if (device.kind() == Device::Kind::gpu) return hip::plan_of(std::move(program), virtual_buffers);
  return make_plan(std::move(program), device.kind() != Device::Kind::reference, virtual_buffers);
}

Device device_for(const Program& program) {
  int home = Storage::on_no_gpu;
  for (const Buffer& buffer : program.buffers) {
    if (!buffer.storage || buffer.storage->home == Storage::on_no_gpu) continue;
    if (home != Storage::on_no_gpu && home != buffer.storage->home) {
      fail("one statement has arrays on gpu:{} and on gpu:{}; move one with to_device", home,
           buffer.storage->home);
    }
    home = buffer.storage->home;
  }
  if (home == Storage::on_no_gpu) return default_device();
  for (const Statement& statement : program.statements) {
    const int target = statement.target.buffer;
    if (target != no_buffer && program.buffers[target].storage)
      program.buffers[target].storage->home = home;
  }
  return Device::gpu(home);
}

void run_once(Program program) {
  thread_local const Ref<Storage> scratch = make_ref<Storage>(Type::u8, 0);
  const Device device = device_for(program);
  Plan plan = plan_for(device, std::move(program));
  if (device.kind() == Device::Kind::gpu) hip::load_constants_from_memory(plan);
  Executable(std::move(plan), device, {.scratch = scratch}).run();
}

}  // namespace weft::detail
