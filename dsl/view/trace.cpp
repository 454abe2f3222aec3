#include <weft/view/values.hpp>
#include "dsl/core/numbers.hpp"
#include "dsl/core/terminal.hpp"
#include "dsl/graph/node.hpp"
#include "dsl/run/tracing.hpp"
#include "dsl/view/statistics.hpp"
#include "dsl/view/trace_log.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ostream>

namespace weft {
namespace detail {
namespace {

constexpr std::string_view nabla = "∇";
constexpr double exploding_magnitude = 100;

std::vector<ContextFrame*> outermost_first(ContextFrame* innermost) {
  std::vector<ContextFrame*> frames;
  for (; innermost != nullptr; innermost = innermost->outer.get()) frames.push_back(innermost);
  std::ranges::reverse(frames);
  return frames;
}

std::string extents_text(const Shape& shape) {
  std::string text;
  for (const Axis& axis : shape.axes())
    text += fmt::format("{}{}", text.empty() ? "" : ",", axis.extent);
  return text;
}

std::string branch(std::size_t depth) { return copies("│  ", static_cast<int>(depth)) + "├─ "; }

std::string op_line(const TracedOp& op, const Shape& shape, const Statistics& statistics) {
  std::string line = printable(op.name);
  for (std::size_t i = 0; i < op.operands.size(); ++i)
    line += fmt::format("{}[{}]", i == 0 ? ' ' : ',', extents_text(op.operands[i]));
  const double megabytes = static_cast<double>(bytes_for(op.type, shape.size())) / (1U << 20U);
  return fmt::format("{} → [{}{}{}] {} {}MB", line, extents_text(shape),
                     shape.rank() > 0 ? " " : "", facts(op.type).name, to_string(statistics),
                     format_real(megabytes, Notation::fixed, megabytes < 0.01 ? 3 : 1));
}

/// No op makes a leaf, so the first line with a NaN may only be passing one on.
std::string blame_for_leaves(const Node& node) {
  for (std::size_t i = 0; i < node.operand_count && !is_step(node); ++i) {
    const Node& operand = *node.inputs[i];
    if (!operand.is_leaf() || !operand.value.storage || has_lengths(operand.value.shape) ||
        is_grouped(operand.value.storage->type) || statistics_of(operand.value).nans == 0)
      continue;
    return fmt::format("; operand {} ({}) had NaN already", i + 1, operand.name());
  }
  return {};
}

[[noreturn]] void fail_with_nan(const TracedOp& op, const Statistics& statistics,
                                const std::vector<std::string>& contexts) {
  const Node* node = op.origin.node;
  std::string message = op.name;
  if (op.origin.backward && !op.name.starts_with("grad("))
    message += fmt::format(", in the gradient of {},", node->op_name);
  message += fmt::format(" gave NaN in {} of {} elements", statistics.nans, statistics.count);
  if (!contexts.empty()) message += fmt::format(", in context {}", fmt::join(contexts, " > "));
  if (node != nullptr && !op.origin.backward) message += blame_for_leaves(*node);
  fail_at(node != nullptr ? node->where : Where(), "{}", message);
}

}  // namespace

TraceLog::TraceLog(std::ostream& stream, TraceOptions options)
    : stream_(stream), options_(std::move(options)) {}

std::string TraceLog::Level::name() const {
  const std::string_view own = frame ? std::string_view(frame->name) : "";
  return fmt::format("{}{}", backward && !own.starts_with(nabla) ? nabla : "", own);
}

/// The open contexts, and inside them those of the node that they don't include.
TraceLog::Path TraceLog::path_of(const Origin& origin) {
  const std::vector<ContextFrame*> open = outermost_first(innermost_context);
  const std::vector<ContextFrame*> own =
      outermost_first(origin.node != nullptr ? origin.node->context.get() : nullptr);
  Path path;
  for (ContextFrame* frame : open) path.push_back({Ref<ContextFrame>::share(frame)});
  auto next = std::ranges::mismatch(own, open, {}, &ContextFrame::name, &ContextFrame::name).in1;
  if (origin.backward && own.empty()) path.push_back({{}, true});
  if (origin.backward && !own.empty() && next == own.end()) --next;
  for (; next != own.end(); ++next)
    path.push_back({Ref<ContextFrame>::share(*next), origin.backward});
  return path;
}

bool TraceLog::passes_filter(const Path& path) const {
  const std::string& wanted = options_.context;
  return wanted.empty() || std::ranges::any_of(path, [&](const Level& level) {
           const std::string name = level.name();
           if (!name.starts_with(nabla)) return name == wanted;
           return name == wanted || wanted == nabla || name.substr(nabla.size()) == wanted;
         });
}

bool TraceLog::watches(const Origin& origin) const {
  return options_.stop_at_nan || passes_filter(path_of(origin));
}

std::string TraceLog::headings_for(const Path& path) {
  std::string text;
  for (std::size_t depth = std::ranges::mismatch(path, shown_).in1 - path.begin();
       depth < path.size(); ++depth)
    text += fmt::format("{}{}\n", branch(depth), printable(path[depth].name()));
  shown_ = path;
  return text;
}

void TraceLog::show_open_contexts() {
  const Path open = path_of({});
  if (passes_filter(open)) write_text(stream_, headings_for(open));
}

void TraceLog::return_to_open_contexts() {
  shown_.erase(std::ranges::mismatch(shown_, path_of({})).in1, shown_.end());
}

void TraceLog::log(const TracedOp& op, const Stored& result) {
  const Path path = path_of(op.origin);
  std::vector<std::string> contexts;
  for (const Level& level : path) contexts.push_back(level.name());
  const Statistics statistics = statistics_of(result);
  if (passes_filter(path)) {
    const bool explodes =
        (statistics.greatest > exploding_magnitude || statistics.least < -exploding_magnitude) &&
        std::ranges::any_of(contexts,
                            [](std::string_view name) { return name.starts_with(nabla); });
    // Flushed, so that the last op before a crash is there.
    write_text(stream_, fmt::format("{}{}{}{}{}\n", headings_for(path), branch(path.size()),
                                    op_line(op, result.shape, statistics),
                                    explodes ? " ⚠ Exploding gradients!" : "",
                                    statistics.nans > 0 ? " ⚠ NaN detected!" : ""))
        .flush();
  }
  if (options_.stop_at_nan && statistics.nans > 0) fail_with_nan(op, statistics, contexts);
}

void TraceLog::note_transfer(std::string_view name, const Stored& values) {
  if (watches({})) log({std::string(name), {}, {values.shape}, values.storage->type}, values);
}

}  // namespace detail

Trace::Trace(std::ostream& stream, const TraceOptions& options)
    : log_(detail::make_ref<detail::TraceLog>(stream, options)) {
  log_->outer = std::exchange(detail::active_tracer, log_.get());
}

Trace::Trace(const TraceOptions& options) : Trace(detail::standard_output(), options) {}

// Traces may end in any order.
Trace::~Trace() {
  detail::Tracer** link = &detail::active_tracer;
  while (*link != nullptr && *link != log_.get())
    link = &static_cast<detail::TraceLog*>(*link)->outer;
  if (*link != nullptr) *link = log_->outer;
}

}  // namespace weft
