// The expected texts of real and complex arrays are PyTorch's.
#include <weft/weft.hpp>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cmath>
#include <iomanip>
#include <limits>
#include <locale>
#include <sstream>
#include <thread>

using namespace weft;

namespace {

template <class T>
std::string text_of(const std::vector<T>& values, const PrintOptions& options = {}) {
  return to_string(Array<T>(Shape(values.size()), values), options);
}

struct DecimalComma : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
};

}  // namespace

TEST_CASE("the notation of floats follows from the values shown") {
  CHECK(text_of<float>({4, -70, 0}) == "[  4., -70.,   0.]");
  CHECK(text_of<float>({0.25, -12}) == "[  0.2500, -12.0000]");
  CHECK(text_of<float>({1, 1000}) == "[   1., 1000.]");
  CHECK(text_of<float>({1, 1001}) == "[1.0000e+00, 1.0010e+03]");
  CHECK(text_of<double>({9e-5}) == "[9.0000e-05]");
  CHECK(text_of<double>({1e8}) == "[100000000.]");
  CHECK(text_of<double>({2e8}) == "[2.0000e+08]");
  CHECK(text_of<float>({1, 1001}, {.sci_mode = false}) == "[   1., 1001.]");
  CHECK(text_of<float>({7}, {.precision = 1, .sci_mode = true}) == "[7.0e+00]");
}

TEST_CASE("zeros, NaNs and infinities are padded but don't widen the others") {
  CHECK(text_of<float>({-NAN, -INFINITY, -0.0F, 3}) == "[nan, -inf, -0., 3.]");
  CHECK(text_of<float>({INFINITY, 0.75}) == "[   inf, 0.7500]");
}

TEST_CASE("every kind of element prints as its value") {
  CHECK(text_of<bool>({true, false}) == "[ true, false]");
  CHECK(text_of<std::int8_t>({65, -3}) == "[65, -3]");
  CHECK(text_of<i4>({-8, 7, 1}) == "[-8,  7,  1]");
  CHECK(text_of<std::uint32_t>({4'000'000'000U}) == "[4000000000]");
  CHECK(text_of<std::uint64_t>({~std::uint64_t{0}}) == "[18446744073709551615]");
  CHECK(text_of<std::int64_t>({-9'007'199'254'740'993}) == "[-9007199254740993]");
  CHECK(text_of<f8e4m3>({f8e4m3::from_bits(0x38)}) == "[1.]");
  CHECK(text_of<bf16>({0.1F}) == "[0.1001]");
  CHECK(text_of<c16>({{1, -0.5}, {-20, 3}}) == "[  1.-0.5000j, -20.+3.0000j]");
  CHECK(text_of<uint4x32>({{1, 2, 3, 255}}) == "[0x000000ff000000030000000200000001]");
  CHECK(to_string(Array<qu8>({2}, {7, 13}, {.scale = 0.5, .zero_point = 10})) ==
        "[-1.5000,  1.5000]");
}

TEST_CASE("scalars, empty arrays, views and expressions print") {
  const Array<int> a = array_of<int>({{1, 2, 3}, {4, 5, 6}});
  CHECK(to_string(scalar(-0.5)) == "-0.5000");
  CHECK(to_string(zeros({3, 0, 2})) == "[]");
  CHECK(to_string(flip(permute(a, {1, 0}), {0})) == "[[3, 6],\n [2, 5],\n [1, 4]]");
  CHECK(fmt::format("{}", a * 2 + 1) == "[[ 3,  5,  7],\n [ 9, 11, 13]]");
  CHECK(to_string(reshape(a, {2, 1, 3})) == "[[[1, 2, 3]],\n\n [[4, 5, 6]]]");
  CHECK_THROWS_AS(to_string(Array<float>()), Error);
}

TEST_CASE("rows break at the line width, less their indent") {
  const Array<int> row = arange<int>(10, 15);
  CHECK(to_string(row, {.linewidth = 12}) == "[10, 11, 12,\n 13, 14]");
  CHECK(to_string(reshape(row, {1, 5}), {.linewidth = 12}) == "[[10, 11,\n  12, 13,\n  14]]");
}

TEST_CASE("a summary keeps the ends of each axis, and hidden values have no say") {
  const Array<float> a = array_of({{1, 0.5, 2}, {1e20, 0, 0}, {3, 0, 4}});
  CHECK(to_string(a, {.threshold = 8, .edgeitems = 1}) ==
        "[[1.,  ..., 2.],\n ...,\n [3.,  ..., 4.]]");
  CHECK(to_string(a, {.threshold = 9, .edgeitems = 1}).find("...") == std::string::npos);
  CHECK(to_string(a, {.threshold = 0, .edgeitems = 0}) == "[...]");
}

TEST_CASE("a summary of a view too large to walk prints") {
  const Array<int> huge = expand(array_of<int>({7, 8}), {std::int64_t{1} << 50, 2});
  CHECK(to_string(huge, {.edgeitems = 1}) == "[[7, 8],\n ...,\n [7, 8]]");
}

TEST_CASE("a stream's flags and locale are ignored and kept") {
  std::ostringstream stream;
  stream.imbue(std::locale(stream.getloc(), new DecimalComma));
  stream << std::hex << std::showpos << std::setw(30) << array_of({10.5});
  CHECK(stream.str() == "[10.5000]");
  CHECK(stream.width() == 30);
  CHECK((stream.flags() & std::ios::hex) != 0);
}

TEST_CASE("a format's precision beats a scope's, which beats the program's") {
  const Array<double> a = scalar(1.0 / 3);
  set_print_options({.precision = 1});
  {
    const PrintScope outer({.precision = 2});
    {
      const PrintScope inner({.precision = 3});
      CHECK(fmt::format("{} {:.10}", a, a) == "0.333 0.3333333333");
    }
    CHECK(to_string(a) == "0.33");
    std::string on_another_thread;
    std::thread([&] { on_another_thread = to_string(a); }).join();
    CHECK(on_another_thread == "0.3");
  }
  CHECK(to_string(a) == "0.3");
  set_print_options({});
}

TEST_CASE("bad print options are refused with their cause") {
  const Array<float> a = ones({2});
  CHECK_THROWS_WITH_AS(to_string(a, {.edgeitems = -1}),
                       "PrintOptions: edgeitems must be at least 0, not -1", Error);
  CHECK_THROWS_WITH_AS(set_print_options({.precision = -2}),
                       "PrintOptions: precision must be from 0 to 1000, not -2", Error);
  CHECK_THROWS_AS(PrintScope({.linewidth = 0}), Error);
  CHECK(to_string(a) == "[1., 1.]");
  for (const char* format : {"{:x}", "{:.}", "{:.x}", "{:.2f}", "{:.99999999999}"}) {
    CHECK_THROWS_AS(static_cast<void>(fmt::format(fmt::runtime(format), a)), Error);
  }
}
