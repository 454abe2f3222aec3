// Chooses a product's tiles, and which of its sides runs along their rows.
#include "dsl/ir/product.hpp"
#include "kernels/hip/plan/methods.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>

namespace weft::detail::hip {
namespace {

/// Tiles enough for a large GPU's multiprocessors.
constexpr std::int64_t busy_tiles = 128;

void order_like(const Access* access, AxisList& axes) {
  if (access == nullptr) return;
  std::ranges::stable_sort(axes, std::greater(), [&](int axis) {
    return access->strides[axis] == 0 ? INT64_MAX : std::abs(access->strides[axis]);
  });
}

void choose_tiles(const Task& task, Type type, ProductTiles& product) {
  const Space& space = task.kernel.space;
  // 128×128 sums of four bytes are 64 registers a thread. Eight waves need 64×64 of fragments.
  const int largest = size_of(type) == 4 ? 128 : 64,
            least = product.matrix_type == Type::none ? 16 : 64;
  const auto count_tiles = [&] {
    return count_of(space, product.batch) *
           divide_up(count_of(space, product.rows.axes), product.rows.tile) *
           divide_up(count_of(space, product.columns.axes), product.columns.tile);
  };
  for (ProductTiles::Side* side : {&product.rows, &product.columns}) {
    const std::int64_t extent =
        std::clamp<std::int64_t>(count_of(space, side->axes), least, largest);
    side->tile = static_cast<int>(power_of_2_above(extent));
  }
  for (ProductTiles::Side* side : {&product.columns, &product.rows}) {
    if (task.outer == 0 && count_tiles() < busy_tiles) side->tile = std::min(side->tile, 64);
  }
  product.tiles = count_tiles();
}

}  // namespace

std::optional<ProductTiles> tiles_for(const Task& task) {
  const Space& space = task.kernel.space;
  const Write& head = *task.kernel.head;
  const Step& root = head.formula[head.value];
  const auto* const known = head.as<kind::Product>();
  if (known == nullptr) return std::nullopt;
  const bool sums_products = known->semiring == Semiring::plus_times;
  if (size_of(root.type) > 8 && !sums_products) return std::nullopt;

  Space in_block = space;
  std::fill_n(in_block.begin(), task.outer, SpaceAxis());
  const ProductAxes axes(in_block, head);
  ProductTiles product{
      axes.batch, axes.k, {axes.m, root.operands[0], 0}, {axes.n, root.operands[1], 0},
      Type::none, 0};
  // With less than this, nearly all of the smallest tile would be padding.
  const std::int64_t rows = count_of(space, product.rows.axes),
                     columns = count_of(space, product.columns.axes);
  if (std::min(rows, columns) < 4 || rows * columns < 64 || product.depth.empty())
    return std::nullopt;
  for (const Bound& bound : head.bounds) {
    const AxisSet moving = axes_moving(space, bound.position);
    if ((moving & set_of(product.rows.axes)) != 0 && (moving & set_of(product.columns.axes)) != 0)
      return std::nullopt;
  }

  // Columns are neighbours in the target, and the other axes follow their operands.
  const auto stride = [&](const ProductTiles::Side& side) {
    return std::abs(head.target.strides[side.axes.back()]);
  };
  if (stride(product.rows) < stride(product.columns)) std::swap(product.rows, product.columns);
  const Access* of_rows = largest_load(space, head.formula, product.rows.step);
  order_like(of_rows, product.rows.axes);
  order_like(is_unit_along(of_rows, product.depth)
                 ? of_rows
                 : largest_load(space, head.formula, product.columns.step),
             product.depth);

  const auto [first, second] = known->stored;
  if (sums_products && root.type == Type::f32) {
    if (task.has_fast_precision) product.matrix_type = Type::f32;
    if (is_half(first) && second == first) product.matrix_type = first;
  }
  choose_tiles(task, root.type, product);
  return product;
}

}  // namespace weft::detail::hip
