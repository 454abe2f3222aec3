// How time and memory grow with each way in which a job can be large.
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>

#include "models.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

using weft::Code;
using Real = weft::Tensor<float>;

void train_once(const Real& loss) {
  weft::run({backprop(loss), weft::nn::adamw(parameters(loss))});
}
Real small_param() { return weft::param("p", weft::ones({16})); }

Real chain_of(int nodes) {
  Real x = small_param();
  for (int i = 0; i < nodes / 2; ++i) x = sin(x) + x;
  return x;
}

void inferred_layers(int count) {
  Real x = constant(normal("8|16"));
  for (int i = 0; i < count; ++i)
    x = relu(weft::param("w", {.square = true}) * x + weft::param("b"));
  train_once(sum(x));
}

void transformer_blocks(int count) {
  Real x = constant(normal("8,128|128"));
  for (int i = 0; i < count; ++i) x = weft::nn::TransformerBlock("block", 128, {.heads = 4})(x);
  train_once(sum(x));
}

void recurrent_steps(int count) {
  const Real w = weft::param("w", normal("16->16", 0.1)), inputs = constant(normal({count, 16}));
  Real h = small_param();
  for (int t = 0; t < count; ++t) h = tanh(w * h + select(inputs, 0, t));
  train_once(sum(h));
}

void many_parameters(int count) {
  Real total = small_param();
  for (int i = 1; i < count; ++i) total = total + pow(small_param(), 2);
  train_once(sum(total));
}

void stacked_tensors(int count) {
  std::vector<Real> parts(count);
  for (Real& part : parts) part = sin(small_param());
  run(backprop(sum(stack(parts))));
}

void assignments(int count) {
  const Real x = small_param();
  Code code;
  for (int i = 0; i < count; ++i) code += weft::assign<"=+">(x, sin(x));
  run(code);
}

void backward_passes(int count) {
  const Real w = small_param();
  Code code;
  for (int i = 0; i < count; ++i)
    code += backprop(sum(sin(mul(w, constant(normal({16}))))), {.accumulate = true});
  run(code);
}

void borrowed_views(int count) {
  std::vector<float> memory(count + 16);
  Real total = small_param();
  for (int i = 0; i < count; ++i) total = total + constant(weft::view_of(&memory[i], {16}));
  run(forward(total));
}

void batch_sizes(int count) {
  const Real x = weft::input("x", "b|64"), w = weft::param("w", normal("64->64"));
  const weft::Routine step = compile(backprop(sum(w * tanh(w * x))));
  for (int i = 0; i < count; ++i) {
    x.set(weft::ones({10'000 + i, 64}));
    step();
  }
}

void elements(int count) {
  const Real x = weft::param("x", normal({count / 1000, 1000}));
  train_once(sum(cumsum(weft::nn::softmax(x), 0)));
}

struct Job {
  const char* name;
  int usual;
  void (*work)(int size);
};

constexpr Job jobs[] = {
    {"Nodes in a chain, planned", 100'000, [](int size) { compile(forward(chain_of(size))); }},
    {"The same, with a backward pass", 100'000, [](int size) { run(backprop(chain_of(size))); }},
    {"Layers whose shapes are inferred", 100, inferred_layers},
    {"Transformer blocks", 12, transformer_blocks},
    {"Steps of an unrolled recurrence", 1000, recurrent_steps},
    {"Parameters", 1000, many_parameters},
    {"Tensors in one `stack`", 1000, stacked_tensors},
    {"Assignments in one routine", 10'000, assignments},
    {"Backward passes in one routine", 100, backward_passes},
    {"Overlapping views of your memory", 2000, borrowed_views},
    {"Batch sizes given to one routine", 30, batch_sizes},
    {"Elements", 2'000'000, elements}};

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
    train_once(sum(small_param()));
    const double before = peak_megabytes();
    const auto start = std::chrono::steady_clock::now();
    job.work(size);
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
  for (const Job& job : jobs) {
    const Cost usual = cost_of(job, job.usual), large = cost_of(job, 10 * job.usual);
    fmt::print("| {} | {} | {:.3f} | {:.1f}× | {:.0f} | {:.1f}× |\n", job.name, job.usual,
               usual.seconds, large.seconds / usual.seconds, usual.megabytes,
               large.megabytes / usual.megabytes);
    std::fflush(stdout);
  }
}

}  // namespace bench
