// The workloads of peers.py, as a user of Weft would write them.
#include "workloads.hpp"

#include <weft/nn.hpp>

#include <cmath>

#include "models.hpp"

namespace bench {
namespace {

using namespace weft;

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
  const Range some{.begin = rows - 1, .step = rows > 16 ? -(rows / 2 + 1) : -rows};
  const DeviceScope reference(Device::reference());
  require_close(slice(result.value(), 0, some),
                eval(model(constant(slice(first, 0, some)), constant(rest)...)));
  return routine;
}

Prepared matmul(int n) {
  const Array<float> a = normal({n, n}), b = normal({n, n});
  return {checked([](auto x, auto y) { return einsum<"ij;jk=>ik">(x, y); }, a, b),
          [=] {
            return Peers{openblas_product(a.data(), b.data(), n),
                         eigen_product(a.data(), b.data(), n)};
          },
          2.0 * n * n * n};
}

Prepared dense_gelu() {
  const Array<float> x = normal("1024|256"), w = normal("256->1024", 1.0 / 16), b = normal({1024});
  return {checked([](auto in, auto weights, auto bias) { return nn::gelu(weights * in + bias); }, x,
                  w, b),
          [=] { return Peers{eigen_dense_gelu(x.data(), w.data(), b.data(), 1024, 256, 1024)}; },
          2.0 * 1024 * 256 * 1024};
}

Prepared contraction() {
  const Array<float> a = normal({32, 16, 32, 16}), b = normal({32, 16, 32, 16});
  return {checked([](auto x, auto y) { return einsum<"aebf,dfce->abcd">(x, y); }, a, b),
          [=] { return Peers{eigen_contraction(a.data(), b.data())}; }, 2.0 * 1024 * 1024 * 256};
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
          [=] {
            return Peers{eigen_chain(a.data(), b.data(), c.data(), count),
                         xtensor_chain(a.data(), b.data(), c.data(), count)};
          },
          0, count > 1 << 22 ? 16.0 * static_cast<double>(count) : 0};
}

Prepared softmax() {
  return {checked([](auto x) { return nn::softmax(x); }, normal({4096, 1024}))};
}

Prepared layer_norm() {
  const nn::LayerNorm norm("norm");
  return {checked([&](auto x) { return norm(x); }, normal("4096|768"))};
}

Prepared conv3x3() {
  const nn::Convolution convolution("conv", 64);

  return {checked([&](auto x) { return relu(convolution(x)); }, normal("16|56,56,64")),
          {},
          2.0 * 16 * 56 * 56 * 64 * 576};
}

Prepared attention() {
  const Array<float> q = normal("2,1024|8,64"), k = normal("2,1024|8,64"),
                     v = normal("2,1024|8,64");
  const Tensor<float> result = nn::attend(constant(q), constant(k), constant(v), nn::sees_the_past);
  const Routine routine = compile(forward(result));
  routine();
  // A causal result's first rows depend on the first rows alone.
  const auto start = [](const Array<float>& all) { return slice(all, 1, {0, 48}); };
  const DeviceScope reference(Device::reference());
  require_close(start(result.value()), nn::attend(start(q), start(k), start(v), nn::sees_the_past));
  return {routine, {}, 2.0 * 2 * 8 * 1024 * 1024 * 64};
}

/// `loss_on(batch)` builds the model. Two steps on a few examples are held to the reference.
template <class Loss>
Routine training_step(std::int64_t batch, std::int64_t checked_batch, Loss loss_on) {
  const auto train = [&](std::int64_t examples, Device device, int steps) {
    set_seed(0);
    const Tensor<float> loss = loss_on(examples);
    const Routine step = compile({backprop(loss), nn::adamw(parameters(loss))}, device);
    for (int i = 0; i < steps; ++i) step();
    return std::pair(step, loss.value());
  };
  require_close(train(checked_batch, default_device(), 2).second,
                train(checked_batch, Device::reference(), 2).second);
  return train(batch, default_device(), 1).first;
}

Prepared train_mlp(std::int64_t batch, const std::vector<std::int64_t>& widths) {
  const auto loss = [&](std::int64_t examples) { return mlp_loss(examples, widths); };
  double flops = 0;
  for (std::size_t i = 1; i < widths.size(); ++i)
    flops += (i == 1 ? 4.0 : 6.0) * static_cast<double>(batch * widths[i - 1] * widths[i]);
  return {training_step(batch, 32, loss), {}, flops};
}

Prepared train_cnn() {
  const auto loss = [](std::int64_t examples) {
    Tensor<float> x = constant(normal(Shape(fmt::format("{}|28,28,1", examples))));
    x = nn::max_pool(relu(nn::Convolution("conv1", 32)(x)));
    x = nn::max_pool(relu(nn::Convolution("conv2", 64)(x)));
    return nn::cross_entropy(nn::Dense("last", 10)(relu(nn::Dense("hidden", 128)(x))),
                             labels({examples}, 10));
  };
  return {training_step(64, 1, loss),
          {},
          64 * (4.0 * 784 * 9 * 32 + 6.0 * (196 * 288 * 64 + 3136 * 128 + 1280))};
}

Prepared train_gpt() {
  return {
      training_step(gpt_tokens, 4, gpt_loss<float>),
      {},
      6.0 * gpt_tokens * gpt_width * (gpt_layers * (12 * gpt_width + gpt_length) + gpt_vocabulary)};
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
          {"layer_norm", layer_norm},
          {"conv3x3", conv3x3},
          {"attention", attention},
          {"train_tiny", [] { return train_mlp(32, {2, 16, 16, 2}); }},
          {"train_mlp", [] { return train_mlp(128, {784, 256, 128, 10}); }},
          {"train_cnn", train_cnn},
          {"train_gpt", train_gpt}};
}

}  // namespace bench
