// The loops of a region. A block of threads takes a task through all of its kernels.
#include "dsl/plan/blocks.hpp"
#include "kernels/hip/emit/writer.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

namespace weft::detail::hip {
namespace {

/// Bounds the arena, if each block of threads needs memory of its own there.
constexpr std::int64_t most_resident_blocks = 256;

class RegionWriter {
 public:
  RegionWriter(Writer& writer, const Bundle& bundle)
      : writer_(writer),
        bundle_(bundle),
        region_(*bundle.region),
        axes_(region_),
        tasks_(point_count({bundle.tasks[0].kernel.space.begin(),
                            bundle.tasks[0].kernel.space.begin() + axes_.turn})) {
    needs_.tiles = std::min(tasks_, most_blocks);
  }

  /// They go in shared memory while they fit, smallest first, and the rest in the arena.
  void place_block_buffers(std::vector<Buffer>& buffers, std::int64_t room) {
    std::set<std::pair<std::int64_t, int>> by_size;
    for (const Task& task : bundle_.tasks) {
      for (const Access* access : task.kernel.accesses()) {
        const int buffer = access->buffer;
        if (buffer != no_buffer && buffers[buffer].is_per_block &&
            std::ranges::count(task.unstored, buffer) == 0)
          by_size.emplace(round_up(buffers[buffer].size, vector_bytes), buffer);
      }
    }
    for (const auto& [size, buffer] : by_size) {
      const std::int64_t bytes = bytes_for(buffers[buffer].type, size);
      if (needs_.local_bytes + bytes <= room) {
        writer_.define_pointer(buffer, fmt::format("locals + {}", needs_.local_bytes));
        needs_.local_bytes += bytes;
        continue;
      }
      needs_.tiles = std::min(needs_.tiles, most_resident_blocks);
      buffers[buffer].size = needs_.tiles * size;
      const std::string all = writer_.add_parameter({.buffer = buffer, .is_written = true});
      writer_.define_pointer(buffer, fmt::format("{} + u64(blockIdx.x) * {}", all, size));
    }
  }

  Needs write() {
    writer_.line("const Share share = own_rows();");
    writer_.block(fmt::format("for (U task = blockIdx.x; task < {}; task += gridDim.x)", tasks_),
                  [&] { write_task_of_region(); });
    needs_.method = fmt::format("{}: {}", describe(region_), fmt::join(methods_, "; "));
    return needs_;
  }

 private:
  void write_task_of_region() {
    AxisList digits(axes_.turn);
    std::iota(digits.begin(), digits.end(), 0);
    writer_.task = bundle_.tasks.data();
    writer_.coordinates(digits, "task");
    for (std::size_t axis = 0; axis < region_.row_axis; ++axis) {
      const SpaceAxis& outer = bundle_.whole[0].space[axis];
      if (outer.length != no_buffer)
        writer_.line("if (i{} >= {}) continue;", axis, extent_of(outer));
    }
    write_stage(Stage::each_task);
    const std::string block =
        fmt::format("(i{} * {} + i{})", axes_.turn, region_.groups, axes_.group);
    write_loop(axes_.turn, region_.rows, "0", block, {}, [&] {
      write_stage(Stage::before_columns);
      write_columns(block);
      write_stage(Stage::after_columns);
    });
  }

  void write_columns(const std::string& row_block) {
    if (!region_.columns) return write_stage(Stage::each_block);
    const std::string block = fmt::format("i{}", axes_.column_block);
    std::string first = "0", is_visible;
    if (bundle_.visible != no_buffer) {
      const std::string& table = writer_.pointer({bundle_.visible});
      first = fmt::format("{}[2 * {}]", table, row_block);
      is_visible = fmt::format(" && {} < {}[2 * {} + 1]", block, table, row_block);
    }
    write_loop(axes_.column_block, *region_.columns, first, block, is_visible,
               [&] { write_stage(Stage::each_block); });
  }

  /// `block` is the text of a block's number, which grows with the coordinate of the axis.
  void write_loop(std::size_t axis, const BlockedAxis& cut, std::string_view first,
                  std::string_view block, std::string_view condition,
                  const std::function<void()>& body) {
    const std::string left =
        fmt::format("{} - i64({}) * {}", extent_of(cut.whole), block, cut.block);
    writer_.block(fmt::format("_Pragma(\"unroll 1\") for (I i{0} = {1}; {2} > 0{3}; ++i{0})", axis,
                              first, left, condition),
                  [&] {
                    if (!cut.has_equal_blocks()) {
                      writer_.line("i64 extent{0} = {1} < {2} ? {1} : {2};", axis, left, cut.block);
                      writer_.define_pointer(cut.cell, fmt::format("&extent{}", axis));
                    }
                    body();
                  });
  }

  std::string extent_of(const SpaceAxis& axis) {
    return axis.length == no_buffer ? fmt::to_string(axis.extent)
                                    : "*" + writer_.pointer({axis.length});
  }

  void write_stage(Stage stage) {
    for (const Task& task : bundle_.tasks) {
      if (task.stage != stage) continue;
      writer_.block("", [&] {
        const Needs own = write_task(writer_, task);
        needs_.shared_bytes = std::max(needs_.shared_bytes, own.shared_bytes);
        methods_.push_back(own.method);
      });
      writer_.line("__syncthreads();");
    }
  }

  Writer& writer_;
  const Bundle& bundle_;
  const Region& region_;
  BlockAxes axes_;
  std::int64_t tasks_;
  Needs needs_;
  std::vector<std::string> methods_;
};

}  // namespace

Needs write_region(Writer& writer, const Bundle& bundle, std::vector<Buffer>& buffers,
                   std::int64_t shared_room) {
  RegionWriter region(writer, bundle);
  region.place_block_buffers(buffers, shared_room);
  return region.write();
}

}  // namespace weft::detail::hip
