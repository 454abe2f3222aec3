#include "kernels/cpu/execute/chain_blocks.hpp"
#include "dsl/plan/gaps.hpp"

#include <algorithm>

namespace weft::detail::cpu {

ChainBlocks::ChainBlocks(const Plan& plan, const Chain& chain) : whole_(plan), chain_(chain) {
  viewed_.stages = plan.stages;
  for (std::size_t at = chain.first; at < chain.end; ++at) {
    Kernel kernel = plan.kernels[at];
    if (accumulates_along(kernel, chain.row_axis)) split_sum(kernel);
    links_.push_back(through_views(
        std::move(kernel), chain.visibility ? chain.visibility->column_axes[at - chain.first]
                                            : Visibility::no_columns));
  }
}

void ChainBlocks::split_sum(Kernel& kernel) {
  runs_in_turn_ = true;
  Write& head = *kernel.head;
  const auto once = [&](Formula formula, std::vector<Store> stores) {
    return through_views(
        pointwise_kernel(kernel.store_space(), std::move(formula), std::move(stores)),
        Visibility::no_columns);
  };
  if (head.clears()) {
    head.fold_by(head.fold());
    head.classify(kernel.space);
    Formula zero;
    const int value = zero.number(0, head.formula[head.value].type);
    openers_.push_back(once(std::move(zero), {{head.target, value}}));
  }
  if (!kernel.stores.empty())
    closers_.push_back(once(std::exchange(kernel.formula, {}), std::exchange(kernel.stores, {})));
}

Kernel ChainBlocks::through_views(Kernel kernel, int column_axis) {
  for (Access* access : kernel.accesses()) {
    Buffer buffer = whole_.buffers[access->buffer];
    View view{access->buffer, {}};
    if (buffer.is_per_block) {
      buffer.size = chain_.block_rows * access->strides[chain_.row_axis];
    } else {
      view.steps.assign(access->strides.begin(), access->strides.begin() + chain_.row_axis + 1);
      view.steps.push_back(column_axis == Visibility::no_columns ? 0
                                                                 : access->strides[column_axis]);
    }
    const auto known = std::ranges::find_if(views_, [&](const View& other) {
      return other.buffer == view.buffer && other.steps == view.steps;
    });
    access->buffer = static_cast<int>(known - views_.begin());
    if (known != views_.end()) continue;
    views_.push_back(std::move(view));
    viewed_.buffers.push_back(buffer);
  }
  std::fill_n(kernel.space.begin(), chain_.row_axis, SpaceAxis());
  return kernel;
}

std::vector<Kernel> ChainBlocks::kernels(std::int64_t rows, std::int64_t columns) const {
  std::vector<Kernel> cut = links_;
  for (std::size_t at = 0; at < cut.size(); ++at) {
    cut[at].space[chain_.row_axis].extent = rows;
    if (!chain_.visibility || chain_.visibility->column_axes[at] == Visibility::no_columns)
      continue;
    cut[at].space[chain_.visibility->column_axes[at]].extent = columns;
    for (Access* access : cut[at].accesses()) {
      std::int64_t& stride = access->strides[chain_.row_axis];
      if (viewed_.buffers[access->buffer].is_per_block && stride == chain_.visibility->columns)
        stride = columns;
    }
  }
  return cut;
}

std::int64_t ChainBlocks::place_block_buffers(std::map<int, std::int64_t>& places) const {
  std::map<int, std::size_t> last_link;
  for (std::size_t at = 0; at < links_.size(); ++at) {
    for (const Access* access : links_[at].accesses()) last_link[access->buffer] = at;
  }
  Gaps gaps;
  for (std::size_t at = 0; at < links_.size(); ++at) {
    for (const Access* access : links_[at].accesses()) {
      const Buffer& buffer = viewed_.buffers[access->buffer];
      if (buffer.is_per_block && !places.contains(access->buffer))
        places[access->buffer] = gaps.take(room_for(buffer));
    }
    for (const auto& [view, place] : places) {
      if (last_link[view] == at) gaps.give_back(place, room_for(viewed_.buffers[view]));
    }
  }
  return gaps.end;
}

}  // namespace weft::detail::cpu
