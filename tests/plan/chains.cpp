#include <weft/nn.hpp>

#include "support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

using Rows = Tensor<double>;

/// Ops along rows, which chain, mixed with ones across rows, which must end a chain.
Rows random_row_op(const Rows& x, const Rows& other) {
  switch (pick(0, 10)) {
    case 0: return nn::softmax(x);
    case 1: return x - mean(mul(x, other), -1, Reduced::keep);
    case 2: return x / (1 + amax(abs(other), {1, 2}, Reduced::keep));
    case 3: return x - mean(other, pick(0, 1), Reduced::keep);
    case 4: return tanh(x + flip(other, pick(0, 2)));
    case 5: return where(axis_index(x, -1) <= axis_index(x, pick(0, 1)), x, other);
    case 6: return mul(x, select(select(other, 0, 1), 0, 2));
    case 7: return einsum<"b,s,d;b,d,e=>b,s,e">(slice(x, 2, {0, 3}), slice(other, 1, {0, 3}));
    case 8: return take(x, -1, arange<int>(x.shape()[-1]) / 2);
    case 9: return sin(x + logsumexp(other, -1, Reduced::keep));
    default: return sin(x);
  }
}

}  // namespace

TEST_CASE(
    "softmax, layer norm and attention of large inputs are one pass, with no large temporary") {
  const Tensor<float> x = constant(random_normal("1024|512")),
                      q = constant(random_normal("2,1024|2,16")),
                      k = constant(random_normal("2,1024|2,16"));
  for (const Tensor<float>& y : {Tensor<float>(nn::softmax(x)), nn::LayerNorm("norm")(x),
                                 Tensor<float>(nn::attend(q, k, k, nn::sees_the_past))}) {
    CHECK(explain(compile(forward(y))).starts_with("1 kernel, 0 bytes"));
  }
}

TEST_CASE("random programs that run in blocks give what the reference does") {
  int chained = 0;
  for_all(10, [&] {
    const Shape shape{pick(1, 3) * 4, pick(0, 1) == 0 ? 256 : 255, pick(130, 140)};
    const Rows p = param("p", random_normal<double>(shape, 1));
    std::vector<Rows> made{p};
    for (int ops = pick(2, 4); ops > 0; --ops)
      made.push_back(random_row_op(made.back(), made[pick(0, static_cast<int>(made.size()) - 1)]));
    const Rows y = made.back();
    const Code code{pick(0, 2) == 0 ? backprop(y) : forward(y),
                    pick(0, 2) == 0 ? assign<"=:">(flip(p, pick(0, 2)), y) : Code()};
    const auto outcome = [&](Device device) {
      p.set(random_normal<double>(shape, 1));
      run(code, device);
      return eval(y.value() + 2 * p.value() + 3 * p.grad());
    };
    const std::string listing = explain(compile(code));
    chained += listing.find("blocks on") != std::string::npos ? 1 : 0;
    demand(distance(outcome(Device::cpu()), outcome(Device::reference())) < 1e-9, listing);
  });
  CHECK(chained > 0);
}
