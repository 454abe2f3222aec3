// What the engine asks of a tracer. With none alive, that is one test of a pointer.
#pragma once
#include "dsl/run/executable.hpp"

#include <memory>
#include <string_view>
#include <utility>

namespace weft::detail {

class Builder;

struct ObservedPlan {
  Plan plan;
  /// Null, or to be given to each call.
  std::unique_ptr<SweepObserver> observer{};
};

class Tracer {
 public:
  /// Takes the program of a builder whose notes keep its ops. The plan suits every back end, and
  /// its observer reports to whichever tracer is active in a call.
  virtual ObservedPlan plan(Builder& builder) const = 0;
  /// These values have been copied from one device to another.
  virtual void note_transfer(std::string_view name, const Stored& values) = 0;

 protected:
  ~Tracer() = default;
};

/// That of this thread's newest Trace.
inline thread_local constinit Tracer* active_tracer = nullptr;

/// Keeps a printer's own work out of the trace.
class Untraced {
 public:
  Untraced() = default;
  Untraced(const Untraced&) = delete;
  Untraced& operator=(const Untraced&) = delete;
  ~Untraced() { active_tracer = outer_; }

 private:
  Tracer* outer_ = std::exchange(active_tracer, nullptr);
};

}  // namespace weft::detail
