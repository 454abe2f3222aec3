#include <weft/nn.hpp>

#include <algorithm>
#include <cmath>

#include "support/checks.hpp"

using namespace weft;
using namespace checks;

TEST_CASE("every layer's gradients agree with finite differences") {
  const Tensor<double> image = param("image", random_array("2|5,4,4", 1)),
                       sequence = param("sequence", random_array("2,3|4", 2));
  nn::Pass pass{nn::Mode::training};
  const std::vector<Tensor<double>> results{
      nn::Convolution<double>("c", 2, {.stride = 2, .groups = 2})(image),
      nn::Convolution<double>(
          "c", 4, {.size = 2, .dilation = 2, .groups = 4, .padding = nn::Padding::valid})(image),
      nn::TransposedConvolution<double>("t", 2, {.stride = 2, .bias = false})(image),
      nn::max_pool(image, {.size = 3, .stride = 2, .padding = nn::Padding::same}),
      nn::average_pool(image),
      nn::BatchNorm<double>("b", 4)(image, pass),
      nn::RmsNorm<double>("r")(sequence),
      nn::TransformerBlock<double>("block", 4, {.heads = 2, .rotary = true})(sequence),
      nn::Embedding<double>("e", 5, 4)(repeated<int>("2,3|", {4, 1}))};
  for (std::size_t i = 0; i < results.size(); ++i) {
    CAPTURE(i);
    CHECK(gradient_error(results[i]) < 1e-6);
  }
}

TEST_CASE("a layer's error names its caller's line") {
  const nn::Dense layer("layer", 3);
  static_cast<void>(layer(input("x", "2|4")));
  const std::string expected = "layers.cpp:" + std::to_string(__LINE__ + 1);
  CHECK_ERROR(expected.c_str(), layer(input("y", "2|5")));
}

TEST_CASE("dropout draws a new mask for each call and each use, and does nothing in evaluation") {
  const nn::Dropout dropout("dropout", 0.25);
  const Tensor<float> x = param("x", ones({4000}));
  nn::Pass training{nn::Mode::training}, evaluation;
  const Tensor<float> y = dropout(x, training), other = dropout(x, training);
  const Routine step = compile({training.updates, backprop(y), forward(other)});
  step();
  const Array<float> first = y.value();
  CHECK(mean(first == 0).item() == doctest::Approx(0.25).epsilon(0.03));
  CHECK(mean(first).item() == doctest::Approx(1).epsilon(0.03));
  CHECK(x.grad().to_vector() == first.to_vector());
  CHECK(other.value().to_vector() != first.to_vector());
  step();
  CHECK(y.value().to_vector() != first.to_vector());
  CHECK(y.value().to_vector() != other.value().to_vector());
  CHECK(amin(eval(dropout(x, evaluation))).item() == 1);
}

TEST_CASE("one model serves every batch size and sequence length, and is causal") {
  const nn::TransformerBlock<double> block("block", 8, {.heads = 2, .rotary = true});
  const Tensor<double> x = input<double>("x", "b,t|8"), y = block(x);
  const Routine routine = compile(forward(y));
  const Array<double> all = random_array("3,7|8", 1);
  const auto corner = [](const Array<double>& whole) {
    return slice(slice(whole, 0, {1}), 1, {0, 4});
  };
  x.set(all);
  routine();
  const Array<double> expected = corner(y.value());
  x.set(corner(all));
  routine();
  CHECK(distance(y.value(), expected) < 1e-13);
}

TEST_CASE("a key-value cache gives what attending to the whole sequence does") {
  const nn::TransformerBlock<double> first("first", 8, {.heads = 2, .rotary = true}),
      second("second", 8, {.heads = 4});
  const Array<double> all = random_array("6|8", 1), expected = eval(second(first(constant(all))));
  const Tensor<double> x = input<double>("x", "n|8");
  const Tensor<int> positions = input<int>("positions", "n|");
  nn::Pass pass;
  const Tensor<double> hidden = first(x, positions, first.attention.make_cache(9), pass);
  const Tensor<double> y = second(hidden, positions, second.attention.make_cache(9), pass);
  const Routine step = compile({pass.updates, forward(y)});
  for (const Range range : {Range{0, 3}, Range{3, 4}, Range{4, 6}}) {
    x.set(slice(all, 0, range));
    positions.set(arange<int>(range.begin, range.end));
    step.set_length("past", range.end);
    step();
    CHECK(distance(y.value(), slice(expected, 0, range)) < 1e-13);
  }
}

TEST_CASE("schedules warm up, fall and then stay") {
  const nn::StepCounter steps;
  const nn::Schedule schedule{.peak = 8, .steps = 6, .warmup = 2, .last = 4};
  const Tensor<double> rates =
      stack({nn::linear_decay(steps, schedule), nn::cosine_decay(steps, schedule),
             nn::step_decay(steps, 8, 3, 0.5)});
  const Routine step = compile({forward(rates), steps.advance()});
  const double bend = std::sqrt(2.0);
  for (const Doubles& expected : {Doubles{4, 4, 8},
                                  {8, 8, 8},
                                  {8, 8, 8},
                                  {7, 6 + bend, 4},
                                  {6, 6, 4},
                                  {5, 6 - bend, 4},
                                  {4, 4, 2},
                                  {4, 4, 2}}) {
    step();
    CHECK(distance(rates.value(), Array<double>({3}, expected)) < 1e-14);
  }
}

TEST_CASE("accumulating over two halves and clipping equals clipping the whole batch's gradient") {
  const Tensor<float> w = param("w", ones({2})), x = input("x", "b|2");
  const Routine accumulate = compile(backprop(sum(mul(w, x)), {.accumulate = true}));
  for (const Array<float>& half :
       {Array<float>("1|2", {1, 3}), Array<float>("2|2", {1, 0, 1, 1})}) {
    x.set(half);
    accumulate();
  }
  const std::vector params{w};
  CHECK(eval(nn::gradient_norm(params)).item() == 5);
  run({nn::clip_gradient_norm(params, 2.5), nn::clip_gradient_values(params, 1.75),
       nn::sgd(params, {.rate = 1}), nn::zero_gradients(params)});
  CHECK(distance(w.value(), array_of({-0.5, -0.75})) < 1e-6);
  CHECK(w.grad().to_vector() == Floats{0, 0});
}

TEST_CASE("a network that is stored in bf16 learns, even by steps that bf16 would round away") {
  const Tensor<bf16> p = param("p", ones<bf16>({1}));
  const Routine creep = compile({backprop(sum(p)), nn::sgd(std::vector{p}, {.rate = 0x1p-12})});
  for (int i = 0; i < 1024; ++i) creep();
  CHECK(p.value().item() == 0.75F);

  set_seed(0);
  const Array<bf16> x = random_normal<bf16>("64|4");
  const auto predicted = nn::Dense<bf16>(
      "last", 4)(relu(nn::LayerNorm<bf16>("norm")(nn::Dense<bf16>("first", 32)(constant(x)))));
  const Tensor<float> loss = nn::mean_squared_error(predicted, x);
  const Routine step = compile({backprop(loss), nn::adamw(parameters<bf16>(loss), {.rate = 0.01})});
  for (int i = 0; i < 200; ++i) step();
  CHECK(loss.value().item() < 0.02);
}

TEST_CASE("each epoch visits every example once, in a new order, and ends with a short batch") {
  nn::Batches batches(10, 4, 7);
  const auto epoch = [&](int first) {
    return join({batches[first], batches[first + 1], batches[first + 2]}).to_vector();
  };
  const auto one = epoch(0), two = epoch(3);
  CHECK(batches[5].size() == 2);
  CHECK(std::ranges::is_permutation(one, arange<std::int64_t>(10).to_vector()));
  CHECK(std::ranges::is_permutation(one, two));
  CHECK(one != two);
  CHECK(epoch(0) == one);
  CHECK_ERROR("batches of 0", nn::Batches(10, 0));
}
