// A kernel that only moves elements: they go as words, from memory to memory.
#include "dsl/core/numbers.hpp"
#include "kernels/cpu/execute/executors.hpp"

#include <fmt/format.h>

#include <bit>

namespace weft::detail::cpu {
namespace {

constexpr std::int64_t widest_word = 16;

/// Its accesses count bytes.
class Copy final : public Executor {
 public:
  Copy(Space space, Access from, Access to, const Buffer& target, int threads)
      : from_(std::move(from)),
        to_(std::move(to)),
        size_(size_of(target.type)),
        streams_(target.bypasses_cache),
        threads_(threads_for(point_count(space) * static_cast<double>(size_) / 4, 2, threads)) {
    const std::array accesses{&from_, &to_};
    for (Access* access : accesses) {
      access->offset *= size_;
      for (std::int64_t& stride : access->strides) stride *= size_;
    }
    rearrange_axes(space, accesses, stride_order(to_));
    widen_words(space);
    choose_tiles(space);
    grid_ = TileGrid(space, all_axes(space), tiling_, rows_, columns_);
    words_ = &instruction_set().words(size_);
  }

  void run(const CallFrame& frame) override {
    grid_.prepare(frame);
    grid_.share(threads_, [&](int thread, const Tile& tile) {
      copy_tile(frame, frame.scratch(thread), tile);
    });
  }

  std::size_t scratch_bytes() const override { return is_staged_ ? rows_ * columns_ * size_ : 0; }
  std::int64_t held_bytes() const override { return sizeof(Copy) + moves_.size() * sizeof(Move); }

  std::string describe() const override {
    return fmt::format("copy in tiles of {}×{} on {}{}", rows_,
                       moves_.empty() ? columns_ : std::ssize(moves_), counted(threads_, "thread"),
                       streams_ ? ", storing past the caches" : "");
  }

 private:
  /// A short row that is dense on both sides moves as one word.
  void widen_words(Space& space) {
    if (space.empty() || space.back().length != no_buffer || from_.strides.back() != size_ ||
        to_.strides.back() != size_)
      return;
    const std::int64_t bytes = space.back().extent * size_;
    if (bytes > widest_word || !std::has_single_bit(static_cast<std::uint64_t>(bytes))) return;
    size_ = bytes;
    space.pop_back();
    from_.strides.pop_back();
    to_.strides.pop_back();
  }

  void choose_tiles(Space& space) {
    constexpr std::int64_t tile_bytes = 16 << 10, least_elements = 64;
    const auto [tiling, transposes] = choose_tiling(space, std::array{&from_, &to_});
    tiling_ = tiling;
    const auto extent = [&](int axis) { return axis == no_axis ? 1 : space[axis].extent; };
    if (space.size() > 2 && extent(tiling.row_axis) * extent(tiling.column_axis) < least_elements)
      list_moves(space);
    const std::int64_t height = extent(tiling_.row_axis), width = extent(tiling_.column_axis),
                       capacity =
                           tile_bytes / size_ / std::max<std::int64_t>(std::ssize(moves_), 1);
    // A transposed tile takes whole cache lines of the source, and several if its elements are
    // wide.
    const std::int64_t run = std::max<std::int64_t>(cache_line_bytes / size_, 32),
                       least_rows = transposes ? std::min(height, run) : 1;
    columns_ = std::clamp<std::int64_t>(capacity / least_rows, 1, width);
    rows_ = std::clamp<std::int64_t>(capacity / columns_, 1, height);
    // Lines that lie far apart share few sets of the cache, and would evict each other half
    // written.
    constexpr std::int64_t cache_ways = 8, far_bytes = 256;
    is_staged_ =
        transposes && moves_.empty() && rows_ > cache_ways &&
        std::abs(stride_along(to_, tiling_.row_axis)) > std::max(columns_ * size_, far_bytes);
  }

  /// Where axes are short, a list has every point of the finest few on either side. Those axes
  /// leave the space, and a tile is the list's copies along one more.
  void list_moves(Space& space) {
    constexpr std::int64_t most_moves = 256;
    const std::vector<int> orders[] = {stride_order(to_), stride_order(from_)};
    moves_ = {{0, 0}};
    for (std::size_t turn = 0; turn < 2 * space.size(); ++turn) {
      const int axis = orders[turn % 2][space.size() - 1 - turn / 2];
      const auto count = std::ssize(moves_);
      if (space[axis].length != no_buffer || space[axis].extent > most_moves / count) continue;
      for (std::int64_t at = count; at < count * space[axis].extent; ++at) {
        const Move before = moves_[at - count];
        moves_.push_back({before.from + from_.strides[axis], before.to + to_.strides[axis]});
      }
      space[axis].extent = 1;
    }
    std::ranges::sort(moves_, {}, &Move::to);
    tiling_ = {};
    for (int axis = 0; axis < std::ssize(space); ++axis) {
      if (space[axis].extent > 1) tiling_.row_axis = axis;
    }
  }

  void copy_tile(const CallFrame& frame, std::byte* scratch, const Tile& tile) const {
    const TileLayout source = layout_of(from_, tiling_, tile),
                     target = layout_of(to_, tiling_, tile);
    const auto* const from =
        static_cast<const std::byte*>(frame.memory[from_.buffer].base) + source.offset;
    auto* const to = static_cast<std::byte*>(frame.memory[to_.buffer].base) + target.offset;
    const TileCopy both{
        tile.rows,         tile.columns,         source.row_stride, source.column_stride,
        target.row_stride, target.column_stride, streams_};
    if (!moves_.empty())
      return words_->copy_listed(from, to, both, moves_.data(), std::ssize(moves_));
    if (!is_staged_) return words_->copy(from, to, both);
    const std::int64_t row_bytes = tile.columns * size_;
    words_->copy(from, scratch,
                 {tile.rows, tile.columns, both.from_row, both.from_column, row_bytes, size_});
    words_->copy(
        scratch, to,
        {tile.rows, tile.columns, row_bytes, size_, both.to_row, both.to_column, streams_});
  }

  Access from_, to_;
  std::int64_t size_, rows_ = 1, columns_ = 1;
  bool streams_, is_staged_ = false;
  int threads_;
  Tiling tiling_;
  TileGrid grid_;
  std::vector<Move> moves_;
  const WordMoves* words_ = nullptr;
};

}  // namespace

bool only_moves(const Plan& plan, const Kernel& kernel) {
  if (kernel.stores.size() != 1) return false;
  const Step& value = kernel.formula[kernel.stores[0].value];
  const Type type = plan.buffers[kernel.stores[0].target.buffer].type;
  return value.kind == Step::load && value.stored == type && is_addressable(type) &&
         !is_quantised(type);
}

std::unique_ptr<Executor> make_copy(const Plan& plan, const Kernel& kernel, int threads) {
  if (!only_moves(plan, kernel)) return nullptr;
  const auto& [target, value] = kernel.stores[0];
  const Step& load = kernel.formula[value];
  if (!load.is_plain_load()) return nullptr;
  return std::make_unique<Copy>(kernel.space, load.access, target, plan.buffers[target.buffer],
                                threads);
}

}  // namespace weft::detail::cpu
