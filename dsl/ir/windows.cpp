// The gradient of a convolution adds each result's share to a window of the input. Seen from the
// input it is a convolution again, in which no two points write one element.
#include "dsl/ir/statement.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// Replaces the axis `place` by `place + dilation × tap`, and reverses `tap`.
bool turn_window_around(Statement& statement, std::size_t place, std::size_t tap) {
  const std::int64_t step = statement.target.strides[place], jump = statement.target.strides[tap];
  const std::int64_t places = statement.space[place].extent, taps = statement.space[tap].extent;
  if (place == tap || taps == 1 || taps > places || step <= 0 || jump <= 0 || jump % step != 0 ||
      jump >= step * places)
    return false;
  const std::int64_t dilation = jump / step;
  Bound reached{{.strides = Strides(statement.space.size(), 0)}, places + (taps - 1) * dilation};
  reached.position.strides[place] = 1;
  Bound within_places{reached.position, places};
  reached.position.strides[tap] = dilation;

  const auto involves_window = [&](const Bound& bound) {
    return bound.position.strides[place] != 0 || bound.position.strides[tap] != 0;
  };
  const auto padding = std::ranges::find_if(statement.bounds, involves_window);
  if (padding != statement.bounds.end()) {
    if (std::ranges::count_if(statement.bounds, involves_window) > 1 ||
        padding->position.strides != reached.position.strides)
      return false;
    reached = *padding;
    statement.bounds.erase(padding);
  }
  statement.bounds.push_back(std::move(within_places));
  for (Access* access : statement.accesses()) {
    const std::int64_t forward = access->strides[tap] - dilation * access->strides[place];
    access->offset += (taps - 1) * forward - reached.position.offset * access->strides[place];
    access->strides[tap] = -forward;
  }
  statement.space[place].extent = reached.limit;
  return true;
}

}  // namespace

void turn_windows_around(Statement& statement) {
  if (statement.index() != no_step || has_lengths(statement.space) ||
      !may_collide(statement.space, statement.target))
    return;
  for (std::size_t place = 0; place < statement.space.size(); ++place) {
    for (std::size_t tap = 0; tap < statement.space.size(); ++tap) {
      if (turn_window_around(statement, place, tap)) break;
    }
  }
}

}  // namespace weft::detail
