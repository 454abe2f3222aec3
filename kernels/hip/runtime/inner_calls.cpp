#include "kernels/hip/runtime/inner_calls.hpp"

#include <algorithm>

namespace weft::detail::hip {

GpuCall::GpuCall(const Plan& outer, const Kernel& call, Gpu& gpu)
    : gpu_(gpu),
      inner_(outer, call, call.call()->loop ? Device::gpu(gpu.index()) : Device::cpu()),
      arguments_(inner_.buffers.size()) {
  if (inner_.is_loop) return;
  const Plan& plan = inner_.executable->plan();
  const Kernel& alone = plan.kernels[0];
  copies_.resize(arguments_.size());
  const auto make_room = [&](int buffer, std::int64_t elements) {
    std::vector<std::byte>& bytes = copies_[buffer].bytes;
    bytes.resize(
        std::max<std::size_t>(bytes.size(), bytes_for(plan.buffers[buffer].type, elements)));
  };
  for (const SpaceAxis& axis : alone.space) {
    if (axis.length != no_buffer) make_room(axis.length, 1);
  }
  for (const Access* access : call_accesses(*alone.head))
    make_room(access->buffer, reach(alone.space, *access).second + access->index_limit);
  copies_[alone.head->target.buffer].is_result = true;
}

void GpuCall::run(const DeviceBuffers& buffers, Verdicts& verdicts) {
  inner_.is_loop ? run_loop(buffers) : run_on_host(buffers, verdicts);
}

void GpuCall::run_loop(const DeviceBuffers& buffers) {
  for (std::size_t at = 0; at < arguments_.size(); ++at)
    arguments_[at] = buffers.on_device(inner_.buffers[at]);
  std::int64_t count = inner_.turns.extent;
  if (inner_.turns.length != no_buffer) {
    gpu_.stream().download(reinterpret_cast<std::byte*>(&count),
                           static_cast<std::byte*>(buffers.on_device(inner_.turns.length).base),
                           sizeof count);
  }
  inner_.executable->repeat(arguments_, count);
}

void GpuCall::run_on_host(const DeviceBuffers& buffers, Verdicts& verdicts) {
  // After a failed check, the operands were never computed.
  verdicts.collect();
  verdicts.report();
  const auto address = [&](std::size_t at) {
    return static_cast<std::byte*>(buffers.on_device(inner_.buffers[at]).base);
  };
  for (std::size_t at = 0; at < copies_.size(); ++at) {
    auto& [bytes, is_result] = copies_[at];
    arguments_[at].base = bytes.data();
    if (!is_result) gpu_.download(bytes.data(), address(at), bytes.size());
  }
  inner_.executable->repeat(arguments_, 1);
  for (std::size_t at = 0; at < copies_.size(); ++at) {
    const auto& [bytes, is_result] = copies_[at];
    if (is_result) gpu_.upload(address(at), bytes.data(), bytes.size());
  }
}

std::string GpuCall::describe() const {
  return inner_.is_loop ? inner_.describe() : "after a wait, on the CPU: " + inner_.describe();
}

std::int64_t GpuCall::held_bytes() const {
  std::int64_t bytes = inner_.executable->held_bytes();
  for (const HostCopy& copy : copies_) bytes += std::ssize(copy.bytes);
  return bytes;
}

}  // namespace weft::detail::hip
