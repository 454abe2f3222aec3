// Adds the checks for integer division by 0. Where a `where` may still discard the quotient, the
// fault travels with it, in a second buffer of the same layout, and is checked afterwards:
//
//   q = a / b                    q_faults = b == 0;  q = a / b
//   y = where(c, q, 0)     ->    check where(c, q_faults, 0) == 0;  y = where(c, q, 0)
//
// A fault is the number of its division, counted from 1, so that the error can name the line.
#include "dsl/ir/notes.hpp"
#include "dsl/lower/culprit.hpp"
#include "dsl/lower/lowering.hpp"

#include <algorithm>
#include <memory>

namespace weft::detail {
namespace {

/// Its maximum starts from 0, which is no fault.
constexpr Type fault_type = Type::u32;

bool has_division(const Statement& statement) {
  const auto divides = [](const Step& step) {
    return step.op != nullptr && divides_integers(*step.op, step.type);
  };
  return std::ranges::any_of(statement.formula.steps, divides) ||
         (statement.fold() != nullptr &&
          divides_integers(*statement.fold(), statement.formula[statement.value].type));
}

bool is_backward(const Statement& statement) {
  return statement.phase == Statement::Phase::backward;
}

/// No fault goes through a call: those of its operands are errors at once.
bool is_followed(const Statement& statement) {
  return statement.has_target() && !statement.is<kind::Call>();
}

/// A divisor that is one number needs one look.
void drop_unused_axes(Statement& check) {
  check.prune();
  for (std::size_t axis = 0; axis < check.space.size(); ++axis) {
    const auto moves = [&](const Access* access) { return access->strides[axis] != 0; };
    if (std::ranges::none_of(check.accesses(), moves)) check.space[axis] = {};
  }
}

class DivisionChecker {
 public:
  explicit DivisionChecker(Builder& builder)
      : builder_(builder),
        statements_(std::exchange(builder.program.statements, {})),
        buffers_(builder.program.buffers.size()) {}

  void run() {
    find_kept_buffers();
    add_fault_buffers();
    std::vector<std::size_t> ends{0};
    for (Statement& statement : statements_) {
      builder_.origin = statement.origins[0];
      if (is_followed(statement)) follow_faults(statement);
      builder_.program.statements.push_back(std::move(statement));
      ends.push_back(builder_.program.statements.size());
    }
    if (!builder_.notes) return;
    for (OpNote& op : builder_.notes->ops) op.end = ends[op.end];
  }

 private:
  struct BufferFacts {
    /// Some use of it passes through no branch of a `where`, so its faults are errors at once.
    bool is_kept = false;
    bool is_backward = false;
    int faults = no_buffer;
  };

  /// The backward pass reads discarded values too, but only with a gradient of 0.
  bool sees(const Statement& statement, const Step& step) const {
    return step.kind == Step::load &&
           is_backward(statement) == buffers_[step.access.buffer].is_backward;
  }

  void find_kept_buffers() {
    for (const Statement& statement : statements_) {
      if (!statement.has_target()) continue;
      buffers_[statement.target.buffer].is_kept = builder_.is_external(statement.target.buffer);
      buffers_[statement.target.buffer].is_backward = is_backward(statement);
    }
    for (std::size_t at = statements_.size(); at-- > 0;) {
      const Statement& statement = statements_[at];
      if (statement.is<kind::Call>())
        for_each_load(statement.formula, [&](int buffer) { buffers_[buffer].is_kept = true; });
      if (!is_followed(statement) || !buffers_[statement.target.buffer].is_kept) continue;
      const Formula& formula = statement.formula;
      std::vector<bool> is_kept(formula.steps.size());
      is_kept[statement.operand()] = true;
      if (statement.index() != no_step) is_kept[statement.index()] = true;
      for (int place = formula.size(); place-- > 0;) {
        const Step& step = formula[place];
        if (!is_kept[place]) continue;
        if (sees(statement, step)) buffers_[step.access.buffer].is_kept = true;
        for (const int operand : std::span(step.operands).first(step.is<ops::Where>() ? 1 : 3)) {
          if (operand != no_step) is_kept[operand] = true;
        }
      }
    }
  }

  bool has_faults(const Statement& statement, const Step& step) const {
    return sees(statement, step) && buffers_[step.access.buffer].faults != no_buffer;
  }

  bool may_fault(const Statement& statement) const {
    return has_division(statement) ||
           std::ranges::any_of(statement.formula.steps,
                               [&](const Step& step) { return has_faults(statement, step); });
  }

  void add_fault_buffers() {
    for (const Statement& statement : statements_) {
      if (!is_followed(statement) || !may_fault(statement)) continue;
      BufferFacts& target = buffers_[statement.target.buffer];
      if (target.is_kept || target.faults != no_buffer) continue;
      builder_.origin = statement.origins[0];
      const Shape shape{builder_.program.buffers[statement.target.buffer].size};
      target.faults = builder_.temporary(fault_type, shape).buffer;
      if (Notes* notes = builder_.notes.get())
        notes->buffers[target.faults].shape = notes->buffers[statement.target.buffer].shape;
    }
  }

  /// Emits what a statement needs before it: the faults of its target, or a check of them.
  void follow_faults(const Statement& original) {
    const BufferFacts& target = buffers_[original.target.buffer];
    if (target.faults == no_buffer && !(target.is_kept && may_fault(original))) return;
    Statement statement = original;
    // So that the base of a power is a step.
    if (statement.fold() == op_of<ops::Pow>()) unfold_pointwise(statement.space, statement);
    statement.value = faults_of(statement);
    statement.derivative = Statement::Derivative::none;
    if (target.faults == no_buffer) return emit_check(std::move(statement));
    statement.target.buffer = target.faults;
    // The other parts are still the original's to write.
    if (statement.is<kind::Tuples>()) statement.fold_by(op_of<ops::Max>(), true);
    if (statement.fold() != nullptr) statement.fold_by(op_of<ops::Max>(), statement.clears());
    if (auto* scan = std::get_if<kind::Scan>(&statement.kind)) scan->fold = op_of<ops::Max>();
    builder_.emit(std::move(statement));
  }

  /// Adds the steps that give the fault of each point.
  int faults_of(Statement& statement) {
    Formula& formula = statement.formula;
    const int count = formula.size(), none = formula.number(0, fault_type);
    const auto either = [&](int a, int b) {
      return a == none ? b : b == none ? a : formula.apply<ops::Max>({a, b});
    };
    const auto choose = [&](int condition, int a, int b) {
      return a == b
                 ? a
                 : formula.apply_in(fault_type, *op_of<ops::Where>(), std::array{condition, a, b});
    };
    const auto division = [&](const Op& op, int a, int b) {
      divisions_->emplace_back(statement.origins[0]);
      const int fault = formula.number(std::ssize(*divisions_), fault_type);
      if (&op != op_of<ops::Pow>()) return choose(b, none, fault);
      const int is_negative = formula.apply<ops::Less>({b, formula.number(0, formula[b].type)});
      return choose(a, none, choose(is_negative, fault, none));
    };

    std::vector<int> faults(count, none);
    const auto fault_of = [&](int step) { return step == no_step ? none : faults[step]; };
    for (int at = 0; at < count; ++at) {
      Step step = formula[at];
      const auto [a, b, c] = step.operands;
      int own = step.is<ops::Where>() ? choose(a, faults[b], faults[c])
                                      : either(fault_of(b), fault_of(c));
      if (has_faults(statement, step)) {
        step.access.buffer = buffers_[step.access.buffer].faults;
        own = formula.load(step.access, fault_type, a);
      } else if (step.op != nullptr && divides_integers(*step.op, step.type)) {
        own = either(own, division(*step.op, a, b));
      }
      faults[at] = either(fault_of(a), own);
    }
    const int all = either(faults[statement.operand()], fault_of(statement.index()));
    const bool folds_quotients =
        statement.fold() == op_of<ops::Div>() && is_whole(formula[statement.value].type);
    return folds_quotients ? either(all, division(*statement.fold(), no_step, statement.value))
                           : all;
  }

  void emit_check(Statement statement) {
    if (statement.formula.is_number(statement.value, 0)) return;
    const kind::Check::Complaint complaint = [divisions = divisions_](std::int64_t fault) {
      const Culprit& culprit = (*divisions)[fault - 1];
      fail_at(culprit.where,
              "{}: an integer is divided by 0; if that may happen, discard the element, as in "
              "where(b != 0, a / b, 0)",
              culprit.op);
    };
    if (statement.bounds.empty()) {
      statement.value = statement.formula.cast(statement.value, Type::i64);
      statement.make_check({1, complaint});
      drop_unused_axes(statement);
      return builder_.emit(std::move(statement));
    }
    // A check can't skip points, but a fold can.
    const Value worst = builder_.temporary(fault_type, {});
    builder_.fill(worst, {});
    statement.target = {worst.buffer, 0, Strides(statement.space.size(), 0)};
    statement.kind = kind::Scatter{op_of<ops::Max>()};
    builder_.emit(std::move(statement));
    Loop loop(builder_, {});
    loop.check(loop.read(worst), 1, complaint);
  }

  Builder& builder_;
  std::vector<Statement> statements_;
  std::vector<BufferFacts> buffers_;
  std::shared_ptr<std::vector<Culprit>> divisions_ = std::make_shared<std::vector<Culprit>>();
};

}  // namespace

void check_divisions(Builder& builder) {
  if (std::ranges::any_of(builder.program.statements, has_division)) DivisionChecker(builder).run();
}

}  // namespace weft::detail
