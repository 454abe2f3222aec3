// For a machine whose matrix kernels take only the type that they sum in: a narrow operand of a
// product is first copied to that type, once for all the products that read the same elements.
//
//   a2[i] =:+ a0[i,j] * a1[j]    ->    v3 =: a0;  a2[i] =:+ v3[i,j] * a1[j],  where a0 is narrow
#include "dsl/ir/product.hpp"
#include "dsl/plan/passes.hpp"

#include <algorithm>
#include <map>

namespace weft::detail {
namespace {

/// The lowest and the highest element that an access reaches within some bounds, unless an axis
/// takes part in a window and in something else.
std::optional<std::pair<std::int64_t, std::int64_t>> bounded_reach(
    Space space, const Access& access, const std::vector<Bound>& bounds) {
  // By the axes of a bound: what they add to the access, where it moves as that bound does.
  std::map<AxisList, std::pair<std::int64_t, std::int64_t>> spans;
  for (const Bound& bound : bounds) {
    const Access& position = bound.position;
    const AxisList axes = moving_axes(space, position);
    // Weights move only along a window's taps, and have no padding.
    const auto stands = [&](int axis) { return access.strides[axis] == 0; };
    if (axes.empty() || std::ranges::any_of(axes, stands)) continue;
    const std::optional<std::int64_t> step = step_along(space, access, bound);
    if (!step) return std::nullopt;
    const auto [first, last] = reach(space, position);
    const auto [lowest, highest] =
        std::minmax({*step * (std::max<std::int64_t>(first, 0) - position.offset),
                     *step * (std::min(last, bound.limit - 1) - position.offset)});
    auto& span = spans.try_emplace(axes, lowest, highest).first->second;
    span = {std::max(span.first, lowest), std::min(span.second, highest)};
  }
  std::pair<std::int64_t, std::int64_t> bounded{0, 0};
  for (const auto& [axes, span] : spans) {
    if (std::ranges::any_of(axes, [&](int axis) { return space[axis].extent == 1; }))
      return std::nullopt;
    for (const int axis : axes) space[axis] = {};
    bounded = {bounded.first + span.first, bounded.second + span.second};
  }
  const auto [lowest, highest] = reach(space, access);
  return std::pair(lowest + bounded.first, highest + bounded.second);
}

/// A matrix that meets a few vectors is read too seldom to repay a copy. A reduction widens it in
/// registers.
bool is_read_as_stored(const Statement& product, const Step& load) {
  constexpr double most_vectors = 4;
  const auto size = static_cast<double>(footprint(product.space, load.access));
  return load.type == Type::f32 && product.fold() == op_of<ops::Add>() && product.bounds.empty() &&
         load.access == *largest_load(product.space, product.formula) &&
         std::ranges::count(load.access.strides, 1) > 0 &&
         point_count(product.space) <= most_vectors * size &&
         !may_collide(product.space, load.access);
}

bool needs_wide_operands(const Statement& statement, const Scores& scores, const Machine& machine) {
  if (!is_matrix_product(statement)) return false;
  const Type type = statement.formula[statement.value].type;
  const auto [a, b] = statement.as<kind::Product>()->stored;
  if (a == type && b == type) return false;
  return scores.are_read_by(statement) || !fills_word_tiles(statement.space, statement) ||
         !takes_words(statement.space, statement, machine.multiplies_words);
}

class Widener {
 public:
  explicit Widener(Program& program) : program_(program) {}

  void run(const Machine& machine) {
    const Scores scores(program_);
    for (Statement& statement : program_.statements) {
      if (needs_wide_operands(statement, scores, machine)) {
        for (Step& step : statement.formula.steps) {
          if (step.kind == Step::load && step.stored != step.type &&
              !is_read_as_stored(statement, step))
            widen(statement, step);
        }
        statement.classify(statement.space);
      }
      if (statement.target.buffer != no_buffer) copies_.erase(group_of(statement.target));
      done_.push_back(std::move(statement));
    }
    program_.statements = std::move(done_);
  }

 private:
  int group_of(const Access& access) const { return program_.buffers[access.buffer].group; }

  void widen(const Statement& product, Step& load) {
    Statement copy = map_before(product, {}, {});
    Access source = load.access, wide = load.access;
    if (product.bounds.empty() && !may_collide(product.space, source)) {
      copy.space = moving_space(product.space, source);
      copy.target = wide = packed_like(product.space, source, no_buffer);
    } else {
      // Windows reach elements many times, so they take all from the first to the last.
      const auto reached = bounded_reach(product.space, source, product.bounds);
      if (!reached) return;
      const auto [lowest, highest] = *reached;
      copy.space = {{std::max<std::int64_t>(highest - lowest + 1, 1)}};
      copy.target.strides = {1};
      source = {source.buffer, lowest, {1}};
      wide.offset -= lowest;
    }
    copy.value = copy.formula.load(source, load.stored);

    copy.tidy_axes();
    wide.buffer = buffer_for(std::move(copy));
    load.access = wide;
    load.stored = load.type;
  }

  int buffer_for(Statement copy) {
    const Step& load = copy.formula[copy.value];
    std::vector<std::size_t>& known = copies_[group_of(load.access)];
    for (const std::size_t at : known) {
      if (done_[at].space == copy.space && done_[at].formula[0] == load)
        return done_[at].target.buffer;
    }
    known.push_back(done_.size());
    copy.target.buffer = add_buffer(
        program_.buffers, {.type = load.type,
                           .size = footprint(copy.space, copy.target),
                           .shifted_by = program_.buffers[load.access.buffer].shifted_by});
    return done_.emplace_back(std::move(copy)).target.buffer;
  }

  Program& program_;
  std::vector<Statement> done_;
  /// For each group of buffers, its copies since it was last written.
  std::map<int, std::vector<std::size_t>> copies_;
};

}  // namespace

void widen_operands(Program& program, const Machine& machine) { Widener(program).run(machine); }

}  // namespace weft::detail
