#include <weft/run/cores.hpp>

#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>
#include <vector>

namespace weft::detail {
namespace {

constexpr std::size_t mask_bytes = sizeof CpuAllowance::cores;

bool openmp_binds_threads() { return omp_get_proc_bind() != omp_proc_bind_false; }

/// OpenMP pins the first thread to one place as the program starts, if it binds threads at all.
/// Its places are then all that is left of the program's affinity mask.
bool add_openmp_places(CpuAllowance& allowance) {
  if (!openmp_binds_threads()) return false;
  static const CpuAllowance places = [] {
    CpuAllowance all;
    for (int place = 0; place < omp_get_num_places(); ++place) {
      std::vector<int> cores(omp_get_place_num_procs(place));
      omp_get_place_proc_ids(place, cores.data());
      for (const int core : cores) CPU_SET_S(core, mask_bytes, all.cores);
    }
    return all;
  }();
  CPU_OR_S(mask_bytes, allowance.cores, allowance.cores, places.cores);
  return true;
}

CpuAllowance affinity_mask() {
  CpuAllowance allowance;
  if (sched_getaffinity(0, mask_bytes, allowance.cores) == 0) return allowance;
  for (long core = sysconf(_SC_NPROCESSORS_ONLN); core-- > 0;)
    CPU_SET_S(core, mask_bytes, allowance.cores);
  return allowance;
}

int count_cores(const CpuAllowance& allowance) { return CPU_COUNT_S(mask_bytes, allowance.cores); }

/// Part of a quota is worth a thread, as the others' time goes unused while one works alone.
int threads_within(double cores, double quota) {
  return static_cast<int>(std::max(1.0, std::min(cores, std::ceil(quota))));
}

const int cores_at_start = count_cores(affinity_mask());

/// At a thread's first call, libomp undoes the affinity that the program gave it.
int threads_of_openmp() {
  thread_local bool has_asked = false;
  if (std::exchange(has_asked, true)) return omp_get_max_threads();
  const CpuAllowance before = affinity_mask();
  const int threads = omp_get_max_threads();
  const CpuAllowance after = affinity_mask();
  if (!CPU_EQUAL_S(mask_bytes, before.cores, after.cores) && !openmp_binds_threads())
    sched_setaffinity(0, mask_bytes, before.cores);
  return threads;
}

/// OpenMP doesn't say whether its number was chosen, but by default it is a count of cores: libgomp
/// takes that as it loads, and libomp at its first use.
bool is_chosen(int openmp_threads, const CpuAllowance& allowance) {
  const char* const variable = std::getenv("OMP_NUM_THREADS");
  if (variable != nullptr && std::strtol(variable, nullptr, 10) > 0) return true;
  if (openmp_threads == count_cores(allowance)) return false;
  return openmp_threads != (openmp_binds_threads() ? omp_get_num_procs() : cores_at_start);
}

}  // namespace

CpuAllowance cpu_allowance() {
  static const CpuQuota quota = read_cpu_quota();
  CpuAllowance allowance = affinity_mask();
  add_openmp_places(allowance);
  allowance.quota = quota;
  return allowance;
}

int fair_threads(const CpuAllowance& mine, std::span<const CpuAllowance> all) {
  const auto part_of = [&](double whole, auto shares_it) {
    return whole / static_cast<double>(std::ranges::count_if(all, shares_it));
  };
  // Keeps three thirds from adding up to less than 1.
  double cores = 1e-6;
  for (std::size_t core = 0; core < 8 * mask_bytes; ++core) {
    const auto has_core = [&](const CpuAllowance& each) {
      return CPU_ISSET_S(core, mask_bytes, each.cores) != 0;
    };
    if (has_core(mine)) cores += part_of(1, has_core);
  }
  return threads_within(cores, part_of(mine.quota.cpus, [&](const CpuAllowance& each) {
                          return each.quota.group == mine.quota.group;
                        }));
}

bool has_chosen_threads() {
  const int threads = threads_of_openmp();
  return is_chosen(threads, cpu_allowance());
}

int default_threads() {
  const int openmp_threads = threads_of_openmp();
  const CpuAllowance allowance = cpu_allowance();
  return std::min(omp_get_thread_limit(),
                  is_chosen(openmp_threads, allowance)
                      ? openmp_threads
                      : threads_within(count_cores(allowance), allowance.quota.cpus));
}

void leave_openmp_place() {
  CpuAllowance allowance = affinity_mask();
  if (add_openmp_places(allowance)) sched_setaffinity(0, mask_bytes, allowance.cores);
}

}  // namespace weft::detail
