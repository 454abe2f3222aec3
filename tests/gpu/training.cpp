#include <weft/nn.hpp>

#include "batch.hpp"

namespace on_gpu {
namespace {

/// The losses of three steps, and then the gradients and the parameters. The second and the third
/// are replayed as a graph.
std::vector<Array<float>> train_on(Device device, const std::function<Tensor<float>()>& make_loss) {
  set_seed(1);
  const Tensor<float> loss = make_loss();
  const std::vector<Tensor<float>> weights = parameters(loss);
  // Adam would blow the rounding of a gradient that is truly 0 up to a whole step, but for this ε.
  const Routine step =
      compile({backprop(loss), nn::adamw(weights, {.rate = 0.01, .epsilon = 1e-3})}, device);
  std::vector<Array<float>> seen;
  for (int i = 0; i < 3; ++i) {
    step();
    seen.push_back(loss.value());
  }
  for (const Tensor<float>& p : weights) seen.insert(seen.end(), {p.grad(), p.value()});
  return seen;
}

void check_training(const std::function<Tensor<float>()>& make_loss) {
  const auto got = train_on(tested_device(), make_loss),
             expected = train_on(Device::reference(), make_loss);
  CHECK(expected[2].item() < expected[0].item());
  for (std::size_t i = 0; i < got.size(); ++i)
    CHECK_MESSAGE(distance(got[i], expected[i]) < Batch::of_floats, i);
}

}  // namespace

TEST_SUITE("device") {
  TEST_CASE("training steps of an MLP give what the reference does") {
    const Tensor<float> x = given("18|20");
    const Tensor<int> labels = indices_below(5, "18|");
    check_training([&] {
      const nn::Dense first("first", 24), second("second", 17), last("last", 5);
      return nn::cross_entropy(last(relu(second(relu(first(x))))), labels);
    });
  }

  TEST_CASE("training steps of a CNN give what the reference does") {
    const Tensor<float> x = given("4|8,12,1");
    const Tensor<int> labels = indices_below(5, "4|");
    check_training([&] {
      const nn::Convolution first("first", 4), second("second", 8);
      const nn::Dense last("last", 5);
      return nn::cross_entropy(last(nn::max_pool(relu(second(nn::max_pool(relu(first(x))))))),
                               labels);
    });
  }

  TEST_CASE("training steps of a GPT give what the reference does") {
    const Tensor<int> text = indices_below(19, "2,8|"), next = indices_below(19, "2,8|");
    check_training([&] {
      const nn::Embedding tokens("tokens", 19, 16), places("places", 8, 16);
      const nn::TransformerBlock first("first", 16, {.heads = 2}),
          second("second", 16, {.heads = 2});
      const Tensor<float> embedded = tokens(text) + places(reshape(arange<int>(8), "8|"));
      return nn::cross_entropy(tokens.logits(nn::LayerNorm("norm")(second(first(embedded)))), next);
    });
  }
}

}  // namespace on_gpu
