// The ways that the CPU runs a kernel, and what they share.
#pragma once
#include "dsl/run/host_executable.hpp"
#include "kernels/cpu/execute/tile_program.hpp"
#include "kernels/cpu/threads/tasks.hpp"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace weft::detail::cpu {

/// Chooses among those below.
std::unique_ptr<Executor> make_executor(const Plan& plan, const Kernel& kernel, int threads);
std::unique_ptr<Executor> make_region(const Plan& plan, const Region& region, int threads);
std::unique_ptr<Executor> make_check(const Plan& plan, const Statement& check, int threads);

std::unique_ptr<Executor> make_pointwise(const Plan& plan, Kernel kernel, int threads);
/// Null unless it only moves whole bytes.
std::unique_ptr<Executor> make_copy(const Plan& plan, const Kernel& kernel, int threads);
std::unique_ptr<Executor> make_scan(const Plan& plan, Kernel kernel, int threads);
/// For these two, the head has no bounds and doesn't collide.
std::unique_ptr<Executor> make_reduction(const Plan& plan, Kernel kernel, int threads);
/// Null where a reduction would be faster.
std::unique_ptr<Executor> make_contraction(const Plan& plan, Kernel kernel, int threads);
/// For any head that doesn't clear, without its epilogue.
std::unique_ptr<Executor> make_scatter(const Plan& plan, Kernel kernel);

/// A pointwise kernel that does the same as one of those reductions, if that would be faster.
std::optional<Kernel> unroll_reduction(const Kernel& kernel);
/// Gives a pointwise kernel's steps the narrow type that it stores, if that changes no result. Only
/// tile code takes such a formula.
void narrow_integers(const Plan& plan, Kernel& kernel);
/// The kernel that clears a head's target. It keeps the epilogue.
Kernel emptied(Kernel kernel);

/// Cuts a kernel into parts whose heads have no bounds and don't collide, unless they are too many.
std::optional<std::vector<Kernel>> split_into_boxes(const Kernel& kernel);

/// The tiles of some of a space's axes, numbered row-major.
class TileGrid {
 public:
  TileGrid() = default;
  /// The tiling's axes that are among `axes` are cut into tiles of at most these extents.
  TileGrid(const Space& space, const std::vector<int>& axes, const Tiling& tiling,
           std::int64_t rows, std::int64_t columns);

  /// Reads any run-time lengths.
  void prepare(const CallFrame& frame);
  std::int64_t count() const { return count_; }

  /// Both set the tile's place, and its extents, along this grid's axes only.
  void seek(std::int64_t number, Tile& tile) const;
  void step(Tile& tile) const;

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
