// Solvers, held to what their results must satisfy.
#include <weft/nn.hpp>
#include "linalg/matrices.hpp"

#include <cmath>

using namespace weft;
using namespace checks;

namespace {

/// Around the sizes at which a triangle is split, and a strip ends.
int awkward_size() {
  const int sizes[] = {pick(1, 8), pick(15, 35), pick(63, 70), pick(129, 140)};
  return sizes[pick(0, 3)];
}

Array<double> positive_definite(const Shape& shape, std::uint64_t seed) {
  const Array<double> root = random_array(shape, seed);
  return times(root, turned(root)) / shape[-1] + eye<double>(shape[-1]);
}

template <class X>
auto triangle_of(const X& a, bool lower) {
  const auto below = axis_index(a, -2) - axis_index(a, -1);
  return eval(where(below * (lower ? 1 : -1) >= 0, a, 0));
}

}  // namespace

TEST_CASE("solvers satisfy their equations, at awkward sizes and behind any strides") {
  for_all(20, [] {
    const int n = awkward_size(), columns = pick(0, 1) == 0 ? 1 : awkward_size();
    const Array<double> a = random_array({2, n, n}, pick(0, 99)),
                        b = random_array({2, n, columns}, 1), spd = positive_definite({2, n, n}, 2);
    const Array<double> x = solve(strided_copy(a), strided_copy(b));
    demand(distance(times(a, x), b) < 1e-13 * n * (1 + amax(abs(x)).item()), "solve");
    const Array<double> l =
        cholesky(strided_copy(where(triangle_of(spd, true), spd, not_a_number)));
    demand(distance(times(l, turned(l)), spd) < 1e-14 && distance(l, triangle_of(l, true)) == 0,
           "cholesky");
    demand(distance(cast<double>(cholesky(cast<float>(spd))), l) < 1e-5, "cholesky of floats");
    demand(distance(times(spd, inverse(spd)), expand(eye<double>(n), {2, n, n})) < 1e-13,
           "inverse");
    demand(distance(log_det(-spd), 2 * sum(log(einsum<"bii->bi">(l)), -1)) < 1e-13, "log_det");

    const Triangle which{pick(0, 1) == 0, pick(0, 1) == 0};
    const Array<double> t = triangle_of(spd, which.lower),
                        y = solve_triangular(strided_copy(spd), b, which);
    demand(distance(which.transposed ? eval(times(turned(t), y)) : eval(times(t, y)), b) < 1e-13,
           "triangular");
  });
}

TEST_CASE("a large factorisation has the same bits on any number of threads") {
  const Tensor<float> a = constant(cast<float>(positive_definite({300, 300}, 1)));
  const Tensor<float> all = cholesky(a) + inverse(a);
  const auto on = [&](int threads) {
    compile(forward(all), Device::cpu(threads))();
    return all.value().to_vector();
  };
  CHECK(on(1) == on(3));
}

TEST_CASE("batches broadcast, and a right side with one axis fewer is a vector") {
  const Array<double> a({2, 2}, {0, 2, 4, 0});
  CHECK(solve(a, Array<double>({2}, {2, 2})).to_vector() == Doubles{0.5, 1});
  CHECK(solve(a, Array<double>({2, 2, 1}, {2, 2, 4, 8})).to_vector() == Doubles{0.5, 1, 2, 2});
  const Array<double> both = stack({a, eval(2 * a)});
  CHECK(solve(both, Array<float>({2}, {4, 8})).to_vector() == Doubles{2, 2, 1, 1});
  CHECK(solve(both, Array<double>({2, 2}, {2, 4, 4, 8})).to_vector() == Doubles{1, 1, 1, 1});
  CHECK(shape_text(solve(zeros("5,1|3->3"), zeros("1,4|3"))) == "5,4|3");
  CHECK(shape_text(log_det(zeros("5|3->3"))) == "5|");
  CHECK(shape_text(eval(inverse(zeros({4, 0, 0})))) == "4,0,0");
  CHECK(log_det(zeros({0, 0})).item() == 0);
  CHECK(log_det(ones({2, 2})).item() == -inf);
}

TEST_CASE("solvers have first and second derivatives, and map") {
  const Tensor<double> root = param("root", random_array({2, 3, 3}, 1)),
                       b = param("b", random_array({3}, 2)),
                       sides = param("sides", random_array({4, 1, 3, 2}, 3));
  const Tensor<double> a = times(root, turned(root)) + eye<double>(3), skew = a + root;
  const Tensor<double> all[] = {cholesky(a),
                                inverse(skew),
                                log_det(skew),
                                solve(skew, b),
                                solve(skew, sides),
                                solve_triangular(skew, sides),
                                solve_triangular(skew, b, {.lower = false, .transposed = true}),
                                vmap([&](auto each) { return solve(each, b); }, skew),
                                iterate([&](auto x) { return solve(select(a, 0, 1), x); }, b, 3)};
  for (const Tensor<double>& y : all) {
    CAPTURE(&y - all);
    CHECK(gradient_error(y) < 1e-6);
    CHECK(gradient_error(jvp(sin(y), root, random_array({2, 3, 3}, 4))) < 1e-6);
  }
}

TEST_CASE(
    "a solve and a determinant share one factorisation, and a batch may have a run-time length") {
  const Tensor<double> a = input<double>("a", "n<=5|2,2"),
                       total = sum(solve(a, ones<double>({2}))) + sum(log_det(a));
  a.set(expand(2 * eye<double>(2), {3, 2, 2}));
  const Routine routine = compile(forward(total));
  routine();
  CHECK(total.value().item() == doctest::Approx(3 + 3 * std::log(4)));
  const std::string text = explain(routine);
  CHECK(text.find("lu of 2×2") != std::string::npos);
  CHECK(text.find("lu of 2×2") == text.rfind("lu of 2×2"));
}

TEST_CASE(
    "a bad matrix is named by its line and its place in the batch, and changes no parameter") {
  const Array<float> a = copy(expand(eye(3), {2, 4000, 3, 3}));
  for (const int place : {4002, 7900}) a.data()[9 * place + 4] = 0;
  CHECK_ERROR("solvers.cpp:", Array<float>(inverse(a)));
  CHECK_ERROR("inverse: the matrix at [1, 2] of the batch is singular", eval(inverse(a)));
  CHECK_ERROR("cholesky: the matrix at [1, 2] of the batch isn't positive definite",
              eval(cholesky(a)));
  CHECK_ERROR("at [1, 2] of the batch is singular",
              eval(vmap([](auto each) { return inverse(each); }, a)));
  CHECK_ERROR("solve_triangular: the matrix is singular",
              eval(solve_triangular(zeros({2, 2}), ones({2}))));

  const Tensor<float> w = param("w", ones({2, 2})), steps = state("steps", zeros({}));
  CHECK_ERROR("the gradient of log_det: the matrix is singular",
              run({backprop(log_det(w)), assign<"=+">(steps, 1), nn::sgd(std::vector{w})}));
  CHECK(steps.value().item() == 0);
  CHECK(w.value().to_vector() == Floats(4, 1));

  CHECK_ERROR("must be square, but shape 2,3 ends in 2×3", eval(cholesky(zeros({2, 3}))));
  CHECK_ERROR("a matrix needs two axes", eval(inverse(zeros({2}))));
  CHECK_ERROR("has 2 rows, but the vector of shape 3 has 3", eval(solve(eye(2), zeros({3}))));
  CHECK_ERROR("don't broadcast", eval(solve(zeros({2, 2, 2}), zeros({3, 2, 1}))));
}

TEST_CASE("vectors that share a matrix are solved for as its columns") {
  const Tensor<double> a = constant(random_array({20, 20}, 1));
  const Tensor<double> sides = constant(random_array({37, 20}, 2));
  const Tensor<double> solved = vmap([&](auto side) { return solve(a, side); }, sides);
  const Routine routine = compile(forward(solved), Device::cpu());
  routine();
  CHECK(explain(routine).c_str() == doctest::Contains("solve_factored of 20×37"));
  CHECK(distance(eval(einsum<"ij;bj=>bi">(a, solved)), sides.value()) < 1e-10);
}
