// A nest of loops that the compiler knows all of. For "ij,jk->ik" on shapes 2,3 and 3,4:
//
//   for i<2, k<4 (kept), j<3 (reduced):  result[4*i+k] += a[3*i+j] * b[4*j+k]
#pragma once
#include <weft/core/text.hpp>

#include <cstddef>
#include <cstdint>

namespace weft::detail::statics {

inline constexpr int max_loops = 16, max_padded_axes = 4;

/// A place in memory, or along one axis, as an affine function of the loops' indices.
struct Walk {
  std::int64_t start = 0;
  std::int64_t steps[max_loops]{};
  /// For a place along a padded axis, the extent outside which points are skipped.
  std::int64_t limit = 0;
};

template <std::size_t Operands>
struct Nest {
  static constexpr std::size_t result = Operands, first_bound = Operands + 1;

  /// The loops that move the result come first, and `kept` counts them.
  Bounded<std::int64_t, max_loops> extents;
  int kept = 0;
  /// The operands', the result's, and then one for each padded axis.
  Walk walks[first_bound + max_padded_axes]{};
  std::size_t bounds = 0;
  /// An operand that names another part of a `^` axis takes no part.
  bool absent[Operands]{};

  /// How many points this loop and those inside it have.
  constexpr std::int64_t points_from(int loop) const {
    std::int64_t points = 1;
    for (int i = loop; i < extents.count; ++i) points *= extents[i];
    return points;
  }

  /// The kept loops in the result's order, and then the reduced ones, joined where they can be.
  constexpr Nest ordered() const {
    Nest to = *this;
    to.extents.count = 0;
    bool placed[max_loops]{};
    for (int round = 0; round < extents.count; ++round) {
      int next = -1;
      for (int i = 0; i < extents.count; ++i) {
        if (!placed[i] && (next < 0 || is_outside(i, next))) next = i;
      }
      placed[next] = true;
      if (extents[next] != 1) to.append(*this, next);
    }
    return to;
  }

 private:
  /// The loop with the longer steps through the result, or else through the operands, goes outside.
  constexpr bool is_outside(int a, int b) const {
    std::int64_t lead = walks[result].steps[a] - walks[result].steps[b];
    if (lead != 0) return lead > 0;
    for (std::size_t i = 0; i < Operands; ++i) lead += walks[i].steps[a] - walks[i].steps[b];
    return lead > 0;
  }

  constexpr bool reduces() const {
    for (int i = 0; i < extents.count; ++i) {
      if (walks[result].steps[i] == 0 && extents[i] != 1) return true;
    }
    return false;
  }

  // A pointwise op keeps its rows apart, so that it reads each in the vectors that a product wrote.
  constexpr void append(const Nest& from, int loop) {
    const bool is_kept = from.walks[result].steps[loop] != 0;
    bool joins = is_kept ? kept > 0 && from.reduces() : extents.count > kept;
    for (std::size_t i = 0; joins && i < first_bound + bounds; ++i)
      joins = walks[i].steps[extents.count - 1] == from.walks[i].steps[loop] * from.extents[loop];
    if (!joins) extents.push(1);
    extents[extents.count - 1] *= from.extents[loop];
    for (std::size_t i = 0; i < first_bound + bounds; ++i)
      walks[i].steps[extents.count - 1] = from.walks[i].steps[loop];
    kept += is_kept && !joins ? 1 : 0;
  }
};

}  // namespace weft::detail::statics
