#include "support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {
Array<float> counting(const Shape& shape) { return reshape(arange(shape.size()), shape); }
}  // namespace

TEST_CASE("row variables move between rows") {
  const Array<float> moved = einsum<"..v..|i=>i|..v..">(counting("1,2|3"));
  CHECK(shape_text(moved) == "3|1,2");
  CHECK(moved.to_vector() == Floats{0, 3, 1, 4, 2, 5});
  CHECK(einsum<"...|...->i=>...|...->0">(counting("2|1->3")).to_vector() == Floats{3, 12});
}

TEST_CASE("placeholders are summed, and a dim adds an axis") {
  CHECK(einsum<"_i_=>i">(counting({2, 2, 2})).to_vector() == Floats{10, 18});
  CHECK(einsum<"i=>ik">(counting({2}), dim<"k">(3)).to_vector() == Floats{0, 0, 0, 1, 1, 1});
}

TEST_CASE("the parts of an axis are statements of their own") {
  const Array<float> v = counting({6});
  CHECK(einsum<"1^a^2=>a">(v).to_vector() == Floats{1, 2, 3});
  CHECK(einsum<"a^b=>b^a">(v, dim<"a">(2)).to_vector() == Floats{2, 3, 4, 5, 0, 1});
  CHECK(einsum<"a^b;a;b=>">(v, ones({2}), full({4}, 10)).item() == 141);
  CHECK(concat<"a,c;b,d=>a^b,c^d">(ones({1, 2}), full({1, 1}, 2)).to_vector() ==
        Floats{1, 1, 0, 0, 0, 2});
  CHECK(einmax<"a=>1^a">(counting({2})).to_vector() == Floats{-inf, 0, 1});
}

TEST_CASE("contract takes any fold and any combining op") {
  const Array<float> a = array_of({{1, 2}, {3, 4}});
  CHECK(contract<"ik;kj=>ij", "@-", "+">(a, a).to_vector() == Floats{2, 3, 4, 5});
  CHECK(contract<"ik;kj=>ij", "*", "-">(a, a).to_vector() == Floats{0, 2, 2, 0});
  CHECK(contract<"i;j=>i", "||", "=">(counting({3}), ones({2})).to_vector() == Floats{0, 1, 0});
  CHECK(contract<"i=>i", "&&">(counting({3})).to_vector() == Floats{0, 1, 1});
  CHECK(outer_sum<"ik;kj=>ij">(a, a).to_vector() == Floats{7, 9, 11, 13});
}

TEST_CASE("NumPy specs see all axes in memory order, and broadcast") {
  CHECK(shape_text(einsum<"bij">(counting("2|4->3"))) == "2,3,4");
  CHECK(shape_text(einsum<"...ij,...jk">(counting({2, 1, 3, 4}), counting({5, 4, 2}))) ==
        "2,5,3,2");
  CHECK(einsum<"ij,ij->j">(counting({1, 2}), ones({3, 1})).to_vector() == Floats{0, 3});
  CHECK(einsum<"ba">(counting({2, 2})).to_vector() == Floats{0, 2, 1, 3});
  CHECK_ERROR("two extents", eval(einsum<"ii">(counting({1, 3}))));
  CHECK_ERROR("the result has no '...'", eval(einsum<"...i->i">(counting({2, 3}))));
}

TEST_CASE("einops patterns split, join, repeat and reduce") {
  const Array<float> x = counting({2, 4});
  CHECK(rearrange<"b (h w) -> w (b h)">(x, dim<"h">(2)).to_vector() ==
        Floats{0, 2, 4, 6, 1, 3, 5, 7});
  CHECK(shape_text(rearrange<"a ... -> 1 (...) a">(counting({2, 3, 4}))) == "1,12,2");
  CHECK(repeat<"n -> (n 2)">(counting({2})).to_vector() == Floats{0, 0, 1, 1});
  CHECK(reduce<"b (h 2) -> b h", "mean">(x).to_vector() == Floats{0.5, 2.5, 4.5, 6.5});
  CHECK(reduce<"... c -> c", "mean">(x).to_vector() == Floats{2, 3, 4, 5});
  CHECK(reduce<"b c -> b ()", "prod">(x).to_vector() == Floats{0, 840});
}

TEST_CASE("a Dim captures an extent and stands as a number") {
  const Dim d;
  CHECK_ERROR("no spec has captured", d.value());
  CHECK(eval(einsum<"ik=>i">(ones({2, 4}), dim<"k">(d)) / sqrt(d)).to_vector() == Floats{2, 2});
  CHECK(d.value() == 4);
  CHECK(shape_text(einsum<"i=>ik">(ones({2}), dim<"k">(d))) == "2,4");
  CHECK_ERROR("is 4 in its dim but 5", eval(einsum<"k=>">(ones({5}), dim<"k">(d))));
}

TEST_CASE("a Dim follows an extent that is bound later") {
  const Dim n;
  const Tensor<float> x = input("x", "n|");
  const Tensor<float> y = einsum<"n|=>">(x / n, dim<"n">(n));
  const Routine routine = compile(forward(y));
  for (const int size : {2, 8}) {
    x.set(full({size}, 3));
    routine();
    CHECK(y.value().item() == 3);
  }
}

TEST_CASE("several operands are contracted in the cheapest order") {
  // Left to right, the first product alone would have 10^10 elements.
  const Array<float> v = ones({100'000});
  CHECK(eval(einsum<"i,j,j,i->">(v, v, v, v)).item() == 1e10F);
  const Array<float> m = full({2, 2}, 0.5);
  CHECK(einsum<"ab,bc,cd,de,ef,fg,gh,hi,ij,jk,kl,lm->am">(m, m, m, m, m, m, m, m, m, m, m, m)
            .to_vector() == Floats(4, 0.5));
}

TEST_CASE("a mismatch names the line, the spec, the axis, and both operands with their shapes") {
  const Tensor<float> w = param("w", ones({2, 3})), x = param("x", ones({4, 5}));
  const int line = __LINE__ + 1;
  const std::string message = error_of([&] { const Tensor<float> y = einsum<"ij;jk=>ik">(w, x); });
  CHECK(message == "specs.cpp:" + std::to_string(line) +
                       ": einsum \"ij;jk=>ik\": axis j is 3 in operand 1 (w, shape 2,3) but 4 in "
                       "operand 2 (x, shape 4,5)");
}

TEST_CASE("shapes that a spec can't take are errors with the cause") {
  CHECK_ERROR("a window that spans 5 doesn't fit an axis of 2",
              eval(einsum<"o<+k;k=>o">(ones({2}), ones({5}))));
  CHECK_ERROR("index 5 is outside", eval(einsum<"i5=>i">(ones({2, 5}))));
  CHECK_ERROR("doesn't split", eval(einsum<"3^a^3=>a">(ones({5}))));
  CHECK_ERROR("nothing gives axis", eval(einmax<"o<+k=>o">(ones({5}))));
  CHECK_ERROR("has 1 axis but needs 0", eval(einsum<"i=>i">(ones("2|3"))));
  CHECK_ERROR("can't have the extent -2", einsum<"i=>ik">(ones({2}), dim<"k">(-2)));
  CHECK_ERROR("overflows", eval(einsum<"=>ijk">(scalar(1.F), dim<"i">(1 << 30), dim<"j">(1 << 30),
                                                dim<"k">(1 << 30))));
}

TEST_CASE("a spec that arrives as data goes through the same parser") {
  const Array<float> a = ones({2, 3});
  CHECK(einsum(std::string(" ij , kj -> ik "), a, a).to_vector() == Floats(4, 3));
  CHECK_ERROR("result axis k is in no operand and has no dim at position 4", einsum("ij->k", a));
  CHECK_ERROR("needs 2 operands but has 1", einsum("ij;jk=>ik", a));
  CHECK_ERROR("commas", einsum("row col=>row", a));
  CHECK_ERROR("at most 1024 characters", einsum(std::string(100'000, 'i'), a));
  CHECK_ERROR("takes 2 operands", tropical("ij=>i", a));
}

TEST_CASE("layouts flow through specs and are checked where they are bound") {
  const Array<float, "n,3"> a = ones({2, 3});
  const Array totals = einsum<"ij=>j">(a + a);
  static_assert(std::is_same_v<decltype(totals), const Array<float, "3">>);
  const Array<float> plain = totals;
  CHECK(plain.to_vector() == Floats(3, 4));
  CHECK_ERROR("doesn't fit the layout n,4", Array<float, "n,4">(ones({2, 3})));
  CHECK_ERROR("doesn't fit the layout n,n", Array<float, "n,n">(ones({2, 3})));
  const Tensor<float, "3->4"> w = param("w");
  CHECK(shape_text(w) == "3->4");
}

TEST_CASE("a window with no size blames the window's axis, and not the result's") {
  CHECK_ERROR("nothing gives axis k", eval(einmax<"2*o<+k=>o">(ones({8}))));
}

TEST_CASE("narrow windows that share their taps read nothing outside their operand") {
  const Tensor<bf16> x = constant(cast<bf16>(ones({6, 6, 400}))),
                     w = constant(cast<bf16>(ones({3, 400, 5}) / 16));
  CHECK(static_cast<float>(eval(einsum<"i=+k,j=+k,c;k,c,d=>i,j,d">(x, w))(0, 5, 0)) == 25);
}

TEST_CASE("a maximum of nothing is the limit of a narrow integer") {
  const Array<std::int8_t> x({2}, {-5, 7}), padded = einmax<"a=>1^a">(x);
  CHECK(padded.to_vector() == std::vector<std::int8_t>{-128, -5, 7});

  const Array<std::int8_t> assigned = zeros<std::int8_t>({3});
  assign<"=:@^", "a=>1^a">(assigned, x);
  CHECK(assigned.to_vector() == padded.to_vector());
}
