// How many threads a program gets: from its quota, its affinity mask and OpenMP's settings.
#include <weft/run/cores.hpp>

#include <omp.h>

#include <cmath>
#include <map>
#include <thread>

#include "io/scratch.hpp"

namespace weft::detail {
namespace {

using SystemFiles = std::map<std::string, std::string>;

double quota_among(const SystemFiles& files) {
  const io_tests::Scratch root;
  for (const auto& [name, text] : files) {
    create_directories((root / name).parent_path());
    root.write(name, text + "\n");
  }
  return read_cpu_quota(root / "").cpus;
}

CpuAllowance allowance_of(int first_core, int end_core, CpuQuota quota = {}) {
  CpuAllowance allowance{.quota = quota};
  for (int core = first_core; core < end_core; ++core)
    CPU_SET_S(core, sizeof allowance.cores, allowance.cores);
  return allowance;
}

std::vector<int> threads_of_ranks(const std::vector<CpuAllowance>& ranks) {
  std::vector<int> threads;
  for (const CpuAllowance& rank : ranks) threads.push_back(fair_threads(rank, ranks));
  return threads;
}

TEST_CASE("the quota is the tightest from a version 2 cgroup up to its mount") {
  SystemFiles files{{"proc/self/mountinfo",
                     "25 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                     "30 25 0:26 / /sys/fs/cgroup rw shared:4 master:1 - cgroup2 cgroup2 rw"},
                    {"proc/self/cgroup", "0::/pods/a:b"},
                    {"sys/fs/cgroup/pods/a:b/cpu.max", "max 100000"},
                    {"sys/fs/cgroup/other/cpu.max", "1000 100000"}};
  CHECK(std::isinf(quota_among(files)));
  files["sys/fs/cgroup/pods/cpu.max"] = "250000 100000";
  CHECK(quota_among(files) == 2.5);
  files["sys/fs/cgroup/pods/a:b/cpu.max"] = "400000 100000";
  CHECK(quota_among(files) == 2.5);
  files["sys/fs/cgroup/pods/a:b/cpu.max"] = "100000 50000";
  CHECK(quota_among(files) == 2);
  // In its own namespace, a container's cgroup is the root.
  files["proc/self/cgroup"] = "0::/";
  files["sys/fs/cgroup/cpu.max"] = "300000 100000";
  CHECK(quota_among(files) == 3);
  files["proc/self/cgroup"] = "0::/../elsewhere";
  CHECK(std::isinf(quota_among(files)));
}

TEST_CASE("a version 1 quota is found where only the container's part of the tree is mounted") {
  SystemFiles files{{"proc/self/mountinfo",
                     "31 25 0:27 / /cg/set rw - cgroup cgroup rw,cpuset\n"
                     "32 25 0:28 /box\\134x2d1 /cg/the\\040cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                     "33 25 0:29 / /cg/unified rw - cgroup2 cgroup2 rw"},
                    {"proc/self/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/box\\x2d1/job\n0::/"},
                    {"cg/the cpu/job/cpu.cfs_quota_us", "-1"},
                    {"cg/the cpu/job/cpu.cfs_period_us", "100000"},
                    {"cg/the cpu/cpu.cfs_quota_us", "150000"},
                    {"cg/the cpu/cpu.cfs_period_us", "100000"}};
  CHECK(quota_among(files) == 1.5);
  files["cg/the cpu/job/cpu.cfs_quota_us"] = "50000";
  CHECK(quota_among(files) == 0.5);
  CHECK(std::isinf(quota_among({})));
}

TEST_CASE("ranks split only the cores and the quota that they have in common") {
  using Counts = std::vector<int>;
  const CpuAllowance everywhere = allowance_of(0, 12), low = allowance_of(0, 6),
                     high = allowance_of(2000, 2006);
  CHECK(threads_of_ranks({everywhere, everywhere, everywhere}) == Counts{4, 4, 4});
  CHECK(threads_of_ranks({low, high}) == Counts{6, 6});
  CHECK(threads_of_ranks({low, low, high}) == Counts{3, 3, 6});
  CHECK(threads_of_ranks({low, everywhere}) == Counts{3, 9});
  CHECK(threads_of_ranks({allowance_of(0, 1), allowance_of(0, 1)}) == Counts{1, 1});
  const CpuAllowance boxed = allowance_of(0, 64, {4, 1}), apart = allowance_of(0, 64, {2.5, 2});
  CHECK(threads_of_ranks({boxed, boxed, apart}) == Counts{2, 2, 3});
}

TEST_CASE("the default number of threads follows the affinity mask, unless one was chosen") {
  const auto says = [](const char* threads) {
    const Tensor<float> y = exp(constant(zeros({1 << 17})));
    return explain(compile(forward(y), Device::cpu())).find(threads) != std::string::npos;
  };
  // Both settings end with the thread.
  const std::jthread pinned([&] {
    const int core = sched_getcpu();
    const CpuAllowance one = allowance_of(core, core + 1);
    CHECK(sched_setaffinity(0, sizeof one.cores, one.cores) == 0);
    if (std::getenv("OMP_NUM_THREADS") == nullptr && std::getenv("OMP_PROC_BIND") == nullptr)
      CHECK(says("on 1 thread"));
    omp_set_num_threads(61);
    CHECK(says("on 61 threads"));
  });
}

}  // namespace
}  // namespace weft::detail
