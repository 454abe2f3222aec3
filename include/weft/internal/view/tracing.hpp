// What the engine asks of the tracer. With no Trace alive, that is one test of a pointer.
#pragma once

namespace weft::detail {

class TraceLog;

/// That of this thread's newest Trace.
inline thread_local constinit TraceLog* active_trace = nullptr;

inline bool is_tracing() { return active_trace != nullptr; }

}  // namespace weft::detail
