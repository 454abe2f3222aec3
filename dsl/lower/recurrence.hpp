// Lowers a loop to statements between a `Begin` and an `End`. Its gradient is another such loop,
// run backward, whose step takes the first one's again from a stored carry and then pulls back
// through it. So it can be differentiated in turn.
#pragma once
#include "dsl/lower/lowering.hpp"

#include <functional>
#include <vector>

namespace weft::detail {

/// What one step gives.
struct Turn {
  std::vector<Value> carries, outputs;
  /// One for each of the loop's sums.
  std::vector<Value> terms;
  /// To be called once nothing more is lowered for this turn.
  std::function<void()> leave;
};

struct Recurrence {
  /// It has points.
  Dimension along;
  bool runs_backward = false;
  /// The first carries, and what is sliced along its first axis.
  std::vector<Value> firsts, wholes;
  /// The types and shapes of what it adds up.
  std::vector<Value> sums{};
  /// Emits the same statements whenever it is called.
  std::function<Turn(Values carries, Values slices, const Value& counter)> step;
};

/// The last carries, the stacked outputs, and the sums.
std::vector<Value> lower_recurrence(Lowering& lowering, Recurrence recurrence);

}  // namespace weft::detail
