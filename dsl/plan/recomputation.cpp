// Has the backward pass compute values again, where storing them all would cost more: attention's
// scores, and the steps of a norm or an activation, which all follow from one stored value.
//
//   s =:+ q * k;  p =: exp(s);  …;  ds =: dp * p    ->    …;  s2 =:+ q * k;  p2 =: exp(s2);  ds =:
//   dp * p2
#include "dsl/ir/product.hpp"
#include "dsl/plan/passes.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

constexpr int longest_recomputation = 32;

/// A smaller value stays in the cache, and costs little memory.
bool is_worth_recomputing(const Buffer& buffer, const Caches& caches) {
  return !buffer.is_argument && bytes_for(buffer.type, buffer.size) >= caches.own_bytes / 2;
}

class Recomputer {
 public:
  Recomputer(Program& program, const Caches& caches)
      : caches_(caches),
        buffers_(program.buffers),
        statements_(program.statements),
        facts_(buffers_.size()) {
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

  static bool is_backward(const Statement& statement) {
    return statement.phase == Statement::Phase::backward;
  }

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
    if (target == no_buffer || facts_[target].writes.size() != 1 ||
        !is_worth_recomputing(buffers_[target], caches_))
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
    if (facts_[source].readers == 1 && !facts_[source].is_quadratic &&
        !buffers_[source].is_argument)
      return;
    facts_[target].source = source;
    facts_[target].depth = depth;
  }

  /// A product of each row with each other, which is larger than its operands. A layer's weights
  /// make no such thing.
  bool is_quadratic(const Statement& statement) const {
    if (!statement.clears() || !statement.bounds.empty() || !is_matrix_product(statement))
      return false;
    const Access &a = factor_of(statement, 0).access, &b = factor_of(statement, 1).access;
    const bool is_batched = !ProductAxes(statement.space, statement).batch.empty();
    const std::int64_t operands = footprint(statement.space, a) + footprint(statement.space, b);
    const bool has_weights = buffers_[a.buffer].is_argument || buffers_[b.buffer].is_argument;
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
    buffers_.back().is_virtual = false;
    again.phase = Statement::Phase::recomputed;
    return facts_[buffer].copy = done_.emplace_back(std::move(again)).target.buffer;
  }

  Caches caches_;
  std::vector<Buffer>& buffers_;
  std::vector<Statement>& statements_;
  std::vector<BufferFacts> facts_;
  std::vector<Statement> done_;
};

}  // namespace

void recompute_for_gradients(Program& program, const Caches& caches) {
  const auto is_large = [&](const Buffer& buffer) { return is_worth_recomputing(buffer, caches); };
  if (std::ranges::none_of(program.buffers, is_large) ||
      std::ranges::none_of(program.statements, Recomputer::is_backward))
    return;
  Recomputer(program, caches).run();
  remove_dead_statements(program);
}

}  // namespace weft::detail
