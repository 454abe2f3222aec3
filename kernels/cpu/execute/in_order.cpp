// Statements whose tiles are taken one after another: scatters, other writes that no faster way
// suits, and checks, which name the first index that fails. Scatters and checks keep row-major
// order.
#include "kernels/cpu/execute/executors.hpp"
#include "kernels/cpu/isa_parts.hpp"

#include <atomic>

namespace weft::detail::cpu {
namespace {

class InOrder : public Executor {
 public:
  std::size_t scratch_bytes() const override { return program_->scratch_bytes(); }

 protected:
  InOrder(const Plan& plan, Space space, Write write)
      : space_(std::move(space)), write_(std::move(write)) {
    AxisList axes = all_axes(space_);
    // Where the order is free, rows are as long as they can be.
    if (!write_.is<kind::Scatter>() && !write_.is<kind::Check>())
      std::ranges::stable_sort(axes, {}, [&](int axis) { return space_[axis].extent; });
    rearrange_axes(space_, write_.accesses(), axes);
    axes = all_axes(space_);
    const auto rank = static_cast<int>(axes.size());
    // Bounds leave a different part of each row.
    Tiling tiling{rank > 1 && write_.bounds.empty() ? rank - 2 : no_axis, rank - 1,
                  tile_capacity(write_.formula)};
    const auto [rows, columns] = shape_tiles(space_, tiling, false);
    // Only whole rows can share a tile without changing the order.
    grid_ = TileGrid(space_, axes, tiling, rank > 0 && columns < space_.back().extent ? 1 : rows,
                     columns);
    const int results[] = {write_.value, write_.index()};
    program_.emplace(
        plan, TileJob{write_.formula, {}, std::span(results, write_.index() == no_step ? 1 : 2)},
        tiling);
  }

  void prepare(const CallFrame& frame) {
    grid_.prepare(frame);
    program_->prepare(frame);
  }

  /// Computes what the bounds leave of each tile from `begin` up to `end`, and visits that.
  template <class Visit>
  void for_each_tile(const CallFrame& frame, std::byte* scratch, std::int64_t begin,
                     std::int64_t end, Visit visit) const {
    const auto compute = [&](const Tile& tile) {
      program_->run(frame, scratch, tile);
      visit(tile);
    };
    grid_.for_each(begin, end, [&](const Tile& tile) {
      if (write_.bounds.empty()) {
        compute(tile);
      } else if (Tile part = tile; clip(part)) {
        compute(part);
      }
    });
  }

  Space space_;
  Write write_;
  TileGrid grid_;
  std::optional<TileProgram> program_;

 private:
  /// False if nothing is left.
  bool clip(Tile& row) const {
    const int axis = program_->tiling().column_axis;
    return std::ranges::all_of(write_.bounds, [&](const Bound& bound) {
      const std::int64_t start = bound.position.at(row.point.data());
      if (axis == no_axis) return start >= 0 && start < bound.limit;
      const auto [begin, end] = bound.indices_inside(start, axis, row.columns);
      row.point[axis] += begin;
      row.columns = end - begin;
      return end > 0;
    });
  }
};

class Scatter final : public InOrder {
 public:
  Scatter(const Plan& plan, Kernel kernel)
      : InOrder(plan, std::move(kernel.space), std::move(kernel.head.value())),
        size_(size_of(write_.formula[write_.value].type)),
        store_(instruction_set().store(plan.buffers[write_.target.buffer].type)) {
    const Type type = write_.formula[write_.value].type;
    const Op* const fold = write_.fold();
    if (fold != nullptr) fold_ = tile_function(*fold, type);
    const bool adds = fold == op_of<ops::Add>();
    if (write_.index() != no_step && !has_runs() && (adds || fold == nullptr))
      by_elements_ = find_plain_scatter(plan.buffers[write_.target.buffer].type, adds);
    if (!write_.is<kind::Scatter>() && fold != nullptr && column_stride() == 0)
      fold_row_ = instruction_set().fold_each_row(fold - builtin_ops.data(), type);
  }

  void run(const CallFrame& frame) override {
    prepare(frame);
    const Memory& target = frame.memory[write_.target.buffer];
    std::byte* const scratch = frame.scratch(0);
    for_each_tile(frame, scratch, 0, grid_.count(), [&](const Tile& tile) {
      const TileLayout layout = layout_of(write_.target, program_->tiling(), tile);
      const auto* const values = static_cast<const std::byte*>(program_->result(scratch, 0));
      const auto* const indices =
          write_.index() != no_step ? static_cast<const std::int64_t*>(program_->result(scratch, 1))
                                    : nullptr;
      if (by_elements_ != nullptr)
        return by_elements_(target, layout, indices, write_.target.index_stride, values);
      for (std::int64_t row = 0; row < tile.rows; ++row) {
        const std::int64_t first = row * tile.columns;
        write_row(target, layout.offset + row * layout.row_stride, values + first * size_,
                  indices != nullptr ? indices + first : nullptr, tile.columns);
      }
    });
  }

  std::string describe() const override { return "scatter in order on 1 thread"; }

 private:
  std::int64_t column_stride() const {
    return stride_along(write_.target, program_->tiling().column_axis);
  }

  /// Whether enough neighbours can have one index for a call to each run to pay.
  bool has_runs() const {
    const Access* const indices = largest_load(space_, write_.formula, write_.index());
    return program_->tiling().width >= 16 && column_stride() == 1 &&
           (indices == nullptr || stride_along(*indices, program_->tiling().column_axis) == 0);
  }

  void write_row(const Memory& target, std::int64_t start, const std::byte* values,
                 const std::int64_t* indices, std::int64_t count) const {
    if (fold_row_ != nullptr) {
      Cell total;
      fold_row_(values, 1, count, 0, &total);
      return write_run(target, start, &total, 1);
    }
    const std::int64_t stride = column_stride();
    const auto index = [&](std::int64_t column) {
      return indices != nullptr ? indices[column] : 0;
    };
    // Neighbours with one index go together, as the rows of an embedding do.
    for (std::int64_t column = 0, run = 1; column < count; column += run) {
      for (run = 1; stride == 1 && column + run < count && index(column + run) == index(column);)
        ++run;
      write_run(target, start + column * stride + index(column) * write_.target.index_stride,
                values + column * size_, run);
    }
  }

  void write_run(const Memory& target, std::int64_t place, const void* values,
                 std::int64_t count) const {
    if (fold_ == nullptr) return store_(target, {place, 1, count, 0, 1}, values);
    void* const held = static_cast<std::byte*>(target.base) + place * size_;
    const void* const operands[] = {held, values};
    fold_(operands, held, count);
  }

  std::int64_t size_;
  StoreFunction store_;
  TileFunction fold_ = nullptr;
  ScatterFunction by_elements_ = nullptr;
  FoldFunction fold_row_ = nullptr;
};

class IndexCheck final : public InOrder {
 public:
  IndexCheck(const Plan& plan, const Statement& check, int threads)
      : InOrder(plan, check.space, check),
        check_(*check.as<kind::Check>()),
        threads_(threads_for(point_count(check.space), check.formula.size(), threads)) {}

  void run(const CallFrame& frame) override {
    prepare(frame);
    std::atomic<bool> fails = false;
    share_out(grid_.count(), threads_, [&](int thread, std::int64_t begin, std::int64_t end) {
      for_each_tile(frame, frame.scratch(thread), begin, end, [&](const Tile& tile) {
        const std::span all = indices(frame.scratch(thread), tile);
        if (!instruction_set().are_below(all.data(), std::ssize(all), check_.limit)) fails = true;
      });
    });
    if (!fails) return;
    for_each_tile(frame, frame.scratch(0), 0, grid_.count(), [&](const Tile& tile) {
      for (const std::int64_t index : indices(frame.scratch(0), tile)) check_.require(index);
    });
  }

  std::string describe() const override { return "index check"; }

 private:
  std::span<const std::int64_t> indices(const std::byte* scratch, const Tile& tile) const {
    return {static_cast<const std::int64_t*>(program_->result(scratch, 0)),
            static_cast<std::size_t>(tile.rows * tile.columns)};
  }

  const kind::Check& check_;
  int threads_;
};

}  // namespace

std::unique_ptr<Executor> make_scatter(const Plan& plan, Kernel kernel) {
  return std::make_unique<Scatter>(plan, std::move(kernel));
}

std::unique_ptr<Executor> make_check(const Plan& plan, const Statement& check, int threads) {
  return std::make_unique<IndexCheck>(plan, check, threads);
}

}  // namespace weft::detail::cpu
