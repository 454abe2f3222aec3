// The CPUs that a process may use, and how many threads follow from them.
#pragma once
#include <sched.h>

#include <cstdint>
#include <limits>
#include <span>
#include <string>

namespace weft::detail {

/// A cgroup's limit on processor time.
struct CpuQuota {
  double cpus = std::numeric_limits<double>::infinity();
  /// The same for all processes that draw on this limit.
  std::uint64_t group = 0;
};

/// The tightest on this process's cgroup and those above it, in version 1 or 2. The files of /proc
/// and /sys are looked for under `root`.
CpuQuota read_cpu_quota(const std::string& root = "");

/// Plain bytes, so that processes can exchange it.
struct CpuAllowance {
  /// Linux supports up to 8,192 cores.
  cpu_set_t cores[8192 / CPU_SETSIZE] = {};
  CpuQuota quota;
};

/// That of this thread and its workers.
CpuAllowance cpu_allowance();

/// The threads for one of the processes in `all`, if each core and each quota is split evenly among
/// those that may use it.
int fair_threads(const CpuAllowance& mine, std::span<const CpuAllowance> all);

/// Whether `OMP_NUM_THREADS` or `omp_set_num_threads` gave a number.
bool has_chosen_threads();
/// That number, or else as many as this thread's allowance can keep busy.
int default_threads();

/// Under `OMP_PROC_BIND`, a new thread inherits a single place. This lets it run on all of them.
void leave_openmp_place();

}  // namespace weft::detail
