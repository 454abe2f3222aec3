#include "kernels/hip/backend.hpp"
#include "kernels/hip/plan/methods.hpp"
#include "kernels/hip/runtime/execution.hpp"
#include "kernels/hip/runtime/mirror.hpp"

#include <fmt/format.h>

namespace weft::detail::hip {
namespace {

class HipBackend final : public Backend {
 public:
  Machine machine() const override {
    return {.widens_operands = true, .argument_alignment = vector_bytes};
  }

  std::unique_ptr<Executable> compile(Plan plan, Device device,
                                      Workspace /*workspace*/) const override {
    return std::make_unique<Execution>(std::move(plan), Gpu::at(device.index()));
  }

  std::string source_of(Plan plan) const override {
    const Schedule schedule = schedule_of(plan);
    return emit_module(schedule, plan.buffers).source;
  }

  DeviceList devices() const override {
    DeviceList list{{}, inventory().absences};
    for (int index = 0; const Hardware& gpu : inventory().gpus) {
      list.found.push_back(
          {Device::gpu(index++),
           fmt::format("{}, {}, waves of {}, {:.1f} GiB", gpu.name, gpu.target.architecture,
                       gpu.target.wave, static_cast<double>(gpu.memory) / (1 << 30))});
    }
    return list;
  }

  void place(Storage& storage, Device device) const override {
    bring_to_gpu(storage, Gpu::at(device.index()), Intent::read);
    storage.home = device.index();
  }

  void synchronise(Device device) const override { Gpu::at(device.index()).synchronise(); }
};

}  // namespace

const Backend& backend() {
  static constexpr HipBackend only;
  return only;
}

}  // namespace weft::detail::hip
