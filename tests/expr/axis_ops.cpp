// Running folds, spreads, rotations and the ops that place slices, against plain loops.
#include "support/identities.hpp"

#include <algorithm>
#include <cmath>
#include <complex>

using namespace weft;
using namespace checks;

TEST_CASE("running products and maxima, variance and norm agree with loops") {
  for_all(20, [] {
    const int lines = pick(1, 11), count = pick(1, 70), axis = pick(0, 1);
    const Array<double> rows = random_array({lines, count}, 1);
    Doubles products = rows.to_vector(), maxima = products, variances(lines), norms(lines);
    for (int line = 0; line < lines; ++line) {
      const auto first = maxima.begin() + std::ptrdiff_t{line} * count;
      double centre = 0;
      for (int i = 0; i < count; ++i) centre += first[i] / count;
      for (int i = 0; i < count; ++i) {
        variances[line] += std::pow(first[i] - centre, 2) / count;
        norms[line] = std::hypot(norms[line], first[i]);
      }
      for (int i = 1; i < count; ++i) {
        products[line * count + i] *= products[line * count + i - 1];
        first[i] = std::max(first[i], first[i - 1]);
      }
    }
    const auto turned = [&](const Array<double>& y) { return axis == 1 ? y : permute(y, {1, 0}); };
    const Tensor<double> x = constant(strided_copy(turned(rows)));
    for (const Device device : {Device::cpu(), Device::reference()}) {
      demand(distance(turned(value_on(device, cumprod(x, axis))), {rows.shape(), products}) < 1e-13,
             "cumprod");
      demand(turned(value_on(device, cummax(x, axis))).to_vector() == maxima, "cummax");
      demand(distance(value_on(device, variance(x, axis)), {{lines}, variances}) < 1e-13,
             "variance");
      demand(distance(value_on(device, norm(x, axis)), {{lines}, norms}) < 1e-13, "norm");
    }
  });
}

TEST_CASE("their gradients agree with differences, and so do those of roll and index_add") {
  for (const int count : {1, 2, 5, 8}) {
    const Tensor<double> x = param("x", random_array({3, count}, 1));
    const Array<int> rows({4}, {2, 0, 2, 2});
    const std::vector<Tensor<double>> results{
        cumprod(x),
        cumprod(x, {0, 1}),
        cummax(x),
        variance(x, 1),
        norm(x, 0),
        roll(x, -7, 1),
        roll(x, 2),
        index_add(sin(x), 0, rows, take(exp(x), 0, rows / 2)),
        vmap([](auto row) { return cumprod(row) + cummax(row); }, x),
        jvp(cumprod(x), x, sin(x))};
    for (const Tensor<double>& y : results) {
      CAPTURE(y.label());
      CHECK(gradient_error(y) < 1e-7);
    }
  }
}

TEST_CASE(
    "the gradient of running products is right at zeros, along a long line, and for complex "
    "values") {
  const Tensor<float> x = constant(array_of({2, 0, 3, 0}));
  CHECK(eval(gradient(cumprod(x), x)).to_vector() == Floats{1, 8, 0, 0});
  const Tensor<float> line = constant(ones({3000}));
  CHECK(distance(cast<double>(eval(gradient(cumprod(line), line))), arange<double>(3000, 0, -1)) ==
        0);
  using Complex = std::complex<double>;
  const Tensor<Complex> z = constant(Array<Complex>({2}, {{1, 2}, {3, 4}}));
  CHECK(eval(gradient(cumprod(z), z)).to_vector() == std::vector<Complex>{{4, -4}, {1, -2}});
}

TEST_CASE("a running maximum keeps a NaN, and its gradient goes to the last of equals") {
  CHECK(std::isnan(Array<float>(cummax(array_of({1, not_a_number, 3})))(2)));
  CHECK(Array<int>(cummax(array_of<int>({-5, -7, -2}))).to_vector() == Ints{-5, -5, -2});
  const Tensor<float> x = constant(array_of({2, 2, 1, 3}));
  CHECK(eval(gradient(cummax(x), x)).to_vector() == Floats{1, 2, 0, 1});
}

TEST_CASE("a norm neither overflows nor underflows early, and has gradient 0 at 0") {
  for (const double scale : {0x1p100, 0x1p-100}) {
    CHECK(norm(array_of({3 * scale, -4 * scale})).item() == 5 * scale);
    const double wide = std::pow(scale, 9);
    CHECK(norm(array_of<double>({3 * wide, -4 * wide})).item() == 5 * wide);
  }
  CHECK(norm(array_of<double>({1, -inf})).item() == inf);
  CHECK(norm(zeros<double>({0})).item() == 0);
  CHECK(norm(array_of<int>({3, 4})).item() == 5);
  const Tensor<double> origin = constant(zeros<double>({2}));
  CHECK(eval(gradient(norm(origin), origin)).to_vector() == Doubles{0, 0});
}

TEST_CASE("a variance keeps its digits far from 0") {
  CHECK(variance(array_of({1e7 - 1, 1e7 + 1})).item() == 1);
  CHECK(variance(array_of<int>({2'000'000'001, 2'000'000'003})).item() == 1);
}

TEST_CASE("roll, eye, one_hot and index_add place each element") {
  const Array<int> table = array_of<int>({{1, 2, 3}, {4, 5, 6}});
  CHECK(roll(table, 7, 1).to_vector() == Ints{3, 1, 2, 6, 4, 5});
  CHECK(roll(table, -1, 0).to_vector() == Ints{4, 5, 6, 1, 2, 3});
  CHECK(roll(permute(table, {1, 0}), 1).to_vector() == Ints{6, 1, 4, 2, 5, 3});
  CHECK(shape_text(roll(zeros({2, 0}), 1, 1)) == "2,0");
  CHECK(eye<int>(3, 2).to_vector() == Ints{1, 0, 0, 1, 0, 0});
  CHECK(Array<int>(one_hot<int>(array_of<int>({2, 0}), 3)).to_vector() == Ints{0, 0, 1, 1, 0, 0});
  CHECK(shape_text(Tensor<float>(one_hot(input<int>("labels", "n|"), 10))) == "n|10");
  const Array<int> twice = array_of<int>({1, 1});
  CHECK(Array<int>(index_add(table, 0, twice, table)).to_vector() == Ints{1, 2, 3, 9, 12, 15});

  CHECK_ERROR("index 1 is outside an axis of 1", Array<float>(one_hot(twice, 1)));
  CHECK_ERROR("there must be at least 1 class", Array<float>(one_hot(twice, -1)));
  CHECK_ERROR("don't match the shape 2,2 that the indices select",
              Array<int>(index_add(table, 1, twice, table)));
  CHECK_ERROR("eye can't make -1 rows", eye(-1));
}
