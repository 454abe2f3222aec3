// Runs a region: each thread takes whole tasks through all of its kernels.
#include "dsl/core/numbers.hpp"
#include "dsl/plan/visibility.hpp"
#include "kernels/cpu/execute/block_views.hpp"
#include "kernels/cpu/execute/executors.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <numeric>
#include <set>

namespace weft::detail::cpu {
namespace {

class RegionExecutor final : public Executor {
 public:
  RegionExecutor(const Plan& plan, const Region& region, int threads)
      : region_(region),
        axes_(region),
        views_(plan, region),
        frame_(plan.kernels[region.first].space),
        columns_(region.column_axis()),
        sums_rows_(!views_.kernels(Stage::each_task, {}).empty()),
        tasks_(region.groups) {
    for (std::size_t axis = 0; axis < region.row_axis; ++axis) tasks_ *= frame_[axis].extent;
    if (region.columns && region.columns->follows_positions) {
      mask_.emplace(plan, region);
      visible_in_call_.resize(region.rows.blocks());
    }
    // Executors keep state for a call, so each thread has its own.
    lanes_.resize(std::min<std::int64_t>(threads, tasks_));
    for (const auto& [stage, extents] : list_variants()) {
      const std::vector<Kernel> kernels = views_.kernels(stage, extents);
      for (Lane& lane : lanes_) lane.variants[{stage, extents}] = make_executors(kernels);
    }
    for (Lane& lane : lanes_) lane.memory.resize(views_.views().size());
    block_bytes_ = views_.place_block_buffers(places_);
  }

  void run(const CallFrame& frame) override {
    if (mask_) read_mask(*mask_, frame);
    // A group with no rows must still clear its part of a sum.
    const std::int64_t blocks = divide_up(frame.extent(region_.rows.whole), region_.rows.block),
                       groups = sums_rows_ ? region_.groups : std::min(region_.groups, blocks);
    std::int64_t tasks = groups;
    for (std::size_t axis = 0; axis < region_.row_axis; ++axis) tasks *= frame.extent(frame_[axis]);
    share_out(tasks, static_cast<int>(lanes_.size()),
              [&](int thread, std::int64_t begin, std::int64_t end) {
                for (std::int64_t task = begin; task < end; ++task)
                  Task(*this, frame, thread).run(task / groups, task % groups);
              });
  }

  std::size_t scratch_bytes() const override { return kernel_bytes_ + block_bytes_; }

  std::int64_t held_bytes() const override {
    std::int64_t of_a_lane = 0;
    for (const auto& [variant, executors] : lanes_[0].variants)
      of_a_lane += bytes_held_by(executors);
    // The blocks' own kernels take about as much as one more lane.
    return of_a_lane * (std::ssize(lanes_) + 1);
  }

  std::string describe() const override {
    const auto& variants = lanes_[0].variants;
    std::vector<std::string> parts;
    for (auto at = variants.begin(); at != variants.end(); ++at) {
      // The last of each stage is for the largest blocks.
      if (std::next(at) != variants.end() && std::next(at)->first.first == at->first.first)
        continue;
      for (const auto& executor : at->second) parts.push_back(executor->describe());
    }
    return fmt::format("{} on {}, in {}:\n      {}", counted(tasks_, "task"),
                       counted(std::ssize(lanes_), "thread"), detail::describe(region_),
                       fmt::join(parts, "\n      "));
  }

 private:
  /// Kernels are faster for extents that they know, so each shape of block has its own.
  using Variant = std::pair<Stage, BlockViews::Extents>;

  struct Lane {
    std::map<Variant, Executors> variants;
    std::vector<Memory> memory;
  };

  class Task {
   public:
    Task(RegionExecutor& executor, const CallFrame& frame, int thread)
        : executor_(executor),
          region_(executor.region_),
          axes_(executor.axes_),
          frame_(frame),
          lane_(executor.lanes_[thread]),
          scratch_(frame.scratch(thread)) {
      for (const auto& [view, place] : executor.places_) {
        lane_.memory[view] = {scratch_ + executor.kernel_bytes_ + place,
                              executor.views_.plan().buffers[view].quantisation};
      }
    }

    void run(std::int64_t outer, std::int64_t group) {
      for (std::size_t axis = region_.row_axis; axis-- > 0;) {
        const std::int64_t extent = frame_.extent(executor_.frame_[axis]);
        point_[axis] = std::exchange(outer, outer / extent) % extent;
      }
      point_[axes_.group] = group;
      point_[axes_.turn] = point_[axes_.column_block] = 0;
      if (executor_.sums_rows_) {
        move_views();
        run_stage(Stage::each_task, 0, 0);
      }
      const std::int64_t rows = frame_.extent(region_.rows.whole), step = region_.rows.block;
      for (std::int64_t block = group; block * step < rows; block += region_.groups) {
        run_rows(std::min(step, rows - block * step),
                 executor_.mask_ ? executor_.visible_in_call_[block] : region_.visible_in(block));
        ++point_[axes_.turn];
      }
    }

   private:
    void run_rows(std::int64_t rows, ColumnRange visible) {
      const BlockedAxis& columns = executor_.columns_;
      const std::int64_t end = std::min(visible.end, frame_.extent(columns.whole));
      // A run-time length may leave none that are visible, and a kernel needs one.
      const std::int64_t begin = std::min(visible.begin, end - 1);
      for (std::int64_t column = begin; column < end; column += columns.block) {
        point_[axes_.column_block] = column;
        move_views();
        if (column == begin && columns.blocks() > 1) run_stage(Stage::before_columns, rows, 0);
        run_stage(Stage::each_block, rows, std::min(columns.block, end - column));
      }
      if (columns.blocks() > 1) run_stage(Stage::after_columns, rows, 0);
    }

    std::int64_t& cell(int view) { return *static_cast<std::int64_t*>(lane_.memory[view].base); }

    void move_views() {
      for (int at = 0; const BlockViews::View& view : executor_.views_.views()) {
        const std::int64_t offset = std::inner_product(view.steps.begin(), view.steps.end(),
                                                       point_.begin(), std::int64_t{0});
        const Buffer& buffer = executor_.views_.plan().buffers[at];
        if (view.buffer == no_buffer) {
          cell(at) = offset;
        } else if (!buffer.is_per_block) {
          const Memory& whole = frame_.memory[view.buffer];
          lane_.memory[at] = {static_cast<std::byte*>(whole.base) + offset * size_of(buffer.type),
                              whole.quantisation};
        }
        ++at;
      }
    }

    void run_stage(Stage stage, std::int64_t rows, std::int64_t columns) {
      auto variant = lane_.variants.find({stage, std::pair(rows, columns)});
      if (variant == lane_.variants.end()) {
        variant = lane_.variants.find({stage, {}});
        cell(BlockViews::rows_cell) = rows;
        cell(BlockViews::columns_cell) = columns;
      }
      for (const auto& executor : variant->second)
        executor->run({lane_.memory.data(), scratch_, 0});
    }

    const RegionExecutor& executor_;
    const Region& region_;
    const BlockAxes& axes_;
    const CallFrame& frame_;
    Lane& lane_;
    std::byte* scratch_;
    /// Along the leading axes, but with the first column for the block of columns.
    std::array<std::int64_t, max_loop_depth + 3> point_;
  };

  void read_mask(MaskReader& mask, const CallFrame& frame) {
    const std::int64_t rows = frame.extent(region_.rows.whole), step = region_.rows.block,
                       columns = frame.extent(columns_.whole);
    for (std::int64_t row = 0; row < rows; row += step) {
      const ColumnRange own{row, std::min(row + step, rows)};
      // Reading it takes a few microseconds, which a token or two wouldn't repay.
      constexpr std::int64_t few_rows = 4;
      visible_in_call_[row / step] = own.end - own.begin <= few_rows
                                         ? ColumnRange{0, columns}
                                         : mask.visible_in_call(own, columns, frame.memory);
    }
  }

  /// Those of the blocks at the full extents, and one that serves any run-time lengths.
  std::set<Variant> list_variants() const {
    std::set<Variant> variants{{Stage::each_task, {}}};
    const BlockedAxis& rows = region_.rows;
    const auto add = [&](std::int64_t height, std::int64_t width) {
      const auto extents = [&](std::int64_t columns) {
        return height > 0 ? BlockViews::Extents({height, columns}) : std::nullopt;
      };
      variants.insert({{Stage::before_columns, extents(0)},
                       {Stage::each_block, extents(width)},
                       {Stage::after_columns, extents(0)}});
    };
    if (rows.whole.length != no_buffer || columns_.whole.length != no_buffer || mask_) add(0, 0);
    const bool has_mask = region_.columns && !region_.columns->visible.empty();
    // A lone block of columns is full only when a length is at its capacity, as a cache seldom is.
    if (columns_.whole.length != no_buffer && columns_.blocks() == 1 && !has_mask) return variants;
    for (std::int64_t block = 0; block < rows.blocks(); ++block) {
      // Without a mask, only the last block can differ from the first.
      if (block == 1 && !has_mask) block = rows.blocks() - 1;
      const std::int64_t height = std::min(rows.block, rows.whole.extent - block * rows.block);
      const auto [begin, end] = region_.visible_in(block);
      add(height, std::min(end - begin, columns_.block));
      add(height, (end - begin - 1) % columns_.block + 1);
    }
    return variants;
  }

  Executors make_executors(const std::vector<Kernel>& kernels) {
    Executors made;
    for (const Kernel& kernel : kernels) {
      made.push_back(make_executor(views_.plan(), kernel, 1));
      kernel_bytes_ = std::max(kernel_bytes_, in_cache_lines(made.back()->scratch_bytes()));
    }
    return made;
  }

  const Region& region_;
  BlockAxes axes_;
  BlockViews views_;
  const Space& frame_;
  BlockedAxis columns_;
  /// Only if the mask follows positions: its reader, and what that found for each block of rows.
  std::optional<MaskReader> mask_;
  std::vector<ColumnRange> visible_in_call_;
  bool sums_rows_;
  std::int64_t tasks_;
  std::vector<Lane> lanes_;
  /// Where each view that is a thread's own lies, after the kernels' scratch.
  std::map<int, std::int64_t> places_;
  std::int64_t kernel_bytes_ = 0, block_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Executor> make_region(const Plan& plan, const Region& region, int threads) {
  return std::make_unique<RegionExecutor>(plan, region, threads);
}

}  // namespace weft::detail::cpu
