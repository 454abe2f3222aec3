#include "dsl/lower/recurrence.hpp"
#include "dsl/ir/notes.hpp"
#include "dsl/lower/loop_reads.hpp"
#include "dsl/lower/saved_products.hpp"

#include <algorithm>
#include <memory>

namespace weft::detail {
namespace {

void append(std::vector<Value>& to, Values more) { to.insert(to.end(), more.begin(), more.end()); }

Value zeros_like(const Value& value) {
  return {no_buffer, compute_type(value.type), value.shape, 0, Strides(value.strides.size(), 0)};
}

/// With the other's rows.
Value shaped_as(const Value& value, const Value& other) {
  return value.viewed(dimensions_of(other.shape, value.strides));
}

class Repetition : public std::enable_shared_from_this<Repetition> {
 public:
  Repetition(Lowering& lowering, Recurrence recurrence)
      : lowering_(lowering), loop_(std::move(recurrence)), origin_(lowering.origin) {}

  /// `finish` may change the statements once nothing more needs their derivatives.
  std::vector<Value> lower(const std::function<void(const Turns&)>& finish = {}) {
    const bool is_differentiable = std::exchange(lowering_.differentiable, false);
    const std::size_t first_buffer = lowering_.program.buffers.size(), first = statements().size(),
                      rule_count = lowering_.own_rules.size(),
                      op_count = lowering_.notes ? lowering_.notes->ops.size() : 0;
    for (const Value& value : loop_.firsts)
      carries_.push_back(lowering_.copy_as(value.type, value));
    for (const Value& like : loop_.sums)
      sums_.push_back(lowering_.copy_as(like.type, zeros_like(like)));
    const Turns turns{lowering_, loop_.along, lowering_.temporary(Type::i64, {})};
    mark(kind::Begin{loop_.runs_backward}, turns.counter.buffer);
    std::vector<Value> slices;
    for (const Value& whole : loop_.wholes) slices.push_back(turns.slice_of(whole));
    for (const Value& carry : carries_) histories_.push_back(turns.stack(carry));

    const std::size_t step_start = statements().size();
    lowering_.differentiable = true;
    const Turn turn = loop_.step(carries_, slices, turns.counter);
    const std::size_t step_end = statements().size();
    lowering_.differentiable = false;
    lowering_.origin = origin_;
    store(turns, turn, step_start);
    turn.leave();
    refuse_assignments(step_start);
    for (const int buffer : captured_by(std::span(statements()).subspan(step_start),
                                        lowering_.program.buffers, first_buffer))
      captured_.push_back(lowering_.all_of(buffer));
    sources_ = Sources(std::span(statements()).subspan(first));
    if (finish) finish(turns);
    saved_.save(turns, step_start, step_end, room_to_save(slices, turn));
    mark(kind::End(), no_buffer);

    for (Statement& statement : std::span(statements()).subspan(first))
      statement.derivative = Statement::Derivative::none;
    has_custom_op_ = has_custom_op(std::span(lowering_.own_rules).subspan(rule_count));
    lowering_.own_rules.resize(rule_count);
    if (lowering_.notes) lowering_.notes->ops.resize(op_count);
    lowering_.differentiable = is_differentiable;
    return results(is_differentiable);
  }

 private:
  /// The gradients of the results, by their kinds.
  struct Incoming {
    Values carries, outputs, sums, histories;
  };

  std::vector<Statement>& statements() const { return lowering_.program.statements; }

  void mark(kind::Any kind, int counter) const {
    Statement marker;
    marker.space = {lowering_.space_axis(loop_.along.axis)};
    marker.target = {counter, 0, {0}};
    marker.value = marker.formula.number(0, Type::i64);
    marker.kind = std::move(kind);
    lowering_.emit(std::move(marker));
  }

  void store(const Turns& turns, const Turn& turn, std::size_t step_start) {
    for (const Value& output : turn.outputs) outputs_.push_back(turns.stack(output));
    for (std::size_t at = 0; at < sums_.size(); ++at) {
      if (turn.terms[at].buffer == no_buffer ||
          try_to_add_in_place(turn.terms[at], sums_[at], step_start))
        continue;
      Loop loop(lowering_, sums_[at].shape);
      loop.accumulate(sums_[at], loop.read(turn.terms[at]), op_of<ops::Add>());
    }
    // One may be a view of another's old value.
    std::vector<Value> next;
    for (const Value& carry : turn.carries) next.push_back(lowering_.copy_as(carry.type, carry));
    for (std::size_t at = 0; at < next.size(); ++at) lowering_.copy(next[at], carries_[at]);
  }

  /// Where the term is zeros to which statements only add, as a table's gradient is, they add to
  /// the sum instead. Then a turn costs what it looks up, and not the whole table.
  bool try_to_add_in_place(const Value& term, const Value& sum, std::size_t step_start) const {
    std::vector<Statement*> writers;
    bool is_read = false;
    for (Statement& statement : std::span(statements()).subspan(step_start)) {
      if (statement.target_in(term.buffer) != nullptr) writers.push_back(&statement);
      for_each_load(statement.formula, [&](int buffer) { is_read |= buffer == term.buffer; });
    }
    if (is_read || writers.size() < 2 || !lowering_.fills_temporary(term)) return false;
    const Step& start = writers[0]->formula[writers[0]->value];
    const auto adds = [](const Statement* statement) {
      return statement->fold() == op_of<ops::Add>() && !statement->clears();
    };
    if (start.kind != Step::constant || start.value != Cell() ||
        !std::all_of(writers.begin() + 1, writers.end(), adds))
      return false;
    for (Statement* writer : std::span(writers).subspan(1)) writer->target.buffer = sum.buffer;
    return true;
  }

  void refuse_assignments(std::size_t step_start) const {
    for (const Statement& statement : std::span(statements()).subspan(step_start)) {
      if (!lowering_.is_external(statement.target.buffer)) continue;
      fail(
          "its step assigns to a leaf, as a layer does that keeps running statistics; carry those "
          "values instead");
    }
  }

  /// Twice what a turn takes and gives, which an LSTM's gates are.
  std::int64_t room_to_save(Values slices, const Turn& turn) const {
    std::int64_t elements = 0;
    for (const Values values : {Values(carries_), slices, Values(turn.outputs)}) {
      for (const Value& value : values) elements += value.shape.size();
    }
    return 2 * elements;
  }

  std::vector<Value> results(bool is_differentiable) {
    std::vector<Value> results = carries_;
    append(results, outputs_);
    append(results, sums_);
    if (!is_differentiable) return results;
    append(results_, results);
    append(results_, histories_);
    lowering_.own_rules.push_back(
        {statements().size(), results_,
         [self = shared_from_this()](Values gradients) { return self->pull_back(gradients); },
         has_custom_op_});
    return results;
  }

  /// The others get no gradient at all, since zeros would turn values that aren't finite into NaN.
  boost::unordered_flat_set<int> reached_by(Values gradients) const {
    std::vector<int> results;
    for (std::size_t at = 0; at < gradients.size(); ++at) {
      if (gradients[at].buffer != no_buffer) results.push_back(results_[at].buffer);
    }
    return sources_.of(std::move(results));
  }

  /// Its carries are the gradients of these carries, and its outputs those of these slices. Its
  /// slices are these carries and slices, and then the gradients of the outputs and the histories.
  std::vector<ValueAndGradient> pull_back(Values gradients) {
    const boost::unordered_flat_set<int> reached = reached_by(gradients);
    const auto take = [&](std::size_t count) {
      return std::exchange(gradients, gradients.subspan(count)).first(count);
    };
    const Incoming incoming{take(carries_.size()), take(outputs_.size()), take(sums_.size()),
                            gradients};
    Recurrence backward{loop_.along, !loop_.runs_backward, {}, histories_, {}, {}};
    append(backward.wholes, loop_.wholes);
    append(backward.wholes, incoming.outputs);
    append(backward.wholes, incoming.histories);
    append(backward.firsts, incoming.carries);
    for (const Value& captured : captured_) backward.sums.push_back(zeros_like(captured));
    const auto is_given = [](const Value& gradient) { return gradient.buffer != no_buffer; };
    std::vector<bool> has_gradient;
    for (const Value& carry : carries_) has_gradient.push_back(reached.contains(carry.buffer));
    for (const Values stacked : {incoming.outputs, incoming.histories})
      std::ranges::transform(stacked, std::back_inserter(has_gradient), is_given);
    backward.step = [self = shared_from_this(), has_gradient,
                     of_sums = std::vector(incoming.sums.begin(), incoming.sums.end())](
                        Values carries, Values slices, const Value& counter) {
      return self->step_back(carries, slices, counter, has_gradient, of_sums);
    };

    lowering_.origin = {origin_.node, true};
    const std::vector<Value> found =
        std::make_shared<Repetition>(lowering_, std::move(backward))
            ->lower([&](const Turns& turns) { saved_.read_instead(turns, taken_again_at_); });
    std::vector<ValueAndGradient> received;
    std::size_t at = 0;
    for (const auto* operands : {&loop_.firsts, &loop_.wholes, &captured_}) {
      for (const Value& operand : *operands) {
        if (at < carries_.size() ? has_gradient[at] : reached.contains(operand.buffer))
          received.push_back({operand, shaped_as(found[at], operand), operands == &captured_});
        ++at;
      }
    }
    return received;
  }

  /// `has_gradient` is for the carries, the outputs and the histories.
  Turn step_back(Values later, Values slices, const Value& counter,
                 const std::vector<bool>& has_gradient, Values of_sums) {
    const std::size_t first = taken_again_at_ = statements().size(),
                      first_rule = lowering_.own_rules.size();
    const Values carries = slices.first(carries_.size()),
                 own_slices = slices.subspan(carries.size(), loop_.wholes.size()),
                 of_stacked = slices.subspan(carries.size() + own_slices.size());
    std::vector<Value> inputs;
    for (std::size_t at = 0; at < carries.size(); ++at)
      inputs.push_back(shaped_as(carries[at], carries_[at]));
    const Origin outer = std::exchange(lowering_.origin, origin_);
    Turn turn = loop_.step(inputs, own_slices, counter);
    lowering_.origin = outer;

    std::vector<ValueAndGradient> seeds;
    for (std::size_t at = 0; at < later.size(); ++at) {
      if (has_gradient[at]) seeds.push_back({turn.carries[at], later[at]});
    }
    append(turn.outputs, inputs);
    for (std::size_t at = 0; at < of_stacked.size(); ++at) {
      if (has_gradient[later.size() + at])
        seeds.push_back({turn.outputs[at], shaped_as(of_stacked[at], turn.outputs[at])});
    }
    for (std::size_t at = 0; at < of_sums.size(); ++at) {
      if (of_sums[at].buffer != no_buffer) seeds.push_back({turn.terms[at], of_sums[at]});
    }
    append(inputs, own_slices);
    append(inputs, captured_);
    // A copy, since following a rule may add others.
    const std::vector<OwnRule> rules(
        lowering_.own_rules.begin() + static_cast<std::ptrdiff_t>(first_rule),
        lowering_.own_rules.end());
    const std::vector<Value> found = vjp(lowering_, {first, seeds, inputs, {}, rules, captured_});
    const auto slices_start = found.begin() + std::ssize(carries),
               captured_start = slices_start + std::ssize(own_slices);
    return {{found.begin(), slices_start},
            {slices_start, captured_start},
            {captured_start, found.end()},
            std::move(turn.leave)};
  }

  Lowering& lowering_;
  Recurrence loop_;
  Origin origin_;
  std::vector<Value> carries_, outputs_, sums_;
  /// What each carry was as each turn began. Unless a gradient reads it, it is never stored.
  std::vector<Value> histories_;
  /// All of those above.
  std::vector<Value> results_;
  std::vector<Value> captured_;
  Sources sources_;
  bool has_custom_op_ = false;
  SavedProducts saved_;
  /// Where `step_back` last began.
  std::size_t taken_again_at_ = 0;
};

}  // namespace

std::vector<Value> lower_recurrence(Lowering& lowering, Recurrence recurrence) {
  return std::make_shared<Repetition>(lowering, std::move(recurrence))->lower();
}

}  // namespace weft::detail
