// Has the backward pass compute values again, where storing them all would cost more: attention's
// scores, and the steps of a norm or an activation, which all follow from one stored value.
//
//   s =:+ q * k;  p =: exp(s);  …;  ds =: dp * p
//     ->    …;  s2 =:+ q * k;  p2 =: exp(s2);  ds =: dp * p2
#include "dsl/ir/product.hpp"
#include "dsl/ir/writers.hpp"
#include "dsl/plan/passes.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

constexpr int longest_recomputation = 32;

/// A smaller value stays in the cache, and costs little memory.
bool is_worth_recomputing(const Buffer& buffer, const Machine& machine) {
  return !buffer.is_argument &&
         bytes_for(compute_type(buffer.type), buffer.size) >= machine.least_recomputed_bytes;
}

class Recomputer {
 public:
  Recomputer(Program& program, const Machine& machine)
      : machine_(machine),
        buffers_(program.buffers),
        statements_(program.statements),
        writers_(program),
        facts_(buffers_.size()) {
    for (const Statement& statement : statements_)
      for_each_load(statement.formula, [&](int buffer) { ++facts_[buffer].readers; });
    for (const Statement& statement : statements_) {
      if (!is_backward(statement)) {
        find_source(statement);
        continue;
      }
      for_each_load(statement.formula, [&](int buffer) {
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
      if (is_backward(statement)) read_copies(statement, at);
      done_.push_back(std::move(statement));
    }
    statements_ = std::move(done_);
  }

 private:
  struct BufferFacts {
    /// The one large value that it follows from, point by point.
    int source = no_buffer, depth = 0, copy = no_buffer;
    /// Of the values that have this one as their source, how many the backward pass reads.
    int wanted = 0, readers = 0;
    bool is_wanted = false, is_quadratic = false;
    /// It is made of broadcast values alone, as a mask is of indices; and it meets scores.
    bool is_free = false, meets_scores = false;
  };

  struct Sources {
    SmallVector<int, 3> large;
    int depth = 0;
  };

  int source_of(int buffer) const {
    return facts_[buffer].source == no_buffer ? buffer : facts_[buffer].source;
  }

  void find_source(const Statement& statement) {
    const int target = statement.target.buffer;
    if (target == no_buffer || writers_.of(target).size() != 1 ||
        !is_worth_recomputing(buffers_[target], machine_))
      return;
    facts_[target].is_quadratic =
        is_quadratic(statement.space, statement, buffers_,
                     machine_.blocking.value_or(Blocking{}).deepest_scores);
    if (!statement.is_pointwise()) return;
    const std::optional<Sources> found = sources_of(statement);
    if (!found || found->depth > longest_recomputation) return;
    const auto& [large, depth] = *found;
    if (large.empty()) {
      facts_[target].is_free = true;
      facts_[target].depth = depth;
      return;
    }
    const BufferFacts& source = facts_[large[0]];
    // What nothing else reads need not be kept: this value takes its place.
    const bool takes_its_place =
        source.readers == 1 && !source.is_quadratic && !buffers_[large[0]].is_argument;
    if (takes_its_place || std::ranges::count(large, large[0]) != std::ssize(large)) return;
    facts_[target].source = large[0];
    facts_[target].depth = depth;
    for_each_load(statement.formula, [&](int buffer) {
      if (source.is_quadratic && facts_[buffer].is_free) facts_[buffer].meets_scores = true;
    });
  }

  /// Of a pointwise statement that gathers nothing.
  std::optional<Sources> sources_of(const Statement& statement) const {
    Sources found;
    auto& [large, depth] = found;
    for (const Step& step : statement.formula.steps) {
      if (step.kind != Step::load) continue;
      if (!step.is_plain_load()) return std::nullopt;
      if (stands_still(statement.space, step.access)) continue;
      depth = std::max(depth, facts_[step.access.buffer].depth + 1);
      if (!facts_[step.access.buffer].is_free) large.push_back(source_of(step.access.buffer));
    }
    // Beside scores, an argument such as a bias costs nothing more to keep.
    if (std::ranges::any_of(large, [&](int buffer) { return facts_[buffer].is_quadratic; })) {
      const auto is_argument = [&](int buffer) { return buffers_[buffer].is_argument; };
      erase_if(large, is_argument);
    }
    return found;
  }

  /// A product may round differently the second time, and the gradient of a maximum looks for the
  /// very value that won. So an extreme that is compared with scores is found again among them.
  bool is_extreme_of_scores(int buffer) const {
    const Statement* const writer = writers_.sole_writer(buffer);
    // An assignment isn't differentiable, and may come after the reads of what it replaces.
    if (writer == nullptr || writer->derivative == Statement::Derivative::none) return false;
    const Statement& fold = *writer;
    bool has_scores = false;
    for_each_load(fold.formula, [&](int operand) {
      has_scores = has_scores || facts_[source_of(operand)].is_quadratic;
    });
    return has_scores && fold.clears() && !is_backward(fold) &&
           (fold.fold() == op_of<ops::Max>() || fold.fold() == op_of<ops::Min>());
  }

  void read_copies(Statement& statement, int now) {
    const bool compares = std::ranges::any_of(statement.formula.steps, &Step::is<ops::Equal>);
    for (Step& step : statement.formula.steps) {
      int& buffer = step.access.buffer;
      if (step.kind == Step::load && (pays(buffer) || (compares && is_extreme_of_scores(buffer))))
        buffer = recomputed(buffer, now);
    }
  }

  bool pays(int buffer) const {
    if (buffer >= std::ssize(facts_)) return false;
    const BufferFacts& source = facts_[source_of(buffer)];
    return source.is_quadratic || facts_[buffer].meets_scores ||
           (facts_[buffer].source != no_buffer && source.wanted > 1);
  }

  /// A buffer that holds the same at this point: a new one, unless what it was made of has changed.
  int recomputed(int buffer, int now) {
    if (facts_[buffer].copy == no_buffer) facts_[buffer].copy = compute_again(buffer, now);
    return facts_[buffer].copy;
  }

  int compute_again(int buffer, int now) {
    const int then = writers_.of(buffer)[0];
    Statement again = statements_[then];
    if (writers_.change(again.formula, then + 1, now)) return buffer;
    for (Step& step : again.formula.steps) {
      int& operand = step.access.buffer;
      if (step.kind != Step::load) continue;
      const bool is_with_it = again.is<kind::Reduce>() || facts_[operand].is_free ||
                              source_of(operand) == source_of(buffer);
      if ((is_with_it && pays(operand)) || (facts_[buffer].is_free && facts_[operand].is_free))
        operand = recomputed(operand, now);
    }
    again.target.buffer = add_buffer(buffers_, buffers_[buffer]);
    buffers_.back().is_virtual = buffers_.back().is_argument = false;
    again.phase = Statement::Phase::recomputed;
    return done_.emplace_back(std::move(again)).target.buffer;
  }

  const Machine& machine_;
  std::vector<Buffer>& buffers_;
  std::vector<Statement>& statements_;
  Writers writers_;
  std::vector<BufferFacts> facts_;
  std::vector<Statement> done_;
};

}  // namespace

void recompute_for_gradients(Program& program, const Machine& machine) {
  const auto is_large = [&](const Buffer& buffer) { return is_worth_recomputing(buffer, machine); };
  if (std::ranges::none_of(program.buffers, is_large) ||
      std::ranges::none_of(program.statements, Recomputer::is_backward))
    return;
  Recomputer(program, machine).run();
  remove_dead_statements(program);
}

}  // namespace weft::detail
