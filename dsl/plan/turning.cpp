// A product that sums over a region's rows, as the gradient of attention's keys does, would add to
// memory from every block. In a second region, whose rows are the first's columns, it is carried
// along a row like any other sum. That region computes again the matrices that it needs.
//
//   for rows i { p[i,j] =: …;  a0[i,d] =+ p[i,j] * k[j,d];  a1[j,d] =+ p[i,j] * q[i,d] }
//     ->    for rows i { p[i,j] =: …;  a0[i,d] =+ … }  for rows j { p2[j,i] =: …;  a1[j,d] =+ … }
#include "dsl/plan/axes.hpp"
#include "dsl/plan/block_shapes.hpp"
#include "dsl/plan/framing.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace weft::detail {
namespace {

/// Whether sums into these, at the same row and in separate blocks, are sure not to meet.
bool are_same_or_apart(const Kernel& first, const Kernel& second) {
  Space space = first.store_space();
  Access a = first.head->target;
  const Access& b = second.head->target;
  if (a.buffer != b.buffer || space != second.store_space() || a.strides != b.strides) return false;
  space.push_back({2});
  a.strides.push_back(b.offset - a.offset);
  return !may_collide(space, a);
}

class Turner {
 public:
  Turner(Plan& plan, const Region& region, const Columns& columns)
      : plan_(plan), kernels_(plan.kernels_of(region)), rows_(region.row_axis), columns_(columns) {}

  std::optional<TurnedKernels> run() {
    std::optional<std::vector<Kernel>> turned = slice_for_sums();
    if (!turned || turned->empty() || !sums_keep_apart(*turned)) return std::nullopt;
    std::map<int, int> fresh;
    for (Kernel& kernel : *turned) give_own_matrices(kernel, fresh);
    return TurnedKernels{slice_for_rest(*turned), std::move(*turned)};
  }

 private:
  int column_axis(std::size_t at) const { return columns_.uses[at].axis; }
  int group_of(const Access& access) const { return plan_.buffers[access.buffer].group; }

  bool is_sum(std::size_t at) const {
    const Kernel& kernel = kernels_[at];
    return multiplies_matrices(kernel) && kernel.folds_along(rows_) &&
           column_axis(at) != Columns::none && !kernel.folds_along(column_axis(at));
  }

  bool is_per_block(int buffer) const {
    return buffer != no_buffer && plan_.buffers[buffer].is_per_block;
  }

  static void note_loads(const Kernel& kernel, std::set<int>& loaded) {
    const auto note = [&](int buffer) { loaded.insert(buffer); };
    for_each_load(kernel.formula, note);
    if (kernel.head) for_each_load(kernel.head->formula, note);
  }

  /// The second region runs after all of the first, so what it reads from memory must stay as it
  /// is.
  bool is_changed_from(std::size_t first, const Access& access) const {
    return std::ranges::any_of(kernels_.subspan(first), [&](const Kernel& later) {
      return std::ranges::any_of(later.accesses(), [&](const Access* other) {
        return other->buffer != no_buffer && group_of(*other) == group_of(access) &&
               later.write_to(other->buffer) != nullptr;
      });
    });
  }

  /// A product may sum where its epilogue will store, as in the gradient of a bias. Computed again,
  /// it needs a place of its own.
  void sum_in_block(Kernel& kernel) const {
    if (!kernel.head || !kernel.head->clears() || is_per_block(kernel.head->target.buffer)) return;
    const Access borrowed = kernel.head->target;
    if (std::ranges::count(kernel.stores, borrowed, &Store::target) == 0) return;
    kernel.head->target.buffer = add_buffer(
        plan_.buffers, {.type = plan_.buffers[borrowed.buffer].type, .is_per_block = true});
    for (Step& step : kernel.formula.steps) {
      if (step.access == borrowed) step.access = kernel.head->target;
    }
  }

  /// The sums and what their matrices come from, with the columns ahead of the rows.
  std::optional<std::vector<Kernel>> slice_for_sums() const {
    std::vector<Kernel> slice;
    std::set<int> needed;
    for (std::size_t at = kernels_.size(); at-- > 0;) {
      Kernel kernel = kernels_[at];
      const int axis = column_axis(at);
      if (!is_sum(at)) sum_in_block(kernel);
      const auto is_needed = [&](const Access& target) {
        return is_matrix(plan_, target, axis) && needed.contains(target.buffer);
      };
      std::erase_if(kernel.stores, [&](const Store& store) { return !is_needed(store.target); });
      if (!is_sum(at)) {
        if (kernel.stores.empty() && !(kernel.head && is_needed(kernel.head->target))) continue;
        if (kernel.head && !(kernel.head->clears() && is_matrix(plan_, kernel.head->target, axis)))
          return std::nullopt;
      }
      kernel.prune();
      for (const Access* access : kernel.accesses()) {
        const bool is_sums_target = is_sum(at) && access == &kernel.head->target;
        if (access->buffer != no_buffer && !is_sums_target && !is_matrix(plan_, *access, axis) &&
            is_changed_from(at, *access))
          return std::nullopt;
      }
      note_loads(kernel, needed);
      move_axis_forward(kernel, axis, rows_);
      slice.insert(slice.begin(), std::move(kernel));
    }
    return slice;
  }

  bool sums_keep_apart(const std::vector<Kernel>& turned) const {
    std::map<int, std::vector<const Kernel*>> by_group;
    for (const Kernel& kernel : turned) {
      if (!kernel.head || is_per_block(kernel.head->target.buffer)) continue;
      std::vector<const Kernel*>& earlier = by_group[group_of(kernel.head->target)];
      const auto keeps_apart = [&](const Kernel* other) {
        return are_same_or_apart(*other, kernel);
      };
      if (!std::ranges::all_of(earlier, keeps_apart)) return false;
      earlier.push_back(&kernel);
    }
    return true;
  }

  /// They are laid out along the new rows.
  void give_own_matrices(Kernel& kernel, std::map<int, int>& fresh) {
    for (Access* access : kernel.accesses()) {
      if (!is_matrix(plan_, *access, static_cast<int>(rows_))) continue;
      std::int64_t size = 1;
      for (std::size_t axis = rows_ + 2; axis-- > 0;)
        access->strides[axis] = std::exchange(size, size * kernel.space[axis].extent);
      const auto [entry, is_new] = fresh.try_emplace(access->buffer);
      if (is_new)
        entry->second = add_buffer(plan_.buffers, {plan_.buffers[access->buffer].type, size});
      access->buffer = entry->second;
    }
    if (kernel.head) kernel.head->classify(kernel.space);
  }

  /// The other kernels, without what only the sums needed.
  std::vector<Kernel> slice_for_rest(const std::vector<Kernel>& turned) const {
    std::vector<Kernel> slice;
    std::set<int> needed;
    for (const Kernel& kernel : turned) note_loads(kernel, needed);
    const auto is_dead = [&](const Store& store) {
      return is_per_block(store.target.buffer) && !needed.contains(store.target.buffer);
    };
    for (std::size_t at = kernels_.size(); at-- > 0;) {
      Kernel kernel = kernels_[at];
      std::erase_if(kernel.stores, is_dead);
      if (is_sum(at) || (kernel.stores.empty() &&
                         (!kernel.head || std::ranges::all_of(kernel.head->parts(), is_dead))))
        continue;
      kernel.prune();
      note_loads(kernel, needed);
      slice.insert(slice.begin(), std::move(kernel));
    }
    return slice;
  }

  Plan& plan_;
  std::span<const Kernel> kernels_;
  std::size_t rows_;
  const Columns& columns_;
};

}  // namespace

std::optional<TurnedKernels> turn_sums_over_rows(Plan& plan, const Region& region) {
  const std::optional<Columns> columns = find_columns(plan, region);
  return columns ? Turner(plan, region, *columns).run() : std::nullopt;
}

}  // namespace weft::detail
