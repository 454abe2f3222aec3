#include "dsl/view/listing.hpp"
#include <weft/view/tensors.hpp>
#include "dsl/plan/plan.hpp"
#include "dsl/view/numbers.hpp"
#include "dsl/view/rehearsal.hpp"
#include "dsl/view/terminal.hpp"

#include <algorithm>

namespace weft {
namespace detail {
namespace {

std::string bindings_line(const Bindings& bindings) {
  std::string text;
  for (const auto& [name, extent] : bindings)
    text += fmt::format("{} {} = {}", text.empty() ? "with" : ",", printable(name), extent);
  return text.empty() ? text : text + '\n';
}

class LoopNest {
 public:
  LoopNest(const Kernel& kernel, BufferNames& names) : writer_(kernel.space, names, nullptr) {
    const bool reduces =
        kernel.head && kernel.head->fold != nullptr && kernel.head->index == no_step;
    const Access* target = reduces ? &kernel.head->target : nullptr;
    open(writer_.ranges(target));
    if (kernel.head) add_head(*kernel.head, reduces ? writer_.ranges(target, false) : "");
    add_stores(kernel);
  }

  const std::string& text() const { return text_; }

 private:
  void add(const std::string& line) { text_ += copies("  ", depth_) + line + '\n'; }

  void open(const std::string& ranges) {
    if (ranges.empty()) return;
    add(fmt::format("for {}:", ranges));
    ++depth_;
  }

  void add_new_definitions() {
    for (; defined_ < definitions_.size(); ++defined_) add(definitions_[defined_]);
  }

  void add_head(const Write& head, const std::string& reduced) {
    if (head.clears) {
      const Type type = head.formula[head.value].type;
      add(fmt::format("{} =: {}", writer_.element(head.target),
                      format_constant(type, neutral_of(*head.fold, type))));
    }
    const int outer = depth_;
    open(reduced);
    const std::string line = writer_.write(head, false, &definitions_);
    add_new_definitions();
    add(line);
    depth_ = outer;
  }

  void add_stores(const Kernel& kernel) {
    // Loads see memory as it is before any store, so those of what is stored come first.
    std::vector<int> pinned;
    for (int step = 0; kernel.stores.size() > 1 && step < kernel.formula.size(); ++step) {
      const auto is_loaded = [&](const Store& store) {
        return store.target.buffer == kernel.formula[step].access.buffer;
      };
      if (std::ranges::any_of(kernel.stores, is_loaded)) pinned.push_back(step);
    }
    const std::vector<std::string> texts = writer_.steps(kernel.formula, &definitions_, pinned);
    add_new_definitions();
    for (const Store& store : kernel.stores)
      add(fmt::format("{} =: {}", writer_.element(store.target), texts[store.value]));
  }

  FormulaWriter writer_;
  std::vector<std::string> definitions_;
  std::size_t defined_ = 0;
  std::string text_;
  int depth_ = 0;
};

}  // namespace

std::string assignments_text(std::span<const NodeRef> steps) {
  Rehearsal rehearsal(steps);
  Lowering& lowering = rehearsal.lowering();
  remove_dead_statements(lowering.program);
  BufferNames names(*lowering.notes, lowering.program.buffers, lowering.lengths);
  std::string text = bindings_line(lowering.bindings);
  for (const Statement& statement : lowering.program.statements) {
    FormulaWriter writer(statement.space, names, lowering.notes.get());
    const std::string ranges = writer.ranges();
    text += statement.role == Statement::Role::check
                ? writer.check(statement)
                : writer.write(statement, true) + (ranges.empty() ? "" : "  for " + ranges);
    text += '\n';
  }
  return text;
}

std::string loops_text(std::span<const NodeRef> steps) {
  Rehearsal rehearsal(steps);
  Lowering& lowering = rehearsal.lowering();
  const Plan plan = fuse(std::move(lowering.program), lowering.virtual_buffers);
  BufferNames names(*lowering.notes, plan.buffers, lowering.lengths);
  std::string text = bindings_line(lowering.bindings);
  auto check = plan.checks.begin();
  for (std::size_t at = 0; at <= plan.kernels.size(); ++at) {
    for (; check != plan.checks.end() && check->position == at; ++check)
      text += FormulaWriter(check->statement.space, names, nullptr).check(check->statement) + '\n';
    if (at < plan.kernels.size()) text += LoopNest(plan.kernels[at], names).text();
  }
  return text;
}

}  // namespace detail

std::string to_string(const Code& code) {
  std::string text = detail::assignments_text(detail::steps_of(code));
  if (!text.empty()) text.pop_back();
  return text;
}

std::ostream& operator<<(std::ostream& stream, const Code& code) {
  return detail::write_text(stream, to_string(code));
}

}  // namespace weft
