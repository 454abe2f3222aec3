#include <complex>

#include "support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

template <class A, class B, class Promoted>
constexpr bool promotes =
    std::is_same_v<typename decltype(Array<A>() + Array<B>())::value_type, Promoted>;
using Complex = std::complex<double>;

}  // namespace

static_assert(promotes<std::uint8_t, std::int8_t, std::int16_t> &&
              promotes<bool, std::int8_t, std::int8_t> && promotes<std::int64_t, f16, f16> &&
              promotes<f16, bf16, float> && promotes<float, double, double> &&
              promotes<double, std::complex<float>, Complex> && promotes<f16, c16, c16> &&
              promotes<qi8, qi8, float>);

TEST_CASE_TEMPLATE("every element type computes, contracts and moves alike on both back ends", T,
                   bool, i4, u4, std::int8_t, std::uint16_t, std::uint32_t, std::int64_t, f8e4m3,
                   f8e5m2, f16, bf16, c16, std::complex<float>) {
  const Array<T> a = repeated<T>({3, 37}, {1, 0, 1, 1, 0}),
                 b = repeated<T>({37}, {1, 0, 0, 0, 0, 0, 0, 0, 0});
  const auto compute = [&](Device device) {
    const DeviceScope scope(device);
    const Array<T> products = einsum<"ij;j=>i">(flip(a, 1), b), shifted = copy(a);
    slice(shifted, 1, {1}) += slice(shifted, 1, {0, -1});
    return eval(cast<double>(join({products, select(shifted, 0, 1)})));
  };
  const Array<double> tuned = compute(Device::cpu());
  CHECK(distance(tuned, compute(Device::reference())) == 0);
  CHECK(tuned(0) == (std::is_same_v<T, bool> ? 1 : 3));
}

TEST_CASE("narrow floats round to nearest even") {
  const Array<float> x = array_of({1 + 0x1p-11, 1 + 0x3p-11, 65520, 0x1p-25, 0x3p-25});
  CHECK(cast<float>(cast<f16>(x)).to_vector() == Floats{1, 1 + 0x1p-9F, inf, 0, 0x1p-23F});
  CHECK(cast<float>(cast<bf16>(array_of({257, 259}))).to_vector() == Floats{256, 260});
  CHECK(cast<float>(cast<f8e4m3>(array_of({448, 17, 19}))).to_vector() == Floats{448, 16, 20});
}

TEST_CASE(
    "a narrow value is rounded where it is bound, stored or not, and never inside an expression") {
  const Tensor<f16> big = constant(full<f16>({20}, 2048));
  const Tensor<f16> bound = big + 1;
  CHECK(eval(bound - big)(19) == 0);
  CHECK(eval(big + 1 - big)(19) == 1);
  const Array<std::uint8_t> bytes = full<std::uint8_t>({3}, 200);
  CHECK(eval((bytes + bytes) / 2)(0) == 200);
  CHECK(eval(bytes + bytes)(0) == 144);
  CHECK(Array<int>(bytes + bytes)(0) == 400);
  CHECK(sum(bytes).item() == 600);
}

TEST_CASE("one expression can be bound again, to another type") {
  const auto twice = full<f16>({9}, 2048) + 1;
  CHECK(Array<f16>(twice)(8) == 2048);
  CHECK(Array<float>(twice)(8) == 2049);
  CHECK(Array<f16>(twice)(8) == 2048);
}

TEST_CASE("a constant that overflows a narrow type is an error") {
  CHECK_ERROR("the constant 70000 overflows f16", zeros<f16>({1}) + 70000);
  CHECK_ERROR("overflows u8", zeros<std::uint8_t>({1}) * 256);
  CHECK_ERROR("overflows i4", full<i4>({1}, 8));
  CHECK_ERROR("overflows f8e4m3", assign<"=:">(zeros<f8e4m3>({1}), 500));
  CHECK(eval(zeros<f16>({1}) - inf)(0) == -inf);
}

TEST_CASE("casts truncate to integers, and make any non-zero true") {
  const Array<float> x = array_of({-1.75, 0, 0.25, 1e20, not_a_number});
  CHECK(cast<int>(x).to_vector() == Ints{-1, 0, 0, std::numeric_limits<int>::max(), 0});
  CHECK(cast<bool>(x).to_vector() == std::vector<bool>{true, false, true, true, true});
  CHECK(where(x, 1, zeros<int>({5})).to_vector() == Ints{1, 0, 1, 1, 1});
  CHECK(sqrt(array_of<int>({4})).to_vector() == Floats{2});
}

TEST_CASE("quantised arrays hold codes, and compute with their values") {
  const Array<qi8> q = quantise<qi8>(array_of({-100, 0.26, 1}), {.scale = 0.5, .zero_point = 10});
  CHECK(q(0) == -128);
  CHECK(q(1) == 11);
  CHECK((flip(q, 0) * 2).to_vector() == Floats{2, 1, -138});
  CHECK(einsum<"i;i=>">(copy(q), ones({3})).item() == -67.5F);
  CHECK((Array<qu8>({1}, {7}, {.scale = 2, .zero_point = 4}) + 0).item() == 6);
}

TEST_CASE("a gradient may have another type than its value") {
  const Tensor<bf16> coarse = param("coarse", ones<bf16>({1})),
                     fine = param("fine", ones<bf16>({1}));
  fine.set_gradient_type<float>();
  set_default_gradient_type<double>();
  const Tensor<bf16> finest = param("finest", ones<bf16>({1}));
  set_default_gradient_type<void>();
  run(backprop(sum((coarse + fine + finest) * 257)));
  CHECK(coarse.grad<float>()(0) == 256);
  CHECK(fine.grad<float>()(0) == 257);
  CHECK(finest.grad<float>()(0) == 257);
}

TEST_CASE("a complex gradient is the direction of steepest ascent, as in PyTorch") {
  const Array<Complex> start({2}, {{0.3, -0.7}, {1.1, 0.4}});
  const Tensor<Complex> z = param("z", start),
                        w = constant(Array<Complex>({2}, {{0.5, 2}, {-1, 0.25}}));
  const Tensor<double> loss =
      abs(einsum<"i;i=>">(exp(z), w)) + imag(prod(z / w + conj(z))) + sum(real(mul(z, sqrt(z))));
  run(backprop(loss));
  const Complex gradient = z.grad()(0);
  const auto slope = [&](Complex direction) {
    const auto at = [&](double step) {
      z.set(start + Array<Complex>({2}, {step * direction, 0}));
      return eval(loss).item();
    };
    return (at(1e-6) - at(-1e-6)) / 2e-6;
  };
  CHECK(gradient.real() == doctest::Approx(slope(1)).epsilon(1e-7));
  CHECK(gradient.imag() == doctest::Approx(slope({0, 1})).epsilon(1e-7));
}

TEST_CASE("floats stop at the ends of narrow integers too, and integers wrap") {
  const Array<float> x = array_of({300.F, -5.5F, 1e20F, not_a_number});
  CHECK(cast<int>(cast<std::uint8_t>(x)).to_vector() == Ints{255, 0, 255, 0});
  CHECK(cast<int>(cast<std::int16_t>(x)).to_vector() == Ints{300, -5, 32767, 0});
  CHECK(cast<int>(cast<i4>(-x)).to_vector() == Ints{-8, 5, -8, 0});
  CHECK(cast<std::uint8_t>(scalar(300)).item() == 44);
}

TEST_CASE("an integer that meets a mask stays an integer, and so does a sum by einops") {
  const Array<bool> mask({3}, {true, false, true});
  CHECK(where(mask, 5, 3).to_vector() == Ints{5, 3, 5});
  CHECK((mask * 5).to_vector() == Ints{5, 0, 5});
  CHECK((mask ^ true).to_vector() == std::vector{false, true, false});
  CHECK(reduce<"n ->", "sum">(full<std::uint8_t>({3}, 200)).item() == 600);
  static_assert(!Indices<Array<bool>>);
}

TEST_CASE("what can't be kept in a narrow type is refused") {
  const Array<qi8> fine = quantise<qi8>(ones({1}), {0.01F}), coarse = quantise<qi8>(ones({1}), {});
  CHECK_ERROR("different quantisations", join({fine, coarse}, 0).shape());
  CHECK_ERROR("positive and finite", quantise<qi8>(ones({1}), {inf}));
  CHECK_ERROR("300 overflows u8", scatter(ones<std::uint8_t>({2}), 0, array_of<int>({0}), 300));
}

// Each of these would compile, and change nothing.
static_assert(!std::is_assignable_v<Array<float>, Array<float>>);
static_assert(!std::is_assignable_v<Tensor<float>, Tensor<float>>);
static_assert(!std::is_assignable_v<f16, int> && !std::is_assignable_v<i4, int>);
static_assert(!std::is_assignable_v<decltype(select(ones({2}), 0, 0)), Array<float>>);
