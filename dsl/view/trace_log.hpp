// The lines of one Trace, and the tree of contexts that they hang in.
#pragma once
#include <weft/view/trace.hpp>
#include "dsl/graph/context.hpp"
#include "dsl/run/tracing.hpp"

#include <iosfwd>
#include <string>
#include <vector>

namespace weft::detail {

struct TracedOp {
  std::string name;
  /// A transfer has no node.
  Origin origin;
  std::vector<Shape> operands;
  /// Of the result, whose values may be shown to the log in a wider type.
  Type type;
};

class TraceLog final : public Counted, public Tracer {
 public:
  TraceLog(std::ostream& stream, TraceOptions options);

  /// Null unless this thread has a Trace.
  static TraceLog* active() { return static_cast<TraceLog*>(active_tracer); }

  /// In probes.cpp.
  ObservedPlan plan(Builder& builder) const override;
  void note_transfer(std::string_view name, const Stored& values) override;

  /// Whether `log` would look at an op from there.
  bool watches(const Origin& origin) const;
  void log(const TracedOp& op, const Stored& result);
  /// Shows the open contexts if nothing has yet, and leaves those that tensors remember.
  void show_open_contexts();
  void return_to_open_contexts();

  Tracer* outer = nullptr;

 private:
  struct Level {
    /// Null for the backprop of tensors that were built outside all contexts.
    Ref<ContextFrame> frame;
    bool backward = false;

    std::string name() const;
    bool operator==(const Level& other) const {
      return frame.get() == other.frame.get() && backward == other.backward;
    }
  };
  using Path = std::vector<Level>;

  static Path path_of(const Origin& origin);
  bool passes_filter(const Path& path) const;
  std::string headings_for(const Path& path);

  std::ostream& stream_;
  TraceOptions options_;
  Path shown_;
};

}  // namespace weft::detail
