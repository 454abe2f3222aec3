// The stand-in library has the entry points of HIP, hipRTC, the CUDA driver, NVRTC and NCCL. Its
// GPUs are a gfx90a, a gfx1030 and an sm_90. Tests watch it and break it through this.
#pragma once
#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace emulation {

struct Controls {
  /// By HIP's names, whichever vendor's was called.
  std::map<std::string, int, std::less<>> calls;
  /// After `spared` more calls, the next call of this function gives this status.
  std::string failing;
  int failure = 0, spared = 0;
  std::size_t allocated = 0, capacity = std::size_t{8} << 30U;
  /// Bytes of stack: what each module's second kernel needs, and what CUDA has allocated.
  std::size_t needed_stack = 0, reserved_stack = 1024;
  /// The compiler gives its last image again, which is quick.
  bool repeats_image = false;
  std::size_t uploaded = 0, downloaded = 0;
  /// Kernels that have really run, and uploaded bytes that have really been copied.
  int kernels_run = 0;
  std::size_t arrived = 0;
  /// For each sum over ranks, the least `kernels_run` with which it could start.
  std::vector<int> kernels_before_sums;
  /// Each board's streams but the first work as early as they may, and not as late. That shows a
  /// write that doesn't follow an earlier read.
  bool hurries_later_streams = false;
  /// The BLAS has an algorithm for nothing; and its last product was allowed TF32.
  bool blas_refuses = false, blas_rounds_floats = false;
};

/// Counts a call, and gives the status that it is to fail with, or 0.
int begin_call(const char* name);

/// An image is this, and then a shared object.
struct ImageHeader {
  char architecture[32];
  std::size_t size;
};

/// 90, for sm_90 or compute_90.
inline int number_of(const std::string& architecture) {
  return std::stoi(architecture.substr(architecture.find('_') + 1));
}

}  // namespace emulation

extern "C" emulation::Controls* stand_in_controls();

/// Gives a function a second name.
// NOLINTBEGIN(bugprone-macro-parentheses): a declaration's name takes none.
#define STAND_IN_ALIAS(alias_name, name) \
  extern "C" decltype(name) alias_name __attribute__((alias(#name)))
// NOLINTEND(bugprone-macro-parentheses)
