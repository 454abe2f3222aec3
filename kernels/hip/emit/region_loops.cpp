#include "kernels/hip/emit/region_loops.hpp"

#include <numeric>

namespace weft::detail::hip {

RegionLoops::RegionLoops(Writer& writer, const Bundle& bundle)
    : writer_(writer), bundle_(bundle), region_(*bundle.region), axes_(region_) {
  const Space& space = bundle.tasks[0].kernel.space;
  tasks_ = static_cast<std::int64_t>(point_count({space.begin(), space.begin() + axes_.turn}));
}

void RegionLoops::for_each_task(std::int64_t blocks, const std::function<void()>& body) {
  // Where the compiler sees that this runs once, it keeps nothing in registers for the next time.
  const std::string next =
      blocks < tasks_ ? fmt::format("task + {}", blocks) : fmt::to_string(tasks_);
  writer_.block(fmt::format("for (U task = blockIdx.x; task < {}; task = {})", tasks_, next), [&] {
    AxisList digits(axes_.turn);
    std::iota(digits.begin(), digits.end(), 0);
    writer_.task = bundle_.tasks.data();
    writer_.coordinates(digits, "task");
    for (std::size_t axis = 0; axis < region_.row_axis; ++axis) {
      const SpaceAxis& outer = bundle_.whole[0].space[axis];
      if (outer.length != no_buffer)
        writer_.line("if (x{} >= {}) continue;", axis, extent_of(outer));
    }
    body();
  });
}

std::string RegionLoops::row_block() const {
  return fmt::format("(x{} * {} + x{})", axes_.turn, region_.groups, axes_.group);
}

void RegionLoops::for_each_row_block(const std::function<void()>& body) {
  const BlockedAxis& rows = region_.rows;
  const std::string has_rows =
      fmt::format("i64{} * {} < {}", row_block(), rows.block, extent_of(rows.whole));
  if (region_.turns() > 1) writer_.line("_Pragma(\"unroll 1\")");
  writer_.block(fmt::format("for (I x{0} = 0; x{0} < {1} && {2}; ++x{0})", axes_.turn,
                            region_.turns(), has_rows),
                [&] {
                  write_extent(rows, row_block());
                  body();
                });
}

std::pair<std::string, std::string> RegionLoops::column_blocks() {
  const BlockedAxis columns = region_.column_axis();
  const std::string all = columns.whole.length == no_buffer
                              ? fmt::format("U({})", columns.blocks())
                              : fmt::format("U(({} + {}) / {})", extent_of(columns.whole),
                                            columns.block - 1, columns.block);
  if (bundle_.visible == no_buffer) return {"U(0)", all};
  const std::string entry =
      fmt::format("{}[2 * {}", writer_.pointer({bundle_.visible}), row_block());
  return {fmt::format("U({}])", entry), fmt::format("smaller(U({} + 1]), {})", entry, all)};
}

void RegionLoops::write_column_extent() {
  if (region_.columns) write_extent(*region_.columns, fmt::format("x{}", axes_.column_block));
}

void RegionLoops::write_extent(const BlockedAxis& cut, std::string_view block) {
  if (cut.has_equal_blocks()) return;
  const std::string name = &cut == &region_.rows ? "rows_here" : "columns_here";
  writer_.line("i64 {} = smaller({} - i64({}) * {}, i64({}));", name, extent_of(cut.whole), block,
               cut.block, cut.block);
  writer_.define_pointer(cut.cell, "&" + name);
}

std::string RegionLoops::extent_of(const SpaceAxis& axis) {
  return axis.length == no_buffer ? fmt::to_string(axis.extent)
                                  : "*" + writer_.pointer({axis.length});
}

}  // namespace weft::detail::hip
