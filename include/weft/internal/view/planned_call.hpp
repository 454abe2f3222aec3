// A routine's plan as `explain` and the profiler see it.
#pragma once
#include <weft/internal/plan/executable.hpp>
#include <weft/internal/view/buffer_names.hpp>

#include <string>
#include <vector>

namespace weft::detail {

struct PlannedCall {
  const Executable& executable;
  const Notes& notes;
  bool is_fused;
};

/// For the inputs' present extents.
PlannedCall planned_call(const Routine& routine);
/// The fused plan runs, even in a Trace.
void run_observed(const Routine& routine, SweepObserver& observer);

struct SweepSummary {
  std::string ops, loops;
  double flops = 0, bytes = 0;
};
SweepSummary summarise(const Plan& plan, const Sweep& sweep);

/// For each sweep, a sentence for each value that it stores, which says why.
std::vector<std::vector<std::string>> reasons_to_store(const PlannedCall& call, BufferNames& names);

}  // namespace weft::detail
