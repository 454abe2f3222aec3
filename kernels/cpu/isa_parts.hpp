// The parts of an `InstructionSet`, which the files in kernels/cpu/isa define once for each.
#pragma once
#include <weft/ops/loops.hpp>
#include "kernels/cpu/contraction/matrix_kernels.hpp"
#include "kernels/cpu/library/fourier_kernels.hpp"
#include "kernels/cpu/tiles.hpp"

#include <boost/hana/unpack.hpp>

namespace weft::detail::cpu {

/// What WEFT_ISA means: the widest for an empty name, and an `Error` for one that can't run here.
const InstructionSet& instruction_set_named(std::string_view name);

// Loops that wider vectors would not speed up are compiled once, and shared.
TileFunction find_plain_op(std::size_t row, Type compute);
TileFunction find_plain_convert(Type from, Type to);
/// By `convert_to_odd`, to f32 or c32.
TileFunction find_odd_convert(Type from, Type to);
/// These two are only for the types that an instruction set has no loop for.
Reads find_plain_reads(Type stored);
StoreFunction find_plain_store(Type stored);
template <std::int64_t Size>
void gather_words(const Memory& from, const TileLayout& layout, const std::int64_t* indices,
                  std::int64_t index_stride, void* tile);
/// Only compute types are added to.
ScatterFunction find_plain_scatter(Type stored, bool adds);
FoldFunction find_plain_fold(std::size_t row, Type compute, bool each_row);
/// With `side_by_side`, it takes a step of every line at a time, and the lines must be adjacent.
ScanFunction find_plain_scan(std::size_t row, Type compute, bool side_by_side);

/// Instructions that only some processors with an instruction set have.
enum class Extension : std::uint8_t { avx_vnni, avx512_vnni, avx512_bf16 };
bool has_extension(Extension extension);

namespace WEFT_DETAIL_ISA {

TileFunction find_op(std::size_t row, Type compute);
/// Null for most rows.
TileFunction find_special_loop(std::size_t row, Type compute);
/// Null without fused multiplication.
TileFunction find_power_of_doubles();
TileFunction find_convert(Type from, Type to, bool to_odd);
template <std::int64_t Bytes>
void copy_tile(const void* from, void* to, const TileCopy& tile);
/// Each row lies a further `indices[row] * index_bytes` away. The target's columns are adjacent.
template <std::int64_t Bytes>
void copy_indexed_rows(const void* from, void* to, const TileCopy& tile,
                       const std::int64_t* indices, std::int64_t index_bytes);
const WordMoves& find_word_moves(std::int64_t bytes);
Reads find_reads(Type stored);
StoreFunction find_store(Type stored);
StoreFunction find_stream(Type stored);
const LoopKit& find_loop_kit(Type real);
FoldFunction find_row_fold(std::size_t row, Type stored);
FoldFunction find_column_fold(std::size_t row, Type stored);
DotFunction find_dot(DotTerm term, Type stored, bool each_row);
TupleFunction find_tuple_function(TupleFold fold, Type compute, bool each_row);
TupleFunction find_place_function(Type compute, bool each_row);
SearchFunction find_search(TupleFold fold, Type compute);
WeightKernels find_weight_kernels(Type stored);
extern const MatrixKernels matrix_kernels;
extern const FourierKernels fourier_kernels;
template <class T>
const SemiringKernels<T>* find_word_kernels(Type a, Type b);
template <>
const SemiringKernels<float>* find_word_kernels(Type a, Type b);
template <>
const SemiringKernels<std::uint32_t>* find_word_kernels(Type a, Type b);

}  // namespace WEFT_DETAIL_ISA

namespace baseline {
extern const InstructionSet instructions;
}
namespace avx2 {
extern const InstructionSet instructions;
}
namespace avx512 {
extern const InstructionSet instructions;
}

}  // namespace weft::detail::cpu
