// The workloads of peer_workloads.py, as a user of Weft would write them.
#include "workloads.hpp"

#include <weft/nn.hpp>

#include <cmath>
#include <type_traits>

#include "closeness.hpp"
#include "models.hpp"
#include "vendor_blas.hpp"

namespace bench {
namespace {

using namespace weft;

template <class T>
constexpr bool is_float = std::is_same_v<T, float>;

template <class T = float>
Array<T> operand(const Shape& shape, double scale = 1) {
  const DeviceScope host(Device::cpu());
  return cast<T>(normal(shape, scale));
}

template <class T>
Routine compile_for(const Code& code, Device device = default_device()) {
  return compile(code, device, {.precision = is_float<T> ? Precision::exact : Precision::fast});
}

/// What results are held to. The reference back end would take minutes at a GPU's sizes.
Device judge() { return on_gpu() ? Device::cpu() : Device::reference(); }

template <class T>
struct Computed {
  explicit Computed(const Tensor<T>& wanted)
      : result(wanted), routine(compile_for<T>(forward(result))) {
    routine();
  }

  Tensor<T> result;
  Routine routine;
};

/// Compiles `model(inputs...)`, and holds it to the judge. The reference back end only has time for
/// some rows. The first input's first axis is the result's.
template <class Model, class T, class... Rest>
Computed<T> checked(Model model, const Array<T>& first, const Rest&... rest) {
  const Computed<T> whole(model(constant(first), constant(rest)...));
  const std::int64_t rows = first.shape()[0];
  const Range few{.begin = rows - 1, .step = rows > 16 ? -(rows / 2 + 1) : -rows};
  const Range some = on_gpu() ? Range{0, rows} : few;
  const DeviceScope scope(judge());
  require_close<T>(slice(whole.result.value(), 0, some),
                   eval(model(constant(slice(first, 0, some)), constant(rest)...)));
  return whole;
}

template <class T = float>
Prepared matmul(int n) {
  const Array<T> a = operand<T>({n, n}), b = operand<T>({n, n});
  const Computed<T> product =
      checked([](auto x, auto y) { return einsum<"ij;jk=>ik">(x, y); }, a, b);
  Prepared prepared{.routine = product.routine, .flops = 2.0 * n * n * n, .make_vendor_blas = [=] {
                      return vendor_product<T>(a, b, product.result.value());
                    }};
  if constexpr (is_float<T>) {
    prepared.make_peers = [=] {
      return Peers{openblas_product(a.data(), b.data(), n), eigen_product(a.data(), b.data(), n)};
    };
  }
  return prepared;
}

template <class T = float>
Prepared dense_gelu(int rows, int in, int out) {
  const Array<T> x = operand<T>(Shape(fmt::format("{}|{}", rows, in))),
                 w = operand<T>(Shape(fmt::format("{}->{}", in, out)), 1 / std::sqrt(in)),
                 b = operand<T>({out});
  const auto layer = [](auto input, auto weights, auto bias) {
    return nn::gelu(weights * input + bias);
  };
  Prepared prepared{.routine = checked(layer, x, w, b).routine, .flops = 2.0 * rows * in * out};
  if constexpr (is_float<T>) {
    prepared.make_peers = [=] {
      return Peers{eigen_dense_gelu(x.data(), w.data(), b.data(), rows, in, out)};
    };
  }
  return prepared;
}

Prepared contraction(int kept, int summed) {
  const Shape shape{kept, summed, kept, summed};
  const Array<float> a = operand(shape), b = operand(shape);
  return {checked([](auto x, auto y) { return einsum<"aebf,dfce->abcd">(x, y); }, a, b).routine,
          [=] { return Peers{eigen_contraction(a.data(), b.data(), kept, summed)}; },
          2 * std::pow(kept, 4) * summed * summed};
}

Prepared max_plus(int n) {
  const auto product = [](auto a, auto b) { return tropical<"ik;kj=>ij">(a, b); };
  return {checked(product, operand({n, n}), operand({n, n})).routine};
}

Prepared chain(long count) {
  const auto formula = [](auto a, auto b, auto c) {
    return mul(tanh(mul(a, b) + c), a) + relu(b - c);
  };
  const Array<float> a = operand({count}), b = operand({count}), c = operand({count});
  const Computed<float> whole(formula(constant(a), constant(b), constant(c)));
  const auto some = [](const Array<float>& all) { return slice(all, 0, {.step = 61}); };
  const DeviceScope scope(judge());
  require_close<float>(some(whole.result.value()), eval(formula(some(a), some(b), some(c))));
  // Below the last cache's size, memory is no limit.
  return {whole.routine,
          [=] {
            return Peers{eigen_chain(a.data(), b.data(), c.data(), count),
                         xtensor_chain(a.data(), b.data(), c.data(), count)};
          },
          0, count > 1 << 22 ? 16.0 * static_cast<double>(count) : 0};
}

Prepared softmax(int rows, int width) {
  return {checked([](auto x) { return nn::softmax(x); }, operand({rows, width})).routine};
}

Prepared layer_norm(int rows) {
  const nn::LayerNorm norm("norm");
  const Array<float> input = operand(Shape(fmt::format("{}|768", rows)));
  return {checked([&](auto x) { return norm(x); }, input).routine};
}

template <class T = float>
Prepared conv3x3(int batch, int side) {
  const nn::Convolution<T> convolution("conv", 64);
  const Array<T> images = operand<T>(Shape(fmt::format("{}|{},{},64", batch, side, side)));
  return {.routine = checked([&](auto x) { return relu(convolution(x)); }, images).routine,
          .flops = 2.0 * batch * side * side * 64 * 576};
}

template <class T = float>
Prepared attention(int batch, int length, int heads) {
  const Shape shape(fmt::format("{},{}|{},64", batch, length, heads));
  const Array<T> q = operand<T>(shape), k = operand<T>(shape), v = operand<T>(shape);
  const Computed<T> whole(nn::attend(constant(q), constant(k), constant(v), nn::sees_the_past));
  // A causal result's first rows depend on the first rows alone, and its last row sees every key.
  const auto start = [](const Array<T>& all) { return slice(all, 1, {0, 48}); };
  const auto last = [](const Array<T>& all) { return slice(all, 1, {-1}); };
  const DeviceScope scope(judge());
  require_close<T>(start(whole.result.value()),
                   eval(nn::attend(start(q), start(k), start(v), nn::sees_the_past)));
  require_close<T>(last(whole.result.value()), eval(nn::attend(last(q), k, v, nn::sees_all)));
  return {.routine = whole.routine, .flops = 2.0 * batch * heads * length * length * 64};
}

/// `loss_on(batch)` builds the model. Two steps on a few examples are held to the judge.
template <class T = float, class Loss>
Routine training_step(std::int64_t batch, std::int64_t checked_batch, Loss loss_on) {
  const auto train = [&](std::int64_t examples, Device device, int steps) {
    // Both devices get the same data and first weights, down to their rounding.
    const DeviceScope host(Device::cpu());
    set_seed(0);
    const Tensor<float> loss = loss_on(examples);
    const Routine step = compile_for<T>({backprop(loss), nn::adamw(parameters<T>(loss))}, device);
    for (int i = 0; i < steps; ++i) step();
    return std::pair(step, loss.value());
  };
  const Array<float> loss = train(checked_batch, default_device(), 2).second;
  require_close<T>(loss, train(checked_batch, judge(), 2).second);
  // The timed plan has other kernels than that one, and is too large for the judge.
  const auto [step, timed_loss] = train(batch, default_device(), 2);
  if (!std::isfinite(timed_loss.item())) throw Error("the timed step's loss isn't finite");
  return step;
}

Prepared train_mlp(std::int64_t batch, const std::vector<std::int64_t>& widths) {
  const auto loss = [&](std::int64_t examples) { return mlp_loss(examples, widths); };
  double flops = 0;
  for (std::size_t i = 1; i < widths.size(); ++i)
    flops += (i == 1 ? 4.0 : 6.0) * static_cast<double>(batch * widths[i - 1] * widths[i]);
  return {.routine = training_step(batch, 32, loss), .flops = flops};
}

Prepared train_tiny() { return train_mlp(32, {2, 16, 16, 2}); }

Prepared train_dense(int batch) { return train_mlp(batch, {784, 256, 128, 10}); }

Prepared train_cnn(int batch) {
  const auto loss = [](std::int64_t examples) {
    Tensor<float> x = constant(normal(Shape(fmt::format("{}|28,28,1", examples))));
    x = nn::max_pool(relu(nn::Convolution("conv1", 32)(x)));
    x = nn::max_pool(relu(nn::Convolution("conv2", 64)(x)));
    return nn::cross_entropy(nn::Dense("last", 10)(relu(nn::Dense("hidden", 128)(x))),
                             labels({examples}, 10));
  };
  return {.routine = training_step(batch, 1, loss),
          .flops = batch * (4.0 * 784 * 9 * 32 + 6.0 * (196 * 288 * 64 + 3136 * 128 + 1280))};
}

template <class T = float>
Prepared train_gpt(const GptSize& size) {
  const auto loss = [&](std::int64_t tokens) { return gpt_loss<T>(size, tokens); };
  const std::int64_t each_token =
      size.width * (size.layers * (12 * size.width + size.length) + size.vocabulary);
  // The reference only has time for 4, though a loss on so few is more sensitive to rounding.
  const std::int64_t checked_tokens = on_gpu() ? 64 : 4;
  return {.routine = training_step<T>(size.tokens(), checked_tokens, loss),
          .flops = 6.0 * static_cast<double>(size.tokens() * each_token)};
}

}  // namespace

std::vector<Workload> cpu_workloads() {
  return {{"matmul_64", [] { return matmul(64); }},
          {"matmul_256", [] { return matmul(256); }},
          {"matmul_2048", [] { return matmul(2048); }},
          {"dense_gelu", [] { return dense_gelu(1024, 256, 1024); }},
          {"contraction", [] { return contraction(32, 16); }},
          {"tropical_512", [] { return max_plus(512); }},
          {"chain_64k", [] { return chain(1 << 16); }},
          {"chain_16m", [] { return chain(1 << 24); }},
          {"softmax", [] { return softmax(4096, 1024); }},
          {"layer_norm", [] { return layer_norm(4096); }},
          {"conv3x3", [] { return conv3x3(16, 56); }},
          {"attention", [] { return attention(2, 1024, 8); }},
          {"train_tiny", train_tiny},
          {"train_mlp", [] { return train_dense(128); }},
          {"train_cnn", [] { return train_cnn(64); }},
          {"train_gpt", [] { return train_gpt(small_gpt); }}};
}

std::vector<Workload> gpu_workloads(bool smoke) {
  static constexpr GptSize gpt2{
      .layers = 12, .width = 768, .heads = 12, .batch = 8, .length = 1024, .vocabulary = 50'304};
  static constexpr GptSize tiny_gpt{
      .layers = 1, .width = 32, .heads = 2, .batch = 2, .length = 16, .vocabulary = 64};
  const auto size = [smoke](auto full, auto tiny) { return smoke ? tiny : full; };
  return {{"matmul_4096", [=] { return matmul(size(4096, 64)); }, 0.97},
          {"matmul_4096_bf16", [=] { return matmul<bf16>(size(4096, 64)); }, 0.97},
          {"dense_gelu_bf16",
           [=] { return dense_gelu<bf16>(size(16'384, 128), size(1024, 32), size(4096, 64)); }, 1},
          {"contraction", [=] { return contraction(size(64, 8), size(32, 4)); }, 1},
          {"tropical_2048", [=] { return max_plus(size(2048, 64)); }, 3},
          {"chain_64m", [=] { return chain(size(1 << 26, 1 << 12)); }, 1},
          {"softmax", [=] { return softmax(size(32'768, 8), 2048); }, 1},
          {"layer_norm", [=] { return layer_norm(size(65'536, 8)); }, 1},
          {"conv3x3", [=] { return conv3x3(size(128, 2), size(56, 8)); }, 0.9},
          {"conv3x3_bf16", [=] { return conv3x3<bf16>(size(128, 2), size(56, 8)); }, 0.7},
          {"attention_bf16",
           [=] { return attention<bf16>(size(8, 1), size(2048, 128), size(16, 2)); }, 0.7},
          {"train_tiny", train_tiny, 2},
          {"train_mlp", [=] { return train_dense(size(128, 4)); }, 1.5},
          {"train_cnn", [=] { return train_cnn(size(64, 2)); }, 1.2},
          {"train_gpt", [=] { return train_gpt(size(small_gpt, tiny_gpt)); }, 1.2},
          {"train_gpt2_bf16", [=] { return train_gpt<bf16>(size(gpt2, tiny_gpt)); }, 0.9}};
}

}  // namespace bench
