// Cuts a space into tiles, and goes through them.
#pragma once
#include "kernels/cpu/execute/tile_program.hpp"
#include "kernels/cpu/threads/tasks.hpp"

#include <cstdint>
#include <span>
#include <utility>

namespace weft::detail::cpu {

/// The tiles of some of a space's axes, numbered row-major.
class TileGrid {
 public:
  TileGrid() = default;
  /// The tiling's axes that are among `axes` are cut into tiles of at most these extents.
  TileGrid(const Space& space, const AxisList& axes, const Tiling& tiling, std::int64_t rows,
           std::int64_t columns);

  /// Reads any run-time lengths.
  void prepare(const CallFrame& frame);
  std::int64_t count() const { return count_; }

  /// If each tile is the whole of two axes, the one that leads to the next tile.
  int axis_between_whole_tiles() const;

  /// Both set the tile's place, and its extents, along this grid's axes only.
  void seek(std::int64_t number, Tile& tile) const;
  void step(Tile& tile) const;

  /// Calls `visit(tile)` with the tiles from `begin` up to `end`.
  template <class Visit>
  void for_each(std::int64_t begin, std::int64_t end, Visit visit) const {
    Tile tile;
    for (seek(begin, tile); begin < end; ++begin, step(tile)) visit(tile);
  }

  /// Calls `visit(thread, tile)` with every tile.
  template <class Visit>
  void share(int threads, Visit visit) const {
    share_out(count_, threads, [&](int thread, std::int64_t begin, std::int64_t end) {
      for_each(begin, end, [&](Tile& tile) { visit(thread, tile); });
    });
  }

 private:
  struct Loop {
    int axis;
    SpaceAxis limit;
    std::int64_t step, extent;
    std::int64_t Tile::* size;
  };
  void recount();

  SmallVector<Loop, 4> loops_;
  std::int64_t count_ = 1;
  bool has_lengths_ = false;
};

/// The axes for tiles to lie along, in a space that is ordered as its target is; and whether some
/// access is transposed in them.
std::pair<Tiling, bool> choose_tiling(const Space& space, std::span<Access* const> accesses);

/// Extents for tiles of `tiling.capacity` elements or fewer, which it lowers to their product.
/// They are near square if an access is transposed, and otherwise as wide as they can be.
std::pair<std::int64_t, std::int64_t> shape_tiles(const Space& space, Tiling& tiling,
                                                  bool transposes);

/// The same for a job, but larger if it has room.
std::pair<std::int64_t, std::int64_t> shape_tiles(const Plan& plan, const TileJob& job,
                                                  const Space& space, Tiling& tiling,
                                                  bool transposes);

/// One thread unless this many steps at this many points outweigh waking the others.
int threads_for(double points, int steps, int threads);

}  // namespace weft::detail::cpu
