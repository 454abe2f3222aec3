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

using Peers = std::vector<Contender>;

struct Prepared {
  weft::Routine routine;
  /// Not called for a GPU, as it ties the operands to the host.
  std::function<Peers()> make_peers{};
  /// The least arithmetic and memory traffic that one call needs.
  double flops = 0, bytes = 0;
  /// Only for a plain product, and only called for a GPU.
  std::function<Call()> make_vendor_blas{};
};

struct Workload {
  std::string name;
  std::function<Prepared()> prepare;
  /// On a GPU, the least ratio that Weft aims for.
  double target = 0;
};

std::vector<Workload> cpu_workloads();
/// Derivatives, loops, sorting and linear algebra.
std::vector<Workload> transformation_workloads();
std::vector<Workload> encoder_workloads();
/// A smoke run has tiny sizes, which suit any device.
std::vector<Workload> gpu_workloads(bool smoke);

inline bool on_gpu() { return weft::default_device().kind() == weft::Device::Kind::gpu; }

// The peers keep their own result, and read operands that must outlive them.
Contender openblas_product(const float* a, const float* b, int n);
Contender eigen_product(const float* a, const float* b, int n);
Contender eigen_dense_gelu(const float* x, const float* w, const float* bias, int rows, int in,
                           int out);
Contender eigen_chain(const float* a, const float* b, const float* c, long count);

/// `aebf,dfce->abcd`, on operands of `kept` × `summed` × `kept` × `summed`.
Contender eigen_contraction(const float* a, const float* b, int kept, int summed);
Contender xtensor_chain(const float* a, const float* b, const float* c, long count);

/// The machine's limits on all threads, per second.
double measure_peak_flops();
double measure_bandwidth();

/// The median seconds of one call, by the method of peers.py.
double median_seconds(const Call& call, double seconds_to_spend = 1);
/// Lets the last library's threads stop spinning.
void rest();

/// Times shapes, strides and types that a library could have neglected, beside OpenBLAS or Eigen.
void sweep_for_cliffs(int rounds);
/// Times workloads on 1, 2, 4… threads, up to all the cores.
void measure_scaling(const std::vector<Workload>& chosen);
/// Times statements on small arrays.
void measure_overheads();
/// Times static arrays beside Eigen's fixed sizes.
void measure_static_arrays();

struct Job {
  const char* name;
  int usual;
  /// Only the call that it gives is timed.
  Call (*prepare)(int size);
};
std::vector<Job> graph_jobs();
std::vector<Job> text_jobs();
/// Compares the time and memory of jobs with those of the same jobs at ten times the size.
void measure_growth();

struct Bar {
  std::string name;
  double ratio;
};
struct Panel {
  std::string title;
  std::vector<Bar> bars;
};
std::string bar_chart(const std::vector<Panel>& panels);

double geometric_mean(const std::vector<Bar>& bars);

}  // namespace bench
