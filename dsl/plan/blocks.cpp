#include "dsl/plan/blocks.hpp"
#include <weft/expr/functions.hpp>
#include <weft/expr/operators.hpp>
#include "dsl/plan/axes.hpp"
#include "dsl/plan/block_shapes.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

class BlockCutter {
 public:
  BlockCutter(const Plan& plan, const Region& region)
      : plan_(plan), region_(region), axes_(region) {}

  void add(Kernel kernel, const Columns::Use& use) {
    const bool sums_rows = kernel.folds_along(region_.row_axis);
    if (sums_rows && region_.groups > 1) summed_in_parts_.push_back(kernel.head->target.buffer);
    // One block that sees every column can start its own sum.
    if (sums_rows && (region_.rows.blocks() > 1 || region_.columns))
      start(Stage::each_task, kernel);
    if (use.axis != Columns::none && region_.columns->blocks() > 1 &&
        kernel.folds_along(use.axis)) {
      start(Stage::before_columns, kernel);
      if (!kernel.stores.empty()) cut(Stage::after_columns, kernel.split_off_stores());
    }
    if (use.finds_maximum) follow_maximum(kernel);
    if (use.is_rescaled) rescale(kernel);
    cut(use.stage, std::move(kernel), use.axis);
  }

  std::vector<BlockKernel> release() {
    std::ranges::stable_sort(done_, {}, &BlockKernel::stage);
    return std::move(done_);
  }

 private:
  /// One element for each row of the block.
  Access for_each_row(int buffer, const Kernel& kernel) const {
    Access access{buffer, 0, Strides(kernel.space.size(), 0)};
    access.strides[region_.row_axis] = 1;
    return access;
  }

  /// Clears a fold's target ahead of the blocks that fold into it.
  void start(Stage stage, Kernel& kernel) {
    Write& head = *kernel.head;
    if (!head.clears()) return;
    const Type type = head.formula[head.value].type;
    Formula formula;
    const int neutral = formula.constant(neutral_of(*head.fold(), type), type);
    cut(stage, pointwise_kernel(kernel.store_space(), formula, {{head.target, neutral}}));
    head.fold_by(head.fold());
    head.classify(kernel.space);
  }

  /// After each block, notes by what factor the new maximum shrinks the sums so far.
  void follow_maximum(Kernel& kernel) {
    const Type type = kernel.head->formula[kernel.head->value].type;
    const Access shifts = for_each_row(region_.columns->shifts, kernel);
    Formula& formula = kernel.formula;
    const Term shift = finite_shift(formula, formula.load(kernel.head->target, type));
    const Store keep_shift{shifts, Formula::step_in(shift)};
    cut(Stage::before_columns, pointwise_kernel(kernel.store_space(), formula, {keep_shift}));
    const Term factor = exp(formula.term(formula.load(shifts, type)) - shift);
    kernel.stores = {{for_each_row(region_.columns->factors, kernel), Formula::step_in(factor)},
                     keep_shift};
  }

  void rescale(const Kernel& sum) {
    const Access& target = sum.head->target;
    const Type type = plan_.buffers[target.buffer].type;
    Formula formula;
    const int sums = formula.load(target, type),
              factors = formula.load(for_each_row(region_.columns->factors, sum), type);
    const int scaled = formula.apply<ops::Mul>({sums, factors});
    cut(Stage::each_block, pointwise_kernel(sum.store_space(), formula, {{target, scaled}}));
  }

  void cut(Stage stage, Kernel kernel, int column_axis = Columns::none) {
    const BlockedAxis& rows = region_.rows;
    const bool has_columns = column_axis != Columns::none;
    const std::size_t added = axes_.count - axes_.group, row_axis = axes_.count;
    if (has_columns) kernel.space[column_axis] = {region_.columns->block, region_.columns->cell};
    if (stage != Stage::each_task) kernel.space[region_.row_axis] = {rows.block, rows.cell};
    insert_axis(kernel, axes_.group, {region_.groups});
    insert_axis(kernel, axes_.turn, {stage == Stage::each_task ? 1 : region_.turns()});
    insert_axis(kernel, axes_.column_block, {has_columns ? region_.columns->blocks() : 1});
    for (std::size_t axis = 0; axis < axes_.group; ++axis) kernel.space[axis].length = no_buffer;

    for (Access* access : kernel.accesses()) {
      Strides& strides = access->strides;
      if (access->buffer != no_buffer && plan_.buffers[access->buffer].is_per_block) {
        std::fill_n(strides.begin(), axes_.count, 0);
        strides[row_axis] = plan_.buffers[access->buffer].size / rows.block;
        continue;
      }
      strides[axes_.group] = strides[row_axis] * rows.block;
      strides[axes_.turn] = strides[axes_.group] * region_.groups;
      if (has_columns)
        strides[axes_.column_block] = strides[column_axis + added] * region_.columns->block;
      if (std::ranges::count(summed_in_parts_, access->buffer) > 0)
        strides[axes_.group] = plan_.buffers[access->buffer].size / region_.groups;
    }
    done_.push_back({stage, std::move(kernel)});
  }

  const Plan& plan_;
  const Region& region_;
  BlockAxes axes_;
  std::vector<int> summed_in_parts_;
  std::vector<BlockKernel> done_;
};

}  // namespace

std::vector<BlockKernel> cut_into_blocks(const Plan& plan, const Region& region) {
  BlockCutter cutter(plan, region);
  for (std::size_t at = 0; const Kernel& kernel : plan.kernels_of(region))
    cutter.add(kernel, region.columns ? region.columns->uses[at++] : Columns::Use());
  return cutter.release();
}

}  // namespace weft::detail
