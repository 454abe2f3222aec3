#include "kernels/hip/backend.hpp"
#include "kernels/hip/plan/methods.hpp"
#include "kernels/hip/runtime/execution.hpp"
#include "kernels/hip/runtime/mirror.hpp"
#include "kernels/hip/runtime/team.hpp"

#include <fmt/format.h>

#include <limits>

namespace weft::detail::hip {
namespace {

class HipBackend final : public Backend {
 public:
  const Machine& machine() const override {
    constexpr Blocking blocking{
        // Even small values gain, since a region is one launch.
        .least_bytes = 0,
        // Up to 32 registers of each thread, so that a wave of 32 holds a row of 1,024 floats.
        .block_bytes = 8 * vector_bytes * block_threads,
        .largest_block_bytes = 4 << 20,
        // One tile of a product.
        .matrix_bytes = 32 << 10,
        .least_blocks = 64,
        // A block takes about as long over this as a launch does.
        .quick_bytes = 32 << 10,
        .busy_blocks = 512,
        .product_rows = 64,
        // Products with weights are always faster on their own.
        .least_product_bytes = std::numeric_limits<std::int64_t>::max(),
        // The widest heads in use. An output layer's logits cost more to compute than to store.
        .deepest_scores = 256,
        .registers = RegisterBlocks{.rows = fragment_rows,
                                    .least_columns = fragment_side,
                                    .most_columns = 64,
                                    .operand_bytes = shared_limit / 2}};
    static constexpr Machine gpu{.blocking = blocking,
                                 .widens_operands = true,
                                 .scans = false,
                                 .least_recomputed_bytes = 256 << 10,
                                 // What the registers of a block's threads hold.
                                 .longest_row_bytes = 64 << 10,
                                 .argument_alignment = vector_bytes};
    return gpu;
  }

  std::unique_ptr<Executable> compile(Plan plan, Device device,
                                      Workspace /*workspace*/) const override {
    return std::make_unique<Execution>(std::move(plan), Gpu::at(device.index()));
  }

  std::string source_of(Plan plan) const override {
    const Schedule schedule = schedule_of(plan);
    std::string source = emit_module(schedule, plan.buffers).source;
    for (const Kernel& kernel : plan.kernels) {
      if (kernel.call() != nullptr && kernel.call()->loop)
        source += "\n// The body of a loop, which is a module of its own.\n" +
                  source_of(*kernel.call()->loop->plan);
    }
    return source;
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
  const Collectives* collectives() const override { return &gpu_collectives(); }
};

}  // namespace

const Backend& backend() {
  static constexpr HipBackend only;
  return only;
}

}  // namespace weft::detail::hip
