// Fourier transforms, against the sums that define them.
#include "linalg/matrices.hpp"

#include <complex>
#include <numbers>

using namespace weft;
using namespace checks;

namespace {

using Wave = std::complex<double>;

Array<Wave> random_waves(const Shape& shape, std::uint64_t seed) {
  return random_array(shape, seed) + Wave(0, 1) * random_array(shape, seed + 1);
}

/// Of each row.
Array<Wave> naive_spectrum(const Array<Wave>& x) {
  const std::int64_t n = x.shape()[1];
  const Array<std::int64_t> k = arange<std::int64_t>(n);
  const Array<double> turns = cast<double>(mul(unsqueeze(k, 1), k) % n) / n;
  return einsum<"bj,jk->bk">(x, exp(Wave(0, -2 * std::numbers::pi) * turns));
}

template <class A, class B>
double gap(const A& got, const B& expected) {
  if (got.shape() != expected.shape()) return inf;
  return amax(abs(got - expected)).item() / amax(abs(expected)).item();
}

}  // namespace

TEST_CASE("transforms of every kind of length, along either axis, are their defining sums") {
  const auto check_length = [](int n, int lines) {
    CAPTURE(n);
    const Array<Wave> x = random_waves({lines, n}, n), all = naive_spectrum(x);
    const Array<double> reals = real(x);
    const Array<Wave> half = slice(naive_spectrum(reals), 1, {0, n / 2 + 1});
    CHECK(gap(fft(x), all) < 1e-14);
    CHECK(gap(ifft(copy(turned(all)), 0), turned(x)) < 1e-14);
    CHECK(gap(rfft(reals), half) < 1e-14);
    CHECK(gap(irfft(half, n), reals) < 1e-14);
    CHECK(gap(rfft(cast<float>(turned(reals)), 0), turned(half)) < 2e-6);
    CHECK(gap(irfft(cast<std::complex<float>>(half), n), reals) < 2e-6);
  };
  // Each radix, a large prime, twice one, and vectors that run along one line.
  for (const int n : {1, 2, 3, 8, 11, 22, 35, 96, 202, 256}) {
    check_length(n, 1);
    check_length(n, 19);
  }
}

TEST_CASE("several axes are one after another, and irfft crops or pads its terms") {
  const Array<double> x = random_array({3, 4, 5}, 1);
  CHECK(gap(fft(x, {0, 2}), fft(fft(x, 0), 2)) < 1e-15);
  CHECK(gap(rfft(x, {2, 1}), fft(rfft(x, 1), 2)) < 1e-15);
  CHECK(gap(irfft(rfft(x, {0, 2}), 5, {0, 2}), x) < 1e-15);
  const Array<Wave> terms({3}, {Wave(4, 9), Wave(0, 4), Wave(8, 9)});
  CHECK(gap(irfft(terms, 2), Array<double>({2}, {2, 2})) < 1e-15);
  CHECK(gap(irfft(terms, 4), Array<double>({4}, {3, -3, 3, 1})) < 1e-15);
  CHECK(gap(irfft(slice(terms, 0, {0, 1}), 4), ones<double>({4})) < 1e-15);
  CHECK(norm(fft(x, {0, 1, 2})).item() == doctest::Approx(std::sqrt(60) * norm(x).item()));
  CHECK(variance(terms).item() ==
        doctest::Approx(variance(real(terms)).item() + variance(imag(terms)).item()));
  CHECK_ERROR("axis 1 of shape 2,0 is empty", eval(fft(zeros({2, 0}))));
  CHECK_ERROR("irfft: the last extent must be at least 1, not 0", eval(irfft(terms, 0)));
}

TEST_CASE("transforms have first and second derivatives") {
  for (const int n : {4, 5}) {
    const Tensor<double> x = param("x", random_array({2, n}, 1));
    const Tensor<Wave> z = mul(x, random_waves({2, n}, 2));
    const auto mixed = [](const auto& terms) {
      return real(mul(terms, random_waves(terms.shape(), 4)));
    };
    const Tensor<double> all[] = {mixed(fft(z, {0, 1})),  mixed(ifft(x)),
                                  mixed(rfft(x, {0, 1})), irfft(z, n),
                                  irfft(z, 3 * n),        norm(z, 1) + variance(z, 1)};
    for (const Tensor<double>& y : all) {
      CAPTURE(&y - all);
      CHECK(gradient_error(y) < 1e-7);
      CHECK(gradient_error(gradient(sin(y), x)) < 1e-6);
    }
  }
}
