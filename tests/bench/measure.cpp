// Timing, and the two limits of the machine.
#include <weft/ops/loops.hpp>

#include <omp.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "workloads.hpp"

namespace bench {
namespace {

double seconds_of(const Call& call, int repeats) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) call();
  weft::synchronise();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// A limit is what the machine can do while nothing else holds it back.
double least_seconds(const Call& call) {
  double least = seconds_of(call, 1);
  for (double spent = 0; spent < 2;) {
    const double seconds = seconds_of(call, 1);
    least = std::min(least, seconds);
    spent += seconds;
  }
  return least;
}

}  // namespace

void rest() { std::this_thread::sleep_for(std::chrono::milliseconds(300)); }

double median_seconds(const Call& call, double seconds_to_spend) {
  seconds_of(call, 3);
  const int repeats = std::max(1, static_cast<int>(0.02 * seconds_to_spend / seconds_of(call, 1)));
  std::vector<double> samples;
  for (double spent = 0; samples.size() < 7 || spent < seconds_to_spend; spent += samples.back())
    samples.push_back(seconds_of(call, repeats));
  std::ranges::sort(samples);
  return samples[samples.size() / 2] / repeats;
}

double measure_peak_flops() {
  using Vector = weft::detail::VectorOf<float>::type;
  // Twelve independent sums cover the latency of two FMA units.
  constexpr int chains = 12, rounds = 1'000'000;
  static volatile float seed = 0.5F;
  const double seconds = least_seconds([] {
#pragma omp parallel
    {
      const Vector factor = Vector{} + seed;
      Vector sums[chains];
      for (Vector& sum : sums) sum = Vector{} + seed;
      for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
        for (Vector& sum : sums) sum = sum * factor + factor;
      }
      for (const Vector& sum : sums) {
        if (sum[0] + sum[1] < 0) seed = sum[2];
      }
    }
  });
  return 2.0 * chains * rounds * (sizeof(Vector) / static_cast<double>(sizeof(float))) *
         omp_get_max_threads() / seconds;
}

double measure_bandwidth() {
  constexpr long count = 1L << 24;
  const weft::Array<float> a = weft::ones({count}), b = weft::ones({count}),
                           c = weft::ones({count});
  const float *p = a.data(), *q = b.data();
  float* r = c.data();
  // Three streams are read and one of them is written back.
  const double seconds = least_seconds([=] {
#pragma omp parallel for simd
    for (long i = 0; i < count; ++i) r[i] += p[i] - q[i];
  });
  return 4.0 * sizeof(float) * count / seconds;
}

void measure_scaling(const std::vector<Workload>& chosen) {
  std::vector<int> counts;
  for (int threads = 2; threads < omp_get_max_threads(); threads *= 2) counts.push_back(threads);
  if (omp_get_max_threads() > 1) counts.push_back(omp_get_max_threads());
  fmt::print("| Workload | 1 thread, ms |");
  for (const int threads : counts) fmt::print(" On {} |", threads);
  fmt::print("\n|---|{:->3}|\n", fmt::join(std::vector<std::string>(counts.size() + 1, ":"), "|"));
  for (const Workload& workload : chosen) {
    const auto seconds_on = [&](int threads) {
      const weft::DeviceScope scope(weft::Device::cpu(threads));
      return median_seconds(workload.prepare().routine, 0.5);
    };
    const double alone = seconds_on(1);
    fmt::print("| {} | {:.4f} |", workload.name, 1e3 * alone);
    for (const int threads : counts) fmt::print(" {:.2f}× |", alone / seconds_on(threads));
    fmt::print("\n");
  }
}

void measure_overheads() {
  using namespace weft;
  const Array<float> a = ones({16}), b = ones({16});
  const Array<float> p = ones({4, 4}), q = ones({4, 4});
  Array<float> c = zeros({16}), r = p;
  const Contender statements[] = {
      {"c += a", [&] { c += a; }},
      {"c = a + b", [&] { c = a + b; }},
      {"c = relu(mul(a, b) + a)", [&] { c = relu(mul(a, b) + a); }},
      {"sum(a)", [&] { Array<float>(sum(a)).item(); }},
      {"c += 0.5 * a", [&] { c += 0.5 * a; }},
      {"r = einsum<\"ij;jk=>ik\">(p, q)", [&] { r = einsum<"ij;jk=>ik">(p, q); }}};
  for (const Contender& statement : statements) {
    fmt::print("{}, on 16 elements: {:.0f} ns\n", statement.name,
               1e9 * median_seconds(statement.call, 0.3));
  }
}

}  // namespace bench
