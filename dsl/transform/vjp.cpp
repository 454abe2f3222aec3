#include "dsl/transform/vjp.hpp"
#include <weft/expr/functions.hpp>
#include <weft/expr/operators.hpp>
#include "dsl/ir/notes.hpp"
#include "dsl/ir/writers.hpp"
#include "dsl/transform/derivatives.hpp"
#include "dsl/transform/fold_rule.hpp"
#include "dsl/transform/softmax_rule.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

#include <algorithm>

namespace weft::detail {
namespace {

/// Walks statements from last to first, and keeps each buffer's gradient so far.
class Tape {
 public:
  /// Of the statements from `first` on.
  Tape(Builder& builder, std::size_t first, std::span<const Value> summed);

  /// An argument receives a gradient only if it is watched.
  void watch(int buffer);
  /// Adds `gradient`, which has the same shape, to the gradient of `value`.
  void add(const Value& value, const Value& gradient);
  /// Nothing else has its buffer, so it may be written to.
  Value gradient_of(const Value& value);
  /// Through the statements from `end` back to `begin`.
  void propagate(std::size_t begin, std::size_t end);

 private:
  bool receives(int buffer) const;
  bool has_gradient(const Statement& statement) const;
  void propagate_through(Statement work, const FoldRule& rule);
  int sum_later_gradients(Statement scan);
  bool try_as_softmax(const Statement& statement);
  bool covers(int buffer, const Statement& statement) const;
  Term is_last_write(Statement& statement);
  void clear_overwritten(Statement statement);
  void contribute(int buffer, Statement statement);
  int passed_on_whole(int buffer, const Statement& statement) const;
  void add_to_gradient(int buffer, Statement statement);
  Value new_gradient(int buffer);
  void copy_gradient(int buffer);
  int own_gradient(int buffer);

  Builder& builder_;
  /// A tracer shows each part of a gradient, so each needs a buffer.
  bool keeps_parts_;
  std::span<const Value> summed_;

  /// Those that serve several buffers, and so are copied before they are added to.
  boost::unordered_flat_set<int> shared_;
  Writers writers_;
  std::optional<SoftmaxRule> softmax_rule_;
  /// For each buffer: its gradient, and how many statements have added to that.
  std::vector<int> gradients_, contributions_;
  std::vector<bool> watched_;
  /// A fold or a scatter writes there, so what is stored isn't any one statement's value.
  std::vector<bool> is_amended_;
};

Tape::Tape(Builder& builder, std::size_t first, std::span<const Value> summed)
    : builder_(builder),
      keeps_parts_(builder.notes && builder.notes->keeps_ops),
      summed_(summed),
      writers_(builder.program, first),
      gradients_(builder.program.buffers.size(), no_buffer),
      contributions_(gradients_.size()),
      watched_(gradients_.size()),
      is_amended_(gradients_.size()) {
  if (!has_exponentials(std::span(builder.program.statements).subspan(first))) return;
  // The rule passes over the values in between, which then receive nothing from it.
  softmax_rule_.emplace(builder, [this](int buffer) {
    const Statement* const writer = writers_.sole_writer(buffer);
    const bool is_plain = writer != nullptr && !builder_.is_external(buffer) && !watched_[buffer] &&
                          writer->derivative != Statement::Derivative::none;
    return is_plain ? writer : nullptr;
  });
}

void Tape::watch(int buffer) {
  if (buffer != no_buffer) watched_[buffer] = true;
}

bool Tape::receives(int buffer) const {
  return buffer != no_buffer && buffer < std::ssize(gradients_) &&
         is_inexact(builder_.program.buffers[buffer].type) &&
         (watched_[buffer] || !builder_.is_external(buffer));
}

Value Tape::new_gradient(int buffer) {
  const Buffer& like = builder_.program.buffers[buffer];
  Value gradient = builder_.temporary(compute_type(like.type), Shape{like.size});
  if (Notes* notes = builder_.notes.get()) {
    notes->buffers[gradient.buffer].shape = notes->buffers[buffer].shape;
    notes->buffers[gradient.buffer].gradient_of = buffer;
  }
  return gradient;
}

void Tape::copy_gradient(int buffer) {
  const Value copy = new_gradient(buffer);
  builder_.copy(
      {std::exchange(gradients_[buffer], copy.buffer), copy.type, copy.shape, 0, copy.strides},
      copy);
}

int Tape::own_gradient(int buffer) {
  if (shared_.contains(gradients_[buffer])) copy_gradient(buffer);
  return gradients_[buffer];
}

Value Tape::gradient_of(const Value& value) {
  const int buffer = receives(value.buffer) ? own_gradient(value.buffer) : no_buffer;
  return {buffer, compute_type(value.type), value.shape, value.offset, value.strides};
}

void Tape::add(const Value& value, const Value& gradient) {
  if (!receives(value.buffer)) return;
  Loop loop(builder_, value.shape);
  loop.statement.value = loop.formula().cast(loop.load(gradient), compute_type(value.type));
  loop.statement.target = value.access(value.shape);
  contribute(value.buffer, std::move(loop.statement));
}

/// Past a run-time length, a buffer has no values, and needs no gradients.
bool Tape::covers(int buffer, const Statement& statement) const {
  if (!statement.can_clear() ||
      footprint(statement.space, statement.target) != builder_.program.buffers[buffer].size)
    return false;
  if (!has_lengths(moving_space(statement.space, statement.target))) return true;
  const Statement* const writer = writers_.sole_writer(buffer);
  return writer != nullptr &&
         same_lengths(writer->space, writer->target, statement.space, statement.target);
}

/// The gradient of another buffer that this statement only copies, as that of a sum does.
int Tape::passed_on_whole(int buffer, const Statement& statement) const {
  const Step& value = statement.formula[statement.value];
  if (!value.is_plain_load()) return no_buffer;
  const Buffer &source = builder_.program.buffers[value.access.buffer],
               &own = builder_.program.buffers[buffer];
  const bool is_alike = !source.is_argument && source.size == own.size &&
                        source.type == compute_type(own.type) &&
                        same_elements(statement.space, value.access.in(buffer), statement.target);
  // A buffer that is older than the tape is no gradient, and may change.
  return is_alike && value.access.buffer >= std::ssize(gradients_) ? value.access.buffer
                                                                   : no_buffer;
}

void Tape::contribute(int buffer, Statement statement) {
  int& gradient = gradients_[buffer];
  ++contributions_[buffer];
  turn_windows_around(statement);
  // Into a gradient that is stored already, a scatter is less work.
  const bool is_stored =
      gradient != no_buffer || std::ranges::count(summed_, buffer, &Value::buffer) > 0;
  std::optional<Statement> dense = is_stored ? std::nullopt : as_one_hot(statement);
  const bool is_whole = covers(buffer, dense ? *dense : statement);
  if (dense && is_whole) statement = std::move(*dense);
  statement.fold_by(op_of<ops::Add>(), is_whole);
  if (gradient != no_buffer && !is_whole) {
    statement.target.buffer = own_gradient(buffer);
    return builder_.emit(std::move(statement));
  }
  // Each buffer is written once where it can be, which lets the planner fuse the sum away.
  const bool is_map =
      is_whole && statement.bounds.empty() && !stands_still(statement.space, statement.target);
  if (is_map && !keeps_parts_) {
    if (gradient != no_buffer) return add_to_gradient(buffer, std::move(statement));
    gradient = passed_on_whole(buffer, statement);
    if (gradient != no_buffer) {
      shared_.insert(gradient);
      return;
    }
  }
  const Value part = new_gradient(buffer);
  statement.target.buffer = part.buffer;
  Statement sum;
  sum.space = moving_space(statement.space, statement.target);
  sum.target = statement.target;
  if (is_whole && point_count(statement.space) > 0) {
    builder_.emit(std::move(statement));
  } else {
    builder_.emit_into_cleared({std::move(statement)}, part, op_of<ops::Add>());
  }
  if (gradient == no_buffer) {
    gradient = part.buffer;
    return;
  }
  sum.value = sum.formula.load(sum.target, part.type);
  add_to_gradient(buffer, std::move(sum));
}

/// Of a statement that has a point for each element.
void Tape::add_to_gradient(int buffer, Statement statement) {
  const Value sum = new_gradient(buffer);
  Formula& formula = statement.formula;
  const int earlier = std::exchange(gradients_[buffer], sum.buffer);
  statement.value = formula.apply<ops::Add>(
      {formula.load(statement.target.in(earlier), sum.type), statement.value});
  statement.target.buffer = sum.buffer;
  statement.fold_by(nullptr);
  builder_.emit(std::move(statement));
}

bool Tape::has_gradient(const Statement& statement) const {
  if (statement.derivative == Statement::Derivative::none) return false;
  if (statement.fold() == op_of<ops::Or>() || statement.fold() == op_of<ops::And>()) return false;
  return receives(statement.target.buffer) && gradients_[statement.target.buffer] != no_buffer;
}

void Tape::propagate(std::size_t begin, std::size_t end) {
  const std::vector<Statement>& statements = builder_.program.statements;
  while (end > begin) {
    std::size_t first = end - 1;
    if (has_gradient(statements[first])) {
      while (first > begin &&
             statements[first - 1].target.buffer == statements[first].target.buffer)
        --first;
      // A copy, because emitting moves the statements.
      std::vector<Statement> group(&statements[first], &statements[first] + (end - first));
      builder_.origin = {group.back().origins[0].node, true};
      if (group.size() > 1 || !try_as_softmax(group[0])) {
        const int result = group.back().target.buffer;
        const FoldRule rule(builder_, group, gradients_[result],
                            [&] { return new_gradient(result); });
        for (std::size_t i = group.size(); i-- > 0;) propagate_through(std::move(group[i]), rule);
      }
    }
    end = first;
  }
}

bool Tape::try_as_softmax(const Statement& statement) {
  const int target = statement.target.buffer;
  if (!softmax_rule_ || writers_.sole_writer(target) == nullptr) return false;
  softmax_rule_->note_if_weighted_sum(statement, gradients_[target]);
  std::optional<Statement> part =
      softmax_rule_->pull_back(statement, gradients_[target], contributions_);
  if (!part) return false;
  const int scores = part->target.buffer;
  if (receives(scores)) contribute(scores, std::move(*part));
  return true;
}

/// A term of running sums is in every sum from its own on, so its gradient is theirs, run backward.
int Tape::sum_later_gradients(Statement scan) {
  const std::size_t axis = scan.as<kind::Scan>()->axis();
  const int sums = scan.target.buffer;
  const Value later = new_gradient(sums);
  scan.target.resample(axis, scan.space[axis].extent - 1, -1);
  scan.formula = {};
  scan.value = scan.formula.load(scan.target.in(gradients_[sums]), later.type);
  scan.target.buffer = later.buffer;
  builder_.emit(std::move(scan));
  return later.buffer;
}

void Tape::propagate_through(Statement work, const FoldRule& rule) {
  const int received =
      work.is<kind::Scan>() ? sum_later_gradients(work) : gradients_[work.target.buffer];
  expose_guards(work);
  Formula& formula = work.formula;
  const int count = formula.size();
  formula.steps.reserve(4 * formula.steps.size());
  const Type type = formula[work.value].type;
  const Term g = formula.term(formula.load(work.target.in(received), type, work.index()));
  const bool overwrites = work.index() != no_step && work.fold() == nullptr;
  const int incoming =
      formula.step_of(overwrites ? where(is_last_write(work), g, 0) : rule(work, g), type);
  const int target = work.target.buffer;
  if (!work.is_pointwise()) is_amended_[target] = true;
  const bool is_stored = !is_amended_[target] && builder_.program.buffers[target].type == type;
  const std::vector<int> gradients = differentiate_steps(
      formula, {count, work.value, incoming, is_stored ? formula.load(work.target, type) : no_step,
                work.derivative == Statement::Derivative::guarded});

  // Leaves come last, so that an optimiser's update, which waits for every read of a parameter,
  // can join the kernel that computes its gradient.
  for (const bool leaves : {false, true}) {
    for (int step = 0; step < count; ++step) {
      const Step& load = formula[step];
      if (load.kind != Step::load || gradients[step] == no_step || !receives(load.access.buffer))
        continue;
      if (builder_.is_external(load.access.buffer) != leaves) continue;
      Statement part;
      FormulaCopy copy(formula, part.formula);
      part.space = work.space;
      part.bounds = work.bounds;
      part.target = load.access;
      part.derivative = work.derivative;
      part.kind = kind::Scatter{.index = copy(load.operands[0])};
      part.value = copy(gradients[step]);
      contribute(load.access.buffer, std::move(part));
    }
  }
  if (overwrites) clear_overwritten(std::move(work));
}

/// Each point scatters its own number, and those that read it back were not overwritten.
Term Tape::is_last_write(Statement& statement) {
  Access numbering{.strides = Strides(statement.space.size(), 0)};
  std::int64_t count = 1;
  for (std::size_t axis = statement.space.size(); axis-- > 0; count *= statement.space[axis].extent)
    numbering.strides[axis] = count;
  const Shape shape{builder_.program.buffers[statement.target.buffer].size};
  const Access writers = statement.target.in(builder_.temporary(Type::i64, shape).buffer);
  Formula& formula = statement.formula;
  const int number = formula.index(numbering);
  Statement scatter = statement;
  scatter.value = number;
  scatter.target = writers;
  builder_.emit(std::move(scatter));
  return formula.term(formula.load(writers, Type::i64, statement.index())) == formula.term(number);
}

void Tape::clear_overwritten(Statement statement) {
  const int buffer = statement.target.buffer;
  copy_gradient(buffer);
  statement.value = statement.formula.number(0, statement.formula[statement.value].type);
  statement.target.buffer = gradients_[buffer];
  builder_.emit(std::move(statement));
}

}  // namespace

std::vector<Value> vjp(Builder& builder, const VjpRequest& request) {
  Tape tape(builder, request.first, request.summed);
  for (const Value& input : request.inputs) tape.watch(input.buffer);
  for (const int buffer : request.passed_buffers) tape.watch(buffer);
  const Origin outer = builder.origin;
  builder.origin.backward = true;
  std::size_t end = builder.program.statements.size();
  for (const ValueAndGradient& seed : request.seeds) tape.add(seed.value, seed.gradient);
  for (auto rule = request.rules.rbegin(); rule != request.rules.rend(); ++rule) {
    tape.propagate(rule->end, std::exchange(end, rule->end));
    std::vector<Value> incoming;
    for (const Value& result : rule->results) incoming.push_back(tape.gradient_of(result));
    if (std::ranges::count(incoming, no_buffer, &Value::buffer) == std::ssize(incoming)) continue;
    for (const ValueAndGradient& each : rule->pull_back(incoming))
      tape.add(each.value, each.gradient);
  }
  tape.propagate(request.first, end);
  builder.origin = outer;

  std::vector<Value> gradients;
  for (const Value& input : request.inputs) gradients.push_back(tape.gradient_of(input));
  return gradients;
}

}  // namespace weft::detail
