#include "support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

Floats gradient(const Array<float>& at,
                const std::function<Tensor<float>(Tensor<float>)>& function) {
  const Tensor<float> x = param("x", at);
  run(backprop(function(x)));
  return x.grad().to_vector();
}

}  // namespace

TEST_CASE("a node that is used twice adds its gradients") {
  const Tensor<float> x = param("x", scalar(5.F));
  const Tensor<float> y = 3 * x * x - 4 * x + 5;
  run(backprop(y));
  CHECK(y.value().item() == 60);
  CHECK(x.grad().item() == 26);
}

TEST_CASE("reductions, movement and indexing agree with finite differences") {
  const Tensor<double> x = param("x", random_array({3, 5}, 1)),
                       v = param("v", random_array({3, 2}, 2));
  const Array<int> picks = array_of<int>({{4, 4}, {0, 2}, {1, 3}}),
                   distinct = array_of<int>({{4, 0}, {0, 2}, {1, 3}});
  const std::vector<Tensor<double>> results{sum(x, 0),
                                            mean(x, 1),
                                            prod(x, 1),
                                            amax(x, 0),
                                            amin(x),
                                            logsumexp(x, 1),
                                            cumsum(x, 1),
                                            cumsum(x, {0, 1}),
                                            reshape(permute(x, {1, 0}), {3, 5}),
                                            expand(x, "2|3,5"),
                                            slice(x, 1, {4, 0, -3}),
                                            select(x, 0, 1),
                                            flip(x, 0),
                                            transpose(x),
                                            pad(x, 1, 2, 1, 7),
                                            stack({x, flip(x, 1)}, 1),
                                            join({x, v}, 1),
                                            contiguous(flip(x, 0)),
                                            copy(x),
                                            unfold(x, 1, {3}),
                                            fold(x, 0, 9, {5, 2}),
                                            take(x, 1, picks),
                                            gather(x, 1, picks),
                                            scatter(x, 1, distinct, v),
                                            scatter_add(x, 1, picks, v),
                                            contract<"ij;ik=>jk", "*", "+">(x, v),
                                            contract<"ij;ik=>j", "@-", "*">(x, v),
                                            outer_sum<"ij;ik=>j">(x, v),
                                            reduce<"a b -> b", "mean">(x),
                                            repeat<"a b -> (b 2) a">(x)};
  for (const Tensor<double>& y : results) {
    CAPTURE(y.label());
    CHECK(gradient_error(sin(y)) < 1e-7);
  }
}

TEST_CASE("ties share the gradient evenly") {
  CHECK(gradient(array_of({3, 1, 3, 3, 3}), [](auto x) { return amax(x); }) ==
        Floats{0.25, 0, 0.25, 0.25, 0.25});
  CHECK(gradient(array_of({1, 2}), [](auto x) { return minimum(x, 2); }) == Floats{1, 0.5});
  CHECK(gradient(array_of({7, 7}), [](auto x) { return einmax<"o=+k=>o">(x, dim<"k">(3)); }) ==
        Floats{1, 1});
}

TEST_CASE("kinks, zeros and stops have the stated gradients") {
  const Array<float> edges = array_of({0, 0.5, 1});
  CHECK(gradient(edges, [](auto x) { return relu(x); }) == Floats{0, 1, 1});
  CHECK(gradient(edges, [](auto x) { return sat01(x); }) == Floats{0, 1, 0});
  CHECK(gradient(edges, [](auto x) { return pow(0 * stop_gradient(x), x); }) == Floats{0, 0, 0});
  CHECK(gradient(edges, [](auto x) { return 0 * log(x); }) == Floats{0, 0, 0});
  CHECK(gradient(array_of({{2, 0, 3}, {0, 0, 5}}), [](auto x) { return prod(x, 1); }) ==
        Floats{0, 6, 0, 0, 0, 0});
}

TEST_CASE("backprop zeroes the gradients unless it is told to accumulate") {
  const Tensor<float> x = param("x", ones({2})), stopped = param("stopped", ones({2}));
  const Tensor<float> y = 2 * x + stop_gradient(stopped);
  stopped.set_grad(ones({2}));
  run({backprop(y), backprop(y), backprop(y, {.accumulate = true})});
  CHECK(x.grad().to_vector() == Floats{4, 4});
  CHECK(stopped.grad().to_vector() == Floats{0, 0});
}

TEST_CASE("a leaf requires a gradient, prohibits one, or has one if the code mentions it") {
  const Tensor<float> frozen = param("frozen", ones({1})), lazy = param("lazy", ones({1})),
                      data = constant(ones({1}));
  frozen.set_gradient(Gradient::prohibited);
  lazy.set_gradient(Gradient::if_needed);
  const Tensor<float> y = frozen + 3 * lazy + data;
  run(backprop(y));
  CHECK(lazy.grad().item() == 0);
  run({backprop(y), assign<"=-">(lazy, grad(lazy))});
  CHECK(lazy.value().item() == -2);
  CHECK_ERROR("frozen has no gradient", frozen.grad());
  CHECK_ERROR("frozen has no gradient", run(assign<"=:">(lazy, grad(frozen))));
  CHECK_ERROR("a constant never has", data.set_gradient(Gradient::required));
}

TEST_CASE(
    "a value that was fused away says how to keep it, and a materialised one has its gradient") {
  const Tensor<float> x = param("x", array_of({1, 2}));
  const Tensor<float> inner = flip(x, 0);
  const Tensor<float> y = 3 * inner + x;
  CHECK_ERROR("not been computed yet", inner.value());
  run(backprop(y));
  CHECK_ERROR("call materialise()", inner.value());
  CHECK_ERROR("call materialise()", inner.grad());
  inner.materialise();
  run(backprop(y));
  CHECK(inner.value().to_vector() == Floats{2, 1});
  CHECK(inner.grad().to_vector() == Floats{3, 3});
  CHECK(x.grad().to_vector() == Floats{4, 4});
}

TEST_CASE("an op that is defined by assignments works like any other") {
  const auto product = [](const Tensor<double>& a, const Tensor<double>& b) {
    return custom_op<double>(
        "product", [&](auto y) { return assign<"=+", "ik;kj=>ij">(y, mul(a, b)); },
        [&](auto y) {
          return Code{assign<"=+", "ij;kj=>ik">(grad(a), mul(grad(y), b)),
                      assign<"=+", "ik;ij=>kj">(grad(b), mul(a, grad(y)))};
        });
  };
  const Tensor<double> p = param("p", random_array({3, 3}, 1)),
                       q = param<double>("q", {.out = {-1, 2}});
  const Tensor<double> y = tanh(product(product(sin(p), p), q));
  CHECK(shape_text(q) == "3,2");
  CHECK(distance(eval(y), tanh(einsum<"ab,bc,cd">(sin(p.value()), p.value(), q.value()))) < 1e-14);
  CHECK(gradient_error(y) < 1e-7);
}

TEST_CASE("a custom op's gradient replaces that of its forward code") {
  const auto straight_through = [](const Tensor<float>& x) {
    return custom_op(
        "round", [&](auto y) { return assign<"=:">(y, round(x) * 2); },
        [&](auto y) { return assign<"=+">(grad(x), grad(y)); });
  };
  CHECK(gradient(array_of({0.3, 1.6}), [&](auto x) { return 5 * straight_through(x); }) ==
        Floats{5, 5});
}

TEST_CASE("an assignment can't change what a later backprop needs of the forward pass") {
  const Tensor<float> w = param("w", scalar(2.F)), scale = state("scale", scalar(3.F));
  const Tensor<float> square = mul(w, w);
  CHECK_ERROR("the gradient of mul still needs; put it after that gradient",
              compile({forward(square), assign<"=:">(w, 10), backprop(square)}));
  const Tensor<float> custom = custom_op(
      "scaled", [&](auto y) { return assign<"=:">(y, mul(w, scale)); },
      [&](auto y) { return assign<"=+">(grad(w), mul(grad(y), scale)); });
  CHECK_ERROR("still needs", compile({forward(custom), assign<"=:">(scale, 1), backprop(custom)}));

  // Only the gradient of a constant's exponential would read `scale` again.
  const Tensor<float> shifted = 5 * w + mul(exp(constant(scalar(0.F))), scale);
  run({forward(shifted), assign<"=:">(w, 10), assign<"=:">(scale, 1), backprop(shifted)});
  CHECK(shifted.value().item() == 13);
  CHECK(w.grad().item() == 5);
}

TEST_CASE("parameters have the type of the loss, and finding only others is an error") {
  CHECK(parameters(sum(param("w", ones<double>({2})))).size() == 1);
  const Tensor<float> loss = sum(cast<float>(param("narrow", ones<bf16>({2}))));
  CHECK(parameters<bf16>(loss).size() == 1);
  CHECK_ERROR("no parameter is f32, but narrow is bf16", parameters(loss));
}

TEST_CASE("a backprop goes through values that earlier steps stored, fused or copied") {
  const Tensor<float> w = param("w", array_of({1, 2})), other = param("other", ones({2}));
  const Tensor<float> fused = flip(3 * w, 0), stored = 5 * fused, view = flip(w, 0);
  const Tensor<float> unrelated = sum(sin(other)), loss = sum(stored + 7 * view);
  run({forward(sum(fused) + sum(view)), backprop(unrelated), forward(stored), assign<"=:">(w, 0),
       backprop(unrelated), backprop(loss)});
  CHECK(loss.value().item() == 66);
  CHECK(w.grad().to_vector() == Floats{22, 22});
}
