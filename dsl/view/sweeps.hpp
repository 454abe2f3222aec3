// What `explain` and the profiler say of a plan's sweeps.
#pragma once
#include "dsl/run/planned_call.hpp"
#include "dsl/view/buffer_names.hpp"

#include <map>
#include <string>
#include <vector>

namespace weft::detail {

struct SweepSummary {
  std::string ops, loops;
  double flops = 0, bytes = 0;
};
/// Run-time lengths, by the buffers that hold them.
using Lengths = std::map<int, std::int64_t>;
/// A run-time length that isn't given counts as its capacity.
SweepSummary summarise(const Plan& plan, const Sweep& sweep, const Lengths& lengths = {});

/// The op that most of its work comes from. It may have no node.
Origin main_origin(const Plan& plan, const Sweep& sweep);

/// For each sweep, a sentence for each value that it stores, which says why.
std::vector<std::vector<std::string>> reasons_to_store(const PlannedCall& call, BufferNames& names);

}  // namespace weft::detail
