// Random programs of ops, gradients and assignments.
#pragma once
#include <fmt/format.h>

#include <vector>

#include "support/random_ops.hpp"

namespace checks {

using namespace weft;

class RandomProgram {
 public:
  using Matrix = Tensor<double>;

  explicit RandomProgram(int n) : n_(n), ops_(n, pick) {
    for (int i = 0; i < 3; ++i)
      leaves.push_back(param(fmt::format("p{}", i), random_array({n, n}, i) / 2));
    pool_ = leaves;
    pool_.push_back(constant(strided_copy(random_array({n, n}, 7))));
    for (int steps = pick(1, 4); steps > 0; --steps) add_step();
  }

  /// Two calls from the same start, and then every value that a user can see.
  std::vector<Array<double>> outcome(Device device) const {
    for (int i = 0; i < 3; ++i) {
      leaves[i].set(random_array({n_, n_}, i) / 2);
      leaves[i].set_grad(zeros<double>({n_, n_}));
    }
    const Routine routine = compile(code, device);
    routine();
    routine();
    std::vector<Array<double>> seen;
    for (const Matrix& leaf : leaves) seen.insert(seen.end(), {leaf.value(), leaf.grad()});
    for (const Matrix& root : roots_) seen.push_back(root.value());
    return seen;
  }

  std::vector<Matrix> leaves;
  Code code;

 private:
  Matrix any() const {
    return pool_[pick(0, 1) == 0 ? pool_.size() - 1 : pick(0, static_cast<int>(pool_.size()) - 1)];
  }

  Matrix grow() {
    for (int ops = pick(1, 5); ops > 0; --ops) {
      const Matrix a = ops_.moved(any());
      pool_.push_back(ops_.combined(a, ops_.moved(any())));
      if (pick(0, 15) == 0)
        pool_.back().set_placement(pick(0, 1) == 0 ? Placement::materialised
                                                   : Placement::virtualised);
    }
    return pool_.back();
  }

  void add_step() {
    const Matrix y = grow(), leaf = leaves[pick(0, 2)];
    const int kind = pick(0, 6);
    if (kind <= 2) roots_.push_back(kind == 0 ? y : Matrix(mean(sin(y))));
    if (kind == 0) code += forward(y);
    if (kind == 1 || kind == 2) code += backprop(roots_.back(), {.accumulate = kind == 2});
    if (kind == 2) code += assign<"=-">(leaf, 0.25 * tanh(grad(leaf)));
    if (kind == 3) code += assign<"=:">(pick(0, 1) == 0 ? leaf : permute(leaf, {1, 0}), y);
    if (kind == 4) code += assign<"=@^">(flip(leaf, 0), y - 0.5);
    if (kind == 5) code += assign<"=+", "ik;kj=>ij">(leaf, mul(y / n_, tanh(leaf)));
    if (kind == 6) code += assign<"=:+">(select(leaf, 1, 0), y / n_);
    // What was computed from a leaf that has changed may be read again, but not differentiated.
    for (std::size_t i = leaves.size(); kind >= 2 && i < pool_.size(); ++i)
      pool_[i] = stop_gradient(pool_[i]);
  }

  int n_;
  RandomOps ops_;
  std::vector<Matrix> pool_, roots_;
};

}  // namespace checks
