#include "dsl/plan/operand_copies.hpp"
#include "dsl/ir/product.hpp"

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

class OperandCopier {
 public:
  explicit OperandCopier(Program& program) : program_(program) {}

  void run(const TypeOfOperand& wanted) {
    for (Statement& statement : program_.statements) {
      if (is_matrix_product(statement)) copy_for(statement, wanted);
      for_each_target(statement,
                      [&](int target) { copies_.erase(program_.buffers[target].group); });
      done_.push_back(std::move(statement));
    }
    program_.statements = std::move(done_);
  }

 private:
  int group_of(const Access& access) const { return program_.buffers[access.buffer].group; }

  void copy_for(Statement& product, const TypeOfOperand& wanted) {
    // Both are judged as they were.
    const Type types[] = {wanted(product, factor_of(product, 0)),
                          wanted(product, factor_of(product, 1))};
    for (const int factor : {0, 1}) {
      Step& load = product.formula.steps[product.formula[product.value].operands[factor]];
      if (load.stored != types[factor]) read_copy(product, load, types[factor]);
    }
    product.classify(product.space);
  }

  void read_copy(const Statement& product, Step& load, Type type) {
    Statement copy = map_before(product, {}, {});
    Access source = load.access, copied = load.access;
    if (product.bounds.empty() && !may_collide(product.space, source)) {
      copy.space = moving_space(product.space, source);
      copy.target = copied = packed_like(product.space, source, no_buffer);
    } else {
      // Windows reach elements many times, so they take all from the first to the last.
      const auto reached = bounded_reach(product.space, source, product.bounds);
      if (!reached) return;
      const auto [lowest, highest] = *reached;
      copy.space = {{std::max<std::int64_t>(highest - lowest + 1, 1)}};
      copy.target.strides = {1};
      source = {source.buffer, lowest, {1}};
      copied.offset -= lowest;
    }
    copy.value = copy.formula.load(source, load.stored);
    copied.buffer = buffer_for(std::move(copy), type);
    load.access = copied;
    load.stored = type;
  }

  /// Copies are compared with their axes joined. The one that runs keeps the product's, which the
  /// formulas that it takes in may need.
  int buffer_for(Statement copy, Type type) {
    Statement tidied = copy;
    tidied.tidy_axes();
    const Access& source = copy.formula[0].access;
    std::vector<Statement>& known = copies_[group_of(source)];
    for (const Statement& earlier : known) {
      if (earlier.space == tidied.space && earlier.formula[0] == tidied.formula[0] &&
          program_.buffers[earlier.target.buffer].type == type)
        return earlier.target.buffer;
    }
    copy.target.buffer = tidied.target.buffer =
        add_buffer(program_.buffers, {.type = type,
                                      .size = footprint(copy.space, copy.target),
                                      .shifted_by = program_.buffers[source.buffer].shifted_by});
    known.push_back(std::move(tidied));
    return done_.emplace_back(std::move(copy)).target.buffer;
  }

  Program& program_;
  std::vector<Statement> done_;
  /// For each group of buffers, its copies since it was last written.
  std::map<int, std::vector<Statement>> copies_;
};

}  // namespace

void copy_operands(Program& program, const TypeOfOperand& wanted) {
  OperandCopier(program).run(wanted);
}

}  // namespace weft::detail
