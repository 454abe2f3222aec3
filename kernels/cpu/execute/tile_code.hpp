// A formula as instructions, each of which runs over one tile that stays in L1.
#pragma once
#include "dsl/core/rounding.hpp"
#include "dsl/plan/plan.hpp"
#include "kernels/cpu/tiles.hpp"

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace weft::detail::cpu {

inline constexpr int no_axis = -1;

/// The two axes of a space that tiles lie along.
struct Tiling {
  int row_axis = no_axis, column_axis = no_axis;
  /// No tile has more elements.
  std::int64_t capacity = 1;
  /// The columns of most tiles.
  std::int64_t width = 1;

  /// Whether rows are long enough for forms to go through them one by one, where they lie. A tile
  /// then has at most `capacity / least_width` rows.
  bool is_wide() const { return width >= least_width && (width % 8 == 0 || width >= 128); }
  static constexpr std::int64_t least_width = splat_bytes / sizeof(float);
};

inline std::int64_t stride_along(const Access& access, int axis) {
  return axis == no_axis ? 0 : access.strides[axis];
}

struct TileInstruction {
  enum class Kind : std::uint8_t {
    constant,
    index,
    load,
    /// Gives the rows where they lie, for forms.
    point,
    gather,
    call,
    form,
    round,
    spread,
    store
  };
  /// The axes of the tile that a value changes along. It holds one element for the others.
  enum Varies : std::uint8_t { never = 0, by_row = 1, by_column = 2, fully = 3 };
  /// Whether a load gives, or a call or a form writes to, the buffer itself.
  enum class Direct : std::uint8_t { no, if_one_run, always };

  Kind kind = Kind::call;
  Varies varies = never;
  /// It is the same for every tile of a call, so it is computed once, and fills a whole tile.
  bool invariant = false;
  /// It holds `splat_bytes` of copies for each row, for forms.
  bool splats = false;
  /// A form or a call whose operands are all packed runs over them as one row.
  bool is_flat = true;
  Direct direct = Direct::no;
  bool bypasses_cache = false;
  Type type = Type::f32;
  SmallVector<int, 5> operands{};
  Access access{};
  Cell value{};
  TileFunction function = nullptr;
  FormFunction form = nullptr;
  LoadFunction load = nullptr;
  StoreFunction store = nullptr;
  GatherFunction gather = nullptr;
  /// Where its tile is: in the thread's scratch, or among the invariants.
  std::size_t slot = 0;
};

struct TileCode {
  std::vector<TileInstruction> instructions;
  std::vector<int> results;
  std::size_t scratch_bytes = 0, invariant_bytes = 0;
  int stages = 0;
};

struct TileJob {
  const Formula& formula;
  std::span<const Store> stores{};
  /// Steps whose tiles the caller reads.
  std::span<const int> results{};
  /// A buffer that changes during the call although no store here writes it.
  int changing = no_buffer;
};

/// A built-in row from the instruction set, or a user's row from their file.
TileFunction tile_function(const Op& op, Type type);

/// How many elements a tile may have, so that what a formula keeps live fits L1.
std::int64_t tile_capacity(const Formula& formula);

/// By how much tiles may grow, because the code keeps one whole tile in L1, or none.
std::int64_t room_to_grow(const Plan& plan, const TileJob& job, const Tiling& tiling);

/// Chooses the instructions. The stores come last.
TileCode compile_tiles(const Plan& plan, const TileJob& job, const Tiling& tiling);
/// Says where each value goes: straight to the buffer that stores it, or to a slot.
void place_values(TileCode& code, const Plan& plan, const Tiling& tiling);

}  // namespace weft::detail::cpu
