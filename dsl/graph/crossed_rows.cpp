// `3|` and `3` are nearly always the same three things, one of which has lost its row. Broadcasting
// would make nine of them.
#include "dsl/graph/shape_rules.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// A name equals only itself, whatever it is bound to.
bool is_same_extent(const Axis& a, const Axis& b) {
  if (a.name.empty() && b.name.empty()) return a.extent >= 0 && a.extent == b.extent;
  return a.name == b.name;
}

bool have_crossed(const Shape& a, const Shape& b) {
  return std::ranges::equal(a.axes(), b.axes(), is_same_extent) && stretches(a, b) &&
         stretches(b, a);
}

}  // namespace

bool stretches(const Shape& own, const Shape& other) {
  for (int row = 0; row < row_count; ++row) {
    const std::span<const Axis> mine = row_of(own, row), theirs = row_of(other, row);
    for (std::size_t back = 1; back <= theirs.size(); ++back) {
      const bool is_one = back > mine.size() || mine[mine.size() - back].extent == 1;
      if (is_one && theirs[theirs.size() - back].extent != 1) return true;
    }
  }
  return false;
}

void refuse_crossed_rows(std::span<const Shape> shapes) {
  for (std::size_t second = 1; second < shapes.size(); ++second) {
    for (const Shape& first : shapes.first(second)) {
      if (!have_crossed(first, shapes[second])) continue;
      fail(
          "shapes {} and {} have the same extents in different rows, and would broadcast to more "
          "than both; put them in the same rows with as_batch, or for an outer product give one "
          "an axis of 1, as in n|1",
          first, shapes[second]);
    }
  }
}

}  // namespace weft::detail
