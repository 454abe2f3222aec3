// A call, as a plan that runs inside another: a loop's body, or a function of the library alone.
#pragma once
#include <weft/run/device.hpp>
#include "dsl/run/host_executable.hpp"

#include <memory>
#include <string>
#include <vector>

namespace weft::detail {

struct InnerPlan {
  InnerPlan(const Plan& outer, const Kernel& call, Device device);

  std::string describe() const;

  std::unique_ptr<Executable> executable;
  /// The outer plan's buffer for each of its arguments.
  std::vector<int> buffers;
  bool is_loop;
  SpaceAxis turns;
};

/// For a device that computes in the host's memory.
std::unique_ptr<Executor> make_inner_call(const Plan& outer, const Kernel& call, Device device);

}  // namespace weft::detail
