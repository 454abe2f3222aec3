// The GPUs that the drivers report.
#pragma once
#include "kernels/hip/runtime/library.hpp"

#include <limits>
#include <string>
#include <vector>

namespace weft::detail::hip {

/// What a compiler needs to know.
struct Target {
  Vendor vendor;
  std::string architecture;
  int wave;
  /// The newest CUDA that NVIDIA's driver knows, as 12040 for 12.4.
  int cuda_version = std::numeric_limits<int>::max();
};

struct Hardware {
  Target target;
  /// The driver's own number for it.
  int handle;
  std::string name;
  std::size_t memory;
  bool has_graphs, is_integrated;
};

struct Inventory {
  /// Cards come before GPUs that are part of a processor. In each group, AMD's come first.
  std::vector<Hardware> gpus;
  /// Why a vendor has none.
  std::vector<std::string> absences;
};

const Inventory& inventory();

}  // namespace weft::detail::hip
