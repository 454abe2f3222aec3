// Trains a 784-256-128-10 network on Fashion-MNIST.
#include <weft/nn.hpp>
#include <weft/view/plot.hpp>
#include <weft/view/progress.hpp>

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <vector>

#include "command_line.hpp"
#include "fashion_mnist.hpp"

using namespace weft;

namespace {

void train(const samples::Examples& data, const samples::Examples& test, int epochs) {
  const auto model = nn::layer("mlp", [](const Tensor<std::uint8_t>& images) {
    const auto hidden = relu(nn::Dense("first", 256)(cast<float>(images) / 255));
    return nn::Dense("last", 10)(relu(nn::Dense("second", 128)(hidden)));
  });
  nn::Batches batches(data.labels.size(), 128);
  const nn::StepCounter steps;
  const auto rate = nn::cosine_decay(steps, {.peak = 0.002, .steps = epochs * batches.per_epoch()});

  const auto chosen = input<std::int64_t>("chosen", "batch|");
  const Tensor<float> logits = model(take(constant(data.images), 0, chosen));
  const Tensor<float> loss = nn::cross_entropy(logits, take(constant(data.labels), 0, chosen));
  const Routine step =
      compile({backprop(loss), nn::adamw(parameters(loss), {.rate = rate}), steps.advance()});

  std::vector<float> losses;
  for (int epoch = 1; epoch <= epochs; ++epoch) {
    Progress bar(fmt::format("epoch {}", epoch), batches.per_epoch(),
                 {.unit = "samples", .units_per_step = 128});
    while (std::ssize(losses) < epoch * batches.per_epoch()) {
      chosen.set(batches[std::ssize(losses)]);
      step();
      losses.push_back(loss.value().item());
      bar.step(fmt::format("loss {:.3f}", losses.back()));
    }
  }
  print(Plot("training loss").line("loss", losses));

  const auto guesses = argmax(model(constant(test.images)), -1);
  fmt::print("test accuracy: {:.2f}%\n", 100 * mean(guesses == test.labels).item());
}

void sample(const std::string& folder, int epochs) {
  const samples::Examples data = samples::load_fashion_mnist(folder, "train");
  train(data, samples::load_fashion_mnist(folder, "t10k"), epochs);
}

}  // namespace

int main(int argc, char** argv) {
  std::string folder = samples::debian_fashion_mnist;
  int epochs = 8;
  return samples::run_sample(argc, argv, "Trains an MLP on Fashion-MNIST.",
                             {{"DATA_FOLDER", &folder, "Holds Fashion-MNIST's four IDX files"},
                              {"EPOCHS", &epochs, "Passes over the images"}},
                             [&] { sample(folder, epochs); });
}
