#include "dsl/ir/product.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// For each axis, a bit for each of the root's two operands that moves along it.
using Movers = SmallVector<std::uint8_t, 8>;
constexpr std::uint8_t first_moves = 1, second_moves = 2, both_move = 3;

/// The steps needn't be in order, as they aren't while others are inlined.
Movers find_movers(const Space& space, const Write& write) {
  const Formula& formula = write.formula;
  Movers movers(space.size(), 0);
  SmallVector<std::uint8_t, 16> seen(formula.steps.size(), 0);
  for (const std::uint8_t bit : {first_moves, second_moves}) {
    SmallVector<int, 16> waiting{formula[write.value].operands[bit == first_moves ? 0 : 1]};
    while (!waiting.empty()) {
      const int at = waiting.back();
      waiting.pop_back();
      if (at == no_step || (seen[at] & bit) != 0) continue;
      seen[at] |= bit;
      const Step& step = formula[at];
      for (const int operand : step.operands) waiting.push_back(operand);
      for (std::size_t axis = 0; step.has_access() && axis < space.size(); ++axis) {
        if (step.access.strides[axis] != 0 && space[axis].extent != 1) movers[axis] |= bit;
      }
    }
  }
  return movers;
}

Semiring semiring_of(const Op* fold, const Step& root) {
  if (fold == op_of<ops::Add>() && root.is<ops::Mul>()) return Semiring::plus_times;
  if (fold == op_of<ops::Max>() && root.is<ops::Add>()) return Semiring::max_plus;
  if (fold == op_of<ops::Min>() && root.is<ops::Add>()) return Semiring::min_plus;
  return Semiring::other;
}

}  // namespace

std::optional<kind::Product> as_product(const Space& space, const Write& write,
                                        kind::Reduce reduce) {
  const Step& root = write.formula[write.value];
  if (root.kind != Step::apply || root.op->arity != 2) return std::nullopt;
  const Movers movers = find_movers(space, write);
  bool shares_reduced_axis = false, reuses = false;
  for (std::size_t axis = 0; axis < space.size(); ++axis) {
    const bool is_kept = write.target.strides[axis] != 0;
    if (!is_kept && movers[axis] == both_move) shares_reduced_axis = true;
    if (is_kept && (movers[axis] == first_moves || movers[axis] == second_moves)) reuses = true;
  }
  if (!shares_reduced_axis || !reuses) return std::nullopt;
  const Step &a = factor_of(write, 0), &b = factor_of(write, 1);
  return kind::Product{reduce,
                       semiring_of(reduce.fold, root),
                       {a.stored, b.stored},
                       a.is_plain_load() && b.is_plain_load()};
}

bool is_matrix_product(const Write& write) {
  const auto* const product = write.as<kind::Product>();
  if (product == nullptr || !product->reads_plainly || product->semiring == Semiring::other)
    return false;
  const Type type = write.formula[write.value].type;
  return type == Type::f32 || type == Type::f64 || product->semiring == Semiring::plus_times;
}

bool is_quadratic(const Space& space, const Write& write, const std::vector<Buffer>& buffers,
                  std::int64_t deepest) {
  if (!write.clears() || !write.bounds.empty() || !is_matrix_product(write) ||
      domain_of(write.formula[write.value].type) != on::reals)
    return false;
  const Access &a = factor_of(write, 0).access, &b = factor_of(write, 1).access;
  const auto [smaller, larger] = std::minmax({footprint(space, a), footprint(space, b)});
  const std::int64_t growth = footprint(space, write.target) / (smaller + larger);
  if (growth < 2) return false;
  const bool has_weights =
      (buffers[a.buffer].is_argument || buffers[b.buffer].is_argument) && larger >= 16 * smaller;
  const ProductAxes axes(space, write);
  return point_count(space, axes.k) <= static_cast<double>(deepest) &&
         (growth >= (has_weights ? 64 : 8) || !axes.batch.empty());
}

Scores::Scores(const Program& program) : is_score_(program.buffers.size()) {
  for (const Statement& statement : program.statements) {
    const int target = statement.target.buffer;
    if (target == no_buffer) continue;
    if (is_quadratic(statement.space, statement, program.buffers)) is_score_[target] = true;
    for_each_load(statement.formula, [&](int buffer) {
      if (is_score_[buffer] && program.buffers[buffer].size == program.buffers[target].size)
        is_score_[target] = true;
    });
  }
}

bool Scores::are_read_by(const Statement& statement) const {
  return std::ranges::any_of(statement.formula.steps, [&](const Step& step) {
    return step.kind == Step::load && is_score_[step.access.buffer];
  });
}

bool can_hold_words(const Space& space, const Write& product, int axis) {
  const auto cuts = [&](const Bound& bound) { return bound.position.strides[axis] != 0; };
  return product.target.strides[axis] == 0 && space[axis].length == no_buffer &&
         std::ranges::none_of(product.bounds, cuts);
}

bool has_words(const Space& space, const Access& access, int axis, std::int64_t terms) {
  return access.strides[axis] == 1 &&
         std::ranges::all_of(moving_axes(space, access), [&](int other) {
           return other == axis || access.strides[other] % terms == 0;
         });
}

std::optional<int> word_axis(const Space& space, const Write& product) {
  const Step &a = factor_of(product, 0), &b = factor_of(product, 1);
  const std::int64_t terms = terms_in_word(a.stored);
  if (terms < 2 || size_of(a.stored) != size_of(b.stored)) return std::nullopt;
  for (const int axis : moving_axes(space, a.access)) {
    if (can_hold_words(space, product, axis) && space[axis].extent % terms == 0 &&
        has_words(space, a.access, axis, terms) && has_words(space, b.access, axis, terms))
      return axis;
  }
  return std::nullopt;
}

bool fills_word_tiles(const Space& space, const Write& product) {
  constexpr double least_depth = 16, least_side = 8;
  const ProductAxes axes(space, product);
  const auto collides = [&](int operand) {
    return may_collide(space, factor_of(product, operand).access);
  };
  // A matrix of floats that meets a few vectors is bound by memory, and a reduction reads it once.
  const bool may_be_thin =
      is_whole(product.formula[product.value].type) && !collides(0) && !collides(1);
  const auto [shorter, longer] =
      std::minmax({point_count(space, axes.m), point_count(space, axes.n)});
  return point_count(space, axes.k) >= least_depth &&
         (may_be_thin ? longer : shorter) >= least_side;
}

bool takes_words(const Space& space, const Write& product, bool (*multiplies)(Type, Type)) {
  return product.fold() == op_of<ops::Add>() && word_axis(space, product) &&
         multiplies(factor_of(product, 0).stored, factor_of(product, 1).stored);
}

namespace {

/// The step between the points of these axes, if they are evenly spaced in some order. Only the
/// outermost may have a run-time length, and only if `may_be_cut`.
std::optional<std::int64_t> even_step(const Space& space, const Access& access, AxisList axes,
                                      bool may_be_cut) {
  if (axes.empty()) return std::nullopt;
  std::ranges::sort(axes, {}, [&](int axis) { return access.strides[axis]; });
  std::int64_t next = access.strides[axes[0]];
  for (const int axis : axes) {
    if (access.strides[axis] != next ||
        (space[axis].length != no_buffer && !(may_be_cut && axis == axes.back())))
      return std::nullopt;
    next *= space[axis].extent;
  }
  return access.strides[axes[0]];
}

}  // namespace

std::optional<int> narrow_weights(const Space& space, const Write& product,
                                  const std::vector<Buffer>& buffers) {
  if (!is_matrix_product(product) || product.fold() != op_of<ops::Add>() || !product.bounds.empty())
    return std::nullopt;
  const auto rank = [&](int operand) {
    const Step& load = factor_of(product, operand);
    return std::tuple(is_grouped(load.stored), is_half(load.stored), footprint(space, load.access));
  };
  const int operand = rank(0) > rank(1) ? 0 : 1;
  const Step& load = factor_of(product, operand);
  const bool has_groups = is_grouped(load.stored);
  if (!has_groups && !is_half(load.stored)) return std::nullopt;
  const ProductAxes axes(space, product);
  const AxisList& rows = operand == 0 ? axes.m : axes.n;
  const auto depth = static_cast<std::int64_t>(point_count(space, axes.k));
  const std::optional<std::int64_t> step = even_step(space, load.access, rows, true);
  if (!axes.batch.empty() || !step || even_step(space, load.access, axes.k, !has_groups) != 1)
    return std::nullopt;
  // Tiles of fewer would be mostly empty.
  constexpr std::int64_t least_side = 16;
  const bool suits = has_groups
                         ? depth == buffers[load.access.buffer].grouping.row_length &&
                               step == depth && load.access.offset % (panel_rows * depth) == 0
                         : depth >= least_side && point_count(space, rows) >= least_side;
  return suits ? std::optional(operand) : std::nullopt;
}

ProductAxes::ProductAxes(const Space& space, const Write& product) {
  const Movers movers = find_movers(space, product);
  for (int axis = 0; axis < std::ssize(space); ++axis) {
    if (space[axis].extent == 1) continue;
    if (product.target.strides[axis] == 0) {
      k.push_back(axis);
    } else if (movers[axis] == first_moves) {
      m.push_back(axis);
    } else if (movers[axis] == second_moves) {
      n.push_back(axis);
    } else {
      batch.push_back(axis);
    }
  }
}

}  // namespace weft::detail
