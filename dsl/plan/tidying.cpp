// Drops the statements that no result needs, and what only gradients needed of the others. A value
// that is one number throughout, as the gradient of a sum is, goes into the formulas that read it.
// Those are then simplified before later passes judge what they cost.
//
//   v0 =: exp(a1);  v2 =+ stop_gradient(a1);  a3 =: v2    ->    v2 =: v2 + a1;  a3 =: v2
#include "dsl/ir/writers.hpp"
#include "dsl/plan/passes.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

namespace weft::detail {
namespace {

/// Whether it alone writes a temporary, and fills it with a constant or with one settled element.
bool is_uniform(const Program& program, const Writers& writers, const Statement& statement) {
  const auto is_settled = [&](int buffer) {
    return !program.buffers[buffer].is_argument && writers.of(buffer).size() == 1;
  };
  const Step& value = statement.formula[statement.value];
  if (!statement.is_pointwise() || !is_settled(statement.target.buffer) ||
      program.buffers[statement.target.buffer].type != value.type)
    return false;
  return value.kind == Step::constant ||
         (value.is_plain_load() && is_settled(value.access.buffer) &&
          footprint(statement.space, value.access) == 1);
}

class Liveness {
 public:
  explicit Liveness(const Program& program)
      : program_(program), is_read_(program.buffers.size()), is_live_(program.statements.size()) {
    mark(0, program.statements.size());
  }

  bool operator[](std::size_t statement) const { return is_live_[statement]; }

 private:
  bool is_needed(const Statement& statement) const {
    bool is_needed = false;
    for_each_target(statement, [&](int target) {
      is_needed = is_needed || program_.buffers[target].is_argument || is_read_[target];
    });
    return is_needed;
  }

  void mark(std::size_t begin, std::size_t end) {
    while (end > begin) {
      const Statement& statement = program_.statements[--end];
      if (statement.is<kind::End>()) {
        const std::size_t last = std::exchange(end, other_end_of_loop(program_.statements, end));
        mark_loop(end, last);
      } else if (!is_live_[end] && (!statement.has_target() || is_needed(statement))) {
        is_live_[end] = true;
        ++live_count_;
        for_each_load(statement.formula, [&](int buffer) { is_read_[buffer] = true; });
      }
    }
  }

  /// A turn reads what the one before has written. Checks alone don't keep a loop.
  void mark_loop(std::size_t first, std::size_t last) {
    const auto inside = std::span(program_.statements).subspan(first + 1, last - first - 1);
    if (std::ranges::none_of(inside, [&](const Statement& each) { return is_needed(each); }))
      return;
    is_live_[first] = is_live_[last] = true;
    for (std::size_t before = SIZE_MAX; std::exchange(before, live_count_) != live_count_;)
      mark(first + 1, last);
  }

  const Program& program_;
  std::vector<bool> is_read_, is_live_;
  std::size_t live_count_ = 0;
};

}  // namespace

void remove_dead_statements(Program& program) {
  const Liveness is_live(program);
  std::erase_if(program.statements, [&](const Statement& statement) {
    return !is_live[&statement - program.statements.data()];
  });
}

void normalise_statements(Program& program) {
  const Writers writers(program);
  boost::unordered_flat_map<int, Step> uniform;
  for (Statement& statement : program.statements) {
    unfold_pointwise(statement.space, statement);
    bool changed = false;
    for (Step& step : statement.formula.steps) {
      if (step.is<ops::StopGradient>()) {
        step.op = op_of<ops::Id>();
        changed = true;
      } else if (const auto found = uniform.find(step.access.buffer);
                 step.is_plain_load() && found != uniform.end()) {
        step = found->second;
        if (step.has_access()) step.access.strides = Strides(statement.space.size(), 0);
        changed = true;
      }
    }
    if (changed) {
      statement.rebuild();
      statement.classify(statement.space);
    }
    if (is_uniform(program, writers, statement))
      uniform.emplace(statement.target.buffer, statement.formula[statement.value]);
  }
}

}  // namespace weft::detail
