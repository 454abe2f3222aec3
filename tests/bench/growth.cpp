// How time and memory grow with each way in which a job can be large.
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "workloads.hpp"

namespace bench {
namespace {

struct Cost {
  double seconds, megabytes;
};

double peak_megabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

/// In a process of its own, whose peak memory is the job's.
Cost cost_of(const Job& job, int size) {
  static auto* const cost = static_cast<Cost*>(
      mmap(nullptr, sizeof(Cost), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  if (fork() == 0) {
    run(backprop(sum(weft::param("warm", weft::ones({16})))));
    const double before = peak_megabytes();
    const Call work = job.prepare(size);
    const auto start = std::chrono::steady_clock::now();
    work();
    *cost = {std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
             peak_megabytes() - before};
    _exit(0);
  }
  int status = -1;
  if (wait(&status) < 0 || status != 0) throw weft::Error(fmt::format("{}: failed", job.name));
  return *cost;
}

}  // namespace

void measure_growth() {
  fmt::print("| What grows | From | Seconds | At ten times | MB | At ten times |\n");
  fmt::print("|---|--:|--:|--:|--:|--:|\n");
  std::vector<Job> jobs = graph_jobs();
  std::ranges::copy(text_jobs(), std::back_inserter(jobs));
  for (const Job& job : jobs) {
    const Cost usual = cost_of(job, job.usual), large = cost_of(job, 10 * job.usual);
    fmt::print("| {} | {} | {:.3f} | {:.1f}× | {:.0f} | {:.1f}× |\n", job.name, job.usual,
               usual.seconds, large.seconds / usual.seconds, usual.megabytes,
               large.megabytes / usual.megabytes);
    std::fflush(stdout);
  }
}

}  // namespace bench
