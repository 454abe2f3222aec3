// A long fold into few elements would leave most of a GPU idle. It becomes two launches: one that
// folds parts, and one that folds their results in a fixed order.
#include "dsl/plan/axes.hpp"
#include "kernels/hip/plan/methods.hpp"

#include <algorithm>

namespace weft::detail::hip {
namespace {

std::int64_t parts_wanted(const Task& task) {
  const Method method = method_of(task);
  if (method == Method::contraction) {
    constexpr std::int64_t blocks = 128, least_depth = 512;
    const ProductTiles product = *tiles_for(task);
    return std::min(blocks / product.tiles,
                    count_of(task.kernel.space, product.depth) / least_depth);
  }
  if (method != Method::reduction) return 1;
  constexpr std::int64_t blocks = 1024, least_terms_a_thread = 16;
  const Teams teams = teams_for(task);
  const std::int64_t parts =
      std::min(blocks / teams.tiles, teams.terms / teams.size / least_terms_a_thread);
  // A second launch costs more than fewer parts would gain.
  return parts >= 4 ? parts : 1;
}

/// Cuts the outermost reduced axes, and puts the new axes first. Gives how many there are.
int cut_reduced_axes(Task& task, std::int64_t wanted) {
  Kernel& kernel = task.kernel;
  int added = 0;
  for (const int original : reduced_axes(task)) {
    const int axis = original + added;
    const std::int64_t extent = kernel.space[axis].extent;
    if (wanted < 2 || kernel.space[axis].length != no_buffer) continue;
    // Long parts stay whole vectors and panels.
    constexpr std::int64_t granule = 32;
    std::int64_t part = divide_up(extent, std::min(wanted, extent));
    if (part > granule) part = round_up(part, granule);
    const std::int64_t parts = divide_up(extent, part);
    if (parts * part != extent) {
      Bound inside{{.strides = Strides(kernel.space.size(), 0)}, extent};
      inside.position.strides[axis] = 1;
      kernel.head->bounds.push_back(inside);
      kernel.space[axis].extent = parts * part;
    }
    split_axis(kernel, axis, part);
    move_axis_forward(kernel, axis, added++);
    wanted /= parts;
  }
  return added;
}

}  // namespace

std::vector<Task> split_if_long(Task task, std::vector<Buffer>& buffers) {
  const std::int64_t wanted = parts_wanted(task);
  if (wanted < 2) return {std::move(task)};
  const AxisList kept = kept_axes(task);
  const int added = cut_reduced_axes(task, wanted);
  if (added == 0) return {std::move(task)};

  Kernel& kernel = task.kernel;
  Access partial{.strides = Strides(kernel.space.size(), 0)};
  std::int64_t size = 1;
  const auto lay_out = [&](int axis) {
    partial.strides[axis] = std::exchange(size, size * kernel.space[axis].extent);
  };
  std::for_each(kept.rbegin(), kept.rend(), [&](int axis) { lay_out(axis + added); });
  for (int axis = added; axis-- > 0;) lay_out(axis);

  Task parts{{kernel.space, kernel.head, {}, {}, kernel.origins}, task.position};
  parts.has_fast_precision = task.has_fast_precision;
  Write &first = *parts.kernel.head, &head = *kernel.head;
  if (!first.clears()) first.fold_by(first.fold(), true);
  // A tuple's targets and values come first among these, and in the same order.
  const std::vector<Access*> targets = first.accesses();
  const SmallVector<int*, 2> values = head.roots();
  head.formula = {};
  for (std::size_t i = 0, count = first.parts().size(); i < count; ++i) {
    const Type type = buffers[targets[i]->buffer].type;
    partial.buffer = add_buffer(buffers, {.type = type, .size = size, .reason = Reason::reduced});
    *targets[i] = partial;
    *values[i] = head.formula.load(partial, type);
  }
  first.classify(kernel.space);

  const AxisSet outputs = axes_moving(kernel.space, head.target);
  std::erase_if(head.bounds, [&](const Bound& bound) {
    return head.clears() || (axes_moving(kernel.space, bound.position) & ~outputs) != 0;
  });
  for (std::size_t axis = 0; axis < kernel.space.size(); ++axis) {
    if (partial.strides[axis] == 0) kernel.space[axis] = {};
  }
  head.classify(kernel.space);
  return {std::move(parts), std::move(task)};
}

}  // namespace weft::detail::hip
