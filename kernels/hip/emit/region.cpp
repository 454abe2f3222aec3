// A region that registers can't hold. Its kernels run in turn, each as it would alone, and pass
// their values through memory.
#include "kernels/hip/emit/region_loops.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace weft::detail::hip {
namespace {

/// Bounds the arena, if each block of threads needs memory of its own there.
constexpr std::int64_t most_resident_blocks = 256;

class RegionWriter {
 public:
  RegionWriter(Writer& writer, const Bundle& bundle)
      : writer_(writer), bundle_(bundle), loops_(writer, bundle) {
    needs_.tiles = std::min(loops_.tasks(), most_blocks);
    needs_.blocks_at_once = 2;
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
    loops_.for_each_task(needs_.tiles, [&] {
      write_stage(Stage::each_task);
      loops_.for_each_row_block([&] {
        write_stage(Stage::before_columns);
        write_columns();
        write_stage(Stage::after_columns);
      });
    });
    needs_.method = fmt::format("{}: {}", describe(*bundle_.region), fmt::join(methods_, "; "));
    return needs_;
  }

 private:
  void write_columns() {
    if (!bundle_.region->columns) return write_stage(Stage::each_block);
    const auto [first, end] = loops_.column_blocks();
    writer_.block(fmt::format("_Pragma(\"unroll 1\") for (I x{0} = {1}; U(x{0}) < {2}; ++x{0})",
                              BlockAxes(*bundle_.region).column_block, first, end),
                  [&] {
                    loops_.write_column_extent();
                    write_stage(Stage::each_block);
                  });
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
  RegionLoops loops_;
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
