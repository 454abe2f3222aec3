#include "dsl/transform/vjp.hpp"
#include <weft/expr/functions.hpp>
#include <weft/expr/operators.hpp>
#include "dsl/ir/notes.hpp"
#include "dsl/transform/derivatives.hpp"
#include "dsl/transform/softmax_rule.hpp"
#include "dsl/transform/writers.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

Access in_buffer(Access access, int buffer) {
  access.buffer = buffer;
  return access;
}

/// Walks statements from last to first, and keeps each buffer's gradient so far.
class Tape {
 public:
  /// Of the statements from `first` on.
  Tape(Builder& builder, std::size_t first);

  /// An argument receives a gradient only if it is watched.
  void watch(int buffer);
  /// Adds `gradient`, which has the same shape, to the gradient of `value`.
  void add(const Value& value, const Value& gradient);
  Value gradient_of(const Value& value) const;
  /// Through the statements from `end` back to `begin`.
  void propagate(std::size_t begin, std::size_t end);

 private:
  /// The derivative of a fold, as the gradient that each point's value receives.
  class FoldRule;

  bool receives(int buffer) const;
  bool has_gradient(const Statement& statement) const;
  void propagate_through(const Statement& statement, const FoldRule& rule);
  bool try_as_softmax(const Statement& statement);
  bool covers(int buffer, const Statement& statement) const;
  Term is_last_write(Statement& statement);
  void clear_overwritten(const Statement& statement);
  void contribute(int buffer, Statement statement);
  Value new_gradient(int buffer);

  Builder& builder_;
  Writers writers_;
  std::optional<SoftmaxRule> softmax_rule_;
  /// For each buffer: its gradient, and how many statements have added to that.
  std::vector<int> gradients_, contributions_;
  std::vector<bool> watched_;
  /// A later statement has changed some of what an earlier one wrote there.
  std::vector<bool> is_amended_;
};

/// All of one op's statements into one buffer share a rule, since ties and zeros span them.
class Tape::FoldRule {
 public:
  FoldRule(Tape& tape, std::span<const Statement> group) : fold_(group.back().fold()) {
    const auto tally = [&](const Op* fold, auto value_of) {
      const Value total = tape.new_gradient(group.back().target.buffer);
      std::vector<Statement> statements;
      for (Statement statement : group) {
        if (statement.fold() == nullptr) continue;
        Formula& formula = statement.formula;
        const Term result = formula.term(formula.load(statement.target, total.type));
        statement.value =
            formula.step_of(value_of(formula.term(statement.value), result), total.type);
        statement.target.buffer = total.buffer;
        statements.push_back(std::move(statement));
      }
      tape.builder_.emit_into_cleared(std::move(statements), total, fold);
      return total.buffer;
    };
    if (fold_ == op_of<ops::Max>() || fold_ == op_of<ops::Min>()) {
      count_ = tally(op_of<ops::Add>(), [](Term x, Term result) { return x == result; });
    } else if (fold_ == op_of<ops::Mul>()) {
      count_ = tally(op_of<ops::Add>(), [](Term x, Term /*result*/) { return x == 0; });
      product_ = tally(op_of<ops::Mul>(), [](Term x, Term /*result*/) { return where(x, x, 1); });
      zeros_ = tally(op_of<ops::Add>(), [](Term x, Term /*result*/) { return where(x, 0, x); });
    }
  }

  Term operator()(Statement& statement, Term g) const {
    if (count_ == no_buffer || statement.fold() == nullptr) return g;
    Formula& formula = statement.formula;
    const Type type = formula[statement.value].type;
    const auto read = [&](int buffer) {
      return formula.term(formula.load(in_buffer(statement.target, buffer), type));
    };
    const Term x = formula.term(statement.value), count = read(count_);
    if (product_ == no_buffer) return where(x == read(statement.target.buffer), g / count, 0);
    // Where one other factor is 0, it stays a factor, so that this has a derivative by it.
    const Term is_zero = x == 0, other_zeros = count - is_zero;
    const int zero = formula.step_of(read(zeros_) - where(x, 0, x), type);
    const Term rest = read(product_) / where(x, x, 1);
    const Term with_zero =
        formula.term(formula.guard(zero, formula.step_of(formula.term(zero) * rest, type)));
    const Term others = where(other_zeros, where(other_zeros == 1, with_zero, 0), rest);
    return g * (is_complex(type) ? conj(others) : others);
  }

 private:
  const Op* fold_;
  /// For each element of the result: how many ties or zeros it has, the product of the other
  /// factors, and the sum of those zeros.
  int count_ = no_buffer, product_ = no_buffer, zeros_ = no_buffer;
};

Tape::Tape(Builder& builder, std::size_t first)
    : builder_(builder),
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

Value Tape::gradient_of(const Value& value) const {
  const int buffer = receives(value.buffer) ? gradients_[value.buffer] : no_buffer;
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

void Tape::contribute(int buffer, Statement statement) {
  int& gradient = gradients_[buffer];
  ++contributions_[buffer];
  turn_windows_around(statement);
  const bool is_whole = covers(buffer, statement);
  statement.fold_by(op_of<ops::Add>(), is_whole);
  if (gradient != no_buffer && !is_whole) {
    statement.target.buffer = gradient;
    return builder_.emit(std::move(statement));
  }
  // Each buffer is written once where it can be, which lets the planner fuse the sum away.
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
  const int earlier = std::exchange(gradient, part.buffer);
  if (earlier == no_buffer) return;
  sum.value =
      sum.formula.apply<ops::Add>({sum.formula.load(in_buffer(sum.target, earlier), part.type),
                                   sum.formula.load(sum.target, part.type)});
  sum.target.buffer = gradient = new_gradient(buffer).buffer;
  builder_.emit(std::move(sum));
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
      const std::vector<Statement> group(&statements[first], &statements[first] + (end - first));
      builder_.origin = {group.back().origins[0].node, true};
      if (group.size() > 1 || !try_as_softmax(group[0])) {
        const FoldRule rule(*this, group);
        for (std::size_t i = group.size(); i-- > 0;) propagate_through(group[i], rule);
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

void Tape::propagate_through(const Statement& statement, const FoldRule& rule) {
  Statement work = statement;
  expose_guards(work);
  Formula& formula = work.formula;
  const int count = formula.size();
  const Type type = formula[work.value].type;
  const Term g = formula.term(
      formula.load(in_buffer(work.target, gradients_[work.target.buffer]), type, work.index()));
  const bool overwrites = statement.index() != no_step && statement.fold() == nullptr;
  const int incoming =
      formula.step_of(overwrites ? where(is_last_write(work), g, 0) : rule(work, g), type);
  const int target = work.target.buffer;
  if (!statement.is_pointwise()) is_amended_[target] = true;
  const bool is_stored = !is_amended_[target] && builder_.program.buffers[target].type == type;
  const std::vector<int> gradients = differentiate_steps(
      formula, {count, work.value, incoming, is_stored ? formula.load(work.target, type) : no_step,
                statement.derivative == Statement::Derivative::guarded});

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
  if (overwrites) clear_overwritten(statement);
}

/// Each point scatters its own number, and those that read it back were not overwritten.
Term Tape::is_last_write(Statement& statement) {
  Access numbering{.strides = Strides(statement.space.size(), 0)};
  std::int64_t count = 1;
  for (std::size_t axis = statement.space.size(); axis-- > 0; count *= statement.space[axis].extent)
    numbering.strides[axis] = count;
  const Shape shape{builder_.program.buffers[statement.target.buffer].size};
  const Access writers = in_buffer(statement.target, builder_.temporary(Type::i64, shape).buffer);
  Formula& formula = statement.formula;
  const int number = formula.index(numbering);
  Statement scatter = statement;
  scatter.value = number;
  scatter.target = writers;
  builder_.emit(std::move(scatter));
  return formula.term(formula.load(writers, Type::i64, statement.index())) == formula.term(number);
}

void Tape::clear_overwritten(const Statement& statement) {
  int& gradient = gradients_[statement.target.buffer];
  const Value rest = new_gradient(statement.target.buffer);
  builder_.copy({gradient, rest.type, rest.shape, 0, rest.strides}, rest);
  Statement zero = statement;
  zero.value = zero.formula.number(0, rest.type);
  zero.target.buffer = gradient = rest.buffer;
  builder_.emit(std::move(zero));
}

}  // namespace

std::vector<Value> vjp(Builder& builder, const VjpRequest& request) {
  Tape tape(builder, request.first);
  for (const Value& input : request.inputs) tape.watch(input.buffer);
  for (const int buffer : request.passed_buffers) tape.watch(buffer);
  const Origin outer = builder.origin;
  builder.origin.backward = true;
  std::size_t end = builder.program.statements.size();
  tape.add(request.seed.value, request.seed.gradient);
  for (auto rule = request.rules.rbegin(); rule != request.rules.rend(); ++rule) {
    tape.propagate(rule->end, std::exchange(end, rule->end));
    const Value incoming = tape.gradient_of(rule->result);
    if (incoming.buffer == no_buffer) continue;
    for (const auto& [operand, gradient] : rule->pull_back(incoming)) tape.add(operand, gradient);
  }
  tape.propagate(request.first, end);
  builder.origin = outer;

  std::vector<Value> gradients;
  for (const Value& input : request.inputs) gradients.push_back(tape.gradient_of(input));
  return gradients;
}

}  // namespace weft::detail
