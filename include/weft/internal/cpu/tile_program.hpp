// A formula as a list of tile functions, run op by op over a tile that stays in L1.
#pragma once
#include <weft/internal/cpu/tiles.hpp>
#include <weft/internal/plan/executable.hpp>

#include <array>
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
};

/// A tile's first point and its extents.
struct Tile {
  std::array<std::int64_t, max_loop_depth> point;
  std::int64_t rows, columns;
};

inline std::int64_t stride_along(const Access& access, int axis) {
  return axis == no_axis ? 0 : access.strides[axis];
}

inline TileLayout layout_of(const Access& access, const Tiling& tiling, const Tile& tile) {
  return {access.at(tile.point.data()), tile.rows, tile.columns,
          stride_along(access, tiling.row_axis), stride_along(access, tiling.column_axis)};
}

/// A built-in row from the instruction set, or a user's row from their file.
TileFunction tile_function(const Op& op, Type type);

/// How many elements a tile may have, so that what a formula keeps live fits L1.
std::int64_t tile_capacity(const Formula& formula);

struct TileInstruction {
  enum class Kind : std::uint8_t { constant, index, load, gather, call, round, spread, store };
  /// The axes of the tile that a value changes along. It holds one element for the others.
  enum Varies : std::uint8_t { never = 0, by_row = 1, by_column = 2, fully = 3 };

  Kind kind = Kind::call;
  Varies varies = never;
  /// It is the same for every tile of a call, so it is computed once, and fills a whole tile.
  bool invariant = false;
  /// A load may give, and a call may write to, the buffer itself when the tile is one run of it.
  bool direct = false;
  Type type = Type::f32;
  boost::container::small_vector<int, 3> operands{};
  Access access{};
  Cell value{};
  TileFunction function = nullptr;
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

TileCode compile_tiles(const Plan& plan, const TileJob& job, const Tiling& tiling);

class TileProgram {
 public:
  TileProgram(const Plan& plan, const TileJob& job, const Tiling& tiling);

  /// Once for each call, before any tile.
  void prepare(const CallFrame& frame);
  void run(const CallFrame& frame, std::byte* scratch, const Tile& tile) const;
  /// The packed tile of one of the job's results, after `run`.
  const void* result(const std::byte* scratch, std::size_t which) const;

  /// A multiple of 64.
  std::size_t scratch_bytes() const { return table_bytes_ + code_.scratch_bytes; }
  const Tiling& tiling() const { return tiling_; }
  std::string describe() const;

 private:
  const void* execute(const TileInstruction& instruction, const CallFrame& frame,
                      const void* const* values, void* own, const Tile& tile) const;

  Tiling tiling_;
  TileCode code_;
  /// The instructions that run for each tile, and the invariant ones that run for each call.
  std::vector<int> varying_, each_call_;
  std::size_t table_bytes_;
  Ref<Storage> invariants_;
  std::vector<const void*> invariant_values_;
};

}  // namespace weft::detail::cpu
