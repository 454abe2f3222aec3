// Random ops on square matrices, so that any can follow any other.
#pragma once
#include <functional>
#include <random>
#include <utility>
#include <vector>

#include "support/checks.hpp"

namespace checks {

using namespace weft;

class RandomOps {
 public:
  using Matrix = Tensor<double>;

  /// `choose` gives a number from its first argument to its second.
  RandomOps(int n, std::function<int(int, int)> choose) : n_(n), choose_(std::move(choose)) {}

  Matrix moved(const Matrix& x) const {
    switch (choose_(0, 6)) {
      case 0: return permute(x, {1, 0});
      case 1: return flip(x, choose_(0, 1));
      case 2: return reshape(flip(flatten(x), 0), {n_, n_});
      default: return x;
    }
  }

  Matrix combined(const Matrix& a, const Matrix& b) const {
    const int axis = choose_(0, 1);
    switch (choose_(0, 15)) {
      case 0: return tanh(einsum<"ik;kj=>ij">(a, b) / n_);
      case 1: return sin(tropical<"ik;jk=>ij">(a, b));
      case 2: return a - mean(b, axis, Reduced::keep);
      case 3: return mul(a, sigmoid(sum(mul(a, b), axis) / n_));
      case 4: return a / (1 + logsumexp(abs(b), axis, Reduced::keep));
      case 5: return mul(a, cos(mean(b)));
      case 6: return einsum<"y=+i,x;i=>y,x">(a, slice(select(b, 0, 0), 0, {0, 3})) / 3;
      case 7: return join({slice(a, axis, {0, n_ / 2}), slice(b, axis, {n_ / 2})}, axis);
      case 8: return take(a, axis, arange<int>(n_) * 2 % n_) - b;
      case 9: return where(axis_index(a, 0) < axis_index(a, 1), a, b);
      case 10: return mul(exp(-abs(select(a, axis, 0))), b);
      case 11: return cumsum(a, axis) / n_;
      case 12: return tanh(a);
      case 13: return mul(a, b);
      default: return 0.5 * (a + b);
    }
  }

 private:
  int n_;
  std::function<int(int, int)> choose_;
};

/// A function of two n×n matrices that is the same in each call. Make it inside a property.
class RandomFunction {
 public:
  using Matrix = Tensor<double>;

  explicit RandomFunction(int n) : n_(n), seed_(pick(0, 1 << 20)) {}

  Matrix operator()(const Matrix& a, const Matrix& b) const {
    std::mt19937 bits(seed_);
    const auto choose = [&](int low, int high) {
      return std::uniform_int_distribution(low, high)(bits);
    };
    const RandomOps ops(n_, choose);
    std::vector<Matrix> pool{b, a};
    for (int count = choose(1, 5); count > 0; --count) {
      const Matrix last = ops.moved(pool.back());
      const Matrix other = ops.moved(pool[choose(0, static_cast<int>(pool.size()) - 1)]);
      pool.push_back(choose(0, 1) == 0 ? ops.combined(last, other) : ops.combined(other, last));
    }
    return sin(pool.back());
  }

 private:
  int n_, seed_;
};

}  // namespace checks
