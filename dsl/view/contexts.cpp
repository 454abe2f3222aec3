#include "dsl/core/fail.hpp"
#include "dsl/graph/context.hpp"
#include "dsl/run/tracing.hpp"
#include "dsl/view/trace_log.hpp"

#include <exception>

namespace weft {
namespace detail {
namespace {

/// A push in a loop with no pop would otherwise grow without end.
constexpr int max_context_depth = 1000;

/// Owns what `innermost_context` points to.
struct OpenContexts {
  ~OpenContexts() { innermost_context = nullptr; }
  void move_to(Ref<ContextFrame> frame) {
    innermost = std::move(frame);
    innermost_context = innermost.get();
  }
  Ref<ContextFrame> innermost;
};
thread_local OpenContexts open_contexts;

void close_innermost_context() noexcept {
  const ContextFrame& frame = *innermost_context;
  if (frame.outer && frame.has_tensors) frame.outer->has_tensors = true;
  try {
    // One that has tensors is shown when they are computed.
    if (TraceLog::active() != nullptr && !frame.has_tensors)
      TraceLog::active()->show_open_contexts();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // A destructor runs this, so a stream or an allocation that fails only loses a heading.
  }
  open_contexts.move_to(frame.outer);
}

}  // namespace
}  // namespace detail

void push_context(std::string_view name) {
  using namespace detail;
  const Ref<ContextFrame> frame = make_ref<ContextFrame>();
  frame->name = name;
  frame->outer = open_contexts.innermost;
  if (frame->outer) frame->depth = frame->outer->depth + 1;
  if (frame->depth > max_context_depth) {
    fail("context {} would be nested more than {} deep; is a pop_context missing?", name,
         max_context_depth);
  }
  open_contexts.move_to(frame);
}

void pop_context() {
  if (detail::innermost_context == nullptr) detail::fail("pop_context: no context is open");
  detail::close_innermost_context();
}

Context::Context(std::string_view name) {
  push_context(name);
  frame_ = detail::open_contexts.innermost;
}

Context::~Context() {
  const detail::ContextFrame* open = detail::innermost_context;
  while (open != nullptr && open != frame_.get()) open = open->outer.get();
  // It may have been popped already.
  if (open == nullptr) return;
  while (detail::innermost_context != frame_->outer.get()) detail::close_innermost_context();
}

}  // namespace weft
