// What `explain` and the profiler say of a plan's sweeps.
#pragma once
#include "dsl/run/planned_call.hpp"
#include "dsl/view/buffer_names.hpp"

#include <string>
#include <vector>

namespace weft::detail {

struct SweepSummary {
  std::string ops, loops;
  double flops = 0, bytes = 0;
};
/// A run-time length counts as its capacity, or as it is in the executable that has just run it.
SweepSummary summarise(const Plan& plan, const Sweep& sweep, const Executable* running = nullptr);

/// The op that most of its work comes from. It may have no node.
Origin main_origin(const Plan& plan, const Sweep& sweep);

/// For each sweep, a sentence for each value that it stores, which says why.
std::vector<std::vector<std::string>> reasons_to_store(const PlannedCall& call, BufferNames& names);

}  // namespace weft::detail
