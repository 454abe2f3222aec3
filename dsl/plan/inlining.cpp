// Makes pointwise values virtual: each load of one is replaced by the formula that computes it.
//
//   v0[i] =: a1[i] * 2;  a2 =:+ exp(v0[i])    ->    a2 =:+ exp(a1[i] * 2)
#include "dsl/ir/product.hpp"
#include "dsl/ir/writers.hpp"
#include "dsl/plan/passes.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// Bounds the recursion and the searches in one formula.
constexpr int max_steps = 256;
/// A value is computed more than once only in formulas shorter than this.
constexpr int max_steps_to_recompute = 96;

bool folds(const Statement& statement) {
  return statement.reduces() || statement.fold() != nullptr || statement.is<kind::Scan>();
}

struct Reader {
  int statement, step;
};

class Inliner {
 public:
  explicit Inliner(Program& program)
      : buffers_(program.buffers),
        statements_(program.statements),
        writers_(program),
        facts_(buffers_.size()),
        changed_(statements_.size()),
        inlined_(statements_.size()) {
    for (int at = 0; at < std::ssize(statements_); ++at) {
      const Statement& statement = statements_[at];
      for (int step = 0; step < statement.formula.size(); ++step) note_use({at, step});
      if (statement.target.buffer == no_buffer) continue;

      facts_[statement.target.buffer].is_reduced = folds(statement);
    }
    for (const Statement& statement : statements_) {
      for (const Step& step : statement.formula.steps) {
        if (!step.is_plain_load()) continue;
        const BufferFacts& read = facts_[step.access.buffer];
        if ((read.is_reduced || read.replaces_reduced) && read.uses.size() == 1 &&
            statement.is_pointwise() && !stands_still(statement.space, step.access))
          facts_[statement.target.buffer].replaces_reduced = true;
      }
    }
  }

  /// Last to first, so that a value is judged by the statements that will really read it.
  void run() {
    for (int at = 0; at < std::ssize(statements_); ++at) copy_from_source(at);
    for (int at = static_cast<int>(statements_.size()); at-- > 0;) {
      const int target = statements_[at].target.buffer;
      if (target == no_buffer || buffers_[target].is_argument) continue;
      const std::optional<Reason> reason = try_to_inline(at);
      inlined_[at] = !reason;
      if (reason) buffers_[target].reason = *reason;
      // The formulas that grow meanwhile can have its memory.
      if (!reason) statements_[at].formula = {};
    }
    for (std::size_t at = 0; at < statements_.size(); ++at) {
      if (!changed_[at] || inlined_[at]) continue;
      statements_[at].rebuild();
      statements_[at].classify(statements_[at].space);
    }
  }

 private:
  struct BufferFacts {
    SmallVector<Reader, 2> uses;

    bool is_reduced = false;
    /// It is all that is kept of a reduction's result, so storing it instead costs nothing.
    bool replaces_reduced = false;
  };

  void note_use(Reader use) {
    const Step& step = statements_[use.statement].formula[use.step];
    if (step.kind == Step::load) facts_[step.access.buffer].uses.push_back(use);
  }

  /// Whether it alone writes a temporary, point by point.
  bool is_producer(int at) const {
    if (!statements_[at].is_pointwise()) return false;
    const int target = statements_[at].target.buffer;
    return !buffers_[target].is_argument && writers_.of(target).size() == 1 &&
           !is_quantised(buffers_[target].type);
  }

  /// A copy, since a statement that stays needs its own axes to take in other producers.
  Statement& tidied(int at) {
    tidied_ = statements_[at];
    tidied_.tidy_axes();
    return tidied_;
  }

  /// Makes a copy of a copy read the original. The gradient of a long sum is a chain of copies, and
  /// from last to first each would be put into the readers of all the later ones.
  void copy_from_source(int at) {
    const Statement& copy = statements_[at];
    if (copy.formula.size() != 1 || !copy.formula[0].is_plain_load()) return;
    const Step& load = copy.formula[0];
    const std::span<const int> writes = writers_.of(load.access.buffer);
    if (writes.size() != 1 || statements_[writes[0]].formula.size() != 1 ||
        load.stored != load.type || !is_producer(writes[0]) || !is_producer(at))
      return;
    Statement& source = tidied(writes[0]);
    // Or the names of the ops would pile up instead.
    source.origins.resize(1);
    const std::optional<AxisMap> map =
        AxisMap::between(source.space, source.target, copy.space, load.access);
    if (map && is_safe(source, writes[0], at, *map)) substitute(source, {at, 0}, *map);
  }

  /// Gives the reason, if the statement's temporary has to be stored.
  std::optional<Reason> try_to_inline(int at) {
    const int target = statements_[at].target.buffer;
    if (!is_producer(at)) {
      if (statements_[at].is<kind::Call>()) return Reason::called;
      if (writers_.of(target).size() > 1) return Reason::written_in_parts;
      if (folds(statements_[at])) return Reason::reduced;
      return is_quantised(buffers_[target].type) ? Reason::quantised : Reason::written_in_parts;
    }
    const Buffer& buffer = buffers_[target];
    BufferFacts& facts = facts_[target];
    const auto is_gone = [&](Reader use) {
      return inlined_[use.statement] ||
             statements_[use.statement].formula[use.step].access.buffer != target;
    };
    erase_if(facts.uses, is_gone);

    Statement& producer = tidied(at);
    std::vector<AxisMap> maps;
    for (const Reader use : facts.uses) {
      const Statement& consumer = statements_[use.statement];
      const Step& load = consumer.formula[use.step];
      if (consumer.is<kind::Call>()) return Reason::called;
      if (!load.is_plain_load()) return Reason::gathered;
      if (consumer.formula.size() + producer.formula.size() > max_steps)
        return Reason::long_formula;
      std::optional<AxisMap> map =
          AxisMap::between(producer.space, producer.target, consumer.space, load.access);
      if (!map) return Reason::other_order;
      if (!is_safe(producer, at, use.statement, *map)) return Reason::operands_change;
      const std::optional<Reason> cost =
          buffer.is_virtual ? std::nullopt : objection(producer, consumer, *map);
      if (cost) return cost;
      maps.push_back(std::move(*map));
    }
    producer.value = producer.formula.cast(producer.value, buffer.type);
    for (std::size_t i = 0; i < maps.size(); ++i) substitute(producer, facts.uses[i], maps[i]);
    return std::nullopt;
  }

  /// Whether what the producer reads is still unchanged when the consumer reads it.
  bool is_safe(const Statement& producer, int from, int to, const AxisMap& map) const {
    const Statement& consumer = statements_[to];
    return std::ranges::all_of(producer.formula.steps, [&](const Step& step) {
      if (step.kind != Step::load) return true;
      if (writers_.writes_within(step.access.buffer, from + 1, to)) return false;
      return !writers_.writes_within(step.access.buffer, to, to + 1) ||
             (consumer.is_pointwise() &&
              same_elements(consumer.space, map(step.access), consumer.target));
    });
  }

  /// Why it would cost more to compute the producer's value in the consumer, if it would.
  std::optional<Reason> objection(const Statement& producer, const Statement& consumer,
                                  const AxisMap& map) const {
    const Step& root = producer.formula[producer.value];
    const double points = point_count(producer.space);
    const bool repeats = point_count(consumer.space) > points;
    if (is_matrix_product(consumer) && repeats) {
      const bool only_copies = root.is_plain_load() && root.stored == root.type &&
                               root.type == buffers_[producer.target.buffer].type;
      return only_copies ? std::nullopt : std::optional(Reason::product_operand);
    }
    if (producer.formula.size() == 1) return std::nullopt;

    bool cheap = true, is_epilogue = false;
    int new_streams = 0;
    for (const Step& step : producer.formula.steps) {
      cheap = cheap && (step.kind != Step::apply || step.op->cheap) &&
              (step.kind != Step::load || step.is_plain_load());
      if (step.kind != Step::load || stands_still(producer.space, step.access) || points == 1)
        continue;
      is_epilogue = is_epilogue || facts_[step.access.buffer].is_reduced;
      const Access access = map(step.access);
      new_streams += std::ranges::none_of(
          consumer.formula.steps, [&](const Step& other) { return other.access == access; });
    }
    // What a reduction's kernel can finish off for free isn't worth repeating.
    if (repeats && points > 1 && is_epilogue) return Reason::epilogue;
    if (repeats && points > 1 && !cheap && folds(consumer)) return Reason::read_repeatedly;

    const BufferFacts& facts = facts_[producer.target.buffer];
    const bool is_free_to_repeat = cheap && !facts.replaces_reduced && new_streams <= 1 &&
                                   points > 1 && consumer.formula.size() < max_steps_to_recompute;
    if (facts.uses.size() == 1 || is_free_to_repeat) return std::nullopt;
    const auto is_backward = [&](Reader use) {
      return statements_[use.statement].phase != Statement::Phase::forward;
    };
    const bool crosses =
        producer.phase == Statement::Phase::forward && std::ranges::any_of(facts.uses, is_backward);
    return crosses ? Reason::needed_backward : Reason::several_readers;
  }

  /// In place, which leaves the steps out of order: rebuilding after each would be quadratic.
  void substitute(const Statement& producer, Reader use, const AxisMap& map) {
    Statement& consumer = statements_[use.statement];
    std::vector<Step>& steps = consumer.formula.steps;
    SmallVector<int, 8> places(producer.formula.size());
    for (int i = 0; i < producer.formula.size(); ++i) {
      Step step = producer.formula[i];
      for (int& operand : step.operands) operand = operand == no_step ? no_step : places[operand];
      if (step.has_access()) step.access = map(step.access);
      const auto is_same = [&](const Step& other) {
        return other.access.buffer == step.access.buffer && other == step;
      };
      const auto known =
          step.kind == Step::load ? std::ranges::find_if(steps, is_same) : steps.end();
      places[i] = i == producer.value ? use.step : static_cast<int>(known - steps.begin());
      if (i != producer.value && known != steps.end()) continue;
      if (places[i] == std::ssize(steps)) steps.emplace_back();
      steps[places[i]] = std::move(step);
      note_use({use.statement, places[i]});
    }
    consumer.origins.insert(consumer.origins.end(), producer.origins.begin(),
                            producer.origins.end());
    changed_[use.statement] = true;
    // A sum of products may only now be seen to be one.
    const std::array<int, 3>& top = steps[consumer.value].operands;
    if (consumer.reduces() && (use.step == consumer.value || std::ranges::count(top, use.step) > 0))
      consumer.classify(consumer.space);
  }

  std::vector<Buffer>& buffers_;
  std::vector<Statement>& statements_;
  Writers writers_;
  std::vector<BufferFacts> facts_;
  std::vector<bool> changed_, inlined_;
  Statement tidied_;
};

}  // namespace

void inline_producers(Program& program) {
  Inliner(program).run();
  remove_dead_statements(program);
}

}  // namespace weft::detail
