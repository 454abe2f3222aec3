// Reductions that carry several values: one pass each, with the results of two.
#include <weft/nn.hpp>

#include "plan/sample_program.hpp"
#include "support/checks.hpp"

#include <cmath>

namespace plan_checks {
namespace {

using namespace weft;
using namespace checks;

template <class X>
auto spelt_variance(const X& x, const Axes& axes) {
  return mean(pow(x - mean(x, axes, Reduced::keep), 2), axes);
}

TEST_CASE("a sum of exponentials joins the maximum that it waits for") {
  SampleProgram sample;
  const Value x = sample.argument({2, 3}), total = sample.argument({2, 1});
  const Value top = sample.temporary(Type::f32, {2, 1});
  Loop first(sample, x.shape), second(sample, x.shape);
  first.reduce(top, first.read(x), op_of<ops::Max>());
  second.reduce(total, exp(second.read(x) - second.read(top)), op_of<ops::Add>());
  Program changed = sample.program;
  pair_reductions(sample.program, Machine());
  CHECK(sample.text() == R"(
v2[i], v3[i] =:exponentials a0[3*i+j], 1  for i<2, j<3
a1[i] =: v3[i] * exp(v2[i] - v2[i])  for i<2
)");

  std::swap(sample.program, changed);
  sample.fill(x, {});
  std::swap(sample.program.statements[1], sample.program.statements[2]);
  const std::string before = sample.text();
  pair_reductions(sample.program, Machine());
  CHECK(sample.text() == before);
}

TEST_CASE("argmax, a variance and a log-sum-exp are one kernel, and a long softmax is two") {
  const Tensor<float> x = input<float>("x", {2, 100'000});
  const auto kernels = [](const Tensor<float>& y) {
    return compile(forward(y), Device::cpu()).kernel_count();
  };
  CHECK(kernels(cast<float>(argmax(x, 1))) == 1);
  CHECK(kernels(spelt_variance(x, 1)) == 1);
  CHECK(kernels(spelt_variance(x, 0)) == 1);
  CHECK(kernels(logsumexp(x, 1)) == 1);
  CHECK(kernels(nn::softmax(x)) == 2);
}

TEST_CASE("tuples agree with two passes, along any axes and behind any strides") {
  for_all(60, [] {
    const int longer = pick(0, 2);
    const auto extent = [&](int axis) { return axis == longer ? pick(1, 3000) : pick(1, 9); };
    const Shape shape{extent(0), extent(1), extent(2)};
    const Array<double> x = strided_copy(random_array(shape, pick(1, 99)) * 30 + 100);
    const std::vector<int> choices[] = {{0}, {1}, {2}, {0, 1}, {0, 2}, {1, 2}, {0, 1, 2}};
    const Axes axes = choices[pick(0, 6)];
    const auto on = [](Device device, auto compute) {
      const DeviceScope scope(device);
      return Array<double>(cast<double>(compute()));
    };
    const auto agree = [&](const char* name, double tolerance, auto compute) {
      demand(distance(on(Device::cpu(), compute), on(Device::reference(), compute)) <= tolerance,
             name);
    };
    agree("variance", 1e-12, [&] { return spelt_variance(x, axes); });
    agree("logsumexp", 1e-12, [&] { return logsumexp(x, axes); });
    const Array<float> single = cast<float>(x);
    demand(distance(eval(cast<double>(spelt_variance(single, axes))),
                    spelt_variance(cast<double>(single), axes)) < 1e-5,
           "float");
    // Few distinct values, so that there are ties.
    const Array<double> coarse = strided_copy(floor(x / 25));
    agree("argmax", 0, [&] { return argmax(coarse, axes); });
    agree("argmin of floats", 0, [&] { return argmin(cast<float>(coarse), axes); });
    agree("argmax of integers", 0, [&] { return argmax(cast<std::int8_t>(coarse), axes); });
    agree("argmin of long integers", 0, [&] { return argmin(cast<std::uint64_t>(coarse), axes); });
  });
}

TEST_CASE("a variance about a large mean is as accurate in one pass as in two") {
  for (const auto& [shape, axis] :
       {std::pair(Shape{2, 100'000}, 1), std::pair(Shape{1000, 40}, 0)}) {
    const Array<double> place = cast<double>(axis_index(zeros(shape), axis));
    const Array<float> x =
        cast<float>(1e5 + 3 * place / shape[axis] + 0.1 * random_array(shape, 3));
    const Tensor<float> values = constant(x), centre = mean(values, axis, Reduced::keep);
    const Tensor<float> found = mean(pow(values - centre, 2), axis);
    const Routine routine = compile({forward(centre), forward(found)}, Device::cpu());
    CHECK(routine.kernel_count() == 1);
    routine();
    const Array<double> exact = mean(pow(cast<double>(x) - cast<double>(centre.value()), 2), axis);
    CHECK(distance(eval(cast<double>(found.value())), exact) < 1e-6);
  }
  CHECK(spelt_variance(full({100'001}, 1e5F / 3), 0).item() >= 0);
}

TEST_CASE("a variance may be stored in another order") {
  const Array<double> x = random_array({30, 20, 20}, 1), apart = spelt_variance(x, 2);
  CHECK(distance(einsum<"ij->ji">(spelt_variance(x, 2)) + 0.5, permute(apart, {1, 0}) + 0.5) <
        1e-14);
}

TEST_CASE("tuples keep infinities and NaNs across tiles") {
  constexpr int count = 20'000;
  for (const Device device : {Device::cpu(), Device::reference()}) {
    const DeviceScope scope(device);
    const Array<float> x = full({count}, -inf);
    CHECK(logsumexp(x).item() == -inf);
    CHECK(argmax(x).item() == 0);
    x.set_at({15'000}, -200);
    CHECK(logsumexp(x).item() == -200);
    x.set_at({9'000}, inf);
    x.set_at({19'000}, inf);
    CHECK(logsumexp(x).item() == inf);
    CHECK(argmax(x).item() == 9'000);
    x.set_at({12'345}, not_a_number);
    x.set_at({19'999}, not_a_number);
    CHECK(std::isnan(logsumexp(x).item()));
    CHECK(std::isnan(spelt_variance(x, 0).item()));
    CHECK(argmax(x).item() == 12'345);
    CHECK(argmin(x).item() == 12'345);
  }
}

TEST_CASE("a softmax of long rows has the values and the gradient of the reference") {
  const Tensor<double> x = param("x", Array<double>(random_array({2, 40'000}, 1) * 20));
  const Tensor<double> y = nn::softmax(x),
                       loss = sum(mul(y, constant(random_array({2, 40'000}, 2))));
  run({forward(y), backprop(loss)}, Device::reference());
  const Array<double> values = y.value(), gradient = x.grad();
  run({forward(y), backprop(loss)}, Device::cpu());
  CHECK(distance(y.value() * 1e3, values * 1e3) < 1e-12);
  CHECK(distance(x.grad() * 1e3, gradient * 1e3) < 1e-12);
}

TEST_CASE("a division by 0 under an argmax is found, unless a where discards it") {
  const Array<int> a = array_of<int>({4, 9, 6}), b = array_of<int>({2, 0, 1});
  CHECK_ERROR("divided by 0", argmax(a / b).item());
  CHECK(argmax(where(b != 0, a / b, 0)).item() == 2);
  CHECK(where(amin(b) != 0, argmax(a / b), -1).item() == -1);
}

}  // namespace
}  // namespace plan_checks
