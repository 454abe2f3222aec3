// Which indices of a long axis a printer shows.
#pragma once
#include <cstdint>
#include <vector>

namespace weft::detail {

/// Stands for the indices that are left out.
inline constexpr std::int64_t elided = -1;

/// Every index or, over the limit, the first ⌈limit/2⌉, `elided`, and the last ⌊limit/2⌋.
inline std::vector<std::int64_t> shown_indices(std::int64_t extent, std::int64_t limit) {
  const std::int64_t head = extent > limit ? limit - limit / 2 : extent;
  std::vector<std::int64_t> indices;
  indices.reserve(head);
  for (std::int64_t i = 0; i < head; ++i) indices.push_back(i);
  if (extent > limit) {
    indices.push_back(elided);
    for (std::int64_t i = extent - limit / 2; i < extent; ++i) indices.push_back(i);
  }
  return indices;
}

}  // namespace weft::detail
