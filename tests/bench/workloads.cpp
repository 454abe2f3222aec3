// The workloads of peers.py, as a user of Weft would write them.
#include "workloads.hpp"

#include <weft/nn.hpp>

#include <cmath>

namespace bench {
namespace {

using namespace weft;

Array<float> normal(const Shape& shape, double scale = 1) {
  return scale * random_normal<float>(shape);
}

void require_close(const Array<float>& got, const Array<float>& expected) {
  const float error = amax(abs(got - expected)).item(), scale = amax(abs(expected)).item();
  if (!(error <= 1e-4F * scale))
    throw Error(fmt::format("the result is off by {} in {}", error, scale));
}

/// Compiles `model(inputs...)`, and holds some rows of it to the reference back end, which is too
/// slow for all of them. The first input's first axis is the result's.
template <class Model, class... Rest>
Routine checked(Model model, const Array<float>& first, const Rest&... rest) {
  const Tensor<float> result = model(constant(first), constant(rest)...);
  Routine routine = compile(forward(result));
  routine();
  const std::int64_t rows = first.shape()[0];
  const Range some{.begin = rows - 1, .step = -(rows / 2 + 1)};
  const DeviceScope reference(Device::reference());
  require_close(slice(result.value(), 0, some),
                eval(model(constant(slice(first, 0, some)), constant(rest)...)));
  return routine;
}

Prepared matmul(int n) {
  const Array<float> a = normal({n, n}), b = normal({n, n});
  return {checked([](auto x, auto y) { return einsum<"ij;jk=>ik">(x, y); }, a, b),
          {openblas_product(a.data(), b.data(), n), eigen_product(a.data(), b.data(), n)},
          2.0 * n * n * n};
}

Prepared dense_gelu() {
  const Array<float> x = normal("1024|256"), w = normal("256->1024", 1.0 / 16), b = normal({1024});
  return {checked([](auto in, auto weights, auto bias) { return nn::gelu(weights * in + bias); }, x,
                  w, b),
          {eigen_dense_gelu(x.data(), w.data(), b.data(), 1024, 256, 1024)},
          2.0 * 1024 * 256 * 1024};
}

Prepared contraction() {
  return {checked([](auto a, auto b) { return einsum<"aebf,dfce->abcd">(a, b); },
                  normal({32, 16, 32, 16}), normal({32, 16, 32, 16})),
          {},
          2.0 * 1024 * 1024 * 256};
}

Prepared max_plus() {
  return {checked([](auto a, auto b) { return tropical<"ik;kj=>ij">(a, b); }, normal({512, 512}),
                  normal({512, 512}))};
}

Prepared chain(long count) {
  const auto formula = [](auto a, auto b, auto c) {
    return mul(tanh(mul(a, b) + c), a) + relu(b - c);
  };
  const Array<float> a = normal({count}), b = normal({count}), c = normal({count});
  const Tensor<float> result = formula(constant(a), constant(b), constant(c));
  const Routine routine = compile(forward(result));
  routine();
  const auto some = [](const Array<float>& all) { return slice(all, 0, {.step = 61}); };
  const DeviceScope reference(Device::reference());
  require_close(some(result.value()), formula(some(a), some(b), some(c)));
  // Below the last cache's size, memory is no limit.
  return {routine,
          {eigen_chain(a.data(), b.data(), c.data(), count)},
          0,
          count > 1 << 22 ? 16.0 * static_cast<double>(count) : 0};
}

Prepared softmax() {
  return {checked([](auto x) { return nn::softmax(x); }, normal({4096, 1024}))};
}

Prepared train_mlp(std::int64_t batch, const std::vector<std::int64_t>& widths) {
  const auto build = [&] {
    set_seed(0);
    Tensor<float> x = constant(normal(Shape(fmt::format("{}|{}", batch, widths[0]))));
    for (std::size_t i = 1; i < widths.size(); ++i) {
      x = nn::Dense(fmt::format("layer{}", i), widths[i])(x);
      if (i + 1 < widths.size()) x = relu(x);
    }
    const Array<int> labels = cast<int>(random_uniform({batch}) * widths.back());
    const Tensor<float> loss = nn::cross_entropy(x, constant(labels));
    return std::pair(loss, Code{backprop(loss), nn::adamw(parameters(loss))});
  };
  const auto [loss, code] = build();
  const auto [expected, same_code] = build();
  const Routine step = compile(code), reference = compile(same_code, Device::reference());
  for (int i = 0; i < 2; ++i) step(), reference();
  require_close(loss.value(), expected.value());

  double flops = 0;
  for (std::size_t i = 1; i < widths.size(); ++i)
    flops += (i == 1 ? 4.0 : 6.0) * static_cast<double>(batch * widths[i - 1] * widths[i]);
  return {step, {}, flops};
}

}  // namespace

std::vector<Workload> workloads() {
  return {{"matmul_64", [] { return matmul(64); }},
          {"matmul_256", [] { return matmul(256); }},
          {"matmul_2048", [] { return matmul(2048); }},
          {"dense_gelu", dense_gelu},
          {"contraction", contraction},
          {"tropical_512", max_plus},
          {"chain_64k", [] { return chain(1 << 16); }},
          {"chain_16m", [] { return chain(1 << 24); }},
          {"softmax", softmax},
          {"train_tiny", [] { return train_mlp(32, {2, 16, 16, 2}); }},
          {"train_mlp", [] { return train_mlp(128, {784, 256, 128, 10}); }}};
}

}  // namespace bench
