#include <weft/internal/graph/node.hpp>
#include <weft/internal/plan/executable.hpp>

#include <omp.h>

#include <algorithm>

namespace weft {
namespace {
thread_local Device scoped_device = Device::cpu();
}

Device default_device() { return scoped_device; }
DeviceScope::DeviceScope(Device device) : outer_(std::exchange(scoped_device, device)) {}
DeviceScope::~DeviceScope() { scoped_device = outer_; }

namespace detail {

Executable::Executable(Plan plan, Device device, Ref<Storage> workspace)
    : plan_(std::move(plan)),
      sweeps_(plan_.sweeps()),
      arena_(Type::u8, plan_.arena_bytes),
      workspace_(std::move(workspace)) {
  if (device.threads() < 0) fail("a device can't have {} threads", device.threads());
  const bool tuned = device.kind() == Device::Kind::cpu;
  const int threads = device.threads() > 0 ? device.threads() : omp_get_max_threads();
  for (const Sweep& sweep : sweeps_) {
    const Kernel& kernel = plan_.kernels[sweep.first];
    kernels_.push_back(!tuned ? make_reference_executor(plan_, kernel.space, *kernel.head)
                       : sweep.chain != nullptr ? make_cpu_chain(plan_, *sweep.chain, threads)
                                                : make_cpu_executor(plan_, kernel, threads));
  }
  for (const Check& check : plan_.checks) {
    checks_.push_back((tuned ? make_cpu_check : make_reference_check)(plan_, check.statement));
  }

  constexpr std::size_t cache_line = 64;
  for (const auto* executors : {&kernels_, &checks_}) {
    for (const auto& executor : *executors)
      workspace_stride_ = std::max(workspace_stride_, executor->scratch_bytes());
  }
  workspace_stride_ = (workspace_stride_ / cache_line + 1) * cache_line;
  workspace_->reserve(static_cast<std::int64_t>(workspace_stride_) * threads);

  memory_.resize(plan_.buffers.size());
  for (std::size_t buffer = 0; buffer < memory_.size(); ++buffer) {
    if (plan_.buffers[buffer].storage) externals_.push_back(static_cast<int>(buffer));
    if (plan_.places[buffer] >= 0)
      memory_[buffer] = {arena_.bytes() + plan_.places[buffer], plan_.buffers[buffer].quantisation};
  }
}

void Executable::run(SweepObserver* observer) {
  for (const int buffer : externals_) memory_[buffer] = plan_.buffers[buffer].storage->memory;
  const CallFrame frame{memory_.data(), workspace_->bytes(), workspace_stride_};
  std::size_t check = 0;
  for (std::size_t at = 0; at < sweeps_.size(); ++at) {
    for (; check < checks_.size() && plan_.checks[check].position == sweeps_[at].first; ++check)
      checks_[check]->run(frame);
    if (observer != nullptr) observer->starting(*this, at);
    kernels_[at]->run(frame);
    if (observer != nullptr) observer->finished(*this, at);
  }
  for (; check < checks_.size(); ++check) checks_[check]->run(frame);
}

Plan plan_for(Device device, Program program, std::span<const int> virtual_buffers) {
  return make_plan(std::move(program), device.kind() != Device::Kind::reference, virtual_buffers);
}

void run_once(Program program) {
  thread_local const Ref<Storage> workspace = make_ref<Storage>(Type::u8, 0);
  const Device device = default_device();
  Executable(plan_for(device, std::move(program)), device, workspace).run();
}

void fail_index(const Statement& check, std::int64_t index) {
  const Node& node = *check.origins[0].node;
  fail_at(node.where, "{}: index {} is outside an axis of {}", node.op_name, index, check.limit);
}

}  // namespace detail
}  // namespace weft
