// Where values are rounded, and how often.
#include <complex>

#include "support/host_back_ends.hpp"

namespace rounding_tests {

using namespace weft;
using namespace checks;

/// As a float it would be a tie between two halves, and go down to the even one.
constexpr double past_tie = 1 + 0x1p-11 + 0x1p-40;
constexpr float next_half = 1 + 0x1p-10F;

TEST_CASE("a comparison rounds a number to the narrow type that it meets") {
  on_host_back_ends([] {
    const Array<f16> x = array_of<f16>({0.001});
    CHECK((x <= 0.001).item() == 1);
    CHECK((0.001 < abs(-x)).item() == 0);
    CHECK((constant(array_of<bf16>({0.1})) == 0.1).item() == 1);
    CHECK((array_of<f8e4m3>({17}) != 17).item() == 0);
    CHECK((array_of<f8e4m3>({17}) > -inf).item() == 1);
    const Array<bf16> nothing = zeros<bf16>({1});
    CHECK((maximum(nothing, 0.1) >= 0.1).item() == 1);
    CHECK((0.1 == constant(nothing) + 0.1).item() == 1);
    CHECK((sum(ones<bf16>({1001})) <= 1001).item() == 1);
    CHECK((array_of<c16>({0.1}) == 0.1).item().real() == 1);
    // Arithmetic keeps a float's digits.
    CHECK(Array<float>(ones<bf16>({1}) * 0.999).item() == 0.999F);
  });
}

TEST_CASE("a double or a wide integer is rounded once on its way to a narrow type") {
  on_host_back_ends([] {
    const Array<double> wide = full<double>({37}, past_tie);
    CHECK(amin(cast<f16>(wide)).item() == next_half);
    CHECK(amax(cast<f16>(-constant(wide))).item() == -next_half);
    CHECK(cast<bf16>(scalar(1 + 0x1p-8 + 0x1p-40)).item() == 1 + 0x1p-7F);
    CHECK(cast<f8e4m3>(scalar(17 + 0x1p-40)).item() == 18);
    CHECK(cast<f8e5m2>(scalar(11 - 0x1p-40)).item() == 10);
    CHECK(cast<f16>(scalar(65520 - 0x1p-30)).item() == 65504);
    CHECK(cast<bf16>(scalar((1 << 30) + (1 << 22) + 1)).item() == 0x1p30F + 0x1p23F);
    CHECK(cast<bf16>(scalar(-(1LL << 62) - (1LL << 54) - 1)).item() == -0x1p62F - 0x1p55F);
    CHECK(cast<c16>(scalar(std::complex(0.0, past_tie))).item().imag() == next_half);

    const Array<f16> x = zeros<f16>({4});
    const Array<int> last = array_of<int>({3});
    assign<"=:">(select(x, 0, 0), scalar(past_tie));
    assign<"=:">(select(x, 0, 1), past_tie);
    assign<"=+">(select(x, 0, 2), scalar(past_tie));
    assign<"=:">(take(x, 0, last), past_tie);
    CHECK(cast<float>(x).to_vector() == Floats(4, next_half));
    CHECK(eval(scatter(x * 0, 0, last, past_tie))(3) == next_half);
    CHECK(eval(where(x == 0, x, past_tie))(0) == next_half);
    CHECK(pad(x, 0, 1, 0, past_tie)(0) == next_half);
  });
}

TEST_CASE("doubles on either side of a tie round away from it, in vectors and with either sign") {
  Doubles near_ties;
  Floats expected;
  for (int i = 0; i < 200; ++i) {
    // The ties of a bf16 lie between whole numbers from 128 to 256.
    const double lower = 128 + i % 97, scale = std::ldexp(i % 3 == 0 ? -1 : 1, i - 133);
    const bool is_above = i % 5 < 2;
    near_ties.push_back((lower + 0.5 + (is_above ? 0x1p-30 : -0x1p-30)) * scale);
    expected.push_back(static_cast<float>((lower + (is_above ? 1 : 0)) * scale));
  }
  on_host_back_ends([&] {
    const Array<bf16> narrow = cast<bf16>(Array<double>({200}, near_ties));
    CHECK(cast<float>(narrow).to_vector() == expected);
  });
}

TEST_CASE("a 64-bit integer one away from a tie rounds away from it, at every size") {
  std::vector<std::int64_t> near_ties{0, 1, -1};
  Floats expected{0, 1, -1};
  for (unsigned shift = 2; shift < 55; ++shift) {
    for (const std::int64_t sign : {1, -1}) {
      for (const int step : {-1, 1}) {
        near_ties.push_back(sign * ((std::int64_t{261} << (shift - 1)) + step));
        expected.push_back(
            static_cast<float>(sign * (std::int64_t{step > 0 ? 131 : 130} << shift)));
      }
    }
  }
  on_host_back_ends([&] {
    const Array<bf16> narrow = cast<bf16>(Array<std::int64_t>({near_ties.size()}, near_ties));
    CHECK(cast<float>(narrow).to_vector() == expected);
  });
  CHECK(float{bf16((std::uint64_t{261} << 55U) + 1)} == 131 * 0x1p56F);
  CHECK(float{bf16(std::uint64_t{0})} == 0);
}

TEST_CASE("makers and C++ conversions round once too") {
  CHECK(full<f16>({1}, past_tie).item() == next_half);
  CHECK(array_of<f16>({65520 - 0x1p-30}).item() == 65504);
  CHECK(bf16((1ULL << 63U) + (1ULL << 55U) + 1) == 0x1p63F + 0x1p56F);
  CHECK(c16(0, past_tie).imag() == next_half);
  CHECK(c16(std::complex(past_tie, 0.0)).real() == next_half);
}

TEST_CASE("evenly spaced values aren't truncated after a rounding error") {
  for (int count = 2; count < 120; ++count) {
    CHECK(linspace<int>(0, count - 1, count).to_vector() == arange<int>(count).to_vector());
    CHECK(linspace<double>(3, 3 - 7 * (count - 1), count).to_vector() ==
          arange<double>(3, 3 - 7 * count, -7).to_vector());
  }
  CHECK(linspace<int>(-5, 5, 4).to_vector() == Ints{-5, -1, 1, 5});
  CHECK(linspace<std::int64_t>(0x1p60, 0x1p60 + 256, 257)(1) == (1LL << 60) + 1);
  CHECK(arange<int>(0, 30, 0.29)(100) == 29);
  CHECK(arange(1, 1.3, 0.1).size() == 3);
  constexpr std::uint64_t top = ~std::uint64_t{0};
  CHECK(arange<std::uint64_t>(top - 2, top).to_vector() == std::vector{top - 2, top - 1});
}

}  // namespace rounding_tests
