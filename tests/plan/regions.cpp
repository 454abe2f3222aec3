#include <weft/nn.hpp>

#include <algorithm>

#include "support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

using Rows = Tensor<double>;

/// Ops along rows, which share a region, mixed with ones across rows, which must end it.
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
  int blocked = 0;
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
    blocked += listing.find("in blocks of") != std::string::npos ? 1 : 0;
    demand(distance(outcome(Device::cpu()), outcome(Device::reference())) < 1e-9, listing);
  });
  CHECK(blocked > 0);
}

namespace {

/// Masks of every kind that hides whole blocks, and one that hides none.
Rows random_mask(const Rows& scores, bool is_causal) {
  const Tensor<std::int64_t> key = axis_index(scores, -1), query = axis_index(scores, -2);
  switch (is_causal ? 0 : pick(0, 4)) {
    case 0: return cast<double>(key <= query);
    case 1: return cast<double>(key >= query - pick(0, 40));
    case 2: return cast<double>(key <= query + 3 && key > query - pick(5, 70));
    case 3: return cast<double>(key < 40 || key <= query);
    default: return cast<double>((key + query) % 3 != 0);
  }
}

}  // namespace

TEST_CASE("masked attention and its gradients match the reference, whatever the mask skips") {
  int skipping = 0;
  bool is_first = true;
  for_all(8, [&] {
    const std::int64_t length = pick(0, 1) == 0 ? 128 : 131;
    const Shape shape(fmt::format("4,{}|3,2,{}", length, pick(2, 3)));
    const Rows all = param("all", random_normal<double>(shape)),
               apart = param("apart", random_normal<double>(shape));
    const Rows q = select(all, 2, 0),
               k = pick(0, 1) == 0 ? Rows(select(all, 2, 1)) : Rows(sin(select(apart, 2, 1))),
               v = select(all, 2, 2);
    const Rows scores = einsum<"b,s|h,d;b,t|h,d=>b,h,s|t">(q, k),
               mask = random_mask(scores, is_first);
    const double hidden = -std::numeric_limits<double>::infinity();
    const int style = std::exchange(is_first, false) ? 0 : pick(0, 3);
    const Rows weights = style == 0   ? Rows(nn::softmax(where(mask, scores, hidden)))
                         : style == 1 ? Rows(nn::softmax(scores + where(mask, 0.0, hidden)))
                         : style == 2 ? Rows(mul(tanh(scores), mask))
                                      : Rows(where(mask, scores, 0.5));
    const Rows y = sin(einsum<"b,h,s|t;b,t|h,d=>b,s|h,d">(weights, v));
    const Code code{backprop(y), backprop(apart)};
    const auto outcome = [&](Device device) {
      run(code, device);
      return std::array<Array<double>, 2>{1 * y.value(), 1 * all.grad()};
    };
    const std::string listing = explain(compile(code));
    skipping += listing.find("that a mask hides") != std::string::npos ? 1 : 0;
    const auto fast = outcome(Device::cpu()), plain = outcome(Device::reference());
    demand(distance(fast[0], plain[0]) < 1e-9 && distance(fast[1], plain[1]) < 1e-9, listing);
  });
  CHECK(skipping > 0);
}

TEST_CASE("a prime number of rows runs in blocks, and a large result is stored past the caches") {
  for (const int columns : {3083, 3088}) {
    const Array<float> x = sin(reshape(arange(2053 * columns), {2053, columns}));
    const Tensor<float> y = 3 * (constant(x) - amax(constant(x), -1, Reduced::keep));
    const Routine routine = compile(forward(y));
    CHECK(routine.kernel_count() == 1);
    CHECK(explain(routine).find("past the caches") != std::string::npos);
    routine();
    std::int64_t wrong = 0;
    const Array<float> result = y.value();
    const float *from = x.data(), *to = result.data();
    for (int row = 0; row < 2053; ++row, from += columns) {
      const float top = *std::max_element(from, from + columns);
      for (int column = 0; column < columns; ++column)
        wrong += *to++ != 3 * (from[column] - top) ? 1 : 0;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("the backward pass computes an activation again, and stores one value for each layer") {
  const auto deep = [](auto activation) {
    Rows x = constant(random_normal<double>("8192|8", 1));
    for (int i = 0; i < 8; ++i)
      x = activation(param(fmt::format("w{}", i), random_normal<double>("8->8", i) / 3) * x);
    return x;
  };
  const Rows y = deep([](const auto& z) { return mul(sin(z), sigmoid(z)); });
  const std::string listing = explain(compile(backprop(y)));
  CHECK(std::stod(listing.substr(listing.find(", ") + 2)) < 12 * 8192 * 8 * sizeof(double));

  // The recomputation reads the bias, so it must not see an update that comes first.
  const Rows bias = param("bias", ones<double>({8})),
             x = param("x", random_normal<double>("8192|8", 2));
  const Rows z = sin(cos(x) + bias) + tanh(x);
  const auto outcome = [&](Device device) {
    bias.set(ones<double>({8}));
    run({forward(z), assign<"=+">(bias, 1), backprop(z)}, device);
    return eval(x.grad() + bias.grad());
  };
  CHECK(distance(outcome(Device::cpu()), outcome(Device::reference())) < 1e-12);
}

TEST_CASE("the gradient of the best of many scores goes to the score that won") {
  const Tensor<float> q = param("q", random_normal("8,97|40", 1)),
                      k = param("k", random_normal("8,400|40", 2)),
                      scale = param("scale", ones("8,97|"));
  const Tensor<float> best = amax(mul(einsum<"b,s|d;b,t|d=>b,s|t">(q, k), scale), -1);
  run(backprop(best));
  CHECK(distance(cast<double>(scale.grad()), cast<double>(best.value())) < 1e-6);
}

TEST_CASE("a product with weights joins a region only if that leaves enough blocks") {
  const auto kernels_for = [](std::int64_t rows, std::int64_t classes) {
    const Tensor<float> x = input<float>("x", {rows, 128}), w = input<float>("w", {classes, 128});
    return compile(forward(nn::softmax(einsum<"td,vd->tv">(x, w))), Device::cpu()).kernel_count();
  };
  CHECK(kernels_for(128, 50'000) == 2);
  CHECK(kernels_for(4096, 2000) == 1);
}

TEST_CASE("with a run-time length, a product with weights must be larger to join a region") {
  const auto kernels_for = [](const char* rows) {
    const Tensor<float> x = input("x", Shape(fmt::format("{},512", rows))),
                        w = input("w", {2000, 512});
    return compile(forward(nn::softmax(einsum<"td,vd->tv">(x, w))), Device::cpu()).kernel_count();
  };
  CHECK(kernels_for("4096") == 1);
  CHECK(kernels_for("t<=4096") == 2);
  CHECK(kernels_for("t<=16384") == 1);
}
