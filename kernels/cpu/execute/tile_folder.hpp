// Folds one tile of a reduction into a partial result, and joins two of those.
#pragma once
#include "kernels/cpu/execute/tile_program.hpp"
#include "kernels/cpu/execute/tuple_tiles.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

namespace weft::detail::cpu {

class TileFolder {
 public:
  /// Chooses the tiles of a reduction that has no bounds.
  TileFolder(const Plan& plan, const Kernel& kernel);

  const Tiling& tiling() const { return tiling_; }
  std::int64_t rows() const { return rows_; }
  std::int64_t columns() const { return columns_; }
  /// That of a tile's results.
  Tiling kept_tiling() const;
  /// The rows and the columns of a tile's results.
  std::pair<std::int64_t, std::int64_t> kept_extents(const Tile& tile) const {
    return {sums_rows_ ? 1 : tile.rows, sums_columns_ ? 1 : tile.columns};
  }
  Type type() const { return type_; }
  bool has_tuples() const { return tuples_.has_value(); }
  std::size_t partial_bytes() const { return partial_bytes_; }
  std::size_t scratch_bytes() const;

  void prepare(const CallFrame& frame) {
    if (program_) program_->prepare(frame);
  }
  /// One tile's contribution: in `room`, unless it needs no folding.
  const void* fold(const CallFrame& frame, std::byte* scratch, const Tile& tile,
                   std::byte* room) const;
  void merge(std::byte* into, const void* other, std::int64_t count, std::byte* scratch) const;
  /// Puts a result in its tile of the target. Unless the head clears, it first folds in what is
  /// there, by way of `room`.
  void store(const CallFrame& frame, std::byte* scratch, const Tile& tile, std::byte* result,
             std::byte* room) const;

 private:
  /// A value of each point: where it lies, or else which result of the program it is.
  struct TermSource {
    std::optional<Access> access;
    Type stored;
    std::size_t result;
  };

  TileJob job_of(const Write& head) const {
    return {head.formula, {}, {computed_.data(), computed_.size()}};
  }
  void choose_axes(const Kernel& kernel);
  bool has_step(const Step& step, std::int64_t along_columns) const;
  void add_term(const Write& head, int step, bool is_read_in_place);
  bool try_as_dots(const Write& head);
  void choose_term(const Write& head);
  void choose_extents(const Plan& plan, const Kernel& kernel);
  void choose_functions(const Write& head);
  FoldFunction find_fold(const Write& head, Type stored) const;
  std::pair<Memory, TileLayout> place_of(const TermSource& term, const CallFrame& frame,
                                         std::byte* scratch, const Tile& tile) const;

  Access target_;
  Type type_;
  bool clears_, sums_rows_ = false, sums_columns_ = false;
  Tiling tiling_;
  /// The width is that of the whole space.
  std::int64_t rows_ = 1, columns_ = 1, width_ = 1;
  std::size_t partial_bytes_ = 0;
  SmallVector<TermSource, 2> terms_;
  /// The steps that the program gives.
  SmallVector<int, 2> computed_;
  std::optional<TileProgram> program_;
  /// Or else the functions below fold plain values.
  std::optional<TupleTiles> tuples_;
  LoadFunction load_ = nullptr;
  StoreFunction store_ = nullptr;
  TileFunction combine_ = nullptr;
  FoldFunction fold_ = nullptr;
  DotFunction dot_ = nullptr;
};

}  // namespace weft::detail::cpu
