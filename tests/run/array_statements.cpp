// A statement on arrays that comes again reuses its plan, and must give what a new plan would.
#include "dsl/graph/node.hpp"
#include "support/checks.hpp"

#include <thread>

using namespace weft;
using namespace checks;

namespace {

struct Tripled : Row<1> {
  static constexpr std::string_view name = "tripled", hip = "3 * a";
  static constexpr auto scalar = []<class T>(T a) { return sum(ones<T>({3}) * a + 0).item(); };
  static Partials derivative(Term g, Term /*y*/, Term /*a*/) { return {3 * g}; }
};

}  // namespace

TEST_CASE("array statements give the bits of a planned routine, at any length and stride") {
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

TEST_CASE("a number that is an argument gives what a constant does") {
  const Array<float> x = reshape(sin(arange(64'000)), {64, 1000});
  CHECK(sum(x * 0.1).item() == sum(constant(x) * 0.1).item());
  CHECK(sum(x * 0.1, 0).to_vector() == sum(constant(x) * 0.1, 0).to_vector());
  using Complex = std::complex<float>;
  const Array<Complex> z({1}, {Complex(inf, 1)});
  CHECK((z * Complex(1, 0)).item() == Complex(inf, 1));
}

TEST_CASE("an assignment reads all of an overlapping operand before it writes") {
  const Array<int> all = arange<int>(600);
  Array<int>(slice(all, 0, {1})) += Array<int>(slice(all, 0, {0, 599}));
  CHECK(all(256) == 511);
  CHECK(all(257) == 513);
  CHECK(all(599) == 1197);
}

TEST_CASE(
    "an assignment that comes again allocates nothing, and still checks shapes and constants") {
  const Array<float> a = ones({16}), b = ones({16}), shorter = ones({15});
  const auto add = [&](const Array<float>& other) { a += other; };
  add(b);
  const std::int64_t before = allocation_count();
  add(b);
  CHECK(allocation_count() == before);
  CHECK(a(15) == 3);
  CHECK_ERROR("meets", add(shorter));
  const Array<int> counts = ones<int>({4});
  const auto count = [&](std::int64_t number) { counts += number; };
  count(5);
  CHECK_ERROR("overflows", count(std::int64_t{1} << 40));
}

TEST_CASE("one plan serves other numbers, other arrays and other rows of an array") {
  const Array<float> table = reshape(arange(24), {6, 4});
  std::vector<std::int64_t> allocations;
  for (int i = 0; i < 6; ++i) {
    const Array<float> row = select(table, 0, i);
    const std::int64_t before = allocation_count();
    const float total = sum(row * (i + 0.5)).item();
    allocations.push_back(allocation_count() - before);
    CHECK(total == (16 * i + 6) * (i + 0.5));
  }
  CHECK(allocations[1] < allocations[0] / 4);
  CHECK(allocations[5] == allocations[1]);
}

TEST_CASE("statements on one line that differ in any parameter don't share a plan") {
  const Array<float> x = reshape(arange(6), {2, 3});
  for (const int axis : {0, 1, 0}) {
    CHECK(sum(x, axis).to_vector() == (axis == 0 ? Floats{3, 5, 7} : Floats{3, 12}));
    CHECK(take(x, axis, arange<int>(1, 2)).to_vector() ==
          (axis == 0 ? Floats{3, 4, 5} : Floats{1, 4}));
  }
  for (const float edge : {7.0F, 8.0F}) CHECK(Array(pad(x, 0, 1, 0, edge))(0, 0) == edge);
  for (const float power : {2.0F, 3.0F, 4.0F, 0.0F, 1.0F})
    CHECK(Array(pow(x, power))(0, 2) == std::pow(2.0F, power));
  for (const char* spec : {"ij=>i", "ij=>j"})
    CHECK(einsum(spec, x).to_vector().back() == (spec[4] == 'i' ? 12 : 7));
  for (const float scale : {0.5F, 0.25F}) {
    const Array<qi8> codes = quantise<qi8>(x, {scale, 0});
    CHECK(Array(copy(codes)).quantisation().scale == scale);
    CHECK(sum(cast<float>(codes)).item() == 15);
  }
  for (const char* shape : {"2|3", "3->2", "rows=2,3", "2,3"})
    CHECK(Array(reshape(x, shape) + 1).shape() == Shape(shape));
}

TEST_CASE("a stack of hundreds of arrays has a plan that tells them apart") {
  std::vector<Array<float>> parts;
  for (int i = 0; i < 600; ++i) parts.push_back(full({2}, static_cast<float>(i)));
  // These two places are alike in their lowest byte.
  for (const int repeated : {20, 276}) {
    parts.back() = parts[repeated];
    const Array<float> all = stack(parts);
    CHECK(all(598, 1) == 598);
    CHECK(all(599, 1) == repeated);
  }
}

TEST_CASE("a plan follows which of its operands share memory") {
  for (const int shift : {4, 1, 0, 4, 1}) {
    for (const bool is_borrowed : {false, true}) {
      Floats values{1, 2, 3, 4, 5, 6, 7, 8}, expected = values;
      for (int i = 0; i < 4; ++i) expected[shift + i] += values[i];
      const Array<float> all =
          is_borrowed ? view_of(values.data(), {8}) : Array<float>({8}, values);
      const auto part = [&](int first) -> Array<float> {
        return is_borrowed ? view_of(values.data() + first, {4})
                           : slice(all, 0, {first, first + 4});
      };
      const Array<float> left = part(shift);
      left += part(0);
      CHECK(all.to_vector() == expected);
    }
  }
}

TEST_CASE("a plan that is used again still checks its indices, divisors and left side") {
  const Array<int> x = arange<int>(4);
  const auto at = [&](int index) { return take(x, 0, Array<int>({1}, {index})).item(); };
  CHECK(at(3) == 3);
  CHECK_ERROR("take: index 4 is outside", at(4));
  CHECK(at(2) == 2);
  const auto quotient = [&](int divisor) { return Array<int>((x + 20) / divisor)(1); };
  CHECK(quotient(7) == 3);
  CHECK_ERROR("divided by 0", quotient(0));
  int values[4] = {};
  const auto add_to = [&](const Array<int>& left) { left += x; };
  add_to(view_of(+values, {4}));
  CHECK_ERROR("const data", add_to(view_of(static_cast<const int*>(values), {4})));
  CHECK(values[3] == 3);
}

TEST_CASE("a statement in the rule of a user's op leaves the one around it whole") {
  const Array<float> x = arange(600);
  for (int turn = 0; turn < 2; ++turn)
    CHECK(sum(pointwise<Tripled>(x + 1) + 2 * x).item() == 3 * 600 * 601 / 2 + 599 * 600);
}

TEST_CASE("a kept plan holds none of its arrays") {
  const Array<float> x = ones({4}), doubled = x * 2;
  for (const Array<float>* array : {&x, &doubled})
    CHECK(detail::is_held_only_here(*node_of(*array)));
}

TEST_CASE("a statement may run as its thread ends, after the thread's plans have gone") {
  float total = 0;
  std::thread([&] {
    struct Last {
      float& total;
      ~Last() { total += sum(ones({4})).item(); }
    };
    thread_local const Last last{total};
    total += sum(ones({3})).item();
  }).join();
  CHECK(total == 7);
}
