#include "kernels/cpu/execute/tile_grid.hpp"

#include <algorithm>

namespace weft::detail::cpu {

TileGrid::TileGrid(const Space& space, const AxisList& axes, const Tiling& tiling,
                   std::int64_t rows, std::int64_t columns) {
  for (const int axis : axes) {
    const bool is_row = axis == tiling.row_axis, is_column = axis == tiling.column_axis;
    loops_.push_back({axis, space[axis],
                      is_row      ? rows
                      : is_column ? columns
                                  : 1,
                      space[axis].extent,
                      is_row      ? &Tile::rows
                      : is_column ? &Tile::columns
                                  : nullptr});
    has_lengths_ = has_lengths_ || space[axis].length != no_buffer;
  }
  recount();
}

void TileGrid::recount() {
  count_ = 1;
  for (const Loop& loop : loops_)
    count_ = checked_product(count_, divide_up(loop.extent, loop.step));
}

void TileGrid::prepare(const CallFrame& frame) {
  if (!has_lengths_) return;
  for (Loop& loop : loops_) loop.extent = frame.extent(loop.limit);
  recount();
}

int TileGrid::axis_between_whole_tiles() const {
  int whole = 0, innermost = no_axis;
  for (const Loop& loop : loops_) {
    if (loop.size == nullptr) innermost = loop.axis;
    if (loop.size != nullptr && loop.step >= loop.extent) ++whole;
  }
  return whole == 2 ? innermost : no_axis;
}

void TileGrid::seek(std::int64_t number, Tile& tile) const {
  for (auto loop = loops_.rbegin(); loop != loops_.rend(); ++loop) {
    std::int64_t& at = tile.point[loop->axis] = 0;
    if (number > 0) {
      const std::int64_t tiles = divide_up(loop->extent, loop->step);
      at = number % tiles * loop->step;
      number /= tiles;
    }
    if (loop->size != nullptr) tile.*loop->size = std::min(loop->step, loop->extent - at);
  }
}

void TileGrid::step(Tile& tile) const {
  for (auto loop = loops_.rbegin(); loop != loops_.rend(); ++loop) {
    std::int64_t& at = tile.point[loop->axis];
    at = at + loop->step < loop->extent ? at + loop->step : 0;
    if (loop->size != nullptr) tile.*loop->size = std::min(loop->step, loop->extent - at);
    if (at != 0) return;
  }
}

std::pair<Tiling, bool> choose_tiling(const Space& space, std::span<Access* const> accesses) {
  const auto rank = static_cast<int>(space.size());
  Tiling tiling{std::max(rank - 2, no_axis), rank - 1};
  if (rank < 2) return {tiling, false};
  bool transposes = false;
  for (const Access* access : accesses) {
    if (access->buffer == no_buffer) continue;
    int finest = tiling.column_axis;
    for (int axis = 0; axis < rank; ++axis) {
      const std::int64_t stride = std::abs(access->strides[axis]);
      if (stride != 0 && stride < std::abs(access->strides[finest])) finest = axis;
    }
    if (finest == tiling.column_axis) continue;
    tiling.row_axis = finest;
    transposes = true;
  }
  // Short rows come from the longest of the nearest axes, to fill the tile.
  for (int axis = rank - 2; axis >= std::max(rank - 4, 0); --axis) {
    const std::int64_t rows = space[tiling.row_axis].extent;
    if (rows * space.back().extent < (transposes && rows >= 8 ? 64 : 256) &&
        space[axis].extent > 2 * rows)
      tiling.row_axis = axis;
  }
  return {tiling, transposes};
}

std::pair<std::int64_t, std::int64_t> shape_tiles(const Space& space, Tiling& tiling,
                                                  bool transposes) {
  const auto extent = [&](int axis) { return axis == no_axis ? 1 : space[axis].extent; };
  // Sixteen rows of floats use the whole of each cache line that a transposed access touches.
  const std::int64_t least_rows =
      transposes ? std::min<std::int64_t>(extent(tiling.row_axis), 16) : 1;
  const std::int64_t width = extent(tiling.column_axis), room = tiling.capacity / least_rows;
  // Equal parts of whole vectors, so that no tile is a sliver.
  const std::int64_t parts = divide_up(width, room);
  const std::int64_t columns =
      parts == 1 ? width : std::min(room, round_up(divide_up(width, parts), 32));
  const std::int64_t rows = std::min(extent(tiling.row_axis), tiling.capacity / columns);
  tiling.capacity = rows * columns;
  tiling.width = columns;
  if (rows == 1) tiling.row_axis = no_axis;
  return {rows, columns};
}

std::pair<std::int64_t, std::int64_t> shape_tiles(const Plan& plan, const TileJob& job,
                                                  const Space& space, Tiling& tiling,
                                                  bool transposes) {
  Tiling larger = tiling;
  auto [rows, columns] = shape_tiles(space, tiling, transposes);
  // Few tiles aren't worth compiling twice.
  constexpr std::int64_t least_tiles = 6, shared_tiles = 32;
  const double tiles = point_count(space) / static_cast<double>(tiling.capacity);
  if (tiles < least_tiles) return {rows, columns};
  const std::int64_t growth = tile_growth(plan, job, tiling);
  if (tiling.row_axis == no_axis) {
    // Enough are left for threads to share.
    larger.capacity *= static_cast<std::int64_t>(
        std::clamp(tiles / shared_tiles, 1.0, static_cast<double>(growth)));
    return shape_tiles(space, tiling = larger, transposes);
  }
  rows = std::min(larger.capacity * growth / columns, space[tiling.row_axis].extent);
  tiling.capacity = rows * columns;
  return {rows, columns};
}

int threads_for(double points, int steps, int threads) {
  // About 8 µs of work, several times what it costs to start and join a team.
  constexpr double worthwhile = 100'000;
  return points * steps >= worthwhile ? threads : 1;
}

}  // namespace weft::detail::cpu
