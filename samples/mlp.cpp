// Trains a 784-256-128-10 network on Fashion-MNIST.
// Usage: mlp [DATA_FOLDER [EPOCHS]]
#include <weft/nn.hpp>
#include <weft/view/plot.hpp>
#include <weft/view/progress.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <vector>

#include "fashion_mnist.hpp"

using namespace weft;

namespace {

void train(const samples::Examples& data, const samples::Examples& test, int epochs) {
  const nn::Dense first("first", 256), second("second", 128), last("last", 10);
  const auto model = [&](const Tensor<std::uint8_t>& images) {
    return last(relu(second(relu(first(cast<float>(images) / 255)))));
  };
  const Tensor<int> chosen = input<int>("chosen", "batch|");
  const Tensor<float> rate = input<float>("rate", {});
  const Tensor<float> loss = nn::cross_entropy(model(take(constant(data.images), 0, chosen)),
                                               take(constant(data.labels), 0, chosen));
  const Routine step = compile({backprop(loss), nn::adamw(parameters(loss), {.rate = rate})});
  const auto guesses = argmax(model(constant(test.images)), -1);
  const Tensor<float> accuracy = mean(guesses == constant(test.labels));

  const std::int64_t size = data.labels.size(), batch = 128;
  const Array<int> order = arange<int>(size);
  std::mt19937 random(0);
  std::vector<float> losses;
  for (int epoch = 0; epoch < epochs; ++epoch) {
    std::shuffle(order.data(), order.data() + size, random);
    rate.set(scalar(0.002F * static_cast<float>(epochs - epoch) / static_cast<float>(epochs)));
    Progress bar(fmt::format("epoch {}/{}", epoch + 1, epochs), (size + batch - 1) / batch,
                 {.unit = "samples", .units_per_step = batch});
    for (std::int64_t at = 0; at < size; at += batch) {
      chosen.set(slice(order, 0, {at, at + batch}));
      step();
      losses.push_back(loss.value().item());
      bar.step(fmt::format("loss {:.3f}", losses.back()));
    }
  }
  print(Plot("training loss").line("loss", losses));
  fmt::print("test accuracy: {:.2f}%\n", 100 * eval(accuracy).item());
}

}  // namespace

int main(int argc, char** argv) try {
  const char* folder = argc > 1 ? argv[1] : samples::debian_fashion_mnist;
  const long epochs = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 8;
  if (argc > 3 || epochs < 1 || epochs > 10'000 || folder[0] == '-')
    throw Error("usage: mlp [DATA_FOLDER [EPOCHS]]");
  const samples::Examples data = samples::load_fashion_mnist(folder, "train");
  train(data, samples::load_fashion_mnist(folder, "t10k"), static_cast<int>(epochs));
} catch (const Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
