// Matches the axes of kernels that follow each other, through the buffers that pass between them.
#pragma once
#include "dsl/plan/plan.hpp"

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace weft::detail {

/// The bytes of the largest thing that a kernel reads or writes.
std::int64_t largest_bytes(const Plan& plan, const Kernel& kernel);
/// Whether it is a product of matrices, which uses each operand many times.
bool multiplies_matrices(const Kernel& kernel);
bool makes_scores(const Plan& plan, const Kernel& kernel, const Blocking& blocking);

/// Kernels whose leading axes, the frame, match. Different points of the frame share nothing that
/// is written, but for sums of scores: the values that follow from a quadratic product.
class FramedKernels {
 public:
  /// `accesses` has how many the plan has to each buffer.
  FramedKernels(const Plan& plan, const Blocking& blocking, std::span<const int> accesses);
  /// False if the kernel doesn't fit, or would leave too coarse a frame.
  bool add(const Kernel& kernel);

  std::size_t size() const { return links_.size(); }
  /// Whether a kernel that hasn't joined needs some of their scores.
  bool has_open_scores() const;
  /// The kernels, with the frame in as few axes as can be, and how many that is.
  std::pair<std::vector<Kernel>, std::size_t> release();

 private:
  struct Link {
    Kernel kernel;
    bool has_scores = false;

    /// Whether it can sum along axes of the frame, in parts that are joined after the region.
    bool can_defer() const;
    /// Its rows, if it is a product with a matrix that every block would read.
    std::optional<std::int64_t> rows_for_weights() const;
  };
  struct Pivot {
    const Access *own = nullptr, *earlier = nullptr;
  };

  bool can_run_in_blocks(const Kernel& kernel) const;
  /// Orders the axes of the newest kernel, and gives the depth of the frame that it can share.
  std::optional<std::size_t> frame_newest();
  bool is_as_large_as_scores(const Kernel& kernel, const Access* access) const;
  bool follows_scores(const Kernel& kernel, const Pivot& pivot) const;
  bool pays(std::size_t depth) const;
  Pivot find_pivot(const Kernel& kernel) const;
  std::size_t align(Kernel& kernel, const Pivot& pivot);
  bool keeps_apart(std::size_t axis) const;
  std::span<Link> earlier() { return std::span(links_).first(size() - 1); }

  const Plan& plan_;
  const Blocking& blocking_;
  std::span<const int> accesses_;
  std::vector<Link> links_;
  std::size_t depth_ = 0;
  std::int64_t largest_ = 0;
  /// The number of scores, if the first kernel makes any.
  std::int64_t scores_ = 0;
};

}  // namespace weft::detail
