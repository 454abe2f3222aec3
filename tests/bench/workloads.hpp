// A workload: the same computation in Weft and in each C++ peer, checked and ready to be timed.
#pragma once
#include <weft/weft.hpp>

#include <functional>
#include <string>
#include <vector>

namespace bench {

using Call = std::function<void()>;

struct Contender {
  std::string name;
  Call call;
};

struct Prepared {
  weft::Routine routine;
  std::vector<Contender> peers{};
  /// The least arithmetic and memory traffic that one call needs.
  double flops = 0, bytes = 0;
};

struct Workload {
  std::string name;
  std::function<Prepared()> prepare;
};

std::vector<Workload> workloads();

// The peers keep their own result, and read operands that must outlive them.
Contender openblas_product(const float* a, const float* b, int n);
Contender eigen_product(const float* a, const float* b, int n);
Contender eigen_dense_gelu(const float* x, const float* w, const float* bias, int rows, int in,
                           int out);
Contender eigen_chain(const float* a, const float* b, const float* c, long count);

/// The machine's limits on all threads, per second.
double measure_peak_flops();
double measure_bandwidth();

/// The median seconds of one call, by the method of peers.py.
double median_seconds(const Call& call);

}  // namespace bench
