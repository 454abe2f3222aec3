// Gives a sum of products a copy of its padded operand, with the zeros in it, where cutting the
// window's edges into boxes would make too many.
//
//   a2[o] =:+ a0[o+k-50] * a1[k], within a0   ->   v3 =: 0;  v3[p+50] =: a0[p];  … v3[o+k] * a1[k]
#include "dsl/ir/product.hpp"
#include "dsl/plan/passes.hpp"
#include "dsl/plan/rewriting.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// The places that overhang an edge each take a box, and so do the taps.
double count_boxes(const Statement& product) {
  double boxes = 1;
  for (const Bound& bound : product.bounds) {
    const auto [first, last] = reach(product.space, bound.position);
    std::int64_t cuts =
        1 + std::max<std::int64_t>(-first, 0) + std::max<std::int64_t>(last - bound.limit + 1, 0);
    for (const int axis : moving_axes(product.space, bound.position))
      cuts = std::min(cuts, product.space[axis].extent);
    boxes *= static_cast<double>(cuts);
  }
  return boxes;
}

/// Whether the bounds are windows on separate axes of this operand, and guard nothing else.
bool is_only_padded(const Statement& product, int factor) {
  const Access &own = factor_of(product, factor).access,
               &other = factor_of(product, 1 - factor).access;
  std::vector<int> uses(product.space.size());
  return std::ranges::all_of(product.bounds, [&](const Bound& bound) {
    const AxisList axes = moving_axes(product.space, bound.position);
    const auto follows = [&](const Access& access) {
      return std::ranges::all_of(axes, [&](int axis) { return access.strides[axis] != 0; });
    };
    const auto [first, last] = reach(product.space, bound.position);
    if (!follows(own) || follows(other) || follows(product.target) || last < 0 ||
        first >= bound.limit)
      return false;
    return step_along(product.space, own, bound) &&
           std::ranges::all_of(axes, [&](int axis) { return ++uses[axis] == 1; });
  });
}

void read_padded_copy(Statement& product, int factor, std::vector<Buffer>& buffers,
                      std::vector<Statement>& before) {
  Step& load = product.formula.steps[product.formula[product.value].operands[factor]];
  // In these, the first axis of each window stands for its position.
  Space padded = moving_space(product.space, load.access), inside = padded;
  Access source = load.access;
  for (const Bound& bound : product.bounds) {
    const AxisList axes = moving_axes(product.space, bound.position);
    const auto [first, last] = reach(product.space, bound.position);
    const std::int64_t step = step_along(product.space, load.access, bound).value_or(0),
                       start = std::max<std::int64_t>(first, 0);
    for (const int axis : axes) {
      padded[axis] = inside[axis] = {};
      source.strides[axis] = 0;
    }
    padded[axes[0]] = {last - first + 1};
    inside[axes[0]] = {std::min(last + 1, bound.limit) - start};
    source.strides[axes[0]] = step;
    source.offset += step * (start - bound.position.offset);
  }
  const std::int64_t size = footprint(padded, source);
  const Access whole =
      packed_like(padded, source, add_buffer(buffers, {.type = load.type, .size = size}));

  Statement zeros = map_before(product, {{size}}, {whole.buffer, 0, {1}}),
            copy = map_before(product, inside, whole);
  zeros.value = zeros.formula.number(0, load.type);
  copy.value = copy.formula.load(source, load.stored);
  load.access = whole;
  load.stored = load.type;
  for (const Bound& bound : std::exchange(product.bounds, {})) {
    const AxisList axes = moving_axes(product.space, bound.position);
    const std::int64_t first = reach(product.space, bound.position).first,
                       stride = whole.strides[axes[0]];
    copy.target.offset += stride * std::max<std::int64_t>(-first, 0);
    load.access.offset += stride * (bound.position.offset - first);
    for (const int axis : axes) load.access.strides[axis] = stride * bound.position.strides[axis];
  }
  product.classify(product.space);
  before.push_back(std::move(zeros));
  before.push_back(std::move(copy));
}

}  // namespace

void pad_large_windows(Program& program, const Machine& machine) {
  const auto has_many_boxes = [&](const Statement& statement) {
    return !statement.bounds.empty() && is_matrix_product(statement) &&
           statement.fold() == op_of<ops::Add>() && !has_lengths(statement.space) &&
           count_boxes(statement) > static_cast<double>(machine.most_boxes);
  };
  rewrite_statements(program, has_many_boxes, [&](Statement product, bool /*found*/) {
    // The bounds can follow only one of the factors alone.
    const int factor = is_only_padded(product, 0) ? 0 : 1;
    if (factor == 0 || is_only_padded(product, 1))
      read_padded_copy(product, factor, program.buffers, program.statements);
    program.statements.push_back(std::move(product));
  });
}

}  // namespace weft::detail
