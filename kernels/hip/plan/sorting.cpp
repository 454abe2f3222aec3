// A large scatter is sorted by where it writes, so that one thread finds all the writes to its
// element side by side. The sort is stable, and so they are still in the CPU's order.
//
//   table[index[i], j] =+ x[i, j]    ->    pairs = (index[i], i), sorted a digit at a time
//                                          groups[g, j] = x[i, j] summed over 16 pairs of one index
//                                          table[index, j] =+ the groups and other pairs of its run
#include "kernels/hip/plan/sorting.hpp"
#include "kernels/hip/plan/methods.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

namespace weft::detail::hip {
namespace {

/// With one more axis, which stands for every value of the index.
std::pair<Space, Access> at_every_index(Space space, Access access) {
  space.push_back({access.index_limit});
  access.strides.push_back(access.index_stride);
  return {std::move(space), std::move(access)};
}

bool keeps_apart(const Task& task) {
  const Write& head = *task.kernel.head;
  if (head.index() == no_step) return !may_collide(task.kernel.space, head.target);
  return head.target.index_limit != 0 &&
         !std::apply(may_collide, at_every_index(task.kernel.space, head.target));
}

/// Unsorted, each thread goes through all the serial points. That is quicker than the several
/// launches of a sort if those are few, and wastes nothing if the parallel ones fill the GPU.
bool gains_by_sorting(const Space& space, const OrderedAxes& axes) {
  constexpr std::int64_t few_terms = 32, tiny_terms = 512, tiny_points = 4096;
  const std::int64_t outputs = count_of(space, axes.parallel), terms = count_of(space, axes.serial);
  if (terms <= few_terms || outputs >= ordered_threads) return false;
  return terms > tiny_terms || outputs * terms > tiny_points;
}

/// Along these, a point may write another row than its neighbour, or be left out.
AxisSet axes_choosing_rows(const Kernel& kernel) {
  const Write& head = *kernel.head;
  const std::vector<bool> is_for_index = steps_behind(head.formula, {head.index()});
  AxisSet axes = 0;
  for (int at = 0; at < head.formula.size(); ++at) {
    if (is_for_index[at] && head.formula[at].has_access())
      axes |= axes_moving(kernel.space, head.formula[at].access);
  }
  for (const Bound& bound : head.bounds) axes |= axes_moving(kernel.space, bound.position);
  return axes;
}

/// A key counts the places at which a row may start, from the lowest and in the largest unit.
void choose_keys(const Space& space, const Access& target, Sorting& sorting) {
  Access start = target;
  for (const int axis : sorting.rows) start.strides[axis] = 0;
  std::int64_t unit = start.index_stride;
  for (const int axis : sorting.entries) unit = std::gcd(unit, start.strides[axis]);
  unit = std::max<std::int64_t>(std::abs(unit), 1);
  const auto [lowest, highest] = std::apply(reach, at_every_index(space, start));

  sorting.key = {no_buffer, (start.offset - lowest) / unit, start.strides,
                 start.index_stride / unit};
  sorting.target = {target.buffer, lowest, target.strides, unit, (highest - lowest) / unit + 1};
  for (const int axis : sorting.entries) {
    sorting.key.strides[axis] /= unit;
    sorting.target.strides[axis] = 0;
  }
}

int bits_for(std::int64_t largest) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(largest) | 1U));
}

/// Every block reads the counts of every chunk. With this length, that is four for each entry.
std::int64_t chunk_for(std::int64_t entries) {
  constexpr std::int64_t digits = 1 << digit_bits;
  const double length = std::sqrt(static_cast<double>(entries) * digits / 4);
  return round_up(static_cast<std::int64_t>(length), digits);
}

}  // namespace

OrderedAxes ordered_axes(const Task& task) {
  OrderedAxes axes{keeps_apart(task), kept_axes(task), reduced_axes(task)};
  if (axes.is_apart) return axes;
  axes.serial.insert(axes.serial.end(), axes.parallel.begin(), axes.parallel.end());
  std::ranges::sort(axes.serial);
  axes.parallel.clear();
  return axes;
}

std::int64_t Sorting::chunks() const { return divide_up(count, chunk); }

std::int64_t Sorting::group_size(int level) {
  return level == 0 ? 1 : group_parts * group_size(level - 1);
}

std::int64_t Sorting::groups_below(int level) const {
  return level <= 1 ? 0 : groups_below(level - 1) + count / group_size(level - 1);
}

std::optional<Sorting> sorting_for(const Task& task) {
  const Kernel& kernel = task.kernel;
  if (!kernel.head || kernel.head->index() == no_step || kernel.head->target.index_limit == 0)
    return std::nullopt;
  const Write& head = *kernel.head;
  const OrderedAxes axes = ordered_axes(task);
  if (!gains_by_sorting(kernel.space, axes)) return std::nullopt;

  Sorting sorting{};
  sorting.entries = axes.serial;
  const AxisSet choosing = axes_choosing_rows(kernel);
  for (const int axis : stride_order(head.target)) {
    if (has_axis(set_of(axes.parallel), axis))
      (has_axis(choosing, axis) ? sorting.entries : sorting.rows).push_back(axis);
  }
  std::ranges::sort(sorting.entries);
  sorting.count = count_of(kernel.space, sorting.entries);
  choose_keys(kernel.space, head.target, sorting);

  const bool leaves_some_out = !head.bounds.empty() || has_lengths(kernel.space);
  const int key_bits = bits_for(sorting.target.index_limit - (leaves_some_out ? 0 : 1));
  sorting.entry_bits = bits_for(sorting.count - 1);
  // Counts have 32 bits, and pairs 64.
  if (bits_for(sorting.count) > 32 || sorting.entry_bits + key_bits > 64) return std::nullopt;
  sorting.passes = static_cast<int>(divide_up(key_bits, digit_bits));
  sorting.chunk = chunk_for(sorting.count);
  if (head.fold() != nullptr && head.fold()->reassociates) {
    while (sorting.count / Sorting::group_size(sorting.levels) > 2 * group_parts) ++sorting.levels;
  }
  return sorting;
}

std::vector<Task> sort_if_large(Task task, std::vector<Buffer>& buffers) {
  const std::optional<Sorting> sorting = sorting_for(task);
  if (!sorting) return {std::move(task)};
  const Write& head = *task.kernel.head;
  const std::int64_t group_elements =
      sorting->groups_below(sorting->levels + 1) * count_of(task.kernel.space, sorting->rows);
  const auto temporary = [&](Type type, std::int64_t size) {
    return size == 0 ? no_buffer : add_buffer(buffers, {.type = type, .size = size});
  };
  int pairs = temporary(Type::u64, sorting->count), next = temporary(Type::u64, sorting->count);
  const int counts = temporary(Type::u32, sorting->chunks() << digit_bits),
            groups = temporary(head.formula[head.value].type, group_elements);

  std::vector<Task> steps;
  const auto add = [&](SortStep::Kind kind, int round) {
    steps.emplace_back(task).sort_step = {kind, round, pairs, next, counts, groups};
  };
  for (int pass = 0; pass < sorting->passes; ++pass) {
    add(SortStep::Kind::count_digits, pass);
    add(SortStep::Kind::place_by_digit, pass);
    std::swap(pairs, next);
  }
  for (int level = 1; level <= sorting->levels; ++level) add(SortStep::Kind::fold_groups, level);
  add(SortStep::Kind::write_runs, 0);
  return steps;
}

}  // namespace weft::detail::hip
