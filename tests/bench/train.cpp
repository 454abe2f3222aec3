// A whole training program, for costs.sh to compile and to run. -DGPT chooses the network.
// usage: train STEPS. It prints the seconds of the fastest step, and the bytes that training adds.
#include <sys/resource.h>

#include <cstdlib>
#include <ctime>

#include "models.hpp"

namespace {

double now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

long peak_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

}  // namespace

int main(int argc, char** argv) {
#ifdef GPT
  const weft::Tensor<float> loss = bench::gpt_loss(bench::small_gpt, bench::small_gpt.tokens());
#else
  const weft::Tensor<float> loss = bench::mlp_loss(128, {784, 256, 128, 10});
#endif
  const auto weights = parameters(loss);
  for (const auto& each : weights) each.value();
  const long before = peak_bytes();
  const weft::Routine step = weft::compile({backprop(loss), weft::nn::adamw(weights)});
  double fastest = 1e9;
  for (long left = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 1; left > 0; --left) {
    const double start = now();
    step();
    fastest = std::min(fastest, now() - start);
  }
  fmt::print("{} {}\n", fastest, peak_bytes() - before);
}
