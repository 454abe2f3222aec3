#include <weft/nn.hpp>

#include <cmath>

#include "support/checks.hpp"

using namespace weft;
using namespace checks;

TEST_CASE("cross-entropy is the mean surprise at the labels, in whichever rows they are") {
  const Array<double> logits("2|3", {1000, 1000, 1000, 0, std::log(3.0), -inf});
  for (const char* shape : {"2|", "2"}) {
    CHECK(nn::cross_entropy(logits, Array<int>(shape, {2, 1})).item() ==
          doctest::Approx(std::log(3 / 0.75) / 2));
  }
  CHECK(gradient_error(nn::cross_entropy(param("z", random_array("2,3|5", 1)),
                                         repeated<int>("2,3|", {4, 0}))) < 1e-7);
  CHECK_ERROR("index 3 is outside an axis of 3",
              eval(nn::cross_entropy(logits, Array<int>("2|", {0, 3}))));
}

TEST_CASE("the activations have their textbook values") {
  const Array<double> x = random_array({2, 7}, 1);
  CHECK(distance(nn::gelu(x), x * (1 + erf(x / std::sqrt(2.0))) / 2) < 3e-4);
  CHECK(distance(nn::silu(x), x / (1 + exp(-x))) < 1e-14);
  CHECK(distance(nn::softmax(x + 1000), exp(x) / sum(exp(x), 1, Reduced::keep)) < 1e-12);
  CHECK(distance(exp(nn::log_softmax(x, 0)), nn::softmax(x, 0)) < 1e-14);
  CHECK(gradient_error(nn::softmax(nn::gelu(param("x", x)))) < 1e-7);
}

TEST_CASE("SGD and AdamW follow their published updates") {
  const Tensor<double> p = param("p", scalar(2.0)), q = param("q", scalar(2.0));
  const Tensor<double> loss = pow(p, 2) + pow(q, 2);
  const Routine step =
      compile({backprop(loss),
               nn::sgd(std::vector{p}, {.rate = 0.1, .momentum = 0.5, .weight_decay = 0.25}),
               nn::adamw(std::vector{q}, {.rate = 0.1, .epsilon = 0.01, .weight_decay = 0.25})});
  double x = 2, velocity = 0, y = 2, mean = 0, square = 0;
  for (int t = 1; t <= 5; ++t) {
    step();
    velocity = 0.5 * velocity + 2.25 * x;
    x -= 0.1 * velocity;
    mean = 0.9 * mean + 0.1 * 2 * y;
    square = 0.999 * square + 0.001 * 4 * y * y;
    y -= 0.1 * (0.25 * y + mean / (1 - std::pow(0.9, t)) /
                               (std::sqrt(square / (1 - std::pow(0.999, t))) + 0.01));
    CHECK(p.value().item() == doctest::Approx(x).epsilon(1e-12));
    CHECK(q.value().item() == doctest::Approx(y).epsilon(1e-12));
  }
}

TEST_CASE("a small network learns which quadrant a point is in") {
  set_seed(0);
  const Array<float> points = random_normal("200|2");
  const Array<int> labels = cast<int>((select(points, 1, 0) > 0) + 2 * (select(points, 1, 1) > 0));
  const Tensor<float> logits = nn::Dense("last", 4)(relu(nn::Dense("first", 16)(constant(points))));
  const Tensor<float> loss = nn::cross_entropy(logits, labels);
  const Routine step = compile({backprop(loss), nn::adamw(parameters(loss), {.rate = 0.03})});
  for (int i = 0; i < 200; ++i) step();
  CHECK(eval(mean(argmax(logits, -1) == labels)).item() > 0.98);
}

TEST_CASE("settings that would make parameters NaN, or turn gradients round, are refused") {
  const std::vector params{param("w", ones({2}))};
  CHECK_ERROR("less than 1", nn::adam(params, {.beta1 = 1}));
  CHECK_ERROR("less than 1", nn::adamw(params, {.beta2 = 99.9}));
  CHECK_ERROR("at least 0", nn::clip_gradient_norm(params, -1));
  CHECK_ERROR("at least 0", nn::clip_gradient_values(params, not_a_number));
}
