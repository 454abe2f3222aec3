// A chain: kernels that follow each other, and run a block of rows at a time, so that what passes
// between them stays in the cache. Softmax, the norms and attention become one pass.
#pragma once
#include <weft/internal/index/access.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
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

/// Kernels whose leading axes, the frame, match. Different points of the frame share nothing that
/// is written, but for sums along its last axis.
class FramedKernels {
 public:
  explicit FramedKernels(const Plan& plan);
  /// False if the kernel doesn't fit, or would leave too coarse a frame.
  bool add(const Kernel& kernel);

  std::size_t size() const { return kernels_.size(); }
  /// The kernels, with the frame in as few axes as can be, and how many that is.
  std::pair<std::vector<Kernel>, std::size_t> release();

  static constexpr std::size_t most_kernels = 24;

 private:
  struct Pivot {
    const Access *own = nullptr, *earlier = nullptr;
  };

  Pivot find_pivot(Kernel& kernel);
  std::size_t align(Kernel& kernel, const Pivot& pivot);
  std::size_t independent_depth(std::size_t depth);
  bool keeps_apart(std::size_t axis, bool in_turn);
  std::int64_t points(std::size_t depth) const;

  const Plan& plan_;
  std::vector<Kernel> kernels_;
  std::size_t depth_ = 0;
  std::int64_t largest_ = 0;
};

/// Null unless a comparison of indices makes a good share of the columns count for nothing.
std::optional<Visibility> find_visibility(const Plan& plan, const Chain& chain);

}  // namespace weft::detail
