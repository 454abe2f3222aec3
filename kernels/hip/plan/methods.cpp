#include "kernels/hip/plan/methods.hpp"
#include "kernels/hip/runtime/gpu.hpp"

#include <algorithm>

namespace weft::detail::hip {
namespace {

constexpr int most_lanes = 8;
/// Threads enough to keep a large GPU's memory busy.
constexpr std::int64_t busy_threads = 1 << 16;

AxisList inner_axes(const Task& task, bool kept) {
  const Kernel& kernel = task.kernel;
  AxisList axes;
  for (int axis = task.outer; axis < std::ssize(kernel.space); ++axis) {
    const bool moves = !kernel.head || kernel.head->target.strides[axis] != 0;
    if (kernel.space[axis].extent > 1 && moves == kept) axes.push_back(axis);
  }
  return axes;
}

}  // namespace

AxisSet axes_moving(const Space& space, const Access& access) {
  AxisSet axes = 0;
  for (std::size_t axis = 0; axis < space.size(); ++axis) {
    if (access.strides[axis] != 0 && space[axis].extent > 1) axes |= AxisSet{1} << axis;
  }
  return axes;
}

AxisSet set_of(const AxisList& axes) {
  AxisSet set = 0;
  for (const int axis : axes) set |= AxisSet{1} << static_cast<unsigned>(axis);
  return set;
}

std::int64_t count_of(const Space& space, const AxisList& axes) {
  std::int64_t count = 1;
  for (const int axis : axes) count = checked_product(count, space[axis].extent);
  return count;
}

bool is_unit_along(const Access* access, const AxisList& axes) {
  return access != nullptr &&
         std::ranges::any_of(axes, [&](int axis) { return access->strides[axis] == 1; });
}

AxisList kept_axes(const Task& task) { return inner_axes(task, true); }
AxisList reduced_axes(const Task& task) { return inner_axes(task, false); }

std::vector<bool> steps_behind(const Formula& formula, const std::vector<int>& roots) {
  std::vector<bool> needed(formula.steps.size());
  for (const int root : roots) needed[root] = true;
  formula.mark_operands(needed);
  return needed;
}

std::vector<std::pair<const Access*, Type>> loads_behind(const Formula& formula,
                                                         const std::vector<int>& roots) {
  const std::vector<bool> needed = steps_behind(formula, roots);
  std::vector<std::pair<const Access*, Type>> loads;
  for (int at = 0; at < formula.size(); ++at) {
    if (needed[at] && formula[at].kind == Step::load)
      loads.emplace_back(&formula[at].access, formula[at].stored);
  }
  return loads;
}

Method method_of(const Task& task) {
  if (!task.kernel.head) return Method::pointwise;
  if (!task.kernel.head->reduces()) return Method::ordered;
  return tiles_for(task) ? Method::contraction : Method::reduction;
}

bool is_packed_along(const Space& space, const Access& access, Lanes lanes) {
  if (lanes.width == 1 || access.strides[lanes.axis] != 1) return false;
  for (int axis = 0; axis < std::ssize(space); ++axis) {
    if (axis != lanes.axis && space[axis].extent > 1 && access.strides[axis] % lanes.width != 0)
      return false;
  }
  return access.offset % lanes.width == 0 && access.index_stride == 0;
}

Lanes fitting(Type type, Lanes lanes) {
  lanes.width = std::min(lanes.width, static_cast<int>(vector_bytes / size_of(type)));
  return lanes.width > 1 ? lanes : Lanes();
}

Lanes choose_lanes(const Task& task, const AxisList& axes,
                   const std::vector<std::pair<const Access*, Type>>& accesses) {
  // More streams than this would spill from the registers, four at a time.
  constexpr std::size_t most_streams = 24;
  const Kernel& kernel = task.kernel;
  if (axes.empty() || kernel.space[axes.back()].length != no_buffer) return {};
  Lanes lanes{axes.back(), accesses.size() > most_streams ? 1 : most_lanes};
  for (const auto& [access, type] : accesses) {
    if (access->strides[lanes.axis] == 1)
      lanes.width = std::min(lanes.width, static_cast<int>(vector_bytes / size_of(type)));
  }
  const auto is_alike = [&](const Bound& bound) {
    return bound.position.strides[lanes.axis] == 0 ||
           (is_packed_along(kernel.space, bound.position, lanes) && bound.limit % lanes.width == 0);
  };
  const auto has_vectors = [&](const auto& entry) {
    return is_packed_along(kernel.space, *entry.first, lanes);
  };
  for (; lanes.width > 1; lanes.width /= 2) {
    if (kernel.space[lanes.axis].extent % lanes.width == 0 &&
        std::ranges::any_of(accesses, has_vectors) &&
        (!kernel.head || std::ranges::all_of(kernel.head->bounds, is_alike)))
      return lanes;
  }
  return {};
}

Teams teams_for(const Task& task) {
  const Space& space = task.kernel.space;
  const Write& head = *task.kernel.head;
  const AxisList kept = kept_axes(task), reduced = reduced_axes(task);
  const Access* largest = largest_load(space, head.formula, head.operand());
  const bool along_kept = is_unit_along(largest, kept) && !is_unit_along(largest, reduced);
  Teams teams{{}, 1, !along_kept, count_of(space, kept), count_of(space, reduced), 0};
  if (teams.are_neighbours)
    teams.lanes = choose_lanes(task, reduced, loads_behind(head.formula, {head.operand()}));
  teams.terms /= teams.lanes.width;

  // Teams that aren't neighbours leave room for 32 outputs side by side, so that loads coalesce.
  const std::int64_t most =
      block_threads / (teams.are_neighbours ? 1 : std::min<std::int64_t>(teams.outputs, 32));
  const std::int64_t wanted = task.outer > 0 ? block_threads : busy_threads;
  const auto gains = [&] {
    const std::int64_t each = teams.terms / teams.size;
    return (teams.are_neighbours && each > 4) || (each > 1 && teams.outputs < wanted / teams.size);
  };
  while (2 * teams.size <= most && gains()) teams.size *= 2;
  teams.tiles = divide_up(teams.outputs, block_threads / teams.size);
  return teams;
}

}  // namespace weft::detail::hip
