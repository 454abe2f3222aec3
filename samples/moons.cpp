// Separates two interleaved half circles with a small network, and draws its decision boundary.
#include <weft/nn.hpp>
#include <weft/view/plot.hpp>
#include <weft/view/progress.hpp>

#include <fmt/format.h>

#include <numbers>

#include "command_line.hpp"

using namespace weft;

namespace {

constexpr int per_moon = 200;

/// Of shape `moon,point|2`. The second moon is the first, turned about (0.5, 0.25).
Array<float> draw_moons() {
  const Array<float> angle = std::numbers::pi * random_uniform({per_moon});
  const Array<float> upper = stack<Array<float>>({cos(angle), sin(angle)}, 1);
  const Array<float> both = stack<Array<float>>({upper, array_of({1, 0.5}) - upper});
  return reshape(both + 0.1 * random_normal_like(both), "2,point|2");
}

void sample(int steps) {
  const auto model = nn::layer("moons", [](const Array<float>& points) {
    const auto hidden = relu(param("w1") * constant(points) + param("b1", {.out = {16}}));
    return param("w3", {.out = {1}}) * relu(param("w2") * hidden + param("b2", {.out = {16}}));
  });
  const Array<float> points = draw_moons(), labels("2,1|1", {0, 1});
  const Tensor<float> loss = nn::binary_cross_entropy(model(points), labels);
  const Routine step = compile({backprop(loss), nn::adamw(parameters(loss), {.rate = 0.01})});

  Progress bar("training", steps);
  for (int i = 0; i < steps; ++i) {
    step();
    bar.step(fmt::format("loss {:.4f}", loss.value().item()));
  }
  bar.finish();

  const Array<float> xs = expand(linspace(-1.5, 2.5, 64), {32, 64});
  const Array<float> ys = expand(unsqueeze(linspace(-1, 1.5, 32), 1), {32, 64});
  const Array<float> plane = reshape(stack({xs, ys}, 2), "point|2");
  print(Plot("decision boundary")
            .heat_map(
                reshape(eval(sigmoid(model(plane))), {32, 64}),
                {.x = Interval{-1.5, 2.5}, .y = Interval{-1, 1.5}, .palette = Palette::diverging})
            .scatter("upper", select(points, 0, 0))
            .scatter("lower", select(points, 0, 1)));
  fmt::print("test accuracy: {:.2f}%\n",
             100 * eval(mean((model(draw_moons()) > 0) == labels)).item());
}

}  // namespace

int main(int argc, char** argv) {
  int steps = 500;
  return samples::run_sample(argc, argv, "Separates two half circles with a small network.",
                             {{"STEPS", &steps, "Training steps"}}, [&] { sample(steps); });
}
