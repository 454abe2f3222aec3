// Times the GPU's workloads in Weft and in its peers, and sets each ratio beside its target.
#pragma once
#include "workloads.hpp"

namespace bench {

struct GpuTableOptions {
  /// The shell command that runs peers.py, or none.
  std::string python;
  int rounds;
  bool json, smoke;
};

/// On the default device. A contender that fails is reported, and the others go on. It gives
/// whether Weft ran every workload.
bool print_gpu_table(const std::vector<Workload>& chosen, const GpuTableOptions& options);

}  // namespace bench
