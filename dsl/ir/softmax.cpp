#include "dsl/ir/softmax.hpp"
#include "dsl/ir/product.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

bool is_real(Type type) { return type == Type::f32 || type == Type::f64; }

/// Rounding weights to fewer bits is a choice that changes the result, and must stay where it is.
bool rounds_finely(Type stored) { return facts(stored).bits >= 16; }

/// Follows values back through the statements that store them, all in one formula and one space.
class Tracker {
 public:
  Tracker(Formula& formula, const Space& space, const WriterOf& writer_of)
      : formula_(formula), space_(space), writer_of_(writer_of) {}

  /// A value as the op that made it, or as the load of what no pointwise statement made.
  struct Origin {
    int step;
    /// The last load on the way there.
    std::optional<Access> load{};
    std::vector<int> buffers{};
  };

  /// It looks through copies and roundings.
  Origin origin_of(int at) {
    Origin origin{at};
    for (;;) {
      const Step step = formula_[origin.step];
      const bool rounds = step.kind == Step::cast && formula_[step.operands[0]].type == step.type &&
                          rounds_finely(step.stored);
      if (rounds || step.is<ops::Id>()) {
        origin.step = step.operands[0];
        continue;
      }
      if (!step.is_plain_load()) return origin;
      origin.load = step.access;
      const int stored = stored_formula(step);
      if (stored == no_step) return origin;
      origin.buffers.push_back(step.access.buffer);
      origin.step = stored;
    }
  }

  /// Whether a load has, at each point, the fold of the whole row of `rows` that the point is in.
  bool has_folds_of(const Step& load, const Op* fold, const Access& rows) const {
    const Statement* const writer = load.is_plain_load() ? writer_of_(load.access.buffer) : nullptr;
    if (writer == nullptr || !writer->is<kind::Reduce>() || writer->fold() != fold ||
        !writer->clears() || !writer->bounds.empty())
      return false;
    Statement tidy = *writer;
    tidy.tidy_axes();
    const std::optional<Access> folded =
        Tracker(tidy.formula, tidy.space, writer_of_).origin_of(tidy.value).load;
    if (tidy.formula[tidy.value].kind == Step::apply || !folded || folded->buffer != rows.buffer ||
        stands_still(tidy.space, *folded) || !same_lengths(tidy.space, *folded, space_, rows) ||
        may_collide(space_, rows) || footprint(tidy.space, *folded) != footprint(space_, rows))
      return false;
    const std::optional<AxisMap> map = AxisMap::between(tidy.space, *folded, space_, rows);
    return map && same_elements(space_, (*map)(tidy.target), load.access);
  }

 private:
  int stored_formula(const Step& load) {
    const Statement* const writer = writer_of_(load.access.buffer);
    if (writer == nullptr || !writer->is_pointwise() || !rounds_finely(load.stored)) return no_step;
    return copy_stored_value(*writer, load.access, space_, formula_);
  }

  Formula& formula_;
  const Space& space_;
  const WriterOf& writer_of_;
};

/// Whether a step is a number, or a load that moves only where the sums do.
bool is_for_rows(const Step& step, const Space& space, const Access& total) {
  for (std::size_t axis = 0; step.is_plain_load() && axis < space.size(); ++axis) {
    if (space[axis].extent != 1 && total.strides[axis] == 0 && step.access.strides[axis] != 0)
      return false;
  }
  return step.is_plain_load() || step.kind == Step::constant;
}

/// Fills in the rest, given the two operands of the op that makes the weights.
bool match_operands(Softmax& found, const Space& space, Tracker& tracker, int exponentials,
                    const Access& weights) {
  const Formula& formula = found.formula;
  const auto origin = [&](int step) { return Step(formula[tracker.origin_of(step).step]); };
  Step sum = origin(found.normaliser);
  if (found.scale == op_of<ops::Mul>()) {
    if (!sum.is<ops::Recip>()) return false;
    sum = origin(sum.operands[0]);
  }
  if (sum.is<ops::Where>()) {
    if (sum.operands[0] != sum.operands[1] || !formula.is_number(sum.operands[2], 1)) return false;
    sum = origin(sum.operands[0]);
  }
  const Tracker::Origin powers = tracker.origin_of(exponentials);
  if (!powers.load || !formula[powers.step].is<ops::Exp>() ||
      !tracker.has_folds_of(sum, op_of<ops::Add>(), *powers.load))
    return false;
  // Several copies of a row of weights sum to more than 1.
  if (footprint(space, weights) != footprint(space, *powers.load)) return false;
  const Step difference = origin(formula[powers.step].operands[0]);
  if (!difference.is<ops::Sub>()) return false;
  found.x = difference.operands[0];
  found.shift = difference.operands[1];
  found.total = sum.access;
  found.exponentials = powers.buffers;
  return formula[found.x].is_plain_load() && sum.type == difference.type &&
         is_for_rows(formula[found.shift], space, found.total) &&
         is_for_rows(formula[found.normaliser], space, found.total);
}

/// The step's values are written to, or read from, this place.
std::optional<Softmax> find_softmax_at(const Statement& statement, int step, const Access& place,
                                       const WriterOf& writer_of) {
  if (!is_real(statement.formula[step].type)) return std::nullopt;
  Softmax found;
  found.formula = statement.formula;
  Tracker tracker(found.formula, statement.space, writer_of);
  const Tracker::Origin weights = tracker.origin_of(step);
  const Step top = found.formula[weights.step];
  if (!top.is<ops::Mul>() && !top.is<ops::Div>()) return std::nullopt;
  found.weights = weights.buffers;
  found.scale = top.op;
  for (const int side : {1, 0}) {
    found.normaliser = top.operands[side];
    if (match_operands(found, statement.space, tracker, top.operands[1 - side], place))
      return found;
    if (top.is<ops::Div>()) break;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Softmax> find_softmax(const Statement& map, const WriterOf& writer_of) {
  return find_softmax_at(map, map.value, map.target, writer_of);
}

std::optional<Softmax> find_softmax_factor(const Statement& product, const WriterOf& writer_of) {
  if (!is_matrix_product(product) || product.fold() != op_of<ops::Add>() || !product.clears() ||
      !product.bounds.empty())
    return std::nullopt;
  for (const int factor : {0, 1}) {
    std::optional<Softmax> found =
        find_softmax_at(product, product.formula[product.value].operands[factor],
                        factor_of(product, factor).access, writer_of);
    if (!found) continue;
    found->factor = factor;
    if (is_for_rows(found->formula[found->normaliser], product.space, product.target) &&
        is_for_rows({.kind = Step::load, .access = found->total}, product.space, product.target))
      return found;
  }
  return std::nullopt;
}

std::optional<Access> find_maximum(Softmax& softmax, const Space& space,
                                   const WriterOf& writer_of) {
  // More than any guard of a maximum takes.
  constexpr std::size_t most_steps = 32;
  Tracker tracker(softmax.formula, space, writer_of);
  const Access rows = *tracker.origin_of(softmax.x).load;
  std::vector<int> steps{softmax.shift};
  for (std::size_t at = 0; at < std::min(steps.size(), most_steps); ++at) {
    const int origin = tracker.origin_of(steps[at]).step;
    const Step step = softmax.formula[origin];
    if (step.type == softmax.formula[softmax.x].type && step.is_plain_load() &&
        is_for_rows(step, space, softmax.total) &&
        footprint(space, step.access) == footprint(space, softmax.total) &&
        tracker.has_folds_of(step, op_of<ops::Max>(), rows))
      return step.access;
    std::ranges::copy_if(step.operands, std::back_inserter(steps),
                         [](int operand) { return operand != no_step; });
  }
  return std::nullopt;
}

bool has_exponentials(std::span<const Statement> statements) {
  return std::ranges::any_of(statements, &Write::reduces) &&
         std::ranges::any_of(statements, [](const Statement& statement) {
           return statement.formula[statement.value].is<ops::Exp>();
         });
}

}  // namespace weft::detail
