// How a contraction's results are dealt out to lanes, where matrix tiles would be mostly empty: in
// depthwise and grouped windows, with a few channels, or over a batch of small matrices.
//
//   c[x,g] += a[x+k,g] * b[g,k]    lanes and vectors along g, rows along x, and b packed as [k,g]
#pragma once
#include "kernels/cpu/contraction/contraction.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace weft::detail::cpu {

using Operand = std::int64_t ContractionAxis::*;

struct LaneLayout {
  /// A vector has every point of the `inner` axes, for `points` neighbours along the `cut` one.
  std::vector<ContractionAxis> inner;
  ContractionAxis cut{1, 0, 0, 0};
  std::int64_t points = 1;
  ContractionAxis rows{1, 0, 0, 0};
  /// Vectors that are computed together lie along the rows, or else along the cut axis.
  bool chains_rows = false;
  std::vector<ContractionAxis> outer, k;
  /// Its a is the problem's b.
  bool swapped = false;
  /// b's lanes lie too far apart for one load, so each call first copies it to whole vectors.
  bool packs_b = false;
  /// An estimate for one thread.
  double cycles = 0;

  /// From the first element that so many points of the cut axis read, to the last.
  std::int64_t span(Operand operand, std::int64_t count) const;
  /// The same over all the axes.
  std::int64_t reach(Operand operand) const;
  std::int64_t vectors() const { return (cut.extent + points - 1) / points; }
};

/// The cheapest, if there is any.
std::optional<LaneLayout> choose_lane_layout(const ContractionProblem& problem, std::int64_t lanes);

}  // namespace weft::detail::cpu
