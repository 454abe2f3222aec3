// The loops over tiles that the CPU back end is built from, once for each instruction set.
// A tile is a packed rows × columns block of a compute type, with no promise of alignment.
#pragma once
#include <weft/ops/row.hpp>
#include "dsl/core/convert.hpp"
#include "dsl/ir/tuple_fold.hpp"
#include "kernels/cpu/register_loop.hpp"

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace weft::detail::cpu {

/// Where a tile lies in a buffer, in elements. Strides may be zero (in loads) or negative.
struct TileLayout {
  std::int64_t offset, rows, columns, row_stride, column_stride;
};

/// Where a tile lies on both sides of a copy, in bytes.
struct TileCopy {
  std::int64_t rows, columns, from_row, from_column, to_row, to_column;
  /// Long rows go past the caches. The thread must fence before another reads them.
  bool streams = false;
};
using CopyFunction = void (*)(const void* from, void* to, const TileCopy& tile);

using LoadFunction = void (*)(const Memory& from, const TileLayout& layout, void* tile);
using StoreFunction = void (*)(const Memory& to, const TileLayout& layout, const void* tile);
/// A load in which each element lies a further `indices[i] * index_stride` away.
using GatherFunction = void (*)(const Memory& from, const TileLayout& layout,
                                const std::int64_t* indices, std::int64_t index_stride, void* tile);
/// The same the other way, in order: each value replaces its element, or is added to it.
using ScatterFunction = void (*)(const Memory& to, const TileLayout& layout,
                                 const std::int64_t* indices, std::int64_t index_stride,
                                 const void* tile);

/// The ways to fill a tile from a buffer.
struct Reads {
  LoadFunction load;
  /// With an index for each element, and with one for each row.
  GatherFunction gather, gather_rows;
};

/// Two offsets, in bytes.
struct Move {
  std::int64_t from, to;
};

/// Moves elements of one size, whatever their type.
struct WordMoves {
  CopyFunction copy;
  /// Each of the tile's rows is the list.
  void (*copy_listed)(const void* from, void* to, const TileCopy& tile, const Move* moves,
                      std::int64_t count);
  Reads reads;
  StoreFunction store;
};

/// Folds a tile, whose rows are `row_stride` apart, along one of its axes. Neither is empty.
using FoldFunction = void (*)(const void* tile, std::int64_t rows, std::int64_t columns,
                              std::int64_t row_stride, void* result);

/// What products and norms sum: a × b, a - b, or (a - b)².
enum class DotTerm : std::uint8_t { product, difference, squared_difference };
/// Sums a term of two tiles along one axis. `a` has adjacent columns. `b` has a compute type and
/// the same extents, and its columns are adjacent or all one.
using DotFunction = void (*)(const Memory& a, const TileLayout& a_layout, const Memory& b,
                             const TileLayout& b_layout, void* result);

/// Some lines of a packed tile, in elements.
struct ScanLines {
  std::int64_t count, length, line_stride, step;
  /// If not, they go on from what the last call left in the carries.
  bool start;
};
/// Each line has a carry of at most twice its type's size.
using ScanFunction = void (*)(const void* from, void* to, const ScanLines& lines, void* carries);

/// Given the extreme or the sum of each line of a tile, gives the line's first place of it as an
/// i64, or the sum of its exponentials, or the two sums of its moments, `plane_bytes` apart.
using TupleFunction = void (*)(const void* tile, std::int64_t rows, std::int64_t columns,
                               std::int64_t row_stride, const void* leading, void* result,
                               std::size_t plane_bytes);

inline constexpr std::int64_t least_searched_row = 256;
/// Gives the extreme of each row of a tile, and its first place. The rows are at least that long.
using SearchFunction = void (*)(const void* tile, std::int64_t rows, std::int64_t columns,
                                std::int64_t row_stride, void* extremes, std::int64_t* places);

struct FourierKernels;
struct MatrixKernels;

struct InstructionSet {
  std::string_view name;
  std::size_t vector_bytes;
  /// A row of the op table on a compute type, or on an 8- or 16-bit integer; null if it has none.
  TileFunction (*op)(std::size_t row, Type compute);
  /// From one compute type to another, perhaps by `convert_to_odd`, or from i32 to one of those
  /// integers. The result is not the operand.
  TileFunction (*convert)(Type from, Type to, bool to_odd);
  /// For elements of 1, 2, 4, 8 or 16 bytes.
  const WordMoves& (*words)(std::int64_t bytes);
  /// Between a stored type and its compute type.
  Reads (*reads)(Type stored);
  StoreFunction (*store)(Type stored);
  /// Stores past the caches where it can. The thread must fence before another reads the result.
  StoreFunction (*stream)(Type stored);
  /// Whether all are at least 0 and below the limit.
  bool (*are_below)(const std::int64_t* indices, std::int64_t count, std::int64_t limit);
  /// For rows of the table that reassociate: one result for each row of the tile, or each column.
  /// Some narrow types fold too, into their compute type; the others give null.
  FoldFunction (*fold_each_row)(std::size_t row, Type stored);
  FoldFunction (*fold_each_column)(std::size_t row, Type stored);
  /// By the type of `a`: f32, f64, or for products a common one that computes in f32. Else null.
  DotFunction (*dot)(DotTerm term, Type stored, bool each_row);
  /// The lines are the tile's rows, or else its columns.
  TupleFunction (*complete_tuples)(TupleFold fold, Type compute, bool each_row);
  /// Null unless the fold finds a place among reals.
  SearchFunction (*search_rows)(TupleFold fold, Type compute);
  /// For f32 and f64.
  const LoopKit& (*loops)(Type real);
  const MatrixKernels* matrix;
  const FourierKernels* fourier;
};

/// Those that this processor runs, the widest first.
std::span<const InstructionSet* const> instruction_sets();

/// The widest, or the one that the environment variable WEFT_ISA names.
const InstructionSet& instruction_set();

}  // namespace weft::detail::cpu
