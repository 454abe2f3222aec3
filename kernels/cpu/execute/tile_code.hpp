// A formula as instructions over one tile, which stays in L1. Its arithmetic on reals is gathered
// into register loops, and the other instructions take a pass each.
#pragma once
#include "dsl/core/rounding.hpp"
#include "dsl/plan/plan.hpp"
#include "kernels/cpu/tiles.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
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
  /// If each tile is the whole of its two axes, the one that leads to the next tile.
  int next_axis = no_axis;

  /// Whether rows are long enough for a loop to go through them one by one, where they lie.
  bool is_wide() const { return width >= 32 && (width % 8 == 0 || width >= 128); }
};

/// Where the rows of a value lie.
struct Rows {
  std::byte* base;
  /// In bytes.
  std::int64_t stride;
};

inline std::int64_t stride_along(const Access& access, int axis) {
  return axis == no_axis ? 0 : access.strides[axis];
}

struct TileInstruction {
  enum class Kind : std::uint8_t {
    constant,
    index,
    load,
    gather,
    call,
    /// An op of a register loop.
    in_loop,
    round,
    spread,
    store
  };
  /// The axes of the tile that a value changes along. It holds one element for the others.
  enum Varies : std::uint8_t { never = 0, by_row = 1, by_column = 2, fully = 3 };
  /// Whether a load gives, or an op writes to, the buffer itself.
  enum class Direct : std::uint8_t { no, if_one_run, always };

  Kind kind = Kind::call;
  Varies varies = never;
  /// It is the same for every tile of a call, so it is computed once, and fills a whole tile.
  bool invariant = false;
  /// Its operands and its result are packed, so that it can run over them as one row.
  bool is_flat = true;
  /// Only its own loop reads it, so it needs no tile.
  bool stays_in_loop = false;
  Direct direct = Direct::no;
  bool bypasses_cache = false;
  Type type = Type::f32;
  SmallVector<int, max_arity> operands{};
  Access access{};
  /// Where a store would put its result, if it is to go straight there.
  std::optional<Access> destination{};
  Cell value{};
  TileFunction function = nullptr;
  const Op* op = nullptr;
  LoadFunction load = nullptr;
  StoreFunction store = nullptr;
  GatherFunction gather = nullptr;
  /// Where its tile is: in the thread's scratch, or among the invariants.
  std::size_t slot = 0;

  /// Where its value lies if it is direct.
  const Access& place() const { return destination ? *destination : access; }
};

/// The instructions from `first` up to `end`.
struct InstructionRange {
  int first, end;
};

struct TileCode {
  std::vector<TileInstruction> instructions;
  std::vector<InstructionRange> loops;
  std::vector<int> results;
  std::size_t scratch_bytes = 0, invariant_bytes = 0;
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
std::int64_t tile_growth(const Plan& plan, const TileJob& job, const Tiling& tiling);

/// Chooses the instructions. The stores come last.
TileCode compile_tiles(const Plan& plan, const TileJob& job, const Tiling& tiling);
/// Orders the instructions so that they make few loops. Each part starts at one of `starts`, and
/// has loops of its own.
void gather_loops(TileCode& code, std::span<const int> starts);
/// Says where each value goes: straight to the buffer that stores it, or to a slot.
void place_values(TileCode& code, const Plan& plan, const Tiling& tiling);

}  // namespace weft::detail::cpu
