// Divisions, powers and sums that the CPU computes another way than the scalar rule does.
#include <weft/nn.hpp>

#include <cmath>
#include <complex>
#include <random>

#include "dsl/run/planned_call.hpp"
#include "kernels/cpu/execute/executors.hpp"
#include "support/exact.hpp"

using namespace weft;
using namespace checks;

TEST_CASE_TEMPLATE("32-bit integers divide exactly, by one number or by many", T, int, unsigned) {
  constexpr T lowest = std::numeric_limits<T>::min(), highest = std::numeric_limits<T>::max();
  std::mt19937 random(1);
  for (const T divisor : {T{1}, T{2}, T{3}, T{7}, T{49}, T{641}, T(-7), T{1 << 30},
                          T((1 << 30) + 1), T(1U << 31U), highest, T(lowest + 2)}) {
    std::vector<T> values{lowest, highest, 0, divisor, T(highest / divisor * divisor)},
        divisors(5, divisor);
    while (values.size() < 203) {
      const auto value = static_cast<T>(random());
      values.push_back(values.size() % 2 == 0 ? value : value / divisor * divisor);
      divisors.push_back(static_cast<T>(random() % 1000 + 1));
    }
    const Array<T> a({203}, values), b({203}, divisors), by_one = a / divisor, by_each = a / b,
                                                         rest = a % divisor;
    int wrong = 0;
    for (int i = 0; i < 203; ++i)
      wrong += by_one(i) != values[i] / divisor || by_each(i) != values[i] / divisors[i] ||
               rest(i) != values[i] % divisor;
    CHECK(wrong == 0);
  }
}

TEST_CASE_TEMPLATE("narrow integers wrap and compare as they do in 32 bits", T, std::int8_t,
                   std::uint8_t, std::int16_t, std::uint16_t) {
  for_all(25, [] {
    const int rows = pick(1, 4), columns = pick(1, 200);
    const auto leaf = [&] {
      const Shape shapes[] = {{rows, columns}, {rows, 1}, {1, columns}, {1, 1}};
      return constant(cast<T>(cast<int>(1e5 * random_array(shapes[pick(0, 3)], pick(0, 999)))));
    };
    const Tensor<T> a = leaf(), b = leaf(), c = leaf();
    const T number = static_cast<T>(pick(2, 127));
    const Tensor<T> sums = mul(a, b) - c + number, bits = (a & b) ^ (c | number);
    demand_as_reference(maximum(sums, minimum(a, number)) + bits);
    // This sum hasn't wrapped when it is compared.
    demand_as_reference(minimum(a + b, c));
    demand(Array<T>(a.value() + number).to_vector() == eval(a + number).to_vector(),
           "a number as an argument");
  });
}

TEST_CASE("powers of -1 and ±1/2 keep a power's zeros, infinities and NaNs") {
  const Floats values{-inf, -4, -0.0F, 0, 0.25, 4, inf, not_a_number};
  const Array<float> x({8}, values);
  for (const float exponent : {-1.0F, 0.5F, -0.5F, 1.5F}) {
    const Array<float> y = pow(x, exponent);
    for (int i = 0; i < 8; ++i) {
      const float expected = std::pow(values[i], exponent);
      const bool is_same = std::isnan(expected)
                               ? std::isnan(y(i))
                               : y(i) == expected && std::signbit(y(i)) == std::signbit(expected);
      CHECK_MESSAGE(is_same, values[i], " to the power ", exponent);
    }
  }
}

TEST_CASE("complex sums are exact along either axis, at any length") {
  using Complex = std::complex<float>;
  for (const int length : {1, 7, 32, 45, 1031}) {
    const Array<Complex> x =
        cast<Complex>(reshape(arange(3 * length), {3, length})) * Complex(1, -2);
    const auto total = static_cast<float>(length * (3 * length - 1)) / 2;
    CHECK(Array<Complex>(sum(x, 1))(1) == Complex(total, -2 * total));
    CHECK(Array<Complex>(sum(x, 0))(0) == Complex(3, -6) * static_cast<float>(length));
  }
}

TEST_CASE_TEMPLATE("a gather moves elements as they are stored", T, std::uint8_t, std::int16_t, f16,
                   bf16, f8e4m3, c16, std::complex<double>) {
  for_all(12, [] {
    const Shape shape{pick(1, 40), pick(1, 90)};
    const int axis = pick(0, 1);
    const Tensor<T> x = exact_constant<T>(shape);
    const auto indices = [&](const Shape& of) {
      return constant(cast<int>(abs(random_array(of, pick(0, 99))) * 1000) % shape[axis]);
    };
    const auto demand_same = [](const Tensor<T>& y) {
      demand_as_reference(forward(y),
                          [&] { return eval(cast<std::complex<double>>(y.value())).to_vector(); });
    };
    demand_same(take(pick(0, 1) == 0 ? x : Tensor<T>(flip(x, 1)), axis, indices({pick(1, 70)})));
    demand_same(gather(x, axis, indices(shape)));
  });
}

TEST_CASE_TEMPLATE("a short fold of a narrow type is stored only once it is narrow again", T,
                   std::uint8_t, std::int16_t, bf16) {
  for_all(10, [] {
    const Tensor<T> x = exact_constant<T>({pick(2, 16), pick(128, 700)});
    const Tensor<T> least = amin(x, 0);
    demand(mentions(demand_as_reference(least), "has room for amin"), "explain says so");
    const Routine routine = compile(forward(least), Device::cpu());
    const auto unrolled =
        detail::cpu::unroll_reduction(detail::planned_call(routine).executable.plan().kernels[0]);
    demand(unrolled && unrolled->stores.size() == 1, "it is unrolled, with one store");
    demand_as_reference(nn::max_pool(as_batch(exact_constant<T>({2, pick(5, 14), 9, 20})),
                                     {3, 2, nn::Padding::same}));
  });
}
