// Finds the columns of a region's matrices, and whether its kernels can take them a block at a
// time. They can if nothing that has columns waits for a whole row, but for exponentials that wait
// for a maximum: those make do with the maximum so far.
#include "dsl/plan/block_shapes.hpp"
#include "dsl/plan/traffic.hpp"

#include <algorithm>
#include <set>

namespace weft::detail {
namespace {

/// The one axis after the rows that an access moves along, if it does so from 0 by steps of 1.
int sole_inner_axis(const Space& space, const Access& access, std::size_t row_axis) {
  int found = Columns::none;
  for (std::size_t axis = row_axis + 1; axis < space.size(); ++axis) {
    if (access.strides[axis] == 0 || space[axis].extent == 1) continue;
    if (found != Columns::none || access.strides[axis] != 1) return Columns::none;
    found = static_cast<int>(axis);
  }
  return access.offset == 0 ? found : Columns::none;
}

int largest_block_buffer(const Plan& plan, const Region& region) {
  int largest = no_buffer;
  for (const Kernel& kernel : plan.kernels_of(region)) {
    for (const Access* access : kernel.accesses()) {
      const int buffer = access->buffer;
      if (buffer != no_buffer && plan.buffers[buffer].is_per_block &&
          (largest == no_buffer || plan.buffers[buffer].size > plan.buffers[largest].size))
        largest = buffer;
    }
  }
  return largest;
}

class Stager {
 public:
  Stager(const Plan& plan, const Region& region) : plan_(plan), region_(region) {}

  /// False if the kernel can't be given a stage.
  bool add(Kernel kernel, Columns::Use& use) {
    if (use.axis == Columns::none) {
      const Traffic traffic(plan_, kernel);
      const bool waits =
          body_.must_keep_order_with(traffic) || after_.must_keep_order_with(traffic);
      use.stage = waits ? Stage::after_columns : Stage::before_columns;
      if (waits) after_.add(traffic);
      return true;
    }
    const bool is_carried = kernel.folds_along(use.axis);
    if (is_carried && kernel.head->is<kind::Tuples>()) return false;
    const Traffic finish = is_carried ? Traffic(plan_, kernel.split_off_stores()) : Traffic();

    // What passes from one kernel to another within a block needs no more order than they have.
    Traffic across(plan_, kernel);
    for (const Access* access : kernel.accesses()) {
      if (is_matrix(plan_, *access, use.axis)) across.ignore(access->buffer);
    }
    if (is_carried && is_running_maximum(kernel)) {
      maximum_ = kernel.head->target.buffer;
      use.finds_maximum = true;
    } else if (depends_on_maximum(kernel)) {
      use.is_rescaled = is_carried && kernel.head->clears() &&
                        kernel.head->fold() == op_of<ops::Add>() && !reads_maximum(kernel);
      if (!use.is_rescaled && !only_stores_shifted_values(kernel, use.axis)) return false;
      across.ignore(maximum_);
    }
    if (body_.must_keep_order_with(across) || after_.must_keep_order_with(across)) return false;
    body_.add(across);
    after_.add(finish);
    return true;
  }

 private:
  bool is_shifted(int buffer) const { return plan_.buffers[buffer].shifted_by == maximum_; }

  bool is_running_maximum(const Kernel& kernel) const {
    const Access& target = kernel.head->target;
    const auto shifts_a_store = [&](const Kernel& other) {
      return std::ranges::any_of(other.stores, [&](const Store& store) {
        return plan_.buffers[store.target.buffer].shifted_by == target.buffer;
      });
    };
    const auto inner = std::span(target.strides).subspan(region_.row_axis + 1);
    return maximum_ == no_buffer && std::ranges::none_of(inner, std::identity()) &&
           std::ranges::any_of(plan_.kernels_of(region_), shifts_a_store);
  }

  bool depends_on_maximum(const Kernel& kernel) const {
    return maximum_ != no_buffer && std::ranges::any_of(kernel.accesses(), [&](const Access* each) {
             return each->buffer != no_buffer &&
                    (each->buffer == maximum_ || is_shifted(each->buffer));
           });
  }

  bool reads_maximum(const Kernel& kernel) const {
    return std::ranges::count(kernel.accesses(), maximum_, &Access::buffer) > 0;
  }

  bool only_stores_shifted_values(const Kernel& kernel, int axis) const {
    return !kernel.head && std::ranges::all_of(kernel.stores, [&](const Store& store) {
      return is_shifted(store.target.buffer) && is_matrix(plan_, store.target, axis);
    });
  }

  const Plan& plan_;
  const Region& region_;
  Traffic body_, after_;
  int maximum_ = no_buffer;
};

}  // namespace

std::optional<Columns> find_columns(const Plan& plan, const Region& region) {
  const int largest = largest_block_buffer(plan, region);
  if (largest == no_buffer) return std::nullopt;
  const std::span<const Kernel> kernels = plan.kernels_of(region);
  Columns columns;
  columns.uses.resize(kernels.size());
  std::optional<SpaceAxis> whole;
  // A matrix gives a kernel its columns, and whatever else moves along those is a matrix too.
  std::set<int> matrices{largest};
  for (std::size_t known = 0; known < matrices.size();) {
    known = matrices.size();
    for (std::size_t at = 0; at < kernels.size(); ++at) {
      const Space& space = kernels[at].space;
      int& own = columns.uses[at].axis;
      for (const Access* access : kernels[at].accesses()) {
        if (!matrices.contains(access->buffer)) continue;
        const int axis = sole_inner_axis(space, *access, region.row_axis);
        if (axis == Columns::none || (own != Columns::none && own != axis) ||
            whole.value_or(space[axis]) != space[axis])
          return std::nullopt;
        own = axis;
        whole = space[axis];
      }
      for (const Access* access : kernels[at].accesses()) {
        if (is_matrix(plan, *access, own)) matrices.insert(access->buffer);
      }
    }
  }
  columns.whole = *whole;
  columns.block = whole->extent;
  return columns;
}

std::optional<std::vector<Columns::Use>> stage_kernels(const Plan& plan, const Region& region) {
  std::vector<Columns::Use> uses = region.columns->uses;
  Stager stager(plan, region);
  for (std::size_t at = 0; at < uses.size(); ++at) {
    if (!stager.add(plan.kernels_of(region)[at], uses[at])) return std::nullopt;
  }
  return uses;
}

}  // namespace weft::detail
