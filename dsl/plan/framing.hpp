// Matches the axes of kernels that follow each other, through the buffers that pass between them.
#pragma once
#include "dsl/plan/plan.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace weft::detail {

/// Kernels whose leading axes, the frame, match. Different points of the frame share nothing that
/// is written, but for sums along its last axis.
class FramedKernels {
 public:
  FramedKernels(const Plan& plan, const Caches& caches);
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
  Caches caches_;
  std::vector<Kernel> kernels_;
  std::size_t depth_ = 0;
  std::int64_t largest_ = 0;
};

}  // namespace weft::detail
