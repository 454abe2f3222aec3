// Statements whose indices are data: scatters, which keep their order, and the checks before them.
#include "kernels/cpu/execute/executors.hpp"
#include "kernels/cpu/isa_parts.hpp"

#include <cstring>
#include <numeric>

namespace weft::detail::cpu {
namespace {

/// Computes a statement's tiles on one thread, in row-major order.
class InOrder : public Executor {
 public:
  std::size_t scratch_bytes() const override { return program_->scratch_bytes(); }

 protected:
  InOrder(const Plan& plan, Space space, Write write) : write_(std::move(write)) {
    std::vector<int> axes(space.size());
    std::iota(axes.begin(), axes.end(), 0);
    rearrange_axes(space, write_.accesses(), axes);
    axes.resize(space.size());
    const auto rank = static_cast<int>(axes.size());
    Tiling tiling{std::max(rank - 2, no_axis), rank - 1, tile_capacity(write_.formula)};
    const auto [rows, columns] = shape_tiles(space, tiling, false);
    // Only whole rows can share a tile without changing the order.
    grid_ = TileGrid(space, axes, tiling, rank > 0 && columns < space.back().extent ? 1 : rows,
                     columns);
    const int results[] = {write_.value, write_.index()};
    program_.emplace(
        plan, TileJob{write_.formula, {}, std::span(results, write_.index() == no_step ? 1 : 2)},
        tiling);
  }

  template <class Visit>
  void for_each_tile(const CallFrame& frame, Visit visit) {
    grid_.prepare(frame);
    program_->prepare(frame);
    Tile tile;
    tile.rows = tile.columns = 1;
    grid_.seek(0, tile);
    for (std::int64_t left = grid_.count(); left > 0; --left, grid_.step(tile)) {
      program_->run(frame, frame.scratch(0), tile);
      visit(tile);
    }
  }

  Write write_;
  TileGrid grid_;
  std::optional<TileProgram> program_;
};

class Scatter final : public InOrder {
 public:
  Scatter(const Plan& plan, Kernel kernel)
      : InOrder(plan, std::move(kernel.space), std::move(kernel.head.value())),
        size_(size_of(write_.formula[write_.value].type)),
        store_(instruction_set().store(plan.buffers[write_.target.buffer].type)),
        fold_(write_.fold() != nullptr
                  ? tile_function(*write_.fold(), write_.formula[write_.value].type)
                  : nullptr) {
    const bool adds = write_.fold() == op_of<ops::Add>();
    if (!has_runs() && (adds || fold_ == nullptr))
      by_elements_ = find_plain_scatter(plan.buffers[write_.target.buffer].type, adds);
  }

  void run(const CallFrame& frame) override {
    const Memory& target = frame.memory[write_.target.buffer];
    for_each_tile(frame, [&](const Tile& tile) {
      const TileLayout layout = layout_of(write_.target, program_->tiling(), tile);
      const auto* values = static_cast<const std::byte*>(program_->result(frame.scratch(0), 0));
      const auto* indices = static_cast<const std::int64_t*>(program_->result(frame.scratch(0), 1));
      if (by_elements_ != nullptr)
        return by_elements_(target, layout, indices, write_.target.index_stride, values);
      for (std::int64_t row = 0; row < tile.rows; ++row, indices += tile.columns) {
        // Neighbours with one index go together, as the rows of an embedding do.
        for (std::int64_t column = 0, run = 1; column < tile.columns;
             column += run, values += run * size_) {
          for (run = 1; layout.column_stride == 1 && column + run < tile.columns &&
                        indices[column + run] == indices[column];)
            ++run;
          write_run(target,
                    layout.offset + row * layout.row_stride + column * layout.column_stride +
                        indices[column] * write_.target.index_stride,
                    values, run);
        }
      }
    });
  }

  std::string describe() const override { return "scatter in order on 1 thread"; }

 private:
  /// Whether enough neighbours can have one index for a call to each run to pay.
  bool has_runs() const {
    const Tiling& tiling = program_->tiling();
    return tiling.width >= 16 && stride_along(write_.target, tiling.column_axis) == 1 &&
           std::abs(write_.target.index_stride) > 1;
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
  TileFunction fold_;
  ScatterFunction by_elements_ = nullptr;
};

class IndexCheck final : public InOrder {
 public:
  IndexCheck(const Plan& plan, const Statement& check)
      : InOrder(plan, check.space, check), check_(*check.as<kind::Check>()) {}

  void run(const CallFrame& frame) override {
    for_each_tile(frame, [&](const Tile& tile) {
      const auto* indices = static_cast<const std::int64_t*>(program_->result(frame.scratch(0), 0));
      // An index that is negative, or whose distance from the last is, sets the top bit.
      const std::span all(indices, tile.rows * tile.columns);
      const auto last = static_cast<std::uint64_t>(check_.limit - 1);
      std::uint64_t signs = 0;
      for (const std::int64_t index : all)
        signs |= static_cast<std::uint64_t>(index) | (last - index);
      if (static_cast<std::int64_t>(signs) >= 0) return;
      for (const std::int64_t index : all) check_.require(index);
    });
  }

  std::string describe() const override { return "index check"; }

 private:
  const kind::Check& check_;
};

}  // namespace

std::unique_ptr<Executor> make_scatter(const Plan& plan, Kernel kernel) {
  return std::make_unique<Scatter>(plan, std::move(kernel));
}

std::unique_ptr<Executor> make_check(const Plan& plan, const Statement& check) {
  return std::make_unique<IndexCheck>(plan, check);
}

}  // namespace weft::detail::cpu
