// A plan as text: the nested loops of each kernel.
#include "dsl/core/numbers.hpp"
#include "dsl/core/terminal.hpp"
#include "dsl/plan/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace weft::detail {
namespace {

class LoopNest {
 public:
  LoopNest(const Kernel& kernel, const NameOf& name_of) : writer_(kernel.space, name_of, nullptr) {
    const bool reduces = kernel.head && kernel.head->index() == no_step &&
                         (kernel.head->reduces() || kernel.head->fold() != nullptr);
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
    if (head.clears() && head.fold() != nullptr) {
      const Type type = head.formula[head.value].type;
      add(fmt::format("{} =: {}", writer_.element(head.target),
                      format_constant(type, neutral_of(*head.fold(), type))));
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

std::string loop_text(const Kernel& loop, const NameOf& name_of) {
  const LoopBody& body = *loop.call()->loop;
  const auto name_inside = [&](int buffer) {
    return buffer < std::ssize(body.originals) ? name_of(body.originals[buffer])
                                               : fmt::format("scratch{}", buffer);
  };
  return fmt::format("for {}, in turn{}:\n{}", FormulaWriter(loop.space, name_of, nullptr).ranges(),
                     body.plan->runs_backward ? " and backward" : "",
                     indented(kernels_text(*body.plan, name_inside), "  "));
}

}  // namespace

std::string describe(const Region& region) {
  std::string text = "blocks of " + counted(region.rows.block, "row");
  if (region.columns && region.columns->blocks() > 1) {
    text += fmt::format(" and {}{}", counted(region.columns->block, "column"),
                        region.columns->shifts != no_buffer ? ", with a running maximum" : "");
  }
  if (region.columns && region.columns->follows_positions)
    return text + ", skipping what a mask of positions hides";
  if (!region.columns || region.columns->visible.empty()) return text;
  double seen = 0;
  for (const auto [begin, end] : region.columns->visible) seen += static_cast<double>(end - begin);
  const auto all = static_cast<double>(region.rows.blocks() * region.columns->whole.extent);
  return fmt::format("{}, skipping the {:.0f}% that a mask hides", text, 100 * (1 - seen / all));
}

std::string kernels_text(const Plan& plan, const NameOf& name_of) {
  std::string text;
  auto check = plan.checks.begin();
  auto region = plan.regions.begin();
  for (std::size_t at = 0; at <= plan.kernels.size(); ++at) {
    for (; check != plan.checks.end() && check->position == at; ++check) {
      const Statement& statement = check->statement;
      text += FormulaWriter(statement.space, name_of, nullptr).check(statement) + '\n';
    }
    if (region != plan.regions.end() && region->first == at) {
      text += fmt::format("the next {} kernels run in {}:\n", region->end - at, describe(*region));
      ++region;
    }
    if (at == plan.kernels.size()) break;
    const Kernel& kernel = plan.kernels[at];
    const bool is_loop = kernel.call() != nullptr && kernel.call()->loop;
    text += is_loop ? loop_text(kernel, name_of) : LoopNest(kernel, name_of).text();
  }
  return text;
}

}  // namespace weft::detail
