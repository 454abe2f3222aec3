// A plan that a back end has made ready to run, with its memory.
#pragma once
#include <weft/run/routine.hpp>
#include "dsl/plan/plan.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace weft::detail {

/// No space of more points than fit 63 bits can be run, so no more axes are longer than 1.
inline constexpr std::size_t max_loop_depth = 64;

/// What a kernel sees of one call.
struct CallFrame {
  /// For each buffer.
  const Memory* memory;
  /// Thread t owns the scratch bytes from `workspace + t * workspace_stride`.
  std::byte* workspace;
  std::size_t workspace_stride;

  std::byte* scratch(int thread) const { return workspace + thread * workspace_stride; }
  std::int64_t extent(const SpaceAxis& axis) const {
    return axis.length == no_buffer ? axis.extent
                                    : *static_cast<const std::int64_t*>(memory[axis.length].base);
  }
};

class Executor {
 public:
  virtual ~Executor() = default;
  /// Allocates nothing.
  virtual void run(const CallFrame& frame) = 0;
  virtual std::size_t scratch_bytes() const { return 0; }
  /// Roughly, the memory that it keeps between calls. The default is typical of compiled tile code.
  virtual std::int64_t held_bytes() const { return 4096; }
  virtual std::string describe() const = 0;
  /// The text that a GPU's kernel is compiled from.
  virtual std::string source() const { return {}; }
};

using Executors = std::vector<std::unique_ptr<Executor>>;
std::int64_t bytes_held_by(const Executors& executors);

std::unique_ptr<Executor> make_reference_executor(const Plan& plan, Space space, Write write);
std::unique_ptr<Executor> make_reference_check(const Plan& plan, const Statement& check);
std::unique_ptr<Executor> make_cpu_executor(const Plan& plan, const Kernel& kernel, int threads);
std::unique_ptr<Executor> make_cpu_chain(const Plan& plan, const Chain& chain, int threads);
std::unique_ptr<Executor> make_cpu_check(const Plan& plan, const Statement& check);

class Executable;
namespace hip {
class Execution;
}

/// Watches a call, as the profiler and the tracer do.
class SweepObserver {
 public:
  virtual ~SweepObserver() = default;
  virtual void starting(const Executable& executable, std::size_t sweep) = 0;
  /// The device has done the sweep's work.
  virtual void finished(const Executable& executable, std::size_t sweep) = 0;
};

/// It holds nothing between calls, so executables that never run at once may share it.
struct Workspace {
  /// The plan's temporaries.
  Ref<Storage> arena = make_ref<Storage>(Type::u8, 0);
  /// Each thread's tiles and packed blocks.
  Ref<Storage> scratch = make_ref<Storage>(Type::u8, 0);
};

class Executable {
 public:
  Executable(Plan plan, Device device, Workspace workspace = {});
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable();

  void run(SweepObserver* observer = nullptr);
  /// For an observer: what a buffer holds now, where the host can read it.
  Memory host_memory(int buffer) const;
  /// Roughly, what dropping it would free.
  std::int64_t held_bytes() const;
  const Plan& plan() const { return plan_; }
  const std::vector<Sweep>& sweeps() const { return sweeps_; }
  const Executor& executor(std::size_t sweep) const { return *kernels_[sweep]; }

 private:
  struct External {
    int buffer;
    Intent intent;
  };

  void prepare_cpu(Device device);
  void place_temporaries();
  void run_on_cpu(SweepObserver* observer);
  void run_on_gpu(SweepObserver* observer);

  Plan plan_;
  std::unique_ptr<hip::Execution> gpu_;
  std::vector<Sweep> sweeps_;
  Executors kernels_, checks_;
  Workspace workspace_;
  /// Where the arena was when the temporaries were placed. Another plan may grow it.
  const std::byte* arena_start_ = nullptr;
  std::size_t workspace_stride_ = 0;
  std::vector<Memory> memory_;
  std::vector<External> externals_;
};

/// With the passes that suit the device.
Plan plan_for(Device device, Program program, std::span<const int> virtual_buffers = {});

/// Where an array statement runs: on the GPU that one of its arrays was put on, or else on the
/// default device. In the first case, it puts the arrays that are written there too.
Device device_for(const Program& program);

/// Plans a program, runs it and forgets it.
void run_once(Program program);

std::string explain(const Executable& executable);

}  // namespace weft::detail
