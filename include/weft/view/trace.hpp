// The tracer, which logs every op as it runs, and the contexts that group its lines.
#pragma once
#include <weft/core/ref.hpp>

#include <iosfwd>
#include <string>
#include <string_view>

namespace weft {
namespace detail {
class TraceLog;
struct ContextFrame;
}  // namespace detail

struct TraceOptions {
  /// The first op whose result has a NaN throws an error that names it and the user's line.
  bool stop_at_nan = false;
  /// Logs only the ops inside contexts of this name and their `∇` twins. `∇` is all of backprop.
  std::string context{};
};

/// While it lives, this thread's ops run one by one, and each writes a line. Of several, only the
/// newest logs. It ends on the thread that made it.
class Trace {
 public:
  /// The stream must outlive it.
  explicit Trace(std::ostream& stream, const TraceOptions& options = {});
  /// To `std::cout`.
  explicit Trace(const TraceOptions& options = {});
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

 private:
  detail::Ref<detail::TraceLog> log_;
};

/// Nests the ops that this thread runs, and the tensors that it builds, until the scope ends.
class Context {
 public:
  explicit Context(std::string_view name);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  /// Also closes what was pushed inside it.
  ~Context();

 private:
  detail::Ref<detail::ContextFrame> frame_;
};

/// Contexts nest at most 1000 deep.
void push_context(std::string_view name);
/// Throws if none is open.
void pop_context();

}  // namespace weft
