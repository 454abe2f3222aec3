// Views, lookups and keys that models are written with.
#include "support/checks.hpp"

using namespace weft;
using namespace checks;

TEST_CASE("as_matrix lets a file's weight compose") {
  const Array<float> weight = reshape(arange(12), {2, 3, 2});
  CHECK(shape_text(as_matrix(weight)) == "2->2,3");
  CHECK(eval(as_matrix(constant(weight), 2) * constant(ones({3, 2}))).to_vector() ==
        Floats{15, 51});
  CHECK_ERROR("has 3 output axes, so 4 can't move", as_matrix(weight, 4));
}

TEST_CASE("pad reflects around each end") {
  CHECK(pad(arange(4), 0, 2, 3, Reflect()).to_vector() == Floats{2, 1, 0, 1, 2, 3, 2, 1, 0});
  CHECK(pad(ones({1}), 0, 0, 0, Reflect()).to_vector() == Floats{1});
  CHECK(gradient_error(pad(param("x", random_array({3, 4}, 1)), 0, 1, 2, Reflect())) < 1e-8);
  CHECK_ERROR("reflecting 4 elements needs an axis of at least 5",
              pad(arange(4), 0, 4, 0, Reflect()));
}

TEST_CASE("positions looked up by axis_index add to their features in any rows") {
  const Array<float> table = reshape(arange(20), {5, 4});
  for (const char* shape : {"2,3|4", "2|3,4", "2,3,4", "2,1|4"}) {
    const Array<float> x = zeros(shape), placed = x + take(table, 0, axis_index(x, 1) + 2);
    CHECK(shape_text(placed) == shape);
    CHECK(placed(1, 0, 3) == 11);
  }
  const Tensor<float> x = constant(zeros("2,3|4")), scores = input("scores", "t|t");
  const Tensor<int> places = cast<int>(clip(flip(axis_index(x, 1), 1) * 2 - 1, 0, 4));
  CHECK(shape_text(Tensor<float>(x + take(table, 0, places))) == "2,3|4");
  scores.set(zeros({4, 4}));
  CHECK(shape_text(eval(take(table, 0, axis_index(scores, 0)))) == "4|1,4");
  CHECK(shape_text(Array<float>(take(table, 0, axis_index(zeros<int>({3, 4}), 0)))) == "3,1,4");
}

TEST_CASE("the axes around a run-time length can be reshaped") {
  const Tensor<double> x = input<double>("x", "n,2,t<=5|2,3");
  x.set(reshape(arange<double>(72), {2, 2, 3, 2, 3}));
  const Tensor<double> turned = einsum<"...|a,b=>...|b,a">(x);
  CHECK(shape_text(Tensor<double>(flatten(x, -2))) == "n,2,t<=5|6");
  CHECK(eval(flatten(turned, -2)).to_vector() == eval(turned).to_vector());
  CHECK(eval(reshape(turned, "4,t<=5|6")).to_vector() == eval(turned).to_vector());
  CHECK(eval(gradient(pow(flatten(turned, -2), 2), x)).to_vector() == eval(2 * x).to_vector());
  CHECK_ERROR("a run-time length keeps its axis", eval(flatten(x, 2)));
  CHECK_ERROR("a run-time length keeps its axis", eval(reshape(x, "2,t<=5|12")));
}

TEST_CASE("split keys differ from each other, and from the key's own values") {
  const uint4x32 key = next_key(), first = split_key(key, 0);
  CHECK(first == split_key(key, 0));
  CHECK(first != split_key(key, 1));
  CHECK(first != Array<uint4x32>(threefry4x32_crypto(scalar(key), 0)).item());
  CHECK(eval(split_key(constant(scalar(key)), arange<int>(3)))(2) == split_key(key, 2));
  const Array<double> a = random_normal<double>({10'000}, split_key(1, 0)),
                      b = random_normal<double>({10'000}, split_key(1, 1));
  CHECK(abs(mean(mul(a, b))).item() < 0.04);
}
