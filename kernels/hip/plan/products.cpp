// Finds the rows, the columns and the depth of a contraction, and chooses its tiles.
#include "kernels/hip/plan/methods.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <functional>

namespace weft::detail::hip {
namespace {

/// Tiles enough for a large GPU's multiprocessors.
constexpr std::int64_t busy_tiles = 128;

AxisSet axes_behind(const Space& space, const Formula& formula, int step) {
  const std::vector<bool> needed = steps_behind(formula, {step});
  AxisSet axes = 0;
  for (int at = 0; at < formula.size(); ++at) {
    if (needed[at] && formula[at].has_access()) axes |= axes_moving(space, formula[at].access);
  }
  return axes;
}

void order_like(const Access* access, AxisList& axes) {
  if (access == nullptr) return;
  std::ranges::stable_sort(axes, std::greater(), [&](int axis) {
    return access->strides[axis] == 0 ? INT64_MAX : std::abs(access->strides[axis]);
  });
}

void choose_tiles(const Task& task, Type type, Product& product) {
  const Space& space = task.kernel.space;
  // 128×128 sums of four bytes are 64 registers a thread. Eight waves need 64×64 of fragments.
  const int largest = size_of(type) == 4 ? 128 : 64, least = product.half == Type::none ? 16 : 64;
  const auto count_tiles = [&] {
    return count_of(space, product.batch) *
           divide_up(count_of(space, product.rows.axes), product.rows.tile) *
           divide_up(count_of(space, product.columns.axes), product.columns.tile);
  };
  for (Product::Side* side : {&product.rows, &product.columns}) {
    const std::int64_t extent =
        std::clamp<std::int64_t>(count_of(space, side->axes), least, largest);
    side->tile = static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(extent)));
  }
  for (Product::Side* side : {&product.columns, &product.rows}) {
    if (task.outer == 0 && count_tiles() < busy_tiles) side->tile = std::min(side->tile, 64);
  }
  product.tiles = count_tiles();
}

}  // namespace

std::optional<Product> product_in(const Task& task) {
  const Space& space = task.kernel.space;
  const Write& head = *task.kernel.head;
  const Step& root = head.formula[head.value];
  if (root.kind != Step::apply || root.op->arity != 2) return std::nullopt;
  const bool sums_products = head.fold == op_of<ops::Add>() && root.is<ops::Mul>();
  if (size_of(root.type) > 8 && !sums_products) return std::nullopt;

  Product product{
      {}, reduced_axes(task), {{}, root.operands[0], 0}, {{}, root.operands[1], 0}, Type::none, 0};
  const AxisSet first = axes_behind(space, head.formula, product.rows.step),
                second = axes_behind(space, head.formula, product.columns.step);
  for (const int axis : kept_axes(task)) {
    const bool in_first = has_axis(first, axis), in_second = has_axis(second, axis);
    (in_first == in_second ? product.batch : (in_first ? product.rows : product.columns).axes)
        .push_back(axis);
  }
  // With less than this, nearly all of the smallest tile would be padding.
  const std::int64_t rows = count_of(space, product.rows.axes),
                     columns = count_of(space, product.columns.axes);
  if (std::min(rows, columns) < 4 || rows * columns < 64 || product.depth.empty())
    return std::nullopt;
  for (const Bound& bound : head.bounds) {
    const AxisSet axes = axes_moving(space, bound.position);
    if ((axes & set_of(product.rows.axes)) != 0 && (axes & set_of(product.columns.axes)) != 0)
      return std::nullopt;
  }

  // Columns are neighbours in the target, and the other axes follow their operands.
  const auto stride = [&](const Product::Side& side) {
    return std::abs(head.target.strides[side.axes.back()]);
  };
  if (stride(product.rows) < stride(product.columns)) std::swap(product.rows, product.columns);
  const Access* of_rows = largest_load(space, head.formula, product.rows.step);
  order_like(of_rows, product.rows.axes);
  order_like(is_unit_along(of_rows, product.depth)
                 ? of_rows
                 : largest_load(space, head.formula, product.columns.step),
             product.depth);

  const Type stored = head.formula[product.rows.step].stored;
  if (sums_products && (stored == Type::f16 || stored == Type::bf16) &&
      head.formula[product.columns.step].stored == stored)
    product.half = stored;
  choose_tiles(task, root.type, product);
  return product;
}

}  // namespace weft::detail::hip
