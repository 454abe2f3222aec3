// Runs a formula's tile code.
#pragma once
#include "dsl/run/host_executable.hpp"
#include "kernels/cpu/execute/assembled_loop.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace weft::detail::cpu {

/// A tile's first point and its extents.
struct Tile {
  std::array<std::int64_t, max_loop_depth> point;
  std::int64_t rows = 1, columns = 1;
};

inline TileLayout layout_of(const Access& access, const Tiling& tiling, const Tile& tile) {
  return {access.at(tile.point.data()), tile.rows, tile.columns,
          stride_along(access, tiling.row_axis), stride_along(access, tiling.column_axis)};
}

inline bool is_one_run(const TileLayout& layout) {
  if (layout.columns == 1) return layout.rows == 1 || layout.row_stride == 1;
  return layout.column_stride == 1 && (layout.rows == 1 || layout.row_stride == layout.columns);
}

class TileProgram {
 public:
  TileProgram(const Plan& plan, const TileJob& job, const Tiling& tiling);
  TileProgram(const TileProgram&) = delete;
  TileProgram& operator=(const TileProgram&) = delete;

  /// Once for each call, before any tile.
  void prepare(const CallFrame& frame);
  void run(const CallFrame& frame, std::byte* scratch, const Tile& tile) const;
  /// The packed tile of one of the job's results, after `run`.
  const void* result(const std::byte* scratch, std::size_t which) const;

  /// Whole cache lines.
  std::size_t scratch_bytes() const { return table_bytes_ + code_.scratch_bytes + loop_bytes_; }
  const Tiling& tiling() const { return tiling_; }
  std::string describe() const;

 private:
  /// An instruction, with what would otherwise be looked up for each tile.
  struct Ready {
    const TileInstruction* instruction;
    int at;
    std::int64_t size;
    /// The loop that it ends, if any.
    const AssembledLoop* loop = nullptr;
  };

  void execute(const Ready& ready, const CallFrame& frame, Rows* values, std::byte* own,
               const Tile& tile) const;

  void run_invariant(const Ready& ready, const CallFrame& frame);

  Tiling tiling_;
  TileCode code_;
  std::vector<AssembledLoop> loops_;
  /// The instructions that run for each tile, and the invariant ones that run for each call.
  std::vector<Ready> varying_, each_call_;
  /// The invariant ones that each tile reads.
  std::vector<int> borrowed_;
  /// A thread's scratch has the rows of each instruction, their slots, and what a loop needs.
  std::size_t table_bytes_, loop_bytes_ = 0;
  Ref<Storage> invariants_;
  std::vector<Rows> invariant_values_;
};

}  // namespace weft::detail::cpu
