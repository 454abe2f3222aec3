#include "dsl/graph/shape_rules.hpp"

namespace weft::detail {

void refuse_crossed_rows(std::span<const Shape> shapes) {
  for (std::size_t second = 1; second < shapes.size(); ++second) {
    for (const Shape& first : shapes.first(second)) {
      if (!have_crossed_rows(first, shapes[second])) continue;
      fail(
          "shapes {} and {} have the same extents in different rows, and would broadcast to more "
          "than both; put them in the same rows with as_batch, or for an outer product give one "
          "an axis of 1, as in n|1",
          first, shapes[second]);
    }
  }
}

}  // namespace weft::detail
