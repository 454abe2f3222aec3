// Dims of row variables, and strides and dilations that are names.
#include "support/checks.hpp"

using namespace weft;
using namespace checks;

TEST_CASE("a dim captures, checks and gives the size of a row variable") {
  const Dim size, none;
  const Array<float> total = einsum<"..b..|..d..=>">(ones({2, 3}), dim<"d">(size), dim<"b">(none));
  CHECK(size.value() == 6);
  CHECK(none.value() == 1);
  CHECK_ERROR("the axes of ..d.. have 6 elements, but its dim is 8",
              Array<float>(einsum<"..d..=>">(ones({2, 3}), dim<"d">(Dim(8)))));
  const Tensor<float> open = param("open"), half_open = param("half_open", {.out = {2, -1}});
  eval(einsum<"..d..=>">(open, dim<"d">(8)) + einsum<"..d..=>">(half_open, dim<"d">(Dim(8))));
  CHECK(shape_text(open) == "8");
  CHECK(shape_text(half_open) == "2,4");
  CHECK_ERROR("have 5 elements, but its dim is 8",
              eval(einsum<"..d..=>">(input("cut", "t<=5"), dim<"d">(8))));
  CHECK_ERROR("a Dim can't hold -1", Dim(-1));

  const Tensor<float> x = input("x", "n,3");
  const Dim bound;
  const Tensor<float> average = einsum<"..d..=>">(x, dim<"d">(bound)) / bound;
  for (const int count : {2, 5}) {
    x.set(full({count, 3}, 7));
    CHECK(eval(average).item() == 7);
  }
}

TEST_CASE("a named stride or dilation is the number that its dim gives") {
  const Array<int> v = arange<int>(20), taps = array_of<int>({1, 10, 100});
  for (const int s : {1, 2, 5}) {
    for (const int d : {1, 2, 5}) {
      const auto written = [&](const char* mark) {
        return Array<int>(einsum(fmt::format("{}*o{}{}*k;k=>o", s, mark, d), v, taps)).to_vector();
      };
      const Array<int> valid = einsum<"s*o< + d * k;k=>o">(v, taps, dim<"s">(s), dim<"d">(d)),
                       same = einsum<"s*o = + d*k,;k=>o,">(v, taps, dim<"d">(d), dim<"s">(Dim(s)));
      CHECK(valid.to_vector() == written("<+"));
      CHECK(same.to_vector() == written("=+"));
    }
  }
  const Array<int, "3"> typed = taps;
  CHECK(Array<int>(einsum<"o=>s*o+1">(typed, dim<"s">(2))).to_vector() ==
        Ints{0, 1, 0, 10, 0, 100});
  CHECK_ERROR("offset must be below its stride", einsum<"o=>s*o+1">(typed, dim<"s">(1)));
  CHECK_ERROR("the stride or dilation s can't be 0", einsum<"s*o=>o">(v, dim<"s">(0)));
  CHECK_ERROR("s must be a number", einsum<"s*o=>o">(v, dim<"s">(Dim())));
  CHECK_ERROR("s has no value", einsum("s*o=>o", v));
  const std::string next_line = fmt::format("dims.cpp:{}:", __LINE__ + 1);
  for (const auto& bad : {dim<"s">(0), dim<"s">(-1), dim<"s">(Dim())})
    CHECK_ERROR(next_line.c_str(), einsum<"s*o<+d*k=>o">(v, bad, dim<"d">(1), dim<"k", 2>()));
}
