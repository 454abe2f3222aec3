// Static arrays beside Eigen's fixed sizes, on the same row-major data.
#include <fmt/format.h>
#include <Eigen/Core>
#include <Eigen/LU>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <random>

#include "workloads.hpp"

namespace bench {
namespace {

using weft::einsum;
using weft::StaticArray;
template <class T, int Rows, int Columns>
using Fixed = Eigen::Matrix<T, Rows, Columns, Columns == 1 ? Eigen::ColMajor : Eigen::RowMajor>;

/// Independent problems in each pass. Those of every case fit the first-level cache.
constexpr int fixed_problems = 16;

/// One operand or result of every problem, for both libraries.
template <class Own, class Theirs>
struct FixedPair {
  alignas(64) Own own[fixed_problems];
  alignas(64) Theirs theirs[fixed_problems];

  explicit FixedPair(unsigned seed) {
    std::mt19937 random(seed);
    std::uniform_real_distribution<typename Own::value_type> value(-1, 1);
    for (int n = 0; n < fixed_problems; ++n) {
      for (int i = 0; i < Own::size(); ++i) own[n].data()[i] = theirs[n].data()[i] = value(random);
    }
  }

  bool agrees() const {
    for (int n = 0; n < fixed_problems; ++n) {
      for (int i = 0; i < Own::size(); ++i) {
        const double expected = theirs[n].data()[i];
        if (!(std::abs(own[n].data()[i] - expected) <= 1e-5 * (1 + std::abs(expected))))
          return false;
      }
    }
    return true;
  }
};

template <class Step>
[[gnu::noinline]] double nanoseconds_of(int passes, const Step& step) {
  const auto start = std::chrono::steady_clock::now();
  for (int pass = 0; pass < passes; ++pass) {
    for (int n = 0; n < fixed_problems; ++n) {
      step(n);
      // Each problem is read from memory and written to it, and none is merged with the next.
      asm volatile("" : : "r"(&step) : "memory");
    }
  }
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  return time.count() / (passes * fixed_problems);
}

/// The best of many short turns, since a shared machine drifts.
template <class Own, class Theirs, class... Results>
void race_fixed(std::string_view name, const Own& own, const Theirs& theirs,
                const Results&... results) {
  nanoseconds_of(1, own);
  nanoseconds_of(1, theirs);
  if (!(results.agrees() && ...)) throw weft::Error(fmt::format("{} differs from Eigen's", name));
  double own_best = HUGE_VAL, their_best = HUGE_VAL;
  for (int turn = 0; turn < 2000; ++turn) {
    own_best = std::min(own_best, nanoseconds_of(200, own));
    their_best = std::min(their_best, nanoseconds_of(200, theirs));
  }
  fmt::print("| {:<28} | {:>8.2f} | {:>9.2f} | {:>4.2f}× |\n", name, own_best, their_best,
             their_best / own_best);
}

template <class T, weft::Layout L, int N>
void race_product(std::string_view type) {
  FixedPair<StaticArray<T, L>, Fixed<T, N, N>> a(1), b(2), c(3);
  race_fixed(
      fmt::format("{0}×{0} product, {1}", N, type),
      [&](int n) { c.own[n] = einsum<"ij,jk->ik">(a.own[n], b.own[n]); },
      [&](int n) { c.theirs[n].noalias() = a.theirs[n] * b.theirs[n]; }, c);
}

/// Eigen gets it as a 9×9 matrix times a vector, by its unrolled product.
template <class T>
void race_contraction(std::string_view type) {
  FixedPair<StaticArray<T, "3,3,3,3">, Fixed<T, 9, 9>> stiffness(1);
  FixedPair<StaticArray<T, "3,3">, Fixed<T, 9, 1>> strain(2), stress(3);
  race_fixed(
      fmt::format("3×3×3×3 contraction, {}", type),
      [&](int n) { stress.own[n] = einsum<"ijkl,kl->ij">(stiffness.own[n], strain.own[n]); },
      [&](int n) {
        stress.theirs[n].noalias() = stiffness.theirs[n].lazyProduct(strain.theirs[n]);
      },
      stress);
}

/// A prediction and an update, with 4 states and 2 measurements. Both invert by the same formula.
template <class T>
void race_kalman(std::string_view type) {
  FixedPair<StaticArray<T, "4,4">, Fixed<T, 4, 4>> f(1), p(2), q(3), next_p(4);
  FixedPair<StaticArray<T, "4">, Fixed<T, 4, 1>> x(5), next_x(6);
  FixedPair<StaticArray<T, "2,4">, Fixed<T, 2, 4>> h(7);
  FixedPair<StaticArray<T, "2,2">, Fixed<T, 2, 2>> r(8);
  FixedPair<StaticArray<T, "2">, Fixed<T, 2, 1>> z(9);
  // Enough noise that the matrix to invert is far from singular.
  for (int n = 0; n < fixed_problems; ++n) {
    for (int i = 0; i < 2; ++i) r.own[n](i, i) = r.theirs[n](i, i) = 50;
  }
  const auto own = [&](int n) {
    const auto state = einsum<"ij,j->i">(f.own[n], x.own[n]);
    const auto spread =
        einsum<"ij,kj->ik">(einsum<"ij,jk->ik">(f.own[n], p.own[n]), f.own[n]) + q.own[n];
    const auto cross = einsum<"ij,kj->ik">(spread, h.own[n]);
    const auto s = einsum<"ij,jk->ik">(h.own[n], cross) + r.own[n];
    const T scale = 1 / (s(0, 0) * s(1, 1) - s(0, 1) * s(1, 0));
    const auto inverse = StaticArray<T, "2,2">{s(1, 1), -s(0, 1), -s(1, 0), s(0, 0)} * scale;
    const auto gain = einsum<"ij,jk->ik">(cross, inverse);
    next_x.own[n] = state + einsum<"ij,j->i">(gain, z.own[n] - einsum<"ij,j->i">(h.own[n], state));
    next_p.own[n] = spread - einsum<"ij,jk->ik">(gain, einsum<"ij,jk->ik">(h.own[n], spread));
  };
  const auto theirs = [&](int n) {
    const Fixed<T, 4, 1> state = f.theirs[n] * x.theirs[n];
    const Fixed<T, 4, 4> spread = f.theirs[n] * p.theirs[n] * f.theirs[n].transpose() + q.theirs[n];
    const Fixed<T, 4, 2> cross = spread * h.theirs[n].transpose();
    const Fixed<T, 2, 2> s = h.theirs[n] * cross + r.theirs[n];
    const Fixed<T, 4, 2> gain = cross * s.inverse();
    next_x.theirs[n].noalias() = state + gain * (z.theirs[n] - h.theirs[n] * state);
    next_p.theirs[n].noalias() = spread - gain * (h.theirs[n] * spread);
  };
  race_fixed(fmt::format("Kalman step, {}", type), own, theirs, next_x, next_p);
}

template <class T>
void race_all(std::string_view type) {
  race_product<T, "3,3", 3>(type);
  race_product<T, "4,4", 4>(type);
  race_contraction<T>(type);
  race_kalman<T>(type);
}

}  // namespace

void measure_static_arrays() {
  fmt::print(
      "| {:<28} | Weft, ns | Eigen, ns | Ratio |\n|{:-<30}|---------:|----------:|------:|\n",
      "Case", "");
  race_all<float>("float");
  race_all<double>("double");
}

}  // namespace bench
