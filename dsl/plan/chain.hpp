// A chain: kernels that follow each other, and run a block of rows at a time, so that what passes
// between them stays in the cache. Softmax, the norms and attention become one pass.
#pragma once
#include "dsl/ir/access.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace weft::detail {

struct Kernel;
struct Plan;

struct ColumnRange {
  std::int64_t begin, end;
};

/// What a mask leaves of the matrices, of rows × columns, that pass between a chain's kernels.
struct Visibility {
  static constexpr int no_columns = -1;

  std::int64_t columns = 0;
  /// For each kernel, its axis that runs along the columns.
  std::vector<int> column_axes{};
  /// For each block of rows.
  std::vector<ColumnRange> ranges{};
};

/// The leading axes of each of its kernels are the outer axes and then the rows. A block is one
/// point of the outer axes and some rows.
struct Chain {
  std::size_t first = 0, end = 0;
  std::size_t row_axis = 0;
  std::int64_t block_rows = 1;
  std::optional<Visibility> visibility{};
};

/// Whether the kernel sums over a chain's rows, so that their blocks must run in turn.
bool accumulates_along(const Kernel& kernel, std::size_t axis);
/// The bytes of the largest thing that it reads or writes.
std::int64_t largest_bytes(const Plan& plan, const Kernel& kernel);
bool is_product(const Kernel& kernel);

/// Null unless a comparison of indices makes a good share of the columns count for nothing.
std::optional<Visibility> find_visibility(const Plan& plan, const Chain& chain);

}  // namespace weft::detail
