// How a task's points are shared out among threads. It depends on the task alone, so one source
// and one order of summation serve every GPU.
#pragma once
#include "dsl/core/rounding.hpp"
#include "kernels/hip/plan/schedule.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace weft::detail::hip {

/// A bit for each axis.
using AxisSet = std::uint64_t;

inline bool has_axis(AxisSet set, int axis) {
  return (set >> static_cast<unsigned>(axis) & 1U) != 0;
}
AxisSet axes_moving(const Space& space, const Access& access);
AxisSet set_of(const AxisList& axes);
std::int64_t count_of(const Space& space, const AxisList& axes);
/// Whether there is an access, and it has the stride 1 along one of the axes.
bool is_unit_along(const Access* access, const AxisList& axes);

/// Without the axes that say which block of a region it is at.
AxisList kept_axes(const Task& task);
AxisList reduced_axes(const Task& task);

/// Marks the steps that these depend on, and these.
std::vector<bool> steps_behind(const Formula& formula, const std::vector<int>& roots);

enum class Method : std::uint8_t {
  pointwise,
  reduction,
  contraction,
  /// One thread does all the writes to an element, in order.
  ordered
};
Method method_of(const Task& task);

/// The most that one instruction loads or stores.
inline constexpr int vector_bytes = 16;

/// CUDA's limit on a block's static shared memory. HIP's is 64 KiB.
inline constexpr std::int64_t shared_limit = 48 << 10;
/// What one row of a contraction's tile takes in a panel.
inline constexpr int panel_row_bytes = 64;
/// Threads that are further apart may be in different waves.
inline constexpr int narrowest_wave = 32;
/// Matrix instructions take squares of this side, and a block's waves take so many rows of them.
inline constexpr int fragment_side = 16, fragment_rows = 128;

/// Elements along one axis that a thread takes at once.
struct Lanes {
  int axis = -1, width = 1;
};
/// Whether the access has a whole aligned vector for the lanes.
bool is_packed_along(const Space& space, const Access& access, Lanes lanes);
/// The widest lanes, along the last of these axes, that the task's bounds treat alike and that some
/// of the accesses have vectors for.
Lanes choose_lanes(const Task& task, const AxisList& axes,
                   const std::vector<std::pair<const Access*, Type>>& accesses);
/// As many of them as one vector of this type has room for.
Lanes fitting(Type type, Lanes lanes);
std::vector<std::pair<const Access*, Type>> loads_behind(const Formula& formula,
                                                         const std::vector<int>& roots);

struct Teams {
  Lanes lanes;
  /// The threads that fold one output.
  int size;
  bool are_neighbours;
  std::int64_t outputs, terms, tiles;
};
Teams teams_for(const Task& task);

/// How blocks share out a product.
struct ProductTiles {
  struct Side {
    AxisList axes;
    int step;
    int tile;
  };
  AxisList batch, depth;
  Side rows, columns;
  /// The type of both operands, if matrix instructions may take them. They take floats as TF32.
  Type matrix_type;
  std::int64_t tiles;
};
/// Null unless it is a product that fills enough of a tile.
std::optional<ProductTiles> tiles_for(const Task& task);

}  // namespace weft::detail::hip
