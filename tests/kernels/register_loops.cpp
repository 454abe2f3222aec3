// Register loops take operands where they lie: whole, with gaps between rows, or broadcast either
// way.
#include "support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

/// A loop calls a user's row.
struct Slope : Row<3> {
  static constexpr std::string_view name = "slope", hip = "a < b ? c : a - c";
  static constexpr auto scalar = [](auto a, auto b, auto c) { return a < b ? c : a - c; };
  static constexpr auto simd = scalar;
};

template <class T>
class RandomFormula {
 public:
  Tensor<T> tree(int depth) {
    if (depth == 0 || pick(0, 4) == 0) return operand();
    const Tensor<T> a = tree(depth - 1), b = pick(0, 5) == 0 ? a : tree(depth - 1);
    switch (pick(0, 17)) {
      case 0: return a - b;
      case 1: return a / (1 + abs(b));
      case 2: return where(a, b, operand());
      case 3: return where(a <= operand(), b, operand());
      case 4: return where(a < b, operand(), 0);
      case 5: return relu(a + b);
      case 6: return maximum(a, -b);
      case 7: return floor(a) + (a == b);
      case 8: return pointwise<Slope>(operand(), a, b);
      case 9: return a % (1 + abs(b));
      case 10: return fma(operand(), b, a);
      case 11: return cast<T>(cast<bf16>(a)) + sqrt(abs(b));
      case 12:
      case 13:
      case 14: return a + b;
      default: return mul(a, b);
    }
  }

  /// Part of a wider matrix, or all of one.
  Array<T> matrix() {
    const int margin = pick(0, 1) * 3;
    return slice(values({rows_, columns_ + margin}), 1, {margin});
  }

 private:
  Array<T> values(const Shape& shape) { return cast<T>(random_array(shape, ++seed_)); }

  Tensor<T> operand() {
    switch (pick(0, 5)) {
      case 0: return constant(values({rows_, 1}));
      case 1: return constant(values({1, columns_}));
      case 2: return constant(values({1, 1}));
      default: return constant(matrix());
    }
  }

  static constexpr int widths[] = {1, 7, 32, 33, 40, 96, 128, 133, 255, 300};
  int rows_ = pick(1, 9), columns_ = widths[pick(0, 9)];
  std::uint64_t seed_ = 0;
};

template <class T>
void check_random_formula() {
  RandomFormula<T> random;
  const Array<T> start = random.matrix();
  const Tensor<T> wide = state("wide", Array<T>(join({start, start}, 1)));
  const Tensor<T> target = slice(wide, 1, {0, start.shape()[1]});
  const Tensor<T> first = random.tree(3) + target, second = mul(first, random.tree(2));
  const auto outcome = [&](Device device) {
    wide.set(Array<T>(join({start, start}, 1)));
    run({forward(second), assign<"=:">(target, first)}, device);
    return std::pair(wide.value().to_vector(), second.value().to_vector());
  };
  demand(outcome(Device::cpu()) == outcome(Device::reference()), explain(compile(forward(second))));
}

}  // namespace

TEST_CASE("random formulas give the reference's bits, however their operands lie") {
  for_all(200, check_random_formula<float>);
  for_all(100, check_random_formula<double>);
}

TEST_CASE("sums of products along rows match the reference at every tail length") {
  for (int columns = 65; columns < 2200; columns += columns < 100 ? 1 : 700) {
    const Array<double> a = random_array({3, columns}, 1), b = random_array({3, columns}, 2);
    const auto sums = [&] {
      return eval(sum(mul(a, b - 1), -1) + sum(pow(cast<float>(a), 2), -1));
    };
    const Array<double> fast = sums();
    const DeviceScope plain(Device::reference());
    CHECK(distance(fast, sums()) < 1e-5);
  }
}
