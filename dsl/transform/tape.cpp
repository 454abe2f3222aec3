#include "dsl/transform/tape.hpp"
#include <weft/expr/functions.hpp>
#include <weft/expr/operators.hpp>
#include "dsl/ir/notes.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

Access in_buffer(Access access, int buffer) {
  access.buffer = buffer;
  return access;
}

/// Whether a step is plainly 0 wherever the gradient `g` is, whatever the other values are.
bool vanishes_with(const Formula& formula, int step, int g) {
  if (step == g || formula.is_number(step, 0)) return true;
  const Step& term = formula[step];
  const auto vanishes = [&](int i) { return vanishes_with(formula, term.operands[i], g); };
  const auto is_plain_number = [&](int i) {
    const Step& operand = formula[term.operands[i]];
    if (operand.kind != Step::constant || is_complex(operand.type)) return false;
    return std::isnormal(convert_cell(operand.type, Type::f64, operand.value).as<double>());
  };
  if (term.is<ops::Neg>() || term.is<ops::Conj>()) return vanishes(0);
  if (term.is<ops::ReluGate>() || term.is<ops::Sat01Gate>()) return vanishes(1);
  if (term.is<ops::Where>()) return vanishes(1) && vanishes(2);
  return (term.is<ops::Mul>() || term.is<ops::Div>()) && is_plain_number(1) && vanishes(0);
}

/// The gradient of each of the first `count` steps, given that of `root`. Where `result` is a step,
/// it has the root's value without computing it.
std::vector<int> differentiate_steps(Formula& formula, int count, int root, int incoming,
                                     int result, bool guards) {
  std::vector<int> gradients(count, no_step);
  gradients[root] = incoming;
  const auto add = [&](int step, int gradient) {
    int& sum = gradients[step];
    sum = sum == no_step ? gradient : formula.apply<ops::Add>({sum, gradient});
  };
  for (int at = count; at-- > 0;) {
    const int g = gradients[at];
    if (g == no_step) continue;
    const Step step = formula[at];
    if (step.kind == Step::cast && is_inexact(formula[step.operands[0]].type)) {
      add(step.operands[0], formula.cast(g, formula[step.operands[0]].type));
    }
    if (step.kind != Step::apply) continue;
    const auto seen = [&](int value) {
      const bool conjugates = is_complex(step.type) && step.op->holomorphic;
      return formula.term(conjugates ? formula.apply<ops::Conj>({value}) : value);
    };
    std::array<Term, 5> terms{formula.term(g), seen(at == root && result != no_step ? result : at)};
    for (int i = 0; i < step.op->arity; ++i) terms[2 + i] = seen(step.operands[i]);
    const Partials partials = step.op->derivative(terms.data());
    for (int i = 0; i < step.op->arity; ++i) {
      if (Formula::is_nothing(partials[i])) continue;
      int partial = formula.step_of(partials[i], step.type);
      if (guards && !vanishes_with(formula, partial, g)) {
        partial = formula.apply<ops::Where>({g, partial, formula.number(0, step.type)});
      }
      add(step.operands[i], partial);
    }
  }
  return gradients;
}

}  // namespace

/// All of one op's statements into one buffer share a rule, since ties and zeros span them.
class Tape::FoldRule {
 public:
  FoldRule(Tape& tape, std::span<const Statement> group) : fold_(group.back().fold) {
    const auto tally = [&](const Op* fold, auto value_of) {
      const Value total = tape.new_gradient(group.back().target.buffer);
      std::vector<Statement> statements;
      for (Statement statement : group) {
        if (statement.fold == nullptr) continue;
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
    }
  }

  Term operator()(Statement& statement, Term g) const {
    if (count_ == no_buffer || statement.fold == nullptr) return g;
    Formula& formula = statement.formula;
    const Type type = formula[statement.value].type;
    const auto read = [&](int buffer) {
      return formula.term(formula.load(in_buffer(statement.target, buffer), type));
    };
    const Term x = formula.term(statement.value), count = read(count_);
    if (product_ == no_buffer) return where(x == read(statement.target.buffer), g / count, 0);
    const Term others =
        where(x, where(count, 0, read(product_) / x), where(count == 1, read(product_), 0));
    return g * (is_complex(type) ? conj(others) : others);
  }

 private:
  const Op* fold_;
  /// For each element of the result: its ties or its zeros, and the product of the other factors.
  int count_ = no_buffer, product_ = no_buffer;
};

Tape::Tape(Builder& builder)
    : builder_(builder),
      gradients_(builder.program.buffers.size(), no_buffer),
      watched_(gradients_.size()) {}

void Tape::watch(int buffer) { watched_[buffer] = true; }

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

void Tape::contribute(int buffer, Statement statement) {
  int& gradient = gradients_[buffer];
  turn_windows_around(statement);
  const bool covers =
      statement.can_clear() && !has_lengths(statement.space) &&
      footprint(statement.space, statement.target) == builder_.program.buffers[buffer].size;
  statement.fold = op_of<ops::Add>();
  statement.clears = false;
  if (gradient != no_buffer && !covers) {
    statement.target.buffer = gradient;
    return builder_.emit(std::move(statement));
  }
  // Each buffer is written once where it can be, which lets the planner fuse the sum away.
  const Value part = new_gradient(buffer);
  statement.target.buffer = part.buffer;
  Statement sum;
  sum.space = statement.space;
  sum.target = statement.target;
  builder_.emit_into_cleared({std::move(statement)}, part, op_of<ops::Add>());
  const int earlier = std::exchange(gradient, part.buffer);
  if (earlier == no_buffer) return;
  for (std::size_t axis = 0; axis < sum.space.size(); ++axis) {
    if (sum.target.strides[axis] == 0) sum.space[axis] = {};
  }
  sum.value =
      sum.formula.apply<ops::Add>({sum.formula.load(in_buffer(sum.target, earlier), part.type),
                                   sum.formula.load(sum.target, part.type)});
  sum.target.buffer = gradient = new_gradient(buffer).buffer;
  builder_.emit(std::move(sum));
}

bool Tape::has_gradient(const Statement& statement) const {
  if (statement.role == Statement::Role::effect || statement.role == Statement::Role::check)
    return false;
  if (statement.fold == op_of<ops::Or>() || statement.fold == op_of<ops::And>()) return false;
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
      const FoldRule rule(*this, group);
      for (std::size_t i = group.size(); i-- > 0;) propagate_through(group[i], rule);
    }
    end = first;
  }
}

void Tape::propagate_through(const Statement& statement, const FoldRule& rule) {
  Statement work = statement;
  Formula& formula = work.formula;
  const int count = formula.size();
  const Type type = formula[work.value].type;
  const Term g = formula.term(
      formula.load(in_buffer(work.target, gradients_[work.target.buffer]), type, work.index));
  const bool overwrites = statement.role == Statement::Role::overwrite;
  const int incoming =
      formula.step_of(overwrites ? where(is_last_write(work), g, 0) : rule(work, g), type);
  const bool is_stored =
      statement.is_pointwise() && builder_.program.buffers[work.target.buffer].type == type;
  const std::vector<int> gradients = differentiate_steps(
      formula, count, work.value, incoming, is_stored ? formula.load(work.target, type) : no_step,
      statement.role != Statement::Role::contraction);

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
      part.index = copy(load.operands[0]);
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
  return formula.term(formula.load(writers, Type::i64, statement.index)) == formula.term(number);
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

}  // namespace weft::detail
