// Derivatives as values: to any order, and in either mode.
#include <weft/nn.hpp>
#include "support/identities.hpp"

using namespace weft;
using namespace checks;

namespace {

/// The gradient of the sum of `y` by `x`, or with directions that of its derivative along each.
Array<double> derivative(const Tensor<double>& y, const Tensor<double>& x,
                         std::initializer_list<Array<double>> directions, Device device) {
  Tensor<double> found = gradient(y, x);
  for (const Array<double>& direction : directions) found = vjp(found, x, direction);
  return value_on(device, found);
}

Tensor<double> variable(const Doubles& values) {
  return param("x", Array<double>({values.size()}, values));
}

Doubles values_of(const Tensor<double>& y) { return eval(y).to_vector(); }

Doubles derivative_at(const Doubles& point, auto function,
                      std::initializer_list<Array<double>> directions) {
  const Tensor<double> x = variable(point), y = function(x);
  Doubles found = derivative(y, x, directions, Device::cpu()).to_vector();
  CHECK(found == derivative(y, x, directions, Device::reference()).to_vector());
  return found;
}

/// The distance of a second derivative from central differences of the first.
double second_derivative_error(const Tensor<double>& y, const Tensor<double>& x) {
  constexpr double step = 1e-6;
  const Array<double> start = x.value(), direction = random_array(x.shape(), 7);
  const auto gradient_at = [&](double distance) {
    x.set(Array<double>(start + distance * direction));
    return derivative(y, x, {}, Device::reference());
  };
  const Array<double> ahead = gradient_at(step), behind = gradient_at(-step);
  x.set(start);
  const Array<double> expected = (ahead - behind) / (2 * step);
  return std::max(distance(derivative(y, x, {direction}, Device::cpu()), expected),
                  distance(derivative(y, x, {direction}, Device::reference()), expected));
}

}  // namespace

TEST_CASE("higher derivatives don't vanish where a lower one does") {
  const Array<double> one = ones<double>({1});
  const auto squared_sine = [](const auto& x) { return pow(sin(x), 2); };
  CHECK(derivative_at({0}, squared_sine, {one}) == Doubles{2});
  CHECK(derivative_at({0}, squared_sine, {one, one, one}) == Doubles{-8});
  CHECK(derivative_at({0}, [](const auto& x) { return pow(sin(x), 3); }, {one, one}) == Doubles{6});
}

TEST_CASE("a product has its mixed partials at its zeros") {
  const auto product = [](const auto& x) { return prod(x); };
  const auto along = [](const Doubles& values) { return Array<double>({values.size()}, values); };
  CHECK(derivative_at({0, 3}, product, {along({1, 0})}) == Doubles{0, 1});
  CHECK(derivative_at({0, 3}, product, {along({0, 1})}) == Doubles{1, 0});
  CHECK(derivative_at({0, 0, 5}, product, {along({1, 0, 0})}) == Doubles{0, 5, 0});
  CHECK(derivative_at({0, 2, 5}, product, {along({0, 1, 0})}) == Doubles{5, 0, 0});
}

TEST_CASE("a branch that isn't taken has no second derivative, even where it has no value") {
  const auto root = [](const auto& x) { return where(x > 0, sqrt(x), mul(x, x)); };
  CHECK(derivative_at({-1, 0, 4}, root, {ones<double>({3})}) == Doubles{2, 2, -1.0 / 32});
}

TEST_CASE("second derivatives agree with differences of the first") {
  const Tensor<double> x = param("x", random_array({4, 6}, 1)), positive = abs(x) + 0.5;
  const Tensor<int> rows = constant(Array<int>({5}, {3, 0, 3, 1, 0}));
  const Tensor<int> places = constant(Array<int>({4}, {2, 2, 0, 5}));
  const Tensor<double> first = select(x, 0, 0), taps = slice(first, 0, {0, 3});
  const std::vector<Tensor<double>> values{
      exp(x) + exp2(x) + expm1(x) + sin(x) + cos(x) + tanh(x) + sigmoid(x) + erf(x),
      log(positive) + log2(positive) + log1p(positive) + sqrt(positive) + recip_sqrt(positive),
      relu(x) + sat01(x) + maximum(x, -x) + minimum(x, 0.3) + recip(positive) + x / positive,
      pow(positive, x) + pow(x, 3), prod(x, 1) + amax(x, 1) + logsumexp(x, 1) + mean(x, 1),
      cumprod(x, 1), cummax(sin(x), {0, 1}), norm(x, 1) + variance(x, 1), atan2(x, cos(x)),
      cumsum(x, 1), einsum<"ij;kj=>ik">(x, sin(x)), nn::softmax(x),
      einsum<"st,td->sd">(nn::softmax(einsum<"sd,td->st">(x, sin(x))), x),
      einsum<"o+k;k=>o">(first, taps), take(x, 0, rows),
      scatter(sin(first), 0, places, exp(slice(first, 0, {1, 5}))),
      scatter_add(first, 0, places, slice(first, 0, {1, 5})), pad(exp(x), 1, 1, 2),
      // Both terms of a sum have one gradient, until a part of one gets more.
      select(positive, 0, 1) + sum(sin(exp(x) + positive), 0),
      exp(first) + select(exp(x) / positive, 0, 0) + sum(log(positive), 0)};
  for (std::size_t i = 0; i < values.size(); ++i) {
    CAPTURE(i);
    CHECK(second_derivative_error(sin(values[i]), x) < 1e-6);
  }
}

TEST_CASE("the gradient of one index for each row is a comparison, and not a scatter") {
  for_all(30, [] {
    const int rows = pick(1, 40), classes = pick(1, 70), axis = pick(0, 1);
    const Tensor<double> x =
        param("x", random_array(axis == 1 ? Shape{rows, classes} : Shape{classes, rows}, 1));
    std::vector<int> labels(rows);
    for (int& label : labels) label = pick(0, classes - 1);
    const Tensor<double> scores = sin(pick(0, 1) == 0 ? x : Tensor<double>(flip(x, axis)));
    const Tensor<double> y = gather(scores, axis, constant(Array<int>({rows}, labels)));
    const std::string listing = explain(compile(backprop(y), Device::cpu()));
    demand(listing.find("scatter") == std::string::npos, listing);
    demand(gradient_error(y) < 1e-7 && second_derivative_error(mul(y, y), x) < 1e-7, listing);
  });
}

TEST_CASE("a gradient that isn't finite reaches only the element that was chosen") {
  const Tensor<float> x = param("x", ones({2, 3}));
  run(backprop(
      mul(gather(x, 1, constant(Array<int>({2}, {2, 0}))), constant(Array<float>({2}, {inf, 5})))));
  CHECK(x.grad().to_vector() == Floats{0, 0, inf, 5, 0, 0});
}

TEST_CASE("the gradient of a gather along a broadcast axis doesn't run along that axis") {
  const Tensor<float> x = param("x", ones({2, 1}));
  const Tensor<float> y = gather(expand(x, {2, 7777}), 1, constant(Array<int>({2}, {7776, 3})));
  const Routine routine = compile(backprop(y), Device::cpu());
  routine();
  CHECK(x.grad().to_vector() == Floats{1, 1});
  CHECK(explain(routine).find("7777") == std::string::npos);
}

TEST_CASE("forward mode agrees with reverse mode on random functions") {
  for_all(40,
          [] { demand_both_modes_agree(pick(0, 1) == 0 ? Device::cpu() : Device::reference()); });
}

TEST_CASE("second derivatives of random functions agree with differences of the first") {
  for_all(30, [] {
    const int n = pick(1, 6);
    const Tensor<double> x = param("x", random_array({n, n}, 1) / 2);
    const Tensor<double> y = RandomFunction(n)(x, constant(random_array({n, n}, 2)));
    demand(second_derivative_error(y, x) < 1e-5, explain(compile(forward(gradient(y, x)))));
  });
}

TEST_CASE("a Jacobian times a tangent is the jvp, whichever mode makes it") {
  for_all(20, [] {
    const int n = pick(1, 4);
    const Tensor<double> x = param("x", random_array({n, n}, 1) / 2);
    const Tensor<double> square = RandomFunction(n)(x, constant(random_array({n, n}, 2)));
    const Tensor<double> y = pick(0, 1) == 0 ? Tensor<double>(sum(square, 0))
                                             : Tensor<double>(join({square, cos(square)}, 0));
    const Tensor<double> tangent = constant(random_array({n, n}, 3));
    demand(distance(eval(jacobian(y, x) * tangent), eval(jvp(y, x, tangent))) < 1e-12,
           shape_text(y));
  });
}

TEST_CASE("a Hessian has the second partials") {
  const Tensor<double> x = variable({2, 3});
  const Tensor<double> curvature = hessian(mul(pow(select(x, 0, 0), 3), select(x, 0, 1)), x);
  CHECK(shape_text(curvature) == "2->2");
  CHECK(values_of(curvature) == Doubles{36, 12, 12, 0});
}

TEST_CASE("any tensor can be the variable, and is taken as a leaf") {
  const Array<double> values({2}, {2, 3});
  const Tensor<double> x = variable({2, 3}), inner = 2 * x, turned = flip(x, 0);
  CHECK(values_of(gradient(mul(inner, x), inner)) == Doubles{2, 3});
  CHECK(values_of(gradient(mul(inner, x), x)) == Doubles{8, 12});
  CHECK(values_of(gradient(mul(turned, x), turned)) == Doubles{2, 3});
  CHECK(values_of(gradient(exp(x), inner)) == Doubles{0, 0});

  // Two constants with one memory are two tensors.
  const Tensor<double> first = constant(values), second = constant(values);
  CHECK(values_of(gradient(mul(first, second), first)) == Doubles{2, 3});

  const Tensor<double> given = input<double>("given", "n");
  const Tensor<double> slope = gradient(gradient(pow(given, 3), given), given);
  const Routine routine = compile(forward(slope));
  for (const int length : {3, 200, 1}) {
    given.set(arange<double>(length));
    routine();
    CHECK(distance(slope.value(), 6 * arange<double>(length)) < 1e-14);
  }
}

TEST_CASE("several gradients come from one backward pass, and stored ones are left alone") {
  const Tensor<double> a = variable({2, 3}), b = variable({5});
  a.set_grad(full<double>({2}, 7));
  const std::vector<Tensor<double>> found = gradients(mul(a, b), std::vector{b, a});
  run({forward(found[1]), forward(found[0])});
  CHECK(found[0].value().to_vector() == Doubles{5});
  CHECK(found[1].value().to_vector() == Doubles{5, 5});
  CHECK(a.grad().to_vector() == Doubles{7, 7});
}

TEST_CASE("a loss may hold derivatives, and backprop goes through them") {
  const Tensor<double> w = param("w", random_array({3}, 1)), x = constant(random_array({5, 1}, 2));
  const Tensor<double> u = sum(tanh(mul(w, x)), 1);
  CHECK(gradient_error(pow(gradient(gradient(u, x), x) + sin(x), 2)) < 1e-6);
  CHECK(gradient_error(jvp(u, x, 1)) < 1e-6);
}

TEST_CASE("a custom op's own gradient is what is differentiated") {
  const Tensor<double> x = variable({2, 3});
  const auto with_gradient = [&](auto code) {
    return custom_op<double>("mine", [&](auto y) { return assign<"=:">(y, x); }, code);
  };
  const Tensor<double> y = with_gradient(
      [&](auto result) { return assign<"=+">(grad(x), mul(grad(result), mul(x, x))); });
  CHECK(values_of(gradient(y, x)) == Doubles{4, 9});
  CHECK(values_of(gradient(gradient(y, x), x)) == Doubles{4, 6});
  CHECK(values_of(jvp(y, x, 2)) == Doubles{8, 18});
  CHECK(values_of(jacobian(y, x)) == Doubles{4, 0, 0, 9});

  const Tensor<double> clipped =
      with_gradient([&](auto result) { return assign<"=@^">(grad(x), mul(grad(result), x)); });
  CHECK(values_of(gradient(clipped, x)) == Doubles{2, 3});
  CHECK_ERROR("the gradient of op mine can't be differentiated",
              eval(gradient(gradient(clipped, x), x)));
}

TEST_CASE("a mistake in a derivative names its cause and its line") {
  const Tensor<double> x = variable({2, 3}), y = sum(mul(x, x));
  CHECK_ERROR("the tangent has shape 3, but x has shape 2", eval(jvp(y, x, ones<double>({3}))));
  CHECK_ERROR("derivatives.cpp", eval(vjp(x, x, ones<double>({3}))));
  run(backprop(y));
  CHECK_ERROR("is a stored value", eval(gradient(mul(grad(x), x), x)));
}
