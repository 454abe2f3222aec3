// A plan that a back end has made ready to run.
#pragma once
#include "dsl/plan/plan.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace weft::detail {

class Executable;

/// Watches a call, as the profiler and the tracer do.
class SweepObserver {
 public:
  virtual ~SweepObserver() = default;
  virtual void calling() {}
  virtual void starting(std::size_t /*sweep*/) {}
  /// The device has done the sweep's work.
  virtual void finished(const Executable& executable, std::size_t sweep) = 0;
};

/// Memory of the host that holds nothing between calls, so that executables which never run at once
/// may share it.
struct Workspace {
  /// The plan's temporaries.
  Ref<Storage> arena = make_ref<Storage>(Type::u8, 0);
  /// Each thread's tiles and packed blocks.
  Ref<Storage> scratch = make_ref<Storage>(Type::u8, 0);
};

class Executable {
 public:
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  virtual ~Executable() = default;

  /// The arguments overlap only where the plan's groups say that they may.
  virtual void run(const Arguments& arguments, SweepObserver* observer) = 0;
  /// Runs it as the body of a loop. Its arguments are its first buffers, and lie at these addresses
  /// of the device.
  virtual void repeat(std::span<const Memory> arguments, std::int64_t count) = 0;
  /// For an observer: what a buffer holds now, where the host can read it.
  virtual Memory host_memory(int buffer) const = 0;

  virtual std::string describe(std::size_t sweep) const = 0;
  /// Null unless the sweep is a loop.
  virtual const Executable* body_of(std::size_t sweep) const = 0;
  /// The text that a sweep is compiled from, if there is one.
  virtual std::string source(std::size_t /*sweep*/) const { return {}; }
  /// Roughly, what dropping it would free, apart from its workspace.
  virtual std::int64_t held_bytes() const { return plan_.held_bytes(); }
  /// Whether compiling the plan now would give it other resources, such as more threads.
  virtual bool is_outdated() const { return false; }

  const Plan& plan() const { return plan_; }
  const std::vector<Sweep>& sweeps() const { return sweeps_; }

 protected:
  explicit Executable(Plan plan) : plan_(std::move(plan)), sweeps_(plan_.sweeps()) {}

  Plan plan_;
  std::vector<Sweep> sweeps_;
};

}  // namespace weft::detail
