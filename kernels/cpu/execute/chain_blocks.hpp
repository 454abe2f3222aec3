// A chain's kernels, cut down to one block. They see each buffer through a view, which the chain's
// executor moves from block to block.
#pragma once
#include "dsl/plan/plan.hpp"

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace weft::detail::cpu {

class ChainBlocks {
 public:
  struct View {
    /// In the whole plan.
    int buffer;
    /// In elements: along the outer axes, the rows, and the columns that a mask leaves.
    Strides steps;
  };

  ChainBlocks(const Plan& plan, const Chain& chain);

  /// Its buffers are the views.
  const Plan& plan() const { return viewed_; }
  const std::vector<View>& views() const { return views_; }

  /// For a block of this many rows, of which this many columns are visible.
  std::vector<Kernel> kernels(std::int64_t rows, std::int64_t columns) const;
  /// Sums over the rows start and end once for each point of the outer axes.
  const std::vector<Kernel>& openers() const { return openers_; }
  const std::vector<Kernel>& closers() const { return closers_; }
  bool runs_in_turn() const { return runs_in_turn_; }

  /// Gives each view of a per-block buffer an offset in a thread's scratch. Returns their bytes.
  std::int64_t place_block_buffers(std::map<int, std::int64_t>& places) const;

 private:
  Kernel through_views(Kernel kernel, int column_axis);
  void split_sum(Kernel& kernel);

  const Plan& whole_;
  const Chain& chain_;
  Plan viewed_;
  std::vector<View> views_;
  std::vector<Kernel> links_, openers_, closers_;
  bool runs_in_turn_ = false;
};

}  // namespace weft::detail::cpu
