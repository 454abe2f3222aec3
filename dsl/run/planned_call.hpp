// A routine's plan, for those who observe it.
#pragma once
#include <weft/run/routine.hpp>
#include "dsl/ir/notes.hpp"
#include "dsl/run/executable.hpp"

namespace weft::detail {

struct PlannedCall {
  const Executable& executable;
  const Notes& notes;
};

/// For the inputs' present extents.
PlannedCall planned_call(const Routine& routine);
/// The fused plan runs, even in a Trace.
void run_observed(const Routine& routine, SweepObserver& observer);

}  // namespace weft::detail
