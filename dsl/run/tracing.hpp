// What the engine asks of the tracer. With no Trace alive, that is one test of a pointer.
#pragma once
#include <memory>
#include <string_view>
#include <utility>

namespace weft::detail {

class Executable;
class Lowering;
class TraceLog;
struct Plan;
struct Probes;
struct Stored;

/// That of this thread's newest Trace.
inline thread_local constinit TraceLog* active_trace = nullptr;

inline bool is_tracing() { return active_trace != nullptr; }

/// Keeps a printer's own work out of the trace.
class Untraced {
 public:
  Untraced() = default;
  Untraced(const Untraced&) = delete;
  Untraced& operator=(const Untraced&) = delete;
  ~Untraced() { active_trace = outer_; }

 private:
  TraceLog* outer_ = std::exchange(active_trace, nullptr);
};

// The rest are called only while `is_tracing()`.

/// Before an Array statement is lowered.
void note_ops(Lowering& lowering);
/// In place of `run_once`. It takes the program.
void run_traced(Lowering& lowering);
/// For a routine. It takes the program of a lowering whose notes keep its ops.
Plan plan_with_probes(Lowering& lowering, std::shared_ptr<Probes>& probes);
void run_traced(Executable& executable, const Probes& probes);
/// Logs a copy of these values from one device to another.
void trace_transfer(std::string_view name, const Stored& values);

}  // namespace weft::detail
