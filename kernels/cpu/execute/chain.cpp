// Runs a chain: each thread takes whole blocks through all of its kernels.
#include "kernels/cpu/execute/chain_blocks.hpp"
#include "kernels/cpu/execute/executors.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <numeric>

namespace weft::detail::cpu {
namespace {

class ChainExecutor final : public Executor {
 public:
  ChainExecutor(const Plan& plan, const Chain& chain, int threads)
      : chain_(chain),
        blocks_(plan, chain),
        frame_(plan.kernels[chain.first].space),
        rows_(frame_[chain.row_axis].extent),
        row_blocks_(divide_up(rows_, chain.block_rows)),
        blocks_per_task_(blocks_.runs_in_turn() ? row_blocks_ : 1),
        tasks_(row_blocks_ / blocks_per_task_) {
    for (std::size_t axis = 0; axis < chain.row_axis; ++axis) tasks_ *= frame_[axis].extent;
    // Executors keep state for a call, so each thread has its own.
    lanes_.resize(std::min<std::int64_t>(threads, tasks_));
    for (Lane& lane : lanes_) {
      lane.memory.resize(blocks_.views().size());
      lane.openers = make_executors(blocks_.openers());
      lane.closers = make_executors(blocks_.closers());
      for (std::int64_t block = 0; block < row_blocks_; ++block) {
        // Without a mask, only the last block can differ from the first.
        if (block == 1 && !chain.visibility) block = row_blocks_ - 1;
        const Extents extents = extents_of(block);
        if (!lane.links.contains(extents))
          lane.links[extents] = make_executors(blocks_.kernels(extents.first, extents.second));
      }
    }
    block_bytes_ = blocks_.place_block_buffers(places_);
  }

  void run(const CallFrame& frame) override {
    share_out(tasks_, static_cast<int>(lanes_.size()),
              [&](int thread, std::int64_t begin, std::int64_t end) {
                for (std::int64_t task = begin; task < end; ++task)
                  run_task(frame, thread, task * blocks_per_task_);
              });
  }

  std::size_t scratch_bytes() const override { return kernel_bytes_ + block_bytes_; }

  std::int64_t held_bytes() const override {
    const Lane& lane = lanes_[0];
    std::int64_t of_a_lane = bytes_held_by(lane.openers) + bytes_held_by(lane.closers);
    for (const auto& [extents, links] : lane.links) of_a_lane += bytes_held_by(links);
    // The blocks' own kernels take about as much as one more lane.
    return of_a_lane * (std::ssize(lanes_) + 1);
  }

  std::string describe() const override {
    std::vector<std::string> parts;
    for (const auto& link : lanes_[0].links.rbegin()->second) parts.push_back(link->describe());
    std::string skipped;
    if (chain_.visibility) {
      double share = 1;
      for (std::int64_t block = 0; block < row_blocks_; ++block)
        share -= 1.0 * extents_of(block).first * extents_of(block).second / rows_ /
                 chain_.visibility->columns;
      skipped = fmt::format(", skipping the {:.0f}% that a mask hides", 100 * share);
    }
    return fmt::format("{} blocks on {} thread{}{}, and in each:\n      {}",
                       tasks_ * blocks_per_task_, lanes_.size(), lanes_.size() == 1 ? "" : "s",
                       skipped, fmt::join(parts, "\n      "));
  }

 private:
  /// A block's rows and visible columns.
  using Extents = std::pair<std::int64_t, std::int64_t>;

  struct Lane {
    Executors openers, closers;
    std::map<Extents, Executors> links;
    std::vector<Memory> memory;
  };

  Executors make_executors(const std::vector<Kernel>& kernels) {
    Executors made;
    for (const Kernel& kernel : kernels) {
      made.push_back(make_executor(blocks_.plan(), kernel, 1));
      kernel_bytes_ = std::max(kernel_bytes_, in_cache_lines(made.back()->scratch_bytes()));
    }
    return made;
  }

  ColumnRange columns_of(std::int64_t block) const {
    return chain_.visibility ? chain_.visibility->ranges[block] : ColumnRange{};
  }

  Extents extents_of(std::int64_t block) const {
    return {std::min(chain_.block_rows, rows_ - block * chain_.block_rows),
            columns_of(block).end - columns_of(block).begin};
  }

  void run_task(const CallFrame& frame, int thread, std::int64_t first_block) {
    Lane& lane = lanes_[thread];
    const auto run_all = [&](const Executors& executors) {
      for (const auto& executor : executors)
        executor->run({lane.memory.data(), frame.scratch(thread), 0});
    };
    for (const auto& [view, place] : places_) {
      lane.memory[view] = {frame.scratch(thread) + kernel_bytes_ + place,
                           blocks_.plan().buffers[view].quantisation};
    }
    std::array<std::int64_t, max_loop_depth + 1> point;
    std::int64_t outer = first_block / row_blocks_;
    for (std::size_t axis = chain_.row_axis; axis-- > 0; outer /= frame_[axis].extent)
      point[axis] = outer % frame_[axis].extent;
    for (std::int64_t done = 0; done < blocks_per_task_; ++done) {
      const std::int64_t block = first_block % row_blocks_ + done;
      point[chain_.row_axis] = block * chain_.block_rows;
      point[chain_.row_axis + 1] = columns_of(block).begin;
      move_views(frame, point.data(), lane);
      if (done == 0) run_all(lane.openers);
      run_all(lane.links.at(extents_of(block)));
    }
    run_all(lane.closers);
  }

  void move_views(const CallFrame& frame, const std::int64_t* point, Lane& lane) const {
    for (std::size_t at = 0; at < lane.memory.size(); ++at) {
      const ChainBlocks::View& view = blocks_.views()[at];
      if (view.steps.empty()) continue;
      const std::int64_t offset =
          std::inner_product(view.steps.begin(), view.steps.end(), point, std::int64_t{0});
      const Memory& whole = frame.memory[view.buffer];
      lane.memory[at] = {
          static_cast<std::byte*>(whole.base) + offset * size_of(blocks_.plan().buffers[at].type),
          whole.quantisation};
    }
  }

  const Chain& chain_;
  ChainBlocks blocks_;
  const Space& frame_;
  std::int64_t rows_, row_blocks_, blocks_per_task_, tasks_;
  std::vector<Lane> lanes_;
  /// Where each view of a per-block buffer lies, after the kernels' own scratch.
  std::map<int, std::int64_t> places_;
  std::int64_t kernel_bytes_ = 0, block_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Executor> make_chain(const Plan& plan, const Chain& chain, int threads) {
  return std::make_unique<ChainExecutor>(plan, chain, threads);
}

}  // namespace weft::detail::cpu
