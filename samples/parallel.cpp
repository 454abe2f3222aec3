// Trains the Fashion-MNIST MLP on several processes, and resumes from its checkpoint if there is
// one. With --device gpu, each takes its own GPU.
// Usage: mpirun -n 2 parallel [DATA_FOLDER [CHECKPOINT [STEPS [BATCH_SIZE]]]]
#include <weft/io.hpp>
#include <weft/mpi.hpp>
#include <weft/nn.hpp>
#include <weft/view/plot.hpp>
#include <weft/view/progress.hpp>

#include <fmt/format.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "command_line.hpp"
#include "fashion_mnist.hpp"

using namespace weft;

namespace {

constexpr std::int64_t steps_per_checkpoint = 100;

struct Settings {
  std::string folder = samples::debian_fashion_mnist, checkpoint = "parallel.safetensors";
  int steps = 3000, batch_size = 128;
};

/// Gives the step to start from.
std::int64_t resume(const mpi::Job& job, const std::string& checkpoint, const Code& training,
                    const nn::StepCounter& steps) {
  if (std::filesystem::exists(checkpoint)) load_checkpoint(checkpoint, training);
  const std::int64_t start = steps.count.value().item();
  job.broadcast(std::vector{steps.count});
  if (start != steps.count.value().item())
    throw Error(checkpoint + ": this rank doesn't see the checkpoint that rank 0 sees");
  if (start > 0 && job.rank() == 0) fmt::print("resumed at step {} from {}\n", start, checkpoint);
  return start;
}

void train(const mpi::Job& job, const Settings& settings) {
  const samples::Examples data = samples::load_fashion_mnist(settings.folder, "train");
  const samples::Examples test = samples::load_fashion_mnist(settings.folder, "t10k");
  const nn::Dense first("first", 256), second("second", 128), last("last", 10);
  const auto model = [&](const Tensor<std::uint8_t>& images) {
    return last(relu(second(relu(first(cast<float>(images) / 255)))));
  };
  const auto chosen = input<std::int64_t>("chosen", "batch|");
  const Tensor<float> logits = model(take(constant(data.images), 0, chosen));
  const Tensor<float> loss = nn::cross_entropy(logits, take(constant(data.labels), 0, chosen));
  const std::vector<Tensor<float>> params = parameters(loss);
  const nn::StepCounter steps;
  const Code optimiser{nn::adamw(params, {.rate = nn::step_decay(steps, 0.002, 500, 0.6)}),
                       steps.advance()};

  // The model has under 1 MB, which one bucket of the usual size would hold.
  const mpi::GradientExchange exchange(job, params, {.bucket_bytes = 128 << 10});
  if (job.rank() == 0) fmt::print("gradients are summed by {}\n", exchange.summed_by());
  const Routine differentiate = compile(backprop(loss));
  const Routine update = compile({exchange.receive(), optimiser});
  const std::int64_t start = resume(job, settings.checkpoint, optimiser, steps);
  job.broadcast(params);

  nn::Batches batches(data.labels.size(), settings.batch_size);
  std::vector<double> times, losses;
  std::optional<Progress> bar;
  if (job.rank() == 0 && start < settings.steps)
    bar.emplace(fmt::format("rank 0 of {}", job.size()), settings.steps - start);
  for (std::int64_t step = start + 1; step <= settings.steps; ++step) {
    const Array<std::int64_t> batch = batches[step - 1];
    const mpi::Share share = job.share(batch.size());
    if (!share.empty()) {
      chosen.set(slice(batch, 0, share.range));
      differentiate();
    }
    exchange.all_reduce(share);
    update();
    // Reading the loss waits for a GPU, so it comes once that has been given the whole step.
    losses.push_back(job.mean(share, share.empty() ? 0 : loss.value().item()));
    times.push_back(static_cast<double>(step));
    if (job.rank() != 0) continue;
    bar->step(fmt::format("loss {:.3f}", losses.back()));
    if (step % steps_per_checkpoint == 0 || step == settings.steps)
      save_checkpoint(settings.checkpoint, optimiser);
  }
  if (job.rank() != 0) return;

  if (bar) {
    bar->finish();
    print(Plot("training loss").line("loss", times, losses));
    fmt::print("last loss: {:.6f}\nlast gradient norm: {:.6f}\n", losses.back(),
               eval(nn::gradient_norm(params)).item());
  }
  const Array<float> scores = eval(model(constant(test.images)));
  fmt::print("test loss: {:.6f}\n", eval(nn::cross_entropy(scores, test.labels)).item());
  fmt::print("test accuracy: {:.2f}%\n", 100 * mean(argmax(scores, -1) == test.labels).item());
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  return samples::run_sample(
      argc, argv, "Trains an MLP on Fashion-MNIST, on each rank of an MPI job.",
      {{"DATA_FOLDER", &settings.folder, "Holds Fashion-MNIST's four IDX files"},
       {"CHECKPOINT", &settings.checkpoint, "The file to resume from, and to save to"},
       {"STEPS", &settings.steps, "The step to stop after"},
       {"BATCH_SIZE", &settings.batch_size, "Of all ranks together"}},
      [&] { mpi::Job::run([&](const mpi::Job& job) { train(job, settings); }); });
}
