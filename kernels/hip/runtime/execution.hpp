// A plan that is ready to run on a GPU.
#pragma once
#include "dsl/run/executable.hpp"
#include "kernels/hip/runtime/buffers.hpp"

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <vector>

namespace weft::detail::hip {

class Execution {
 public:
  /// A plan without places gets the kernels that are really launched, and a sweep for each launch.
  /// One with places keeps its kernels, and has a sweep for each.
  Execution(Plan& plan, int index);

  const std::vector<Sweep>& sweeps() const { return sweeps_; }
  /// Within `run_in_steps`, it launches a sweep and waits for it.
  std::unique_ptr<Executor> executor(std::size_t sweep);

  /// Doesn't wait, unless indices are checked or the user holds a pointer to a result.
  void run();
  void run_in_steps(const std::function<void(std::size_t sweep)>& step);
  Memory host_memory(int buffer) { return buffers_.copy_to_host(buffer, host_copies_[buffer]); }

 private:
  class SweepExecutor;

  struct Ready {
    calls::Handle function;
    std::vector<std::uint64_t> values;
    /// Holds the values, if there are too many to pass.
    Block table;
    void* table_address;
    bool table_is_stale;
    std::vector<void*> pointers;
  };

  void find_sweeps(Plan& plan);
  /// Forgets the graph, if any has changed.
  void bind_arguments();
  void launch_all();
  void launch(std::size_t first, std::size_t end);
  /// Throws if a check among these launches has failed.
  void read_verdicts(std::size_t first, std::size_t end);

  Gpu& gpu_;
  bool is_fused_;
  std::vector<Check> checks_;
  Schedule schedule_;
  Module module_;
  DeviceBuffers buffers_;
  Owned loaded_, graph_;
  std::vector<Ready> ready_;
  /// With the arguments that are bound now.
  bool has_run_ = false;

  std::vector<Sweep> sweeps_;
  /// Each sweep's first launch, and then the end of the last sweep.
  std::vector<std::size_t> starts_;
  std::map<int, std::vector<std::byte>> host_copies_;
  std::vector<std::byte> verdicts_;
};

}  // namespace weft::detail::hip
