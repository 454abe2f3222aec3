// A reduction's partial results, where they are tuples. Each part is a plane of its own.
#pragma once
#include "dsl/ir/tuples.hpp"
#include "kernels/cpu/execute/tile_program.hpp"

#include <optional>
#include <vector>

namespace weft::detail::cpu {

/// Values that are folded along each of their rows, or along each of their columns.
struct TileLines {
  const void* values;
  std::int64_t rows, columns, row_stride;
};

class TupleTiles {
 public:
  /// A partial result has at most `capacity` tuples.
  TupleTiles(const Write& head, bool each_row, std::int64_t capacity);

  std::size_t partial_bytes() const { return parts_.size() * plane_bytes_; }
  std::size_t scratch_bytes() const { return joiner_->scratch_bytes(); }

  /// Makes a tuple of each line of a tile. `axis` is the innermost that the lines run along.
  void fold(const TileLines& lines, const Tile& tile, int axis, std::byte* partial) const;
  void merge(std::byte* into, const std::byte* other, std::int64_t count, std::byte* scratch) const;
  void store(const CallFrame& frame, const Tiling& tiling, const Tile& tile,
             const std::byte* partial) const;

 private:
  struct Part {
    Access target;
    Type type;
    StoreFunction store;
  };

  TupleFold kind_;
  bool each_row_;
  std::size_t plane_bytes_;
  std::vector<Part> parts_;
  /// The place of each point, for the folds that find one.
  Access places_;
  FoldFunction fold_leading_;
  TupleFunction complete_;
  /// For long rows, if it isn't null.
  SearchFunction search_;
  std::optional<TileProgram> joiner_;
};

}  // namespace weft::detail::cpu
