// A region's kernels as one thread runs them on one block. They see each buffer through a view,
// which the region's executor moves from block to block.
#pragma once
#include "dsl/plan/blocks.hpp"

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace weft::detail::cpu {

class BlockViews {
 public:
  struct View {
    /// In the whole plan. With none, the view is a cell that holds how far an index has moved.
    int buffer;
    /// In elements: along the outer axes, the groups, the turns and single columns.
    Strides steps;
  };

  /// A block's rows and columns. Where it has none, they are the run-time lengths in the cells.
  using Extents = std::optional<std::pair<std::int64_t, std::int64_t>>;

  BlockViews(const Plan& plan, const Region& region);

  /// Its buffers are the views.
  const Plan& plan() const { return viewed_; }
  const std::vector<View>& views() const { return views_; }
  /// The views of the region's cells.
  static constexpr int rows_cell = 0, columns_cell = 1;

  std::vector<Kernel> kernels(Stage stage, Extents extents) const;

  /// Gives each view that has no memory in the plan an offset in a thread's scratch. Returns their
  /// bytes.
  std::int64_t place_block_buffers(std::map<int, std::int64_t>& places) const;

 private:
  int view_of(int buffer, Strides steps = {});
  void look_through_views(Kernel& kernel);
  void fetch_ahead(int view);

  const Plan& whole_;
  const Region& region_;
  Plan viewed_;
  std::vector<View> views_;
  std::vector<BlockKernel> kernels_;
};

}  // namespace weft::detail::cpu
