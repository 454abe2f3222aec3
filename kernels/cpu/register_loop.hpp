// A register loop takes a few vectors at a time through all of a formula's ops. Each op is a small
// function of the library, which gets those vectors in registers and jumps on to the next with its
// result. So any formula is one loop at the processor's width, and nothing has to compile it.
//
//   tanh(a * b + c) * a    ->    fetch a;  * b;  + c;  tanh;  * a;  store;  return
#pragma once
#include <weft/ops/row.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace weft::detail::cpu {

/// `where(a, a * b, 0)`, which most steps of a gradient are. A loop does it as one op.
struct GatedProduct : Row<2, on::reals> {
  static constexpr std::string_view name = "gated_product", hip = "a != 0 ? a * b : 0";
  static constexpr auto scalar = []<class T>(T a, T b) -> T { return a != 0 ? a * b : T{}; };
  static constexpr auto simd = scalar;
};
extern const Op& gated_product;

/// A turn is the vectors that go through the ops together: so many from each of some rows.
struct TurnShape {
  std::int64_t rows, width;
};
/// Both x86-64 and AArch64 pass 8 vectors in registers. Rows end in the narrower shapes, and the
/// last is masked.
inline constexpr std::array<TurnShape, 4> turn_shapes{{{1, 8}, {2, 4}, {4, 2}, {1, 1}}};
/// Room for a turn of any shape, with the widest vectors.
inline constexpr std::int64_t room_row_bytes = 4 * 64, room_bytes = 4 * room_row_bytes;

/// Where an op finds an operand.
enum class Source : std::uint8_t {
  /// In the registers: it is what the op before gave.
  held,
  /// In memory, as adjacent elements.
  vectors,
  /// In memory, as one element for the whole row.
  scalar
};
using Sources = std::array<Source, max_arity>;

/// A function for each shape of a turn. Their real types depend on that, and on the element type.
using LoopOp = std::array<void (*)(), turn_shapes.size()>;

/// A loop is a list of these. An op has one for each place in memory that it uses, and at least
/// one.
struct LoopWord {
  /// In an op's first word.
  LoopOp op{};
  std::byte* start = nullptr;
  /// All ones, or 0 if it is room that every turn uses again.
  std::int64_t moves = 0;
  /// In bytes.
  std::int64_t row_stride = 0;
  /// For `LoopKit::call`.
  TileFunction callee = nullptr;
};

/// The parts of register loops on one type.
struct LoopKit {
  /// Null if the row has no op for these sources. If it has any, it has those with just one `held`.
  LoopOp (*find)(std::size_t row, Sources sources);
  LoopOp (*find_gated_product)(Sources sources);
  /// These two replace the held vectors.
  LoopOp fetch_vectors, fetch_scalar;
  /// `stream` goes past the caches where it is aligned.
  LoopOp store, stream;
  /// Asks for memory that a later tile will read.
  LoopOp prefetch;
  /// Calls a tile function of each arity, on vectors in memory. One more word has room for the
  /// result.
  std::array<LoopOp, max_arity> call;
  LoopOp finish;
  void (*run)(const LoopWord* words, std::int64_t rows, std::int64_t columns);
};

}  // namespace weft::detail::cpu
