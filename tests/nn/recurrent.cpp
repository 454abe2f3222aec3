// `Lstm` and `Gru`, against values that PyTorch 2.16 gave for the same weights.
#include <weft/nn.hpp>
#include "support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

Array<double> sines(const Shape& shape, double first) {
  return reshape(sin(arange<double>(shape.size()) + first), shape);
}

template <class Layer>
void check_against(const Doubles& last_outputs, const Doubles& last_gradients) {
  const Layer layer("layer", 2);
  const Array<double> xs = sines("4,2|3", 0);
  const Tensor<double> outputs = layer(constant(xs));
  REQUIRE(shape_text(outputs) == "4,2|2");
  double first = 0;
  for (const auto& weights :
       {layer.input_weights, layer.input_bias, layer.hidden_weights, layer.hidden_bias})
    weights.set(sines(weights.shape(), ++first));
  run({forward(outputs), backprop(outputs)});
  CHECK(distance(flatten(select(outputs.value(), 0, -1)), Array<double>({4}, last_outputs)) <
        1e-11);
  CHECK(distance(flatten(slice(layer.hidden_weights.grad(), 0, {-2})),
                 Array<double>({4}, last_gradients)) < 1e-11);
}

}  // namespace

TEST_CASE("an LSTM and a GRU give PyTorch's outputs and gradients") {
  check_against<nn::Lstm<double>>(
      {0.406482129840, 0.016645670313, 0.077502048922, 0.207859295940},
      {0.121436666222, -0.000439028383, -0.003489303458, 0.107232031338});
  check_against<nn::Gru<double>>(
      {0.484429603176, -0.143042481870, -0.169110202171, 0.853729874139},
      {-0.036015591788, 0.193026637828, 0.179011106040, -0.123811137104});
}

TEST_CASE("a recurrent layer goes on from a state, and needs time in the batch row") {
  const nn::Lstm<double> layer("layer", 40);
  const Tensor<double> xs = constant(random_array("6,3|5", 1)),
                       zero = constant(zeros<double>("3|40"));
  const auto halfway = layer.run(slice(xs, 0, {0, 2}), {zero, zero}).first;
  CHECK(distance(eval(layer.run(slice(xs, 0, {2}), halfway).second),
                 eval(slice(layer(xs), 0, {2}))) < 1e-14);
  const Tensor<double> for_all = constant(zeros<double>({40}));
  CHECK(distance(eval(layer.run(xs, {for_all, for_all}).second), eval(layer(xs))) == 0);
  CHECK_ERROR("layer: the width must be at least 1, not 0", nn::Gru("layer", 0));
  CHECK_ERROR("Lstm: a sequence has time as its first batch axis",
              layer(constant(zeros<double>({6, 5}))));
}
