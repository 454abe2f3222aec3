// Solves Burgers' equation, u_t + u u_x = ν u_xx, with a network that is trained on nothing but the
// equation. It starts from -sin(πx), and is 0 at x = ±1.
#include <weft/nn.hpp>
#include <weft/view/plot.hpp>
#include <weft/view/progress.hpp>

#include <fmt/format.h>

#include <numbers>

#include "command_line.hpp"

using namespace weft;

namespace {

constexpr double pi = std::numbers::pi, viscosity = 0.05, tolerance = 0.01;

/// By Cole and Hopf's transform: a weighted mean of the first values, over all the places that they
/// may have come from.
Array<float> exact_solution(const Array<float>& x, double t) {
  const Array<double> way = linspace<double>(-3, 3, 2001), from = cast<double>(x) - way;
  const Array<double> weights =
      nn::softmax(-cos(pi * from) / (2 * pi * viscosity) - way * way / (4 * viscosity * t));
  return cast<float>(sum(-sin(pi * from) * weights, -1, Reduced::keep));
}

void sample(int steps) {
  // Its form meets the conditions at the start and at both ends, whatever the network gives.
  const auto solution = nn::layer("u", [](const Tensor<float>& x, const Tensor<float>& t) {
    Tensor<float> h = join({4 * x, t}, -1);
    for (const char* name : {"first", "second", "third"}) h = tanh(nn::Dense(name, 32)(h));
    return mul(mul(t, 1 - mul(x, x)), nn::Dense("last", 1)(h)) - sin(pi * x);
  });

  // Each step has new points, and more of them near the front at 0.
  const Tensor<float> points = constant(zeros("512|1")),
                      drawn = 2 * random_uniform_like(points) - 1;
  const Tensor<float> x = mul(drawn, 0.5 + 0.5 * abs(drawn)), t = random_uniform_like(points);
  const Tensor<float> u = solution(x, t), u_x = gradient(u, x);
  const Tensor<float> loss =
      mean(pow(gradient(u, t) + mul(u, u_x) - viscosity * gradient(u_x, x), 2));
  const nn::StepCounter counter;
  const Tensor<double> rate = nn::cosine_decay(counter, {.peak = 0.02, .steps = steps});
  const Routine step =
      compile({backprop(loss), nn::adam(parameters(loss), {.rate = rate, .beta2 = 0.99}),
               counter.advance()});

  Progress bar("training", steps);
  for (int i = 0; i < steps; ++i) {
    step();
    bar.step(fmt::format("mean squared residual {:.5f}", loss.value().item()));
  }
  bar.finish();

  const Array<float> line = linspace(-1, 1, 201), places = reshape(line, "201|1");
  Plot plot("Burgers' equation", {.x_label = "x", .y_label = "u"});
  float error = 0;
  for (const double time : {0.25, 0.5, 1.0}) {
    const Array<float> found =
        eval(solution(constant(places), constant(full<float>("201|1", time))));
    error = std::max(error, amax(abs(found - exact_solution(places, time))).item());
    plot.line(fmt::format("t = {}", time), line, flatten(found));
  }
  print(plot);
  fmt::print("largest error: {:.4f}\n", error);
  if (!(error < tolerance))
    throw Error(
        fmt::format("that is more than {} from the exact solution; take more steps", tolerance));
}

}  // namespace

int main(int argc, char** argv) {
  int steps = 3000;
  return samples::run_sample(argc, argv, "Solves Burgers' equation by a physics-informed network.",
                             {{"STEPS", &steps, "Training steps"}}, [&] { sample(steps); });
}
