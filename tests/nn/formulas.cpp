// The usual layers from their mathematics, with inline parameters and checked specs. The expected
// values are worked out on paper.
#include <weft/nn.hpp>
#include "support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

using Reals = Tensor<double>;

Reals given(const Shape& shape, const Doubles& values) {
  return constant(Array<double>(shape, values));
}

bool is_near(const Array<double>& got, const Doubles& expected) {
  return distance(flatten(got), Array<double>({std::ssize(expected)}, expected)) < 1e-12;
}

}  // namespace

TEST_CASE("layer norm, over a row of any axes") {
  const auto norm = nn::layer("norm", [](const Reals& x) {
    const Dim d;
    const Reals centred = x - einsum<"... | ..d.. => ... | 0">(x, dim<"d">(d)) / d;
    const Reals variance = einsum<"... | ..d.. => ... | 0">(pow(centred, 2)) / d;
    return mul(param<double>("gamma", {.init = Init::constant(2)}), centred / sqrt(variance + 4)) +
           param<double>("beta", {.init = Init::constant(1)});
  });
  // The first has the mean 4 and the variance 5.
  CHECK(is_near(eval(norm(given("2|2,2", {1, 3, 5, 7, 9, 9, 9, 9}))),
                {-1, 1. / 3, 5. / 3, 3, 1, 1, 1, 1}));
  CHECK(shape_text(norm.get<double>("gamma")) == "2,2");
}

TEST_CASE("batch norm, with running statistics and a run-time count of examples") {
  const auto norm = nn::layer("norm", [](const Reals& x, nn::Pass& pass) {
    const Reals mu = state<double>("mean"), var = state<double>("variance", Init::constant(1));
    const Dim n;
    const Reals mean = einsum<"..n.. | ..c.. => | ..c..">(x, dim<"n">(n)) / n;
    const Reals spread = einsum<"..n.. | ..c.. => | ..c..">(pow(x - mean, 2)) / n;
    const Code follow{assign<"=+">(mu, (mean - mu) / 2), assign<"=+">(var, (spread - var) / 2)};
    const auto [m, v] =
        pass.training() ? std::pair(pass.carry(mean, follow), spread) : std::pair(mu, var);
    return mul(param<double>("gamma", {.init = Init::constant(3)}), (x - m) / sqrt(v));
  });
  nn::Pass training{nn::Mode::training}, evaluation;
  const Reals x = input<double>("x", "2,t<=5|1");
  x.set(Array<double>({2, 2, 1}, {-3, 5, 5, -3}));
  CHECK(is_near(eval(norm(x, training)), {-3, 3, 3, -3}));
  // The mean has gone halfway to 1, and the variance to 16.
  CHECK(is_near(eval(norm(given("1", {9}), evaluation)), {3 * std::sqrt(8.5)}));
}

TEST_CASE("dropout, from a key that each call splits") {
  const auto dropout = nn::layer("dropout", [](const Reals& x, double rate, nn::Pass& pass) {
    const Tensor<std::int64_t> calls = state<std::int64_t>("calls", Shape());
    const Tensor<uint4x32> key = split_key(7, calls);
    const auto draws = random_uniform_like(x, pass.carry(key, assign<"=+">(calls, 1)));
    return where(draws < rate, 0, x / (1 - rate));
  });
  nn::Pass pass;
  const Reals kept = dropout(constant(full<double>({1000}, 3)), 0.25, pass);
  const Routine routine = compile(forward(kept));
  for (const int call : {1, 2}) {
    routine();
    const Array<double> draws = random_uniform<double>({1000}, split_key(7, call));
    CHECK(is_near(kept.value(), Array<double>(where(draws < 0.25, 0 * draws, 4)).to_vector()));
    CHECK(mean(kept.value()).item() == doctest::Approx(3).epsilon(0.05));
  }
}

TEST_CASE("multi-head attention") {
  const auto attention = nn::layer("attention", [](const Reals& x, int heads, int width) {
    const auto of = [&](auto name) { return param<double>(name, {.out = {heads, width}}) * x; };
    const Reals q = of("q"), k = of("k"), v = of("v");
    const Dim d;
    const Reals scores = einsum<"... s | h d; ... t | h d => ... s | t -> h">(q, k, dim<"d">(d));
    const Reals powers = exp(scores / sqrt(d));
    const Reals shares = powers / einsum<"... | t -> h => ... | 0 -> h">(powers);
    return param<double>("out", {.out = {1}}) *
           einsum<"... s | t -> h; ... t | h d => ... s | h d">(shares, v);
  });
  const Reals y = attention(given("2|1", {0, 1}), 2, 4);
  // The second query scores the keys 0 and log 3 in one head, and 0 and 0 in the other.
  attention.get<double>("q").set(Array<double>({2, 4, 1}, {2 * std::log(3), 0, 0, 0, 0, 0, 0, 0}));
  attention.get<double>("k").set(ones<double>({2, 4, 1}));
  attention.get<double>("v").set(reshape(arange<double>(8), {2, 4, 1}));
  attention.get<double>("out").set(ones<double>({1, 2, 4}));
  CHECK(is_near(eval(y), {6. / 2 + 22. / 2, 6 * 0.75 + 22. / 2}));
}

TEST_CASE("a strided convolution, and pooling") {
  const auto convolution = nn::layer("convolution", [](const Reals& x, int size, int stride) {
    const Reals kernel = param<double>("kernel", {.init = Init::constant(1)});
    return einsum<"... | s*y< + i, s*x< + j, ..c..; i, j, ..c.. -> ..o.. => ... | y, x, ..o..">(
               x, kernel, dim<"s">(stride), dim<"i">(size), dim<"j">(size), dim<"o">(1)) +
           param<double>("bias", {.out = {1}, .init = Init::constant(0.5)});
  });
  const auto pool = [](const Reals& x, int size) {
    return einmax<"... | k*y< + k, w*x< + w, ..c.. => ... | y, x, ..c..">(x, dim<"k">(size),
                                                                          dim<"w">(size));
  };
  const Reals image = constant(reshape(arange<double>(16), "1|4,4,1"));
  CHECK(is_near(eval(convolution(image, 2, 2)), {10.5, 18.5, 42.5, 50.5}));
  CHECK(is_near(eval(convolution(image, 2, 3)), {10.5}));
  CHECK(shape_text(convolution.get<double>("kernel")) == "2,2,1->1");
  CHECK(is_near(eval(pool(image, 2)), {5, 7, 13, 15}));
  CHECK(is_near(eval(pool(image, 3)), {10}));
}

TEST_CASE("SGD with Nesterov's momentum") {
  const auto update = nn::layer("sgd", [](const Reals& p, double rate, double momentum) {
    const Reals delta = state<double>("delta"), velocity = state<double>("velocity");
    return Code{assign<"=:">(delta, grad(p)), assign<"=:">(velocity, momentum * velocity + delta),
                assign<"=+">(delta, momentum * velocity), assign<"=-">(p, rate * delta)};
  });
  for (const bool is_own : {true, false}) {
    const Reals p = param("p", Array<double>("1->2", {1, -2}));
    const Code descend = is_own ? update(p, 0.25, 0.5)
                                : nn::sgd({p}, {.rate = 0.25, .momentum = 0.5, .nesterov = true});
    const Routine step = compile({backprop(pow(p, 2)), descend});
    // From 1, the gradients are 2 and 1/2, the velocities 2 and 3/2, and the steps 3/4 and 5/16.
    step();
    step();
    CHECK(is_near(p.value(), {-1. / 16, 1. / 8}));
  }
}
