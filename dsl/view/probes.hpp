// A traced plan: unfused, and after each op a probe, which copies its result for the tracer.
// A copy works alike for views, for constants, and on every device.
#pragma once
#include "dsl/lower/lowering.hpp"
#include "dsl/run/executable.hpp"
#include "dsl/view/trace_log.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <vector>

namespace weft::detail {

struct Probe {
  TracedOp op;
  /// The op's result, as a view of the probe's buffer.
  Value copy;
};

struct Probes {
  boost::unordered_flat_map<int, Probe> by_buffer;
  std::vector<LengthCell> lengths;
};

}  // namespace weft::detail
