// Has the backward pass compute values again, where storing them all would cost more: attention's
// scores, and the steps of a norm or an activation, which all follow from one stored value.
#include "dsl/plan/plan.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// Smaller values stay in the cache, and cost little memory.
constexpr std::int64_t least_recomputed_bytes = 512 << 10;
constexpr int longest_recomputation = 32;

class Recomputer {
 public:
  explicit Recomputer(Program& program)
      : buffers_(program.buffers), statements_(program.statements), facts_(buffers_.size()) {
    for (int at = 0; at < std::ssize(statements_); ++at) {
      for_each_load(statements_[at].formula, [&](int buffer) { ++facts_[buffer].readers; });
      const int target = statements_[at].target.buffer;
      if (target != no_buffer) facts_[buffers_[target].group].writes.push_back(at);
    }
    for (const Statement& statement : statements_) {
      if (!is_backward(statement)) {
        find_source(statement);
        continue;
      }
      // A product may round differently the second time, and the gradient of a maximum looks for
      // the very value that won.
      const bool compares = std::ranges::any_of(statement.formula.steps, &Step::is<ops::Equal>);
      for_each_load(statement.formula, [&](int buffer) {
        if (compares) facts_[source_of(buffer)].is_quadratic = false;
        if (!std::exchange(facts_[buffer].is_wanted, true)) ++facts_[source_of(buffer)].wanted;
      });
    }
  }

  static bool is_backward(const Statement& statement) { return statement.origins[0].backward; }

  void run() {
    // The forward ones stay where they are, to be copied.
    for (int at = 0; at < std::ssize(statements_); ++at) {
      Statement statement = statements_[at];
      for (Step& step : statement.formula.steps) {
        if (is_backward(statement) && step.kind == Step::load && pays(step.access.buffer))
          step.access.buffer = recomputed(step.access.buffer, at);
      }
      done_.push_back(std::move(statement));
    }
    statements_ = std::move(done_);
  }

 private:
  struct BufferFacts {
    SmallVector<int, 2> writes;
    /// The one large value that it follows from, point by point.
    int source = no_buffer, depth = 0, copy = no_buffer;
    /// Of the values that have this one as their source, how many the backward pass reads.
    int wanted = 0, readers = 0;
    bool is_wanted = false, is_quadratic = false;
  };

  int source_of(int buffer) const {
    return facts_[buffer].source == no_buffer ? buffer : facts_[buffer].source;
  }

  void find_source(const Statement& statement) {
    const int target = statement.target.buffer;
    if (target == no_buffer || buffers_[target].storage || facts_[target].writes.size() != 1 ||
        bytes_for(buffers_[target].type, buffers_[target].size) < least_recomputed_bytes)
      return;
    facts_[target].is_quadratic = is_quadratic(statement);
    if (!statement.is_pointwise()) return;
    int source = no_buffer, depth = 0;
    for (const Step& step : statement.formula.steps) {
      if (step.kind != Step::load ||
          (step.is_plain_load() && stands_still(statement.space, step.access)))
        continue;
      if (!step.is_plain_load() || (source != no_buffer && source != source_of(step.access.buffer)))
        return;
      source = source_of(step.access.buffer);
      depth = std::max(depth, facts_[step.access.buffer].depth + 1);
    }
    if (source == no_buffer || depth > longest_recomputation) return;
    // What nothing else reads need not be kept: this value takes its place.
    if (facts_[source].readers == 1 && !facts_[source].is_quadratic && !buffers_[source].storage)
      return;
    facts_[target].source = source;
    facts_[target].depth = depth;
  }

  /// A product of each row with each other, which is larger than its operands. A layer's weights
  /// make no such thing.
  bool is_quadratic(const Statement& statement) const {
    if (!statement.clears || !statement.bounds.empty() ||
        !is_contraction(statement.space, statement))
      return false;
    const Step& root = statement.formula[statement.value];
    const Access &a = statement.formula[root.operands[0]].access,
                 &b = statement.formula[root.operands[1]].access;
    const bool is_batched = has_batch_axis(statement.space, statement);
    const std::int64_t operands = footprint(statement.space, a) + footprint(statement.space, b);
    const bool has_weights = buffers_[a.buffer].storage || buffers_[b.buffer].storage;
    return buffers_[statement.target.buffer].size >= operands * (is_batched    ? 2
                                                                 : has_weights ? 64
                                                                               : 8);
  }

  bool pays(int buffer) const {
    if (buffer >= std::ssize(facts_)) return false;
    const BufferFacts& source = facts_[source_of(buffer)];
    return source.is_quadratic || (facts_[buffer].source != no_buffer && source.wanted > 1);
  }

  /// A buffer that holds the same at this point: a new one, unless what it was made of has changed.
  int recomputed(int buffer, int now) {
    if (facts_[buffer].copy != no_buffer) return facts_[buffer].copy;
    const int then = facts_[buffer].writes[0];
    Statement again = statements_[then];
    bool changed = false;
    for_each_load(again.formula, [&](int operand) {
      const auto& writes = facts_[buffers_[operand].group].writes;
      const auto next = std::ranges::upper_bound(writes, then);
      changed = changed || (next != writes.end() && *next < now);
    });
    if (changed) return facts_[buffer].copy = buffer;
    for (Step& step : again.formula.steps) {
      if (step.kind == Step::load && source_of(step.access.buffer) == source_of(buffer) &&
          pays(step.access.buffer))
        step.access.buffer = recomputed(step.access.buffer, now);
    }
    again.target.buffer = add_buffer(buffers_, buffers_[buffer]);
    again.is_recomputed = true;
    return facts_[buffer].copy = done_.emplace_back(std::move(again)).target.buffer;
  }

  std::vector<Buffer>& buffers_;
  std::vector<Statement>& statements_;
  std::vector<BufferFacts> facts_;
  std::vector<Statement> done_;
};

}  // namespace

void recompute_for_gradients(Program& program) {
  const auto is_large = [](const Buffer& buffer) {
    return !buffer.storage && bytes_for(buffer.type, buffer.size) >= least_recomputed_bytes;
  };
  if (std::ranges::none_of(program.buffers, is_large) ||
      std::ranges::none_of(program.statements, Recomputer::is_backward))
    return;
  remove_dead_statements(program);
  Recomputer(program).run();
}

}  // namespace weft::detail
