// Running folds: each task takes some lines from their start to their end, a tile at a time.
#include "dsl/core/numbers.hpp"
#include "kernels/cpu/execute/executors.hpp"
#include "kernels/cpu/isa_parts.hpp"

#include <fmt/format.h>

namespace weft::detail::cpu {
namespace {

class Scan final : public Executor {
 public:
  Scan(const Plan& plan, Kernel kernel, int threads)
      : threads_(threads_for(point_count(kernel.space), kernel.head->formula.size() + 4, threads)) {
    Write& head = *kernel.head;
    rearrange_axes(kernel.space, head.accesses(), stride_order(head.target));
    const kind::Scan& scan = *head.as<kind::Scan>();
    const auto axis = static_cast<int>(scan.axis());
    target_ = head.target;
    const bool transposes = choose_axes(kernel.space, head, axis);
    const std::int64_t width = kernel.space[tiling_.column_axis].extent;
    const bool side_by_side = !along_rows_ && width >= least_side_by_side;
    // Lines that go side by side give the same sums however they are shared out.
    Space cut = kernel.space;
    if (side_by_side)
      cut[tiling_.column_axis].extent = std::min(width, round_up(divide_up(width, threads_), 256));
    std::tie(rows_, columns_) = shape_tiles(cut, tiling_, transposes);

    AxisList others = all_axes(kernel.space);
    std::erase(others, axis);
    lines_ = TileGrid(kernel.space, others, tiling_, rows_, columns_);
    steps_ = TileGrid(kernel.space, {axis}, tiling_, rows_, columns_);
    program_.emplace(plan, TileJob{head.formula, {}, {&head.value, 1}}, tiling_);
    const Type type = head.formula[head.value].type;
    size_ = size_of(type);
    scan_ = find_plain_scan(scan.fold - builtin_ops.data(), type, side_by_side);
    store_ = instruction_set().store(type);
  }

  void run(const CallFrame& frame) override {
    lines_.prepare(frame);
    program_->prepare(frame);
    lines_.share(threads_, [&](int thread, Tile& tile) {
      steps_.seek(0, tile);
      for (std::int64_t done = 0; done < steps_.count(); ++done, steps_.step(tile))
        scan_tile(frame, frame.scratch(thread), tile, done == 0);
    });
  }

  /// The program's, then a tile of results, and then the carries.
  std::size_t scratch_bytes() const override {
    return program_->scratch_bytes() + 3 * tile_bytes();
  }

  std::string describe() const override {
    return fmt::format("scan in tiles of {}×{} on {}", rows_, columns_,
                       counted(threads_, "thread"));
  }

 private:
  static constexpr std::int64_t least_side_by_side = 8;

  /// One of a tile's axes is the scan's. True if a load is transposed in it.
  bool choose_axes(const Space& space, Write& head, int axis) {
    const auto [usual, transposes] = choose_tiling(space, head.accesses());
    along_rows_ = axis == usual.column_axis;
    tiling_ = {along_rows_ ? usual.row_axis : axis, usual.column_axis, tile_capacity(head.formula)};
    // Where the finest axis has few lines, a longer one is worth its stride.
    const int coarser = usual.column_axis - 1;
    if (!along_rows_ && coarser != axis && space.back().extent < least_side_by_side &&
        space[coarser].extent > space.back().extent)
      tiling_.column_axis = coarser;
    return transposes && tiling_.row_axis == usual.row_axis;
  }

  std::size_t tile_bytes() const { return in_cache_lines(tiling_.capacity * size_); }

  void scan_tile(const CallFrame& frame, std::byte* scratch, const Tile& tile, bool starts) const {
    program_->run(frame, scratch, tile);
    const Memory& target = frame.memory[target_.buffer];
    const TileLayout layout = layout_of(target_, tiling_, tile);
    std::byte* const room = scratch + program_->scratch_bytes();
    const ScanLines lines = along_rows_
                                ? ScanLines{tile.rows, tile.columns, tile.columns, 1, starts}
                                : ScanLines{tile.columns, tile.rows, 1, tile.columns, starts};
    const bool is_direct = is_one_run(layout);
    scan_(program_->result(scratch, 0),
          is_direct ? static_cast<std::byte*>(target.base) + layout.offset * size_ : room, lines,
          room + tile_bytes());
    if (!is_direct) store_(target, layout, room);
  }

  int threads_;
  Access target_;
  bool along_rows_ = true;
  Tiling tiling_;
  std::int64_t rows_ = 1, columns_ = 1, size_ = 0;
  TileGrid lines_, steps_;
  std::optional<TileProgram> program_;
  ScanFunction scan_ = nullptr;
  StoreFunction store_ = nullptr;
};

}  // namespace

std::unique_ptr<Executor> make_scan(const Plan& plan, Kernel kernel, int threads) {
  return std::make_unique<Scan>(plan, std::move(kernel), threads);
}

}  // namespace weft::detail::cpu
