// The functions that fetch a product's operands for its panels, each through its own index map.
#pragma once
#include "kernels/hip/emit/writer.hpp"

#include <functional>
#include <string>
#include <string_view>

namespace weft::detail::hip {

/// One factor of the task's product. Its function takes a flat number for each of three lists of
/// axes.
struct Operand {
  int step;
  AxisList batch, rows, depth;
  /// The axes of the other factor's rows.
  AxisSet foreign;
  int tile;
  /// What its panel has, which is the step's own type or a 16-bit one.
  Type type;
  /// Each element says whether it is there, since no value can pad.
  bool is_masked = false;
  /// Zeros add nothing to its sums, or only reach sums that are dropped.
  bool may_pad_with_zeros = true;
  /// Declares what the conditions need, once the coordinates are there.
  std::function<void()> prepare{};
};

/// As device code's `Side` and `Feed` take it.
struct Fetch {
  std::string side, element;
  /// An address in the operand.
  std::string any;
  bool along_depth;
};

/// Whether the operand's finest stride is along its depth.
bool lies_along_depth(const Writer& writer, const Operand& operand);
Fetch write_fetch(Writer& writer, std::string_view name, const Operand& operand);

}  // namespace weft::detail::hip
