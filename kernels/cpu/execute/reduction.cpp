// Any reduction, of values or of tuples. Tiles are folded and then combined pairwise, in an order
// that depends on the shape alone, so errors grow like log n and threads change nothing.
#include "dsl/core/numbers.hpp"
#include "kernels/cpu/execute/executors.hpp"
#include "kernels/cpu/execute/tile_folder.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstring>

namespace weft::detail::cpu {
namespace {

/// The target's axes as it is laid out, then the reduced ones as the largest load is.
std::vector<int> axis_order(const Kernel& kernel) {
  const Access* const largest = largest_load(kernel.space, kernel.head->formula);
  std::vector<int> order = stride_order(largest != nullptr ? *largest : kernel.head->target);
  std::ranges::stable_sort(order, {},
                           [&](int axis) { return -std::abs(kernel.head->target.strides[axis]); });
  return order;
}

class Reduction final : public Executor {
 public:
  Reduction(const Plan& plan, const Kernel& kernel, int threads) : folder_(plan, kernel) {
    const Write& head = *kernel.head;
    std::vector<int> kept, reduced;
    for (int axis = 0; axis < std::ssize(kernel.space); ++axis)
      (head.target.strides[axis] != 0 ? kept : reduced).push_back(axis);
    outer_ = TileGrid(kernel.space, kept, folder_.tiling(), folder_.rows(), folder_.columns());
    inner_ = TileGrid(kernel.space, reduced, folder_.tiling(), folder_.rows(), folder_.columns());
    if (!kernel.stores.empty())
      epilogue_.emplace(plan, TileJob{kernel.formula, kernel.stores, {}, head.target.buffer},
                        folder_.kept_tiling());
    program_bytes_ = std::max(folder_.scratch_bytes(), epilogue_ ? epilogue_->scratch_bytes() : 0);

    const int steps = head.formula.size() + 1;
    if (threads_for(point_count(kernel.space), steps, 2) > 1 && !has_lengths(kernel.space))
      segments_ = count_segments(plan, kernel);
    if (segments_ > 1)
      partials_ = make_ref<Storage>(Type::u8, outer_.count() * segments_ * folder_.partial_bytes());
    threads_ = threads_for(point_count(kernel.space), steps, threads);
    depth_ = std::bit_width(static_cast<std::uint64_t>(inner_.count())) + 2;
  }

  void run(const CallFrame& frame) override {
    outer_.prepare(frame);
    inner_.prepare(frame);
    folder_.prepare(frame);
    if (epilogue_) epilogue_->prepare(frame);
    share_out(outer_.count() * segments_, threads_,
              [&](int thread, std::int64_t begin, std::int64_t end) {
                run_parts(frame, frame.scratch(thread), begin, end);
              });
    if (segments_ > 1) finish_segments(frame);
  }

  std::size_t scratch_bytes() const override {
    return program_bytes_ + depth_ * folder_.partial_bytes();
  }

  std::int64_t held_bytes() const override {
    return Executor::held_bytes() + (partials_ ? partials_->byte_count() : 0);
  }

  std::string describe() const override {
    return fmt::format("pairwise reduction{} in tiles of {}×{} on {}{}",
                       folder_.has_tuples() ? " of tuples" : "", folder_.rows(), folder_.columns(),
                       counted(threads_, "thread"),
                       epilogue_ ? "; epilogue of " + epilogue_->describe() : "");
  }

 private:
  /// The reduced tiles are cut into segments, whatever the thread count: to give threads enough
  /// parts, and so that what several results read is still in the cache for the later ones.
  std::int64_t count_segments(const Plan& plan, const Kernel& kernel) const {
    constexpr std::int64_t enough_parts = 64, cached_bytes = 128 << 10,
                           most_partial_bytes = 1 << 20;
    std::int64_t wanted = enough_parts / outer_.count();
    const Access* const largest = largest_load(kernel.space, kernel.head->formula);
    if (largest != nullptr && outer_.count() > 1) {
      const auto [lowest, highest] = reach(kernel.space, *largest);
      if (2.0 * static_cast<double>(highest - lowest) < point_count(kernel.space)) {
        wanted = std::max(
            wanted,
            std::min<std::int64_t>(
                bytes_for(plan.buffers[largest->buffer].type, highest - lowest) / cached_bytes,
                most_partial_bytes / (outer_.count() * folder_.partial_bytes())));
      }
    }
    return std::max<std::int64_t>(std::min(wanted, inner_.count() / 4), 1);
  }

  std::byte* partial_of(std::int64_t result, std::int64_t segment) const {
    return partials_->bytes() + (result * segments_ + segment) * folder_.partial_bytes();
  }

  std::int64_t result_count(const Tile& tile) const {
    const auto [rows, columns] = folder_.kept_extents(tile);
    return rows * columns;
  }

  /// A part is one segment of one tile of results. All those of a segment are neighbours.
  void run_parts(const CallFrame& frame, std::byte* scratch, std::int64_t begin,
                 std::int64_t end) const {
    Tile tile;
    outer_.seek(segments_ == 1 ? begin : begin % outer_.count(), tile);
    for (std::int64_t part = begin; part < end; ++part, outer_.step(tile)) {
      if (segments_ == 1) {
        finish(frame, scratch, tile, reduce(frame, scratch, tile, 0));
        continue;
      }
      const std::int64_t segment = part / outer_.count();
      std::memcpy(partial_of(part % outer_.count(), segment), reduce(frame, scratch, tile, segment),
                  folder_.partial_bytes());
    }
  }

  /// Keeps a stack of partial results that carries like a binary counter.
  std::byte* reduce(const CallFrame& frame, std::byte* scratch, Tile& tile,
                    std::int64_t segment) const {
    const std::int64_t count = result_count(tile), tiles = inner_.count();
    const std::int64_t begin = segments_ == 1 ? 0 : tiles * segment / segments_,
                       end = segments_ == 1 ? tiles : tiles * (segment + 1) / segments_;
    std::byte* const bottom = scratch + program_bytes_;
    std::byte* top = bottom;
    inner_.seek(begin, tile);
    for (std::int64_t done = 0; done < end - begin; ++done, inner_.step(tile)) {
      const void* partial = folder_.fold(frame, scratch, tile, top);
      if (done % 2 == 0) {
        if (partial != top) std::memcpy(top, partial, count * size_of(folder_.type()));
        top += folder_.partial_bytes();
        continue;
      }
      folder_.merge(top - folder_.partial_bytes(), partial, count, scratch);
      for (std::int64_t carry = done / 2; carry % 2 == 1; carry /= 2) {
        top -= folder_.partial_bytes();
        folder_.merge(top - folder_.partial_bytes(), top, count, scratch);
      }
    }
    for (top -= folder_.partial_bytes(); top != bottom; top -= folder_.partial_bytes())
      folder_.merge(top - folder_.partial_bytes(), top, count, scratch);
    return bottom;
  }

  void finish(const CallFrame& frame, std::byte* scratch, Tile& tile, std::byte* result) const {
    const std::int64_t rows = tile.rows, columns = tile.columns;
    std::tie(tile.rows, tile.columns) = folder_.kept_extents(tile);
    folder_.store(frame, scratch, tile, result, scratch + program_bytes_ + folder_.partial_bytes());
    if (epilogue_) epilogue_->run(frame, scratch, tile);
    tile.rows = rows;
    tile.columns = columns;
  }

  void finish_segments(const CallFrame& frame) const {
    Tile tile;
    for (std::int64_t at = 0; at < outer_.count(); ++at) {
      outer_.seek(at, tile);
      for (std::int64_t gap = 1; gap < segments_; gap *= 2) {
        for (std::int64_t i = 0; i + gap < segments_; i += 2 * gap) {
          folder_.merge(partial_of(at, i), partial_of(at, i + gap), result_count(tile),
                        frame.scratch(0));
        }
      }
      finish(frame, frame.scratch(0), tile, partial_of(at, 0));
    }
  }

  TileFolder folder_;
  std::int64_t segments_ = 1;
  /// The tiles of the axes that are kept, and of those that are reduced.
  TileGrid outer_, inner_;
  std::optional<TileProgram> epilogue_;
  std::size_t program_bytes_ = 0, depth_ = 0;
  Ref<Storage> partials_;
  int threads_ = 1;
};

}  // namespace

std::unique_ptr<Executor> make_reduction(const Plan& plan, Kernel kernel, int threads) {
  rearrange_axes(kernel.space, kernel.accesses(), axis_order(kernel));
  return std::make_unique<Reduction>(plan, kernel, threads);
}

}  // namespace weft::detail::cpu
