#include "dsl/view/listing.hpp"
#include <weft/view/tensors.hpp>
#include "dsl/core/numbers.hpp"
#include "dsl/core/terminal.hpp"
#include "dsl/plan/plan.hpp"
#include "dsl/run/backend.hpp"
#include "dsl/view/rehearsal.hpp"

#include <algorithm>
#include <functional>

namespace weft {
namespace detail {
namespace {

std::string bindings_line(const Bindings& bindings) {
  std::string text;
  for (const auto& [name, extent] : bindings)
    text += fmt::format("{} {} = {}", text.empty() ? "with" : ",", printable(name), extent);
  return text.empty() ? text : text + '\n';
}

}  // namespace

std::string assignments_text(std::span<const NodeRef> steps) {
  Rehearsal rehearsal(steps);
  Lowering& lowering = rehearsal.lowering();
  remove_dead_statements(lowering.program);
  BufferNames names(*lowering.notes, lowering.program.buffers, lowering.lengths);
  return bindings_line(lowering.bindings) +
         statements_text(lowering.program, std::ref(names), lowering.notes.get());
}

std::string loops_text(std::span<const NodeRef> steps) {
  Rehearsal rehearsal(steps);
  Lowering& lowering = rehearsal.lowering();
  const Plan plan = make_plan(std::move(lowering.program), Machine());
  BufferNames names(*lowering.notes, plan.buffers, lowering.lengths);
  return bindings_line(lowering.bindings) + kernels_text(plan, std::ref(names));
}

}  // namespace detail

std::string to_string(const Code& code) {
  std::string text = detail::assignments_text(detail::steps_of(code));
  if (!text.empty()) text.pop_back();
  return text;
}

std::string hip_source(const Code& code, Precision precision) {
  using namespace detail;
  for (const Node* node : reachable(steps_of(code))) {
    if (node->kind == Node::Kind::input && !node->value.storage) fail_unset(*node);
  }
  Rehearsal rehearsal(steps_of(code));
  rehearsal.lowering().program.has_fast_precision = precision == Precision::fast;
  const Backend& backend = backend_of(Device::gpu());
  return backend.source_of(make_plan(std::move(rehearsal.lowering().program), backend.machine()));
}

std::ostream& operator<<(std::ostream& stream, const Code& code) {
  return detail::write_text(stream, to_string(code));
}

}  // namespace weft
