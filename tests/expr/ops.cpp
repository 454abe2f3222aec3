#include <cmath>

#include "support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

struct Softplus : Row<1> {
  static constexpr std::string_view name = "softplus", hip = "log1p(exp(a))";
  static constexpr auto scalar = [](auto a) { return std::log1p(std::exp(a)); };
  static Partials derivative(Term g, Term /*y*/, Term a) { return {g * sigmoid(a)}; }
};

struct Lerp : Row<3> {
  static constexpr std::string_view name = "lerp", hip = "a + (b - a) * c";
  static constexpr auto scalar = [](auto a, auto b, auto c) { return a + (b - a) * c; };
  static constexpr auto simd = scalar;
  static Partials derivative(Term g, Term /*y*/, Term a, Term b, Term c) {
    return {g * (1 - c), g * c, g * (b - a)};
  }
};

}  // namespace

TEST_CASE("every row's derivative agrees with finite differences") {
  const Tensor<double> a = param("a", random_array({2, 9}, 1)),
                       b = param("b", random_array({9}, 2));
  const Tensor<double> positive = abs(a) + 0.5;
  const std::vector<Tensor<double>> results{
      id(a),
      -a,
      relu(a),
      sat01(a),
      exp(a),
      exp2(a),
      expm1(a),
      sin(a),
      cos(a),
      tanh(a),
      sigmoid(a),
      erf(a),
      floor(a) + round(b) + ceil(a) + sign(a) + is_nan(a) + is_finite(a),
      tan(a / 2),
      asin(a / 3),
      acos(a / 3),
      atan(a),
      sinh(a),
      cosh(a),
      log10(positive),
      atan2(a, b),
      clip(a, b, positive - 1),
      !a,
      log(positive),
      log2(positive),
      log1p(positive),
      sqrt(positive),
      recip(positive),
      recip_sqrt(positive),
      pow(a, 2),
      pow(a, 3),
      fst(a, b),
      snd(a, b),
      a + b,
      a - b,
      mul(a, b),
      b / positive,
      pow(positive, b),
      b % positive,
      maximum(a, b),
      minimum(a, b),
      relu_gate(a, b),
      sat01_gate(a, b),
      (a < b) + (a >= b) + (a || b),
      where(a > b, a, b),
      fma(a, b, positive)};
  for (const Tensor<double>& y : results) {
    CAPTURE(y.label());
    CHECK(gradient_error(y) < 1e-7);
  }
}

TEST_CASE("log10 is exact at the powers of ten that a type holds") {
  double power = 1;
  for (int digits = 0; digits <= 22; ++digits, power *= 10) {
    CHECK(log10(scalar(power)).item() == digits);
    if (digits <= 10) CHECK(log10(scalar(static_cast<float>(power))).item() == digits);
  }
}

TEST_CASE("clip, sign and the tests of a number have NumPy's values at the edges") {
  const Array<float> x({5}, {-inf, -0.F, 2, inf, not_a_number});
  const auto values = [](const Array<float>& y) {
    return Array<float>(where(is_nan(y), 9, y)).to_vector();
  };
  CHECK(values(sign(x)) == Floats{-1, 0, 1, 1, 9});
  CHECK(values(is_finite(x)) == Floats{0, 1, 1, 0, 0});
  CHECK(values(clip(x, -1, 1)) == Floats{-1, 0, 1, 1, 9});
  CHECK(values(clip(x, 3, 1)) == Floats{1, 1, 1, 1, 9});
  CHECK(Array<int>(clip(arange<int>(4), 1, 2)).to_vector() == Ints{1, 1, 2, 2});

  const Tensor<float> t = constant(array_of({0, 1, 2, 3}));
  CHECK(eval(gradient(clip(t, 1, 2), t)).to_vector() == Floats{0, 1, 1, 0});
  const Tensor<float> tiny = constant(array_of({0, 0x1p-100}));
  CHECK(eval(gradient(atan2(tiny, stop_gradient(tiny)), tiny)).to_vector() == Floats{0, 0x1p99F});
}

TEST_CASE("a row in the user's file fuses and differentiates like the others") {
  const Tensor<double> a = param("a", random_array({37}, 1)), b = param("b", random_array({37}, 2));
  const Tensor<double> y = pointwise<Lerp>(pointwise<Softplus>(a), b * 2, 0.25) + 1;
  CHECK(compile(forward(y)).kernel_count() == 1);
  CHECK(distance(eval(y), 0.75 * log(1 + exp(a.value())) + 0.5 * b.value() + 1) < 1e-14);
  CHECK(gradient_error(y) < 1e-7);
}

TEST_CASE("integer division truncates") {
  const Array<int> a = array_of<int>({7, -7, 5, std::numeric_limits<int>::min()}),
                   b = array_of<int>({2, 2, 8, -1});
  CHECK((a / b).to_vector() == Ints{3, -3, 0, std::numeric_limits<int>::min()});
  CHECK((a % b).to_vector() == Ints{1, -1, 5, 0});
  CHECK((((a & 6) | 1) ^ b).to_vector() == Ints{5, 3, 13, -2});
  CHECK(pow(b, 3).to_vector() == Ints{8, 8, 512, -1});
}

TEST_CASE("Threefry gives the known answers of Random123") {
  const uint4x32 zero(0), all(~0U, ~0U, ~0U, ~0U);
  const Array<uint4x32> counters({3},
                                 {zero, all, {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}});
  const Array<uint4x32> keys({3}, {zero, all, {0xa4093822, 0x299f31d0, 0x082efa98, 0xec4e6c89}});
  const std::vector<uint4x32> crypto{{0x9c6ca96a, 0xe17eae66, 0xfc10ecd4, 0x5256a7d8},
                                     {0x2a881696, 0x57012287, 0xf6c7446e, 0xa16a6732},
                                     {0x59cd1dbb, 0xb8879579, 0x86b5d00c, 0xac8b6d84}};
  const std::vector<uint4x32> light{{0x531c7e4f, 0x39491ee5, 0x2c855a92, 0x3d6abf9a},
                                    {0xc4189358, 0x1c9cc83a, 0xd5881c67, 0x6a0a89e0},
                                    {0x4aa71d8f, 0x734738c2, 0x431fc6a8, 0xae6debf1}};
  for (const Device device : {Device::cpu(), Device::reference()}) {
    const DeviceScope scope(device);
    CHECK(threefry4x32_crypto(keys, counters).to_vector() == crypto);
    CHECK(threefry4x32_light(keys, counters).to_vector() == light);
    const Array<uint4x32> folded = copy(keys);
    assign<"=^^^^">(folded, counters);
    CHECK(folded.to_vector() == crypto);
    assign<"=:^^^^">(folded, counters);
    CHECK(folded(0) == crypto[0]);
  }
}

TEST_CASE("uniform cuts 128 bits into as many values as they hold") {
  const Array<uint4x32> bits({1}, {{0x800000ffU, 0x40000000U, 0xffffffffU, 0x01020304U}});
  CHECK(uniform1<float>(bits).to_vector() == Floats{0.5});
  CHECK(uniform<float>(bits).to_vector() == Floats{0.5, 0.25, 1 - 0x1p-24F, 0x010203p-24F});
  CHECK(uniform<double>(bits).to_vector()[0] == doctest::Approx(0.25));
  CHECK(shape_text(uniform<f16>(bits)) == "8");
  CHECK(amax(cast<float>(uniform<f16>(bits))).item() == 1 - 0x1p-11F);
  CHECK(uniform<std::uint8_t>(bits).to_vector()[12] == 4);
}

TEST_CASE(
    "random values follow their distribution, and depend on the seed but not on the threads") {
  const auto draw = [](int seed, Device device) {
    const DeviceScope scope(device);
    return eval(random_normal({100'001}, seed));
  };
  const Array<float> z = draw(1, Device::cpu(1)), u = random_uniform({100'001}, 1);
  CHECK(z.to_vector() == draw(1, Device::cpu(3)).to_vector());
  CHECK(std::abs(mean(z * draw(2, Device::cpu())).item()) < 0.01);
  CHECK(std::abs(mean(z).item()) < 0.01);
  CHECK(mean(pow(z, 4)).item() == doctest::Approx(3).epsilon(0.03));
  CHECK(mean(u * u).item() == doctest::Approx(1.0 / 3).epsilon(0.005));
}

TEST_CASE("a routine draws anew when its key changes") {
  const Tensor<std::int64_t> key = state<std::int64_t>("key", Shape());
  const Tensor<float> noise = random_uniform({5}, key);
  const Routine draw = compile({forward(noise), assign<"=+">(key, 1)});
  for (const int seed : {0, 1}) {
    draw();
    CHECK(noise.value().to_vector() == random_uniform({5}, seed).to_vector());
  }
}
