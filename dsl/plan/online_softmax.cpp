// Divides a softmax-weighted sum after the product instead of before it. The weights are then never
// made, and nothing that is as long as a row waits for the row's sum. With m the row's maximum, c
// the user's shift and f = exp(m - c):
//
//   e =: exp(x - c);  l =:+ e;  p =: e / l;  y =:+ p * v
//     ->    e2 =: exp(x - m);  l2 =:+ e2;  l =: l2 * f;  y2 =:+ e2 * v;  y =: y2 * f / l
//
// A region can run that in blocks of columns, with a running maximum.
#include <weft/expr/functions.hpp>
#include <weft/expr/operators.hpp>
#include "dsl/ir/product.hpp"
#include "dsl/ir/softmax.hpp"
#include "dsl/ir/writers.hpp"
#include "dsl/plan/passes.hpp"

#include <algorithm>
#include <map>

namespace weft::detail {
namespace {

class SoftmaxRewriter {
 public:
  explicit SoftmaxRewriter(Program& program)
      : buffers_(program.buffers),
        statements_(program.statements),
        writers_(program),
        readers_(buffers_.size()) {
    for (const Statement& statement : statements_)
      for_each_load(statement.formula, [&](int buffer) { ++readers_[buffer]; });
  }

  /// Whether it has changed anything.
  bool run() {
    for (const Statement& statement : statements_) try_to_rewrite(statement);
    if (replacements_.empty()) return false;
    std::vector<Statement> all;
    for (Statement& statement : statements_) {
      const auto replaced = replacements_.find(&statement);
      if (replaced == replacements_.end()) {
        all.push_back(std::move(statement));
      } else {
        std::ranges::move(replaced->second, std::back_inserter(all));
      }
    }
    statements_ = std::move(all);
    return true;
  }

 private:
  /// The new statements read it later than the old ones did.
  bool never_changes(const Step& step) const {
    if (step.kind != Step::load) return true;
    return writers_.of(step.access.buffer).size() <=
           (buffers_[step.access.buffer].is_argument ? 0U : 1U);
  }

  /// Whether only the sum and the product need the exponentials and the weights.
  bool has_no_other_readers(const Softmax& softmax) const {
    int forks = 0;
    for (const std::vector<int>* buffers : {&softmax.weights, &softmax.exponentials}) {
      for (const int buffer : *buffers) forks += readers_[buffer] - 1;
    }
    return forks == 1;
  }

  void try_to_rewrite(const Statement& product) {
    const WriterOf writer_of = [&](int buffer) {
      return buffers_[buffer].is_argument ? nullptr : writers_.sole_writer(buffer);
    };
    std::optional<Softmax> softmax = find_softmax_factor(product, writer_of);
    if (!softmax || !has_no_other_readers(*softmax)) return;
    const std::optional<Access> maximum = find_maximum(*softmax, product.space, writer_of);
    const Formula& formula = softmax->formula;
    const Type type = product.formula[product.value].type;
    if (maximum && formula[softmax->x].type == type &&
        std::ranges::all_of(std::array{softmax->x, softmax->shift, softmax->normaliser},
                            [&](int step) { return never_changes(formula[step]); }))
      rewrite(product, *softmax, *maximum);
  }

  /// A temporary for each point at which `like` moves.
  Access new_buffer(const Space& space, const Access& like, Buffer buffer) {
    buffer.size = footprint(space, like);
    return packed_like(space, like, add_buffer(buffers_, buffer));
  }

  void rewrite(const Statement& product, Softmax& softmax, const Access& maximum) {
    Formula& formula = softmax.formula;
    const Type type = formula[softmax.x].type;
    const Step& weights = factor_of(product, softmax.factor);
    const Statement& sum = *writers_.sole_writer(softmax.total.buffer);
    const Space &space = product.space, scores = moving_space(space, weights.access);
    const Access powers =
        new_buffer(space, weights.access, {.type = weights.stored, .shifted_by = maximum.buffer});
    const Access sums = new_buffer(space, softmax.total, {type}),
                 mixed = new_buffer(space, product.target, {type});

    const auto read = [&](const Access& access) {
      return formula.term(formula.load(access, buffers_[access.buffer].type));
    };
    const auto replace = [&](const Statement& old, const Space& over, const Access& target,
                             Term value, const Op* fold) -> Statement& {
      Statement& made = replacements_[&old].emplace_back(old);
      made.space = over;
      made.target = target;
      made.formula = formula;
      made.value = Formula::step_in(value);
      made.kind = kind::Scatter{fold, fold != nullptr};
      made.prune();
      made.classify(over);
      return made;
    };
    const Term shift = finite_shift(formula, formula.load(maximum, type));
    const Term correction = exp(shift - formula.term(softmax.shift));
    const Op* const add = op_of<ops::Add>();

    auto& origins =
        replace(sum, scores, powers, exp(formula.term(softmax.x) - shift), nullptr).origins;
    for (const std::vector<int>* gone : {&softmax.exponentials, &softmax.weights}) {
      for (const int buffer : *gone) origins.push_back(writers_.sole_writer(buffer)->origins[0]);
    }
    replace(sum, scores, sums, read(powers), add);
    replace(sum, moving_space(space, sums), softmax.total, read(sums) * correction, nullptr);
    const Term values = read(factor_of(product, 1 - softmax.factor).access);
    replace(product, space, mixed, read(powers) * values, add);
    const Term normaliser = formula.term(softmax.normaliser);
    const Term scale = apply_to_terms(*softmax.scale, {correction, normaliser});
    replace(product, moving_space(space, mixed), product.target, read(mixed) * scale, nullptr);
  }

  std::vector<Buffer>& buffers_;
  std::vector<Statement>& statements_;
  Writers writers_;
  std::vector<int> readers_;
  std::map<const Statement*, std::vector<Statement>> replacements_;
};

}  // namespace

void divide_after_products(Program& program) {
  if (has_exponentials(program.statements) && SoftmaxRewriter(program).run())
    remove_dead_statements(program);
}

}  // namespace weft::detail
