// Trains a network of two convolutions on Fashion-MNIST.
#include <weft/nn.hpp>

#include <fmt/format.h>

#include <cstdint>
#include <string>

#include "command_line.hpp"
#include "fashion_mnist.hpp"
#include "training_loop.hpp"

using namespace weft;

namespace {

Tensor<float> cnn(const Tensor<std::uint8_t>& images) {
  Tensor<float> x = einsum<"b|y,x=>b|y,x,0">(cast<float>(images) / 128 - 0.5);
  x = nn::max_pool(relu(nn::Convolution("first", 32)(x)));
  x = nn::max_pool(relu(nn::Convolution("second", 64)(x)));
  return nn::Dense("last", 10)(relu(nn::Dense("hidden", 128)(x)));
}

void train(const auto& model, const samples::Examples& data, int steps) {
  nn::Batches batches(data.labels.size(), 64);
  const auto chosen = input<std::int64_t>("chosen", "batch|");
  const Tensor<float> logits = model(take(constant(data.images), 0, chosen));
  const Tensor<float> loss = nn::cross_entropy(logits, take(constant(data.labels), 0, chosen));
  const nn::StepCounter counter;
  const auto rate =
      nn::linear_decay(counter, {.peak = 0.004, .steps = steps, .warmup = steps / 10});
  const Routine step =
      compile({backprop(loss), nn::adamw(parameters(loss), {.rate = rate}), counter.advance()});

  samples::take_steps(steps, {.unit = "samples", .units_per_step = 64}, [&](int i) {
    chosen.set(batches[i]);
    step();
    return loss.value().item();
  });
}

/// A few images at a time, because the first layer's output is 128 times as large as they are.
double accuracy(const auto& model, const samples::Examples& test) {
  nn::Batches batches(test.labels.size(), 64);
  const auto chosen = input<std::int64_t>("chosen", "batch|");
  const auto guesses = argmax(model(take(constant(test.images), 0, chosen)), -1);
  const Tensor<double> right = state("right", scalar(0.0));
  const Routine count =
      compile(assign<"=+">(right, cast<double>(guesses == take(test.labels, 0, chosen))));
  for (int i = 0; i < batches.per_epoch(); ++i) {
    chosen.set(batches[i]);
    count();
  }
  return right.value().item() / static_cast<double>(test.labels.size());
}

void sample(const std::string& folder, int steps) {
  const samples::Examples data = samples::load_fashion_mnist(folder, "train");
  const samples::Examples test = samples::load_fashion_mnist(folder, "t10k");
  const auto model = nn::layer("cnn", cnn);
  train(model, data, steps);
  fmt::print("test accuracy: {:.2f}%\n", 100 * accuracy(model, test));
}

}  // namespace

int main(int argc, char** argv) {
  std::string folder = samples::debian_fashion_mnist;
  int steps = 938;
  return samples::run_sample(argc, argv, "Trains a CNN on Fashion-MNIST.",
                             {{"DATA_FOLDER", &folder, "Holds Fashion-MNIST's four IDX files"},
                              {"STEPS", &steps, "Batches of 64 images"}},
                             [&] { sample(folder, steps); });
}
