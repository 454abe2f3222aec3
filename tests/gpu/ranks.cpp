// Trains on emulated GPUs, as one rank of an MPI job. A failed check ends the job with its words.
// usage: ranks TEST, where WEFT_DEVICE is the device. Rank 0 prints what sums the gradients.
#include <weft/mpi.hpp>
#include <weft/nn.hpp>

#include <dlfcn.h>
#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "emulation/stand_in.hpp"

using namespace weft;

namespace {

emulation::Controls& driver() {
  void* const library = dlopen(std::getenv("WEFT_HIP_LIBRARY"), RTLD_NOW);
  return *reinterpret_cast<decltype(&stand_in_controls)>(dlsym(library, "stand_in_controls"))();
}

void expect(bool holds, std::string_view claim) {
  if (!holds) throw Error(fmt::format("it isn't so that {}", claim));
}

std::string error_of(const std::function<void()>& work) try {
  work();
  return {};
} catch (const Error& error) {
  return error.what();
}

constexpr std::int64_t width = 8, rows = 10, batch_size = 5;

/// Three layers, and a weight that has no gradient. Its indices are computed where it runs.
struct Model {
  Tensor<int> chosen = input<int>("chosen", "b<=5|"), shift = state("shift", scalar(0));
  std::vector<Tensor<float>> weights;
  Tensor<float> loss;

  Model() {
    Tensor<float> x = take(constant(random_normal("10|8", 1)), 0, chosen + shift);
    weights.push_back(param("unused", ones({width})));
    for (int layer = 0; layer < 3; ++layer) {
      weights.push_back(param("w", Array<float>(random_normal("8->8", 2 + layer) / 3)));
      x = tanh(weights.back() * x);
    }
    loss = mean(mul(x, x));
  }

  Code optimiser() const { return nn::sgd(weights, {.rate = 0.5, .weight_decay = 0.125}); }
  void choose(Range range) const { chosen.set(as_batch(arange<int>(range.begin, range.end))); }

  std::vector<float> values() const {
    std::vector<float> all;
    for (const Tensor<float>& weight : weights)
      for (const float value : weight.value().to_vector()) all.push_back(value);
    return all;
  }
};

/// The documented loop, with a bucket for each weight.
struct Trainer {
  const mpi::Job& job;
  Model model{};
  mpi::GradientExchange<float> exchange{job, model.weights, {.bucket_bytes = 1}};
  Routine differentiate = compile(backprop(model.loss));
  Routine update = compile({exchange.receive(), model.optimiser()});

  void step(std::int64_t examples) const {
    const mpi::Share share = job.share(examples);
    if (!share.empty()) {
      model.choose(share.range);
      differentiate();
    }
    exchange.all_reduce(share);
    update();
  }
};

/// With uneven shares, and a batch that leaves all ranks but the first with nothing.
void matches_one_process(const Trainer& trainer) {
  const DeviceScope scope(Device::reference());
  const Model alone;
  const Routine step = compile({backprop(alone.loss), alone.optimiser()});
  for (const std::int64_t examples : {5, 4, 3, 1, 5, 4}) {
    trainer.step(examples);
    alone.choose({0, examples});
    step();
  }
  const mpi::Share share = trainer.job.share(4);
  expect(std::abs(trainer.job.mean(share, trainer.model.loss.value().item()) -
                  alone.loss.value().item()) < 1e-6,
         "the ranks' mean loss is that of one process");
  const std::vector<float> got = trainer.model.values(), expected = alone.values();
  for (std::size_t i = 0; i < got.size(); ++i)
    expect(std::abs(got[i] - expected[i]) < 1e-6, "the weights are those of one process");
}

int count_waits() {
  return driver().calls["hipStreamSynchronize"] + driver().calls["hipEventSynchronize"];
}

void stays_on_the_gpu(const Trainer& trainer) {
  const int before = count_waits();
  const std::size_t downloaded = driver().downloaded;
  for (const std::int64_t examples : {5, 4, 1, 5}) trainer.step(examples);
  expect(count_waits() == before && driver().downloaded == downloaded, "no step waits");
}

void overlaps(const Trainer& trainer) {
  synchronise();
  const int start = driver().kernels_run;
  std::vector<int>& kernels = driver().kernels_before_sums;
  kernels.clear();
  trainer.step(batch_size);
  // Each bucket's own kernel has run too.
  expect(kernels.at(0) - start - 1 < kernels.at(1) - start - 2 &&
             kernels.at(1) - start - 2 < trainer.differentiate.kernel_count(),
         "the last two layers' sums start in turn, before the backward pass ends");
}

void survives_a_bad_index(const Trainer& trainer) {
  const std::vector<float> before = trainer.model.values();
  const bool is_at_fault = trainer.job.rank() == 1;
  run(assign<"=:">(trainer.model.shift, is_at_fault ? rows : 0));
  for (int step = 0; step < 2; ++step) trainer.step(batch_size);
  const std::string error = error_of([] { synchronise(); });
  expect(error.find(is_at_fault ? "index 14 is outside" : "another rank") != std::string::npos,
         "every rank hears of a bad index");
  expect(trainer.model.values() == before, "a bad index changes no rank's weights");
  trainer.model.shift.set(scalar(0));
  trainer.step(batch_size);
  expect(trainer.model.values() != before, "training goes on");
}

/// With no check on any GPU, nothing keeps the vendor's BLAS from writing the gradients.
void takes_large_products_without_waits(const mpi::Job& job) {
  const Tensor<float> w = param("w", zeros("512->512")), y = w * constant(ones("256|512")) - 1;
  const mpi::GradientExchange<float> exchange(job, {w});
  const Routine differentiate = compile(backprop(mean(mul(y, y))), Device::gpu()),
                update = compile({exchange.receive(), nn::sgd(std::vector{w})});
  expect(explain(differentiate).find(fmt::format("BLASLt on gpu:{}", default_device().index())) !=
             std::string::npos,
         "the BLAS runs on the rank's own GPU");
  const int before = count_waits();
  for (int step = 0; step < 2; ++step) {
    differentiate();
    exchange.all_reduce(job.share(2));
    update();
  }
  expect(count_waits() == before, "no step with large products waits");
}

void run_test(const mpi::Job& job, std::string_view test) {
  if (test == "cannot_join") {
    driver().failing = "ncclCommInitRank";
    driver().failure = 2;
  }
  if (test == "large_products") takes_large_products_without_waits(job);
  const Trainer trainer{job};
  if (job.rank() == 0) fmt::print("summed by {}\n", trainer.exchange.summed_by());
  if (test == "large_products") return;
  if (test == "unread_bad_index") {
    run(assign<"=:">(trainer.model.shift, job.rank() == 1 ? rows : 0));
    return trainer.step(batch_size);
  }
  matches_one_process(trainer);
  if (test == "on_the_host") return;
  stays_on_the_gpu(trainer);
  if (job.size() == 1) return;
  overlaps(trainer);
  survives_a_bad_index(trainer);
}

}  // namespace

int main(int argc, char** argv) {
  mpi::Job::run([&](const mpi::Job& job) { run_test(job, argc > 1 ? argv[1] : ""); });
}
