// A form: a few cheap ops that the library runs as one loop, on operands that lie where they are.
// Forms need no typed tree, so they also serve gradients, text programs and files built without
// -march.
#pragma once
#include <cstddef>
#include <cstdint>

namespace weft::detail::cpu {

/// A value that is the same along a row is kept as this many bytes of copies.
inline constexpr std::int64_t splat_bytes = 128;

/// Where the rows of a value lie.
struct Rows {
  std::byte* base;
  /// In bytes.
  std::int64_t stride;
  /// 1 if a row's elements are adjacent, and 0 if the row is `splat_bytes` of copies.
  std::int32_t step;
  /// For a result: whole vectors of an aligned row may go past the caches.
  bool bypasses_cache = false;
};

/// Operand i is `values[operands[i]]`. The result may be one of them.
using FormFunction = void (*)(const Rows* values, const int* operands, const Rows& result,
                              std::int64_t rows, std::int64_t columns);

struct Form {
  static constexpr std::uint8_t operand = 255;

  /// Rows of the op table, each before its operands.
  std::uint8_t pattern[9];
  std::uint8_t length;
  FormFunction f32, f64;
};

}  // namespace weft::detail::cpu
