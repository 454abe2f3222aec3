// What the transformations of a random function must satisfy on any device. Call these in a
// property.
#pragma once
#include "support/random_ops.hpp"

namespace checks {

inline Array<double> value_on(Device device, const Tensor<double>& y) {
  compile(forward(y), device)();
  return y.value();
}

/// A cotangent times the jvp is the vjp times the tangent: of a function, or of its gradient.
inline void demand_both_modes_agree(Device device) {
  const int n = pick(1, 9);
  const Tensor<double> x = param("x", random_array({n, n}, 1) / 2);
  Tensor<double> y = RandomFunction(n)(x, constant(random_array({n, n}, 2)));
  if (pick(0, 2) == 0) y = gradient(y, x);
  const Array<double> tangent = random_array({n, n}, 3), cotangent = random_array({n, n}, 4);
  const Tensor<double> ahead = sum(mul(jvp(y, x, tangent), cotangent));
  const Tensor<double> back = sum(mul(vjp(y, x, cotangent), tangent));
  const Routine routine = compile({forward(ahead), forward(back)}, device);
  routine();
  demand(distance(ahead.value(), back.value()) < 1e-10, explain(routine));
}

/// A `vmap` is a loop: of a function or of its gradient by what it captures, and so are its
/// gradients.
inline void demand_vmap_is_a_loop(Device device) {
  const int n = pick(1, 7), count = pick(1, 4);
  const Tensor<double> xs = param("xs", random_array({count, n, n}, 1) / 2);
  const Tensor<double> w = param("w", random_array({n, n}, 2) / 2);
  const RandomFunction drawn(n);
  const bool differentiates = pick(0, 2) == 0;
  const auto function = [&](const Tensor<double>& x) {
    return differentiates ? gradient(drawn(x, w), w) : drawn(x, w);
  };
  std::vector<Tensor<double>> slices;
  slices.reserve(count);
  for (int at = 0; at < count; ++at)
    slices.emplace_back(reshape(function(select(xs, 0, at)), {1, n, n}));

  const auto outcome = [&](const Tensor<double>& y, Device on) {
    compile({forward(y), backprop(mul(y, random_array({count, n, n}, 3)))}, on)();
    return std::vector{y.value(), xs.grad(), w.grad()};
  };
  const auto expected = outcome(join(slices, 0), Device::reference());
  const Tensor<double> mapped = vmap(function, xs);
  const auto got = outcome(mapped, device);
  for (std::size_t at = 0; at < got.size(); ++at) {
    if (distance(got[at], expected[at]) > 1e-10)
      demand(false, explain(compile(backprop(mapped), device)));
  }
}

}  // namespace checks
