// The calls in a GPU's plan. A loop's body stays on the GPU, and a function of the library runs on
// the CPU, on copies of its operands.
#pragma once
#include "dsl/run/inner_plans.hpp"
#include "kernels/hip/runtime/buffers.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace weft::detail::hip {

class GpuCall {
 public:
  GpuCall(const Plan& outer, const Kernel& call, Gpu& gpu);

  /// Its GPU has been entered. It may collect the verdicts.
  void run(const DeviceBuffers& buffers, Verdicts& verdicts);

  std::string describe() const;
  const Executable* body() const { return inner_.is_loop ? inner_.executable.get() : nullptr; }
  std::int64_t held_bytes() const;

 private:
  /// The bytes of an argument, from its start up to the last that the call reaches.
  struct HostCopy {
    std::vector<std::byte> bytes;
    bool is_result = false;
  };

  void run_loop(const DeviceBuffers& buffers);
  void run_on_host(const DeviceBuffers& buffers, Verdicts& verdicts);

  Gpu& gpu_;
  InnerPlan inner_;
  std::vector<Memory> arguments_;
  std::vector<HostCopy> copies_;
};

}  // namespace weft::detail::hip
