// Writes that keep their order, and how a large scatter is sorted first.
#pragma once
#include "dsl/ir/statement.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace weft::detail::hip {

struct Task;

/// The axes of a write in order.
struct OrderedAxes {
  /// Whether points that differ along a kept axis never write the same element.
  bool is_apart;
  AxisList parallel, serial;
};
OrderedAxes ordered_axes(const Task& task);

/// A write in order takes up to this many threads to share out the elements.
inline constexpr std::int64_t ordered_threads = 1 << 15;

/// A block has a thread for each value of a digit.
inline constexpr int digit_bits = 8;
/// The entries in a group of the first level, and the groups in one of the next. A thread folds
/// fewer than twice as many parts at each level, so a run of 8,192 takes it under 100 steps.
inline constexpr std::int64_t group_parts = 16;

/// A scatter as a list of entries, each of which writes one row at the place that its key gives.
struct Sorting {
  AxisList entries, rows;
  /// The key is this, with the scatter's index.
  Access key;
  /// The target, with the key as its index. An entry that is left out has the key `index_limit`.
  Access target;
  std::int64_t count;
  /// What is sorted is a u64 with the entry in its lowest bits, and the key above those.
  int entry_bits, passes;
  /// The entries that one block takes in a pass.
  std::int64_t chunk;
  /// Of groups. There are none unless the fold may be regrouped.
  int levels;

  std::int64_t chunks() const;
  /// The entries in one group.
  static std::int64_t group_size(int level);
  /// How many groups the levels from 1 to below this one have.
  std::int64_t groups_below(int level) const;
};
/// Null unless it is a scatter that gains by sorting.
std::optional<Sorting> sorting_for(const Task& task);

/// One launch of a sorted scatter.
struct SortStep {
  enum class Kind : std::uint8_t { count_digits, place_by_digit, fold_groups, write_runs };
  Kind kind;
  /// The pass from 0, or the level from 1.
  int round;
  /// Buffers: the list so far, where a pass puts it, each chunk's digits, and each group's fold.
  int pairs, next_pairs, counts, groups;
};

/// Itself, or a task for each step of its sorting.
std::vector<Task> sort_if_large(Task task, std::vector<Buffer>& buffers);

}  // namespace weft::detail::hip
