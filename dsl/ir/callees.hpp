// What a `kind::Call` runs: a function of the library, or the body of a loop.
#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace weft::detail {

struct Plan;

/// A matrix, or a line if it has one row. It starts `first` elements after its access.
struct Block {
  std::int64_t first, rows, columns, down, across;

  friend bool operator==(const Block&, const Block&) = default;
};

enum class Builtin : std::uint8_t {
  /// The places of a line's elements, in a stable order: all of them from the least, or as many
  /// from the largest as the result has room for.
  ascending,
  descending,
  /// L, from the lower triangle of L Lᵀ.
  cholesky,
  /// The factors of PA = LU in one square, and below it the row that each step swapped in.
  lu,
  /// X, from A and AX. A is a lower triangle, or what `lu` gave for A, or for Aᵀ.
  solve_lower,
  solve_factored,
  solve_transposed,
  /// The factors lie one after another in a line, in NumPy's order.
  qr,
  eigh,
  svd,
  /// Σ x exp(∓2πi jk / n), times the scale. The real ones give or take n / 2 + 1 terms.
  fft,
  ifft,
  rfft,
  irfft
};
std::string_view name_of(Builtin function);

struct LibraryCall {
  Builtin function;
  /// The result's, and then each operand's.
  std::vector<Block> blocks{};
  double scale = 1;
  /// Throws the error, given the point at which a matrix doesn't suit the function.
  std::function<void(std::span<const std::int64_t> point)> complaint{};

  bool gives_the_same_as(const LibraryCall& other) const {
    return function == other.function && blocks == other.blocks && scale == other.scale;
  }
  /// At one point, roughly.
  double operations() const;
};

struct LoopBody {
  std::shared_ptr<const Plan> plan;
  /// The plan's first buffers are the call's: for each, its place in `call_accesses`.
  std::vector<int> places;
  /// For printers: the numbers that its buffers had in the program around it.
  std::vector<int> originals;
};

}  // namespace weft::detail
