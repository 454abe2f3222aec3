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

/// A `scan` is its unrolling: by itself, under a `vmap`, or around one, and so are its first and
/// second derivatives in either mode.
inline void demand_scan_is_its_unrolling(Device device) {
  using Matrix = Tensor<double>;
  // The smallest are written out as scalars, and the largest keep their products for the gradient.
  const int n = pick(0, 4) == 0 ? 33 : pick(1, 6), count = pick(1, 4);
  enum Form : std::uint8_t {
    gradients_in_step,
    mapped,
    gradient_of_mapped,
    differentiated,
    pushed_forward,
    mapped_gradients,
    plain
  };
  const int form = pick(gradients_in_step, plain);
  const Matrix xs = param("xs", random_array({count, n, n}, 1) / 2),
               w = param("w", random_array({n, n}, 2) / 2),
               first = param("first", random_array({2, n, n}, 3) / 2);
  const RandomFunction next(n), shown(n);
  const auto step = [&](const std::tuple<Matrix, Matrix>& carry, const Matrix& x) {
    const auto& [a, b] = carry;
    const Matrix mixed = form == gradients_in_step
                             ? Matrix(sin(gradient(next(a, w), a) + gradient(next(x, cos(w)), w)))
                             : next(a + x, w);
    return std::pair(std::tuple(b, mixed), shown(mixed, a));
  };
  const auto total = [&](const Matrix& start, bool unrolls) -> Matrix {
    std::tuple<Matrix, Matrix> carry(start, cos(w));
    Matrix outputs;
    if (unrolls) {
      std::vector<Matrix> each(count);
      for (int at = 0; at < count; ++at) std::tie(carry, each[at]) = step(carry, select(xs, 0, at));
      outputs = stack(each);
    } else {
      std::tie(carry, outputs) = scan(step, carry, xs);
    }
    return sum(mul(outputs, random_array({count, n, n}, 4)), 0) + mul(std::get<0>(carry), w);
  };
  const auto outcome = [&](bool unrolls, Device on) {
    const auto from = [&](const Matrix& start) { return total(start, unrolls); };
    Matrix y = form == mapped || form == gradient_of_mapped ? vmap(from, first)
                                                            : from(select(first, 0, 1));
    if (form == gradient_of_mapped || form == differentiated) y = gradient(sin(y), w);
    if (form == pushed_forward) y = jvp(y, xs, random_array({count, n, n}, 5));
    if (form == mapped_gradients)
      y = vmap([&](const Matrix& start) { return gradient(from(start), w); }, first);
    const Matrix loss = sum(mul(y, random_array(y.shape(), 6))) + 0 * (sum(xs) + sum(first));
    const Routine routine = compile({forward(y), backprop(loss)}, on);
    routine();
    return std::pair(std::vector{y.value(), xs.grad(), w.grad(), first.grad()}, routine);
  };
  // The reference would take too long over the largest, so the CPU stands in for it there.
  const auto expected = outcome(true, n > 6 ? Device::cpu() : Device::reference()).first;
  const auto [got, routine] =
      outcome(false, n > 6 && device == Device::reference() ? Device::cpu() : device);
  for (std::size_t at = 0; at < got.size(); ++at) {
    if (distance(got[at], expected[at]) > 1e-9)
      demand(false, fmt::format("value {} of form {} is off by {}:\n{}", at, form,
                                distance(got[at], expected[at]), explain(routine)));
  }
}

}  // namespace checks
