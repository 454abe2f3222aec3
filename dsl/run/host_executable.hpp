// What the back ends that run in the host's memory share: an executor for each sweep and check.
#pragma once
#include "dsl/run/executable.hpp"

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
  /// Null unless it runs a loop.
  virtual const Executable* body() const { return nullptr; }
};

using Executors = std::vector<std::unique_ptr<Executor>>;
std::int64_t bytes_held_by(const Executors& executors);

class HostExecutable : public Executable {
 public:
  void run(const Arguments& arguments, SweepObserver* observer) override;
  void repeat(std::span<const Memory> arguments, std::int64_t count) override;
  Memory host_memory(int buffer) const override { return memory_[buffer]; }
  const Executable* body_of(std::size_t sweep) const override { return kernels_[sweep]->body(); }
  std::string describe(std::size_t sweep) const override { return kernels_[sweep]->describe(); }
  std::int64_t held_bytes() const override;

 protected:
  HostExecutable(Plan plan, Workspace workspace);
  /// A back end's constructor ends with this. They follow `sweeps()` and the plan's checks.
  void take_executors(Executors kernels, Executors checks, int threads);

 private:
  struct ArgumentUse {
    int buffer;
    Intent intent;
  };

  void place_temporaries();
  void run_sweeps(SweepObserver* observer);

  Executors kernels_, checks_;
  Workspace workspace_;
  /// Where the arena was when the temporaries were placed. Another plan may grow it.
  const std::byte* arena_start_ = nullptr;
  std::size_t workspace_stride_ = 0;
  std::vector<Memory> memory_;
  std::vector<ArgumentUse> uses_;
};

}  // namespace weft::detail
