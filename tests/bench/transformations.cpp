// The workloads of peer_transformations.py, as a user of Weft would write them.
#include <weft/linalg.hpp>
#include <weft/nn.hpp>

#include "closeness.hpp"
#include "models.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

using namespace weft;
using Tensors = std::vector<Tensor<float>>;

struct Network {
  explicit Network(std::initializer_list<std::int64_t> widths) {
    for (const std::int64_t width : widths)
      layers.emplace_back(fmt::format("layer{}", layers.size()), width);
  }

  template <class Activation>
  Tensor<float> operator()(Tensor<float> x, Activation activation) const {
    for (const nn::Dense<float>& layer : layers)
      x = &layer == &layers.back() ? layer(x) : activation(layer(x));
    return x;
  }

  std::vector<nn::Dense<float>> layers;
};

/// `results_for(size)` is timed at one size, and held to the reference at another.
template <class Make>
Prepared checked_at(std::int64_t small, std::int64_t timed, Make results_for) {
  const auto compiled = [&](std::int64_t size, Device device) {
    set_seed(0);
    const auto [results, more] = results_for(size);
    Code code;
    for (const Tensor<float>& result : results) code += forward(result);
    const Routine routine = compile({code, more}, device);
    // The second call shows what the first has learnt.
    routine();
    routine();
    return std::pair(routine, results);
  };
  const Tensors got = compiled(small, default_device()).second,
                expected = compiled(small, Device::reference()).second;
  for (std::size_t at = 0; at < got.size(); ++at)
    require_close<float>(got[at].value(), expected[at].value());
  return {compiled(timed, default_device()).first};
}

std::pair<Tensors, Code> training(const Tensor<float>& loss) {
  return {{loss}, {backprop(loss), nn::adamw(parameters(loss))}};
}

Prepared physics() {
  return checked_at(24, 4096, [](std::int64_t count) {
    const Tensor<float> points = constant(as_batch(normal({count, 2})));
    const Tensor<float> u =
        select(Network{64, 64, 64, 64, 1}(points, [](auto x) { return tanh(x); }), 1, 0);
    const Tensor<float> slopes = gradient(u, points), u_x = select(slopes, 1, 0),
                        u_xx = select(gradient(u_x, points), 1, 0);
    return training(mean(pow(select(slopes, 1, 1) + mul(u, u_x) - 0.01 * u_xx, 2)));
  });
}

Prepared hessian_product() {
  return checked_at(4, 128, [](std::int64_t examples) {
    const Tensor<float> loss = mlp_loss(examples, {784, 256, 128, 10});
    const Tensors weights = parameters(loss), slopes = gradients(loss, weights);
    Tensor<float> along = constant(zeros({}));
    for (const Tensor<float>& slope : slopes)
      along = along + sum(mul(slope, normal(slope.shape())));
    return std::pair(gradients(along, weights), Code());
  });
}

Prepared example_norms() {
  return checked_at(3, 128, [](std::int64_t examples) {
    const Network network{256, 128, 10};
    const auto norm_for = [&](const Tensor<float>& x, const Tensor<int>& label) {
      const Tensor<float> loss =
          nn::cross_entropy(network(x, [](auto h) { return relu(h); }), label);
      Tensor<float> squares = constant(zeros({}));
      for (const Tensor<float>& slope : gradients(loss, parameters(loss)))
        squares = squares + sum(mul(slope, slope));
      return sqrt(squares);
    };
    return std::pair(
        Tensors{vmap(norm_for, as_batch(normal({examples, 784})), labels({examples}, 10))}, Code());
  });
}

Prepared lstm() {
  return checked_at(2, 256, [](std::int64_t steps) {
    const Shape shape(fmt::format("{},{}|256", steps, steps == 256 ? 32 : 2));
    return training(mean(pow(nn::Lstm("lstm", 256)(constant(normal(shape))) - normal(shape), 2)));
  });
}

Prepared runge_kutta() {
  return checked_at(100, 10'000, [](std::int64_t steps) {
    constexpr float dt = 1e-4F;
    const Tensor<float> p = param("p", Array<float>({3}, {10, 28, 8.F / 3}));
    const auto slope = [&](const Tensor<float>& at) -> Tensor<float> {
      const Tensor<float> x = select(at, 0, 0), y = select(at, 0, 1), z = select(at, 0, 2);
      return stack(Tensors{mul(select(p, 0, 0), y - x), mul(x, select(p, 0, 1) - z) - y,
                           mul(x, y) - mul(select(p, 0, 2), z)});
    };
    const auto step = [&](const Tensor<float>& s) {
      const Tensor<float> k1 = slope(s), k2 = slope(s + dt / 2 * k1), k3 = slope(s + dt / 2 * k2);
      return s + dt / 6 * (k1 + 2 * k2 + 2 * k3 + slope(s + dt * k3));
    };
    const Tensor<float> end = sum(iterate(step, ones({3}), steps));
    return std::pair(Tensors{end, gradient(end, p)}, Code());
  });
}

/// The reference calls the same functions, so each result is held to what it must satisfy.

Routine called_once(const Code& code) {
  Routine routine = compile(code);
  routine();
  return routine;
}

Prepared sort_all() {
  const Array<float> x = normal({1 << 20});
  const Tensor<float> sorted = sort(constant(x));
  const Routine routine = called_once(forward(sorted));
  std::vector<float> expected = x.to_vector();
  std::ranges::sort(expected);
  require_close<float>(sorted.value(), Array<float>(x.shape(), expected));
  return {routine};
}

Prepared largest() {
  const Array<float> x = normal({64, 50'257});
  const auto [values, indices] = top_k(constant(x), 50);
  const Routine routine = called_once(Code{forward(values), forward(indices)});
  require_close<float>(values.value(), slice(-sort(-x), 1, {0, 50}));
  return {routine};
}

Prepared cholesky_1024() {
  const auto squared = [](const Array<float>& root) {
    return eval(einsum<"ik,jk->ij">(root, root));
  };
  const Array<float> a = squared(normal({1024, 1024}, 1.0 / 32)) + eye(1024);
  const Tensor<float> root = cholesky(constant(a));
  const Routine routine = called_once(forward(root));
  require_close<float>(squared(root.value()), a);
  return {.routine = routine, .flops = std::pow(1024, 3) / 3};
}

Prepared small_solves() {
  const Array<float> a = normal({10'000, 6, 6}), b = normal({10'000, 6});
  const Tensor<float> x = solve(constant(a), constant(b));
  const Routine routine = called_once(forward(x));
  const Array<float> size = 1 + amax(abs(x.value()), 1, Reduced::keep);
  require_close<float>(einsum<"bij,bj->bi">(a, x.value()) / size, b / size);
  return {routine};
}

Prepared spectra() {
  const Array<float> x = normal({256, 4096});
  const Tensor<std::complex<float>> terms = rfft(constant(x));
  const Routine routine = called_once(forward(terms));
  require_close<float>(irfft(terms.value(), 4096), x);
  return {routine};
}

}  // namespace

std::vector<Workload> transformation_workloads() {
  return {
      {"physics", physics}, {"hessian_product", hessian_product}, {"example_norms", example_norms},
      {"lstm", lstm},       {"runge_kutta", runge_kutta},         {"sort", sort_all},
      {"top_k", largest},   {"cholesky", cholesky_1024},          {"small_solves", small_solves},
      {"rfft", spectra}};
}

}  // namespace bench
