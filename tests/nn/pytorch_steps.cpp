// tests/fixtures/training/make.py wrote the weights, the batches and PyTorch's losses.
#include <weft/io.hpp>
#include <weft/nn.hpp>

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

using TrainedWeights = std::vector<Tensor<float>>;

Code pytorch_adamw(const TrainedWeights& weights) {
  return nn::adamw(weights, {.rate = 0.01, .weight_decay = 0.1});
}

void check_pytorch_steps(const std::string& model, const Tensor<float>& x,
                         const Tensor<float>& logits, const std::string& optimiser = "adamw",
                         const std::function<Code(const TrainedWeights&)>& update = pytorch_adamw) {
  const Safetensors file(WEFT_FIXTURES "/training/steps.safetensors");
  const Array<float> inputs = file.get(model + "/inputs"),
                     expected = file.get(model + "/" + optimiser);
  const Array<int> all_labels = file.get<int>(model + "/labels");
  const Tensor<int> labels = input<int>("labels", select(all_labels, 0, 0).shape());
  const Tensor<float> loss = nn::cross_entropy(logits, labels);
  for (const Tensor<float>& p : parameters(loss)) p.set(file.get(model + "/" + p.label()));
  const Routine step = compile({backprop(loss), update(parameters(loss))});
  CAPTURE(optimiser);
  for (int i = 0; i < 10; ++i) {
    CAPTURE(i);
    x.set(select(inputs, 0, i));
    labels.set(select(all_labels, 0, i));
    step();
    CHECK(std::abs(loss.value().item() - expected(i)) < 1e-4);
  }
}

void check_pytorch_mlp(const std::string& optimiser,
                       const std::function<Code(const TrainedWeights&)>& update) {
  const nn::Dense first("first", 24), second("second", 17), last("last", 5);
  const Tensor<float> x = input("x", "9|12");
  check_pytorch_steps("mlp", x, last(relu(second(relu(first(x))))), optimiser, update);
}

}  // namespace

TEST_CASE("ten training steps of an MLP follow PyTorch's losses") {
  check_pytorch_mlp("adamw", pytorch_adamw);
}

TEST_CASE("ten training steps of a CNN follow PyTorch's losses") {
  const nn::Convolution first("first", 4), second("second", 8);
  const nn::Dense hidden("hidden", 16), last("last", 5);
  const Tensor<float> x = input("x", "4|8,12,1");
  const auto features = nn::max_pool(relu(second(nn::max_pool(relu(first(x))))));
  check_pytorch_steps("cnn", x, last(relu(hidden(features))));
}

TEST_CASE("ten training steps of a GPT follow PyTorch's losses") {
  const nn::Embedding tokens("tokens", 19, 16), places("places", 7, 16);
  const nn::TransformerBlock first("first", 16, {.heads = 2}), second("second", 16, {.heads = 2});
  const nn::LayerNorm norm("norm");
  const Tensor<float> x = input("x", "3,7|");
  const Tensor<float> embedded = tokens(cast<int>(x)) + places(reshape(arange<int>(7), "7|"));
  check_pytorch_steps("gpt", x, tokens.logits(norm(second(first(embedded)))));
}

TEST_CASE("SGD and Adam follow PyTorch's losses") {
  check_pytorch_mlp("sgd", [](const TrainedWeights& weights) {
    return nn::sgd(weights, {.rate = 0.1, .momentum = 0.9, .weight_decay = 0.05});
  });
  check_pytorch_mlp("adam", [](const TrainedWeights& weights) {
    return nn::adam(weights, {.rate = 0.01, .beta1 = 0.8, .beta2 = 0.9, .weight_decay = 0.1});
  });
}

TEST_CASE("training with clipped gradients follows PyTorch's losses") {
  check_pytorch_mlp("clipped_norm", [](const TrainedWeights& weights) {
    return Code{nn::clip_gradient_norm(weights, 0.8), nn::sgd(weights, {.rate = 0.3})};
  });
  check_pytorch_mlp("clipped_values", [](const TrainedWeights& weights) {
    return Code{nn::clip_gradient_values(weights, 0.05), nn::sgd(weights, {.rate = 0.3})};
  });
}
