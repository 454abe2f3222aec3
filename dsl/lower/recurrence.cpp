#include "dsl/lower/recurrence.hpp"
#include "dsl/ir/notes.hpp"
#include "dsl/lower/saved_products.hpp"

#include <algorithm>
#include <map>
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
    store(turns, turn);
    turn.leave();
    find_captured(step_start, first_buffer);
    if (finish) finish(turns);
    saved_.save(turns, step_start, step_end, room_to_save(slices, turn));
    mark(kind::End(), no_buffer);

    for (Statement& statement : std::span(statements()).subspan(first))
      statement.derivative = Statement::Derivative::none;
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

  void store(const Turns& turns, const Turn& turn) {
    for (const Value& output : turn.outputs) outputs_.push_back(turns.stack(output));
    for (std::size_t at = 0; at < sums_.size(); ++at) {
      Loop loop(lowering_, sums_[at].shape);
      loop.accumulate(sums_[at], loop.read(turn.terms[at]), op_of<ops::Add>());
    }
    // One may be a view of another's old value.
    std::vector<Value> next;
    for (const Value& carry : turn.carries) next.push_back(lowering_.copy_as(carry.type, carry));
    for (std::size_t at = 0; at < next.size(); ++at) lowering_.copy(next[at], carries_[at]);
  }

  /// What the step reads from outside, and may have a gradient.
  void find_captured(std::size_t first, std::size_t first_buffer) {
    std::map<int, bool> may_have_gradient;
    for (const Statement& statement : std::span(statements()).subspan(first)) {
      if (lowering_.is_external(statement.target.buffer)) {
        fail(
            "its step assigns to a leaf, as a layer does that keeps running statistics; carry "
            "those values instead");
      }
      for (const Step& step : statement.formula.steps) {
        const int buffer = step.access.buffer;
        if (step.kind != Step::load || !is_inexact(step.stored)) continue;
        const Buffer& read = lowering_.program.buffers[buffer];
        if (!read.is_argument && std::cmp_greater_equal(buffer, first_buffer)) continue;
        // An argument that is read outside its first view is a constant's.
        const auto [lowest, highest] = reach(statement.space, step.access);
        const std::int64_t by_index = step.access.index_stride * (step.access.index_limit - 1);
        const bool is_inside = lowest + std::min<std::int64_t>(by_index, 0) >= 0 &&
                               highest + std::max<std::int64_t>(by_index, 0) < read.size;
        may_have_gradient.emplace(buffer, true).first->second &=
            !read.is_argument || is_inside || !statement.bounds.empty();
      }
    }
    for (const auto& [buffer, may_have] : may_have_gradient) {
      if (may_have) captured_.push_back(lowering_.all_of(buffer));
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
    OwnRule rule{statements().size(), results, [self = shared_from_this()](Values gradients) {
                   return self->pull_back(gradients);
                 }};
    append(rule.results, histories_);
    lowering_.own_rules.push_back(std::move(rule));
    return results;
  }

  /// Its carries are the gradients of these carries, and its outputs those of these slices. Its
  /// slices are these carries and slices, and then the gradients of the outputs and the histories.
  std::vector<ValueAndGradient> pull_back(Values gradients) {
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
    for (const auto* operands : {&loop_.firsts, &loop_.wholes, &captured_}) {
      for (const Value& operand : *operands)
        received.push_back(
            {operand, shaped_as(found[received.size()], operand), operands == &captured_});
    }
    return received;
  }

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
    for (std::size_t at = 0; at < later.size(); ++at)
      seeds.push_back({turn.carries[at], later[at]});
    append(turn.outputs, inputs);
    for (std::size_t at = 0; at < of_stacked.size(); ++at) {
      if (has_gradient[at])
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
    const std::vector<Value> found = vjp(lowering_, {first, seeds, inputs, {}, rules});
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
  std::vector<Value> captured_;
  SavedProducts saved_;
  /// Where `step_back` last began.
  std::size_t taken_again_at_ = 0;
};

}  // namespace

std::vector<Value> lower_recurrence(Lowering& lowering, Recurrence recurrence) {
  return std::make_shared<Repetition>(lowering, std::move(recurrence))->lower();
}

}  // namespace weft::detail
