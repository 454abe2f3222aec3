#include "kernels/cpu/execute/block_views.hpp"
#include "dsl/plan/gaps.hpp"

#include <algorithm>

namespace weft::detail::cpu {

BlockViews::BlockViews(const Plan& plan, const Region& region)
    : whole_(plan), region_(region), kernels_(cut_into_blocks(plan, region)) {
  view_of(region.rows.cell);
  view_of(region.columns ? region.columns->cell : no_buffer);
  for (BlockKernel& each : kernels_) look_through_views(each.kernel);
  for (int view = 0, count = std::ssize(views_); view < count && !region.columns; ++view)
    fetch_ahead(view);
}

/// The first kernel to read a block waits for memory, and the later ones leave memory idle. So the
/// last gets a view of its own, through which it asks for the next block.
void BlockViews::fetch_ahead(int view) {
  // Two blocks of several operands have to fit the core's cache.
  constexpr std::int64_t least_bytes = 4 << 10, most_bytes = 128 << 10;
  const View own = views_[view];
  if (own.buffer == no_buffer || own.steps.empty()) return;
  const BlockAxes axes(region_);
  Buffer buffer = viewed_.buffers[view];
  const std::int64_t block_bytes = own.steps[axes.group] * size_of(buffer.type);
  if (block_bytes < least_bytes || block_bytes > most_bytes) return;
  std::vector<Kernel*> readers;
  for (BlockKernel& each : kernels_) {
    if (each.kernel.write_to(view) != nullptr) return;
    if (std::ranges::count(each.kernel.accesses(), view, &Access::buffer) > 0)
      readers.push_back(&each.kernel);
  }
  if (readers.size() < 2) return;
  buffer.fetches_ahead = block_bytes * (region_.turns() > 1 ? region_.groups : 1);
  views_.push_back(own);
  const int fetching = add_buffer(viewed_.buffers, buffer);
  for (Access* access : readers.back()->accesses())
    access->buffer = access->buffer == view ? fetching : access->buffer;
}

int BlockViews::view_of(int buffer, Strides steps) {
  const auto known = std::ranges::find_if(
      views_, [&](const View& other) { return other.buffer == buffer && other.steps == steps; });
  if (known != views_.end()) return static_cast<int>(known - views_.begin());
  views_.push_back({buffer, std::move(steps)});
  return add_buffer(viewed_.buffers,
                    buffer != no_buffer
                        ? whole_.buffers[buffer]
                        : Buffer{.type = Type::i64, .size = 1, .is_per_block = true});
}

void BlockViews::look_through_views(Kernel& kernel) {
  const BlockAxes axes(region_);
  for (Access* access : kernel.accesses()) {
    Strides& strides = access->strides;
    Strides steps(strides.begin(), strides.begin() + axes.count);
    strides.erase(strides.begin(), strides.begin() + axes.count);
    if (region_.columns) steps[axes.column_block] /= region_.columns->block;
    if (std::ranges::none_of(steps, std::identity())) steps.clear();
    if (access->buffer != no_buffer || !steps.empty())
      access->buffer = view_of(access->buffer, std::move(steps));
  }
  kernel.space.erase(kernel.space.begin(), kernel.space.begin() + axes.count);
  for (SpaceAxis& axis : kernel.space)
    axis.length = axis.length == no_buffer ? no_buffer : view_of(axis.length);
}

std::vector<Kernel> BlockViews::kernels(Stage stage, Extents extents) const {
  std::vector<Kernel> chosen;
  for (const BlockKernel& each : kernels_) {
    if (each.stage != stage) continue;
    Kernel& kernel = chosen.emplace_back(each.kernel);
    if (!extents) continue;
    const auto [rows, columns] = *extents;
    if (kernel.space[0].length == rows_cell) kernel.space[0] = {rows};
    const auto along = std::ranges::find(kernel.space, columns_cell, &SpaceAxis::length);
    if (along == kernel.space.end()) continue;
    *along = {columns};
    // A narrower matrix is packed too, so that loops can take it as one row.
    for (Access* access : kernel.accesses()) {
      if (access->buffer != no_buffer && views_[access->buffer].steps.empty() &&
          access->strides[along - kernel.space.begin()] != 0)
        access->strides[0] = columns;
    }
  }
  return chosen;
}

std::int64_t BlockViews::place_block_buffers(std::map<int, std::int64_t>& places) const {
  const auto is_own = [&](int view) {
    return view != no_buffer && viewed_.buffers[view].is_per_block;
  };
  Gaps gaps;
  const auto place = [&](int view) {
    if (is_own(view) && !places.contains(view))
      places[view] = gaps.take(room_for(viewed_.buffers[view]));
  };
  for (int view = 0; view < std::ssize(views_); ++view) {
    if (view <= columns_cell || views_[view].buffer == no_buffer) place(view);
  }
  // Only what is made and used within a block of columns can give its place up.
  std::map<int, const BlockKernel*> last_users;
  for (const BlockKernel& each : kernels_) {
    for (const Access* access : each.kernel.accesses()) {
      if (each.stage != Stage::each_block) place(access->buffer);
      if (is_own(access->buffer)) last_users[access->buffer] = &each;
    }
  }
  std::erase_if(last_users, [&](const auto& entry) { return places.contains(entry.first); });
  for (const BlockKernel& each : kernels_) {
    for (const Access* access : each.kernel.accesses()) place(access->buffer);
    for (const auto& [view, user] : last_users) {
      if (user == &each) gaps.give_back(places[view], room_for(viewed_.buffers[view]));
    }
  }
  return gaps.end;
}

}  // namespace weft::detail::cpu
