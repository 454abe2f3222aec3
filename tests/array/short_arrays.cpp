// Short pointwise statements skip the planner, and must give what it would.
#include "support/checks.hpp"

using namespace weft;
using namespace checks;

TEST_CASE("short statements give the bits of a planned routine, at any length and stride") {
  for_all(60, [] {
    const int count = pick(0, 1) == 0 ? pick(1, 20) : pick(250, 600);
    const auto operand = [&](std::uint64_t seed) {
      const Array<float> all = cast<float>(random_array({2 * count}, seed));
      const int step = pick(1, 2);
      return Array<float>(slice(all, 0, {step - 1, step * count, step}));
    };
    const Array<float> a = operand(1), b = operand(2), half = scalar(0.5F);
    const auto formula = [](const auto& x, const auto& y, const auto& scale) {
      return where(x < y, tanh(mul(x, scale)), 3 - y) / 0.1 + pow(x, 3);
    };
    const auto cheaper = [](const auto& x, const auto& y, const auto& scale) {
      return where(x < y, tanh(mul(x, scale)), 3 - y) / 0.1;
    };
    const Tensor<float> x = constant(a), y = constant(b), scale = constant(half);
    demand(formula(a, b, half).to_vector() == formula(x, y, scale).to_vector(), "with a power");
    demand(cheaper(a, b, half).to_vector() == cheaper(x, y, scale).to_vector(), "without");
    const Floats expected = (x - mul(x, y)).to_vector();
    a -= mul(a, b);
    demand(a.to_vector() == expected, "in place");
  });
}

TEST_CASE("a short assignment reads all of an overlapping operand before it writes") {
  const Array<int> all = arange<int>(600);
  Array<int>(slice(all, 0, {1})) += Array<int>(slice(all, 0, {0, 599}));
  CHECK(all(256) == 511);
  CHECK(all(257) == 513);
  CHECK(all(599) == 1197);
}

TEST_CASE("a short assignment allocates nothing, and still checks shapes and constants") {
  const Array<float> a = ones({16}), b = ones({16});
  const std::int64_t before = allocation_count();
  a += b;
  CHECK(allocation_count() == before);
  CHECK(a(15) == 2);
  CHECK_ERROR("meets", a += ones({15}));
  CHECK_ERROR("overflows", ones<int>({4}) += std::int64_t{1} << 40);
  CHECK(to_string((scalar(2.0F) + ones({1})).shape()) == "1");
}
