// Makes one pass of two reductions, where the second only waits for a shift from the first. For any
// shift c that is the same along a row, and the row's mean p or its maximum m:
//
//   Σ (x - c)²     =  Σ (x - p)²  +  2 (p - c) Σ (x - p)  +  n (p - c)²
//   Σ exp(x - c)   =  Σ exp(x - m)  ×  exp(m - c)
//
//   m =:@^ x;  l =:+ exp(x - m)    ->    m, t =:exponentials x, 1;  l =: t * exp(m - m)
#include <weft/expr/functions.hpp>
#include <weft/expr/operators.hpp>
#include "dsl/ir/tuples.hpp"
#include "dsl/ir/writers.hpp"
#include "dsl/plan/passes.hpp"

#include <algorithm>
#include <optional>

namespace weft::detail {
namespace {

constexpr int no_statement = -1;

/// Whether it is a plain reduction of reals, from the start.
bool reduces_by(const Statement& statement, const Op* fold) {
  const Type type = statement.formula[statement.value].type;
  return statement.reduces() && statement.fold() == fold && statement.clears() &&
         statement.bounds.empty() && (type == Type::f32 || type == Type::f64);
}

/// Whether a step is the same at all the points that fold into one element.
bool is_shift(const Statement& reduction, const Formula& formula, int root) {
  std::vector<bool> needed(formula.steps.size());
  needed[root] = true;
  formula.mark_operands(needed);
  for (int at = 0; at <= root; ++at) {
    for (std::size_t axis = 0;
         needed[at] && formula[at].has_access() && axis < reduction.space.size(); ++axis) {
      if (reduction.target.strides[axis] == 0 && reduction.space[axis].extent != 1 &&
          formula[at].access.strides[axis] != 0)
        return false;
    }
  }
  return true;
}

/// The second reduction, as a function of `x - shift`.
struct Candidate {
  TupleFold fold;
  Formula formula;
  int x, shift;
  /// It has been read through a stored value, which may now be left with a single reader.
  bool spares_a_store;
};

class Pairer {
 public:
  Pairer(Program& program, const Machine& machine)
      : program_(program), statements_(program.statements), machine_(machine), writers_(program) {}

  /// Whether inlining could now do more.
  bool run() {
    bool spares_stores = false;
    for (int at = 0; at < std::ssize(statements_); ++at) {
      std::optional<Candidate> second = candidate_in(statements_[at]);
      if (!second) continue;
      std::vector<int> firsts;
      find_reductions(second->formula, second->shift, deepest_shift, firsts);
      const bool pairs =
          std::ranges::any_of(firsts, [&](int first) { return try_to_pair(first, at, *second); });
      spares_stores = spares_stores || (pairs && second->spares_a_store);
    }
    return spares_stores;
  }

 private:
  /// The stored values between a first reduction and its shift, as in a mean or a guarded maximum.
  static constexpr int deepest_shift = 3;

  int sole_writer(int buffer) const {
    const std::span<const int> writes = writers_.of(buffer);
    return writes.size() == 1 ? writes[0] : no_statement;
  }

  /// The reduction's formula. In a row that is too long for the cache, computing a stored value
  /// again is cheaper than storing it, so there it has the formula of what it loads.
  int expand(const Statement& reduction, int step, Candidate& found) const {
    const Step load = found.formula[step];
    const int writer = load.is_plain_load() && load.stored == load.type
                           ? sole_writer(load.access.buffer)
                           : no_statement;
    const auto now = static_cast<int>(&reduction - statements_.data());
    const double row_bytes = point_count(reduction.space) /
                             static_cast<double>(footprint(reduction.space, reduction.target)) *
                             static_cast<double>(size_of(load.type));
    if (writer == no_statement || !statements_[writer].is_pointwise() ||
        program_.buffers[load.access.buffer].is_argument ||
        program_.buffers[load.access.buffer].shifted_by != no_buffer ||
        row_bytes <= static_cast<double>(machine_.longest_row_bytes) ||
        writers_.change(statements_[writer].formula, writer, now))
      return step;
    const int value =
        copy_stored_value(statements_[writer], load.access, reduction.space, found.formula);
    if (value == no_step) return step;
    found.spares_a_store = true;
    return value;
  }

  std::optional<Candidate> candidate_in(const Statement& statement) const {
    if (statement.is<kind::Check>() || !reduces_by(statement, op_of<ops::Add>()))
      return std::nullopt;
    Candidate found{TupleFold::moments, statement.formula, no_step, no_step, false};
    const int root = expand(statement, statement.value, found);
    const Step top = found.formula[root];
    if (top.is<ops::Exp>()) {
      found.fold = TupleFold::exponentials;
    } else if (!top.is<ops::Mul>() || top.operands[0] != top.operands[1]) {
      return std::nullopt;
    }
    const int inner = expand(statement, top.operands[0], found);
    const Step& difference = found.formula[inner];
    if (!difference.is<ops::Sub>() || !is_shift(statement, found.formula, difference.operands[1]))
      return std::nullopt;
    found.x = difference.operands[0];
    found.shift = difference.operands[1];
    return found;
  }

  /// Adds the reductions that a step is computed from, through at most `depth` stored values.
  void find_reductions(const Formula& formula, int root, int depth, std::vector<int>& found) const {
    std::vector<bool> needed(formula.steps.size());
    needed[root] = true;
    formula.mark_operands(needed);
    for (int at = 0; at <= root; ++at) {
      const int writer = needed[at] && formula[at].is_plain_load()
                             ? sole_writer(formula[at].access.buffer)
                             : no_statement;
      if (writer == no_statement) continue;
      const Statement& source = statements_[writer];
      if (source.reduces()) found.push_back(writer);
      if (source.is_pointwise() && depth > 0)
        find_reductions(source.formula, source.value, depth - 1, found);
    }
  }

  bool try_to_pair(int first_at, int second_at, Candidate& found) {
    Statement &first = statements_[first_at], &second = statements_[second_at];
    const bool is_moments = found.fold == TupleFold::moments;
    if (first_at >= second_at || !reduces_by(first, leading_fold(found.fold)) ||
        first.space != second.space || first.target.strides != second.target.strides ||
        writers_.change(first.formula, first_at, second_at))
      return false;

    // Equal steps are shared, so in one formula the same value has the same number.
    Formula& formula = found.formula;
    if (FormulaCopy(first.formula, formula)(first.value) != found.x) return false;

    const TupleTerms parts = carry_tuples(first, found.fold, formula);
    const Term shift = formula.term(found.shift);
    const Term total = is_moments ? squares_about(parts, shift) : parts[1] * exp(parts[0] - shift);
    first.origins.insert(first.origins.end(), second.origins.begin(), second.origins.end());
    replace_by(second, std::move(formula), Formula::step_in(total));
    return true;
  }

  /// Makes a reduction carry tuples, and gives their parts as loads in another formula.
  TupleTerms carry_tuples(Statement& reduction, TupleFold fold, Formula& reader) {
    const Type type = reduction.formula[reduction.value].type;
    const Buffer like{.type = type,
                      .size = reach(reduction.space, reduction.target).second + 1,
                      .reason = Reason::reduced};
    kind::Tuples tuples{fold, {}};
    for (const int number : fold == TupleFold::moments ? std::vector{0, 0, 1} : std::vector{1}) {
      Access target = reduction.target;
      target.buffer = add_buffer(program_.buffers, like);
      tuples.others.push_back({target, reduction.formula.number(number, type)});
    }
    reduction.kind = std::move(tuples);
    TupleTerms parts;
    for (std::size_t i = 0; const Store& part : reduction.parts())
      parts[i++] = reader.term(reader.load(part.target, type));
    return parts;
  }

  /// Makes a reduction store one value for each of its results.
  static void replace_by(Statement& reduction, Formula formula, int value) {
    reduction.formula = std::move(formula);
    reduction.value = value;
    reduction.kind = kind::Map();
    reduction.prune();
    reduction.space = moving_space(reduction.space, reduction.target);
  }

  Program& program_;
  std::vector<Statement>& statements_;
  const Machine& machine_;
  /// For the first buffer of each group, the statements that write to any of it.
  Writers writers_;
};

}  // namespace

void pair_reductions(Program& program, const Machine& machine) {
  if (std::ranges::count_if(program.statements, &Write::reduces) < 2) return;
  if (Pairer(program, machine).run()) inline_producers(program);
}

}  // namespace weft::detail
