#include <weft/nn.hpp>

#include "support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

std::int64_t allocations_in(const std::function<void()>& work) {
  const std::int64_t before = allocation_count();
  work();
  return allocation_count() - before;
}

Tensor<float> data(const Shape& shape) { return constant(random_normal(shape)); }

}  // namespace

TEST_CASE("a dense layer is one kernel, and so is any pointwise chain") {
  const Tensor<float> x = data("128|784"), a = data("9|70"), b = data("70"), c = data("9|");
  CHECK(compile(forward(relu(param("w") * x + param("b", {.out = {256}})))).kernel_count() == 1);
  CHECK(compile(forward(nn::gelu(nn::Dense("dense", 33)(x)))).kernel_count() == 1);
  CHECK(compile(forward(mul(tanh(mul(a, b) + c), a) + relu(exp(b) - c))).kernel_count() == 1);
  const Tensor<float> shared = exp(b), scale = sqrt(data({}));
  CHECK(compile(forward(mul(shared, a) + mul(shared + scale, c) - scale)).kernel_count() == 1);
  Tensor<float> deep = a;
  for (int i = 0; i < 400; ++i) deep = sin(deep) + mul(deep, b);
  CHECK(compile(forward(deep)).kernel_count() == 1);
}

TEST_CASE("a reduction takes its prologue and its epilogue along") {
  const Tensor<float> a = data({50, 60});
  CHECK(compile(forward(sqrt(mean(pow(a - 1, 2), 1) + 1e-5))).kernel_count() == 1);
}

TEST_CASE("a parameter's update joins the kernel of its gradient") {
  const Tensor<float> w = param("w", {.out = {30}});
  const Tensor<float> loss = sum(tanh(w * data("20|40")));
  CHECK(compile({backprop(loss), nn::sgd(std::vector{w}, {.momentum = 0.9})}).kernel_count() <=
        compile(backprop(loss)).kernel_count() + 1);
  CHECK(explain(compile({backprop(loss), assign<"=-">(w, grad(w))})).find("∇matmul, ∇w, assign") !=
        std::string::npos);
}

TEST_CASE("a pointwise expression runs as one register loop, whatever its functions") {
  const Tensor<float> a = data({100}), b = data({100});
  const Routine routine = compile(forward(mul(tanh(mul(a, b) + a), exp(b)) - sin(b / 3)));
  CHECK(explain(routine).find("; 1 register loop\n") != std::string::npos);
}

TEST_CASE("a virtual value is computed again, and isn't stored") {
  const Tensor<float> shared = exp(data({64, 64}));
  const Code code{forward(sum(shared, 0)), forward(sum(shared, 1))};
  CHECK(compile(code).kernel_count() == 3);
  shared.set_placement(Placement::virtualised);
  CHECK(compile(code).kernel_count() == 2);
}

TEST_CASE("a replay allocates nothing, and only the first call with a new batch size does") {
  const Tensor<float> x = input("x", "b|100");
  const Tensor<int> labels = input<int>("labels", "b|");
  const Tensor<float> logits = nn::Dense("last", 10)(relu(nn::Dense("first", 200)(x)));
  const Tensor<float> loss = nn::cross_entropy(logits, labels);
  const Routine step = compile({backprop(loss), forward(logits), nn::adamw(parameters(loss))});
  const Array<float> xs[] = {random_normal({64, 100}), random_normal({7, 100})};
  const Array<int> ys[] = {ones<int>({64}), ones<int>({7})};
  const auto train_on = [&](int batch) {
    return allocations_in([&] {
      x.set(xs[batch]);
      labels.set(ys[batch]);
      step();
    });
  };
  CHECK(train_on(1) > 0);
  CHECK(train_on(0) > 0);
  CHECK(train_on(0) + train_on(1) + train_on(0) + train_on(1) == 0);
  CHECK(shape_text(logits.value()) == "7|10");
}

TEST_CASE("inputs must be set, to shapes that fit and agree") {
  const Tensor<float> x = input("x", "b|2"), y = input("y", "b|"), fixed = input("fixed", "2");
  const Routine routine = compile(forward(x + y + fixed));
  CHECK_ERROR("input x has no value", routine());
  CHECK_ERROR("x has shape b|2, so it can't be set to an array of shape 3|3", x.set(ones("3|3")));
  x.set(ones("3|2"));
  y.set(ones("4|"));
  CHECK_ERROR("was set to shape 4|, but other inputs have b = 3", routine());
  y.set(ones("3|"));
  CHECK_ERROR("input fixed has no value", routine());
}

TEST_CASE("param, set and value copy, and constant shares") {
  const Array<float> source = ones({1});
  const Tensor<float> copied = param("copied", source), shared = constant(source),
                      given = input("given", {1});
  given.set(source);
  const Tensor<float> total = copied + 10 * shared + 100 * given;
  const Routine routine = compile(forward(total));
  source += 1;
  const Array<float> value = copied.value();
  value += 1;
  routine();
  CHECK(total.value().item() == 121);
}

TEST_CASE("one routine serves every batch of a data set, chosen by a run-time index") {
  const Tensor<int> batch = input<int>("batch", {});
  const Tensor<float> total = sum(take(constant(reshape(arange(12), "3,2|2")), 0, batch));
  const Routine routine = compile(forward(total));
  for (const auto& [index, expected] : {std::pair(2, 38), std::pair(0, 6)}) {
    batch.set(scalar(index));
    CHECK(allocations_in(routine) == 0);
    CHECK(total.value().item() == expected);
  }
  batch.set(scalar(3));
  CHECK_ERROR("index 3 is outside an axis of 3", routine());
}

TEST_CASE("an axis with a capacity changes its length without a new plan") {
  for (const Device device : {Device::cpu(), Device::reference()}) {
    const Tensor<double> keys = state<double>("keys", "t<=40,24"), key = input<double>("key", {24});
    const Tensor<int> position = input<int>("position", {});
    const auto attend = [](const auto& all, const auto& query) {
      return einsum<"t;td=>d">(nn::softmax(einsum<"td;d=>t">(all, query)), all) + mean(all, 0);
    };
    const Tensor<double> mixed = attend(keys, key), norms = sum(abs(keys), 1);
    const Routine step = compile(
        {assign<"=:">(take(keys, 0, position), key), forward(mixed), forward(norms)}, device);
    const Array<double> all = random_array({40, 24}, 1);
    for (int t = 0; t < 40; ++t) {
      key.set(select(all, 0, t));
      position.set(scalar(t));
      step.set_length("t", t + 1);
      CHECK(allocations_in([&] { step(); }) == 0);
      CHECK(distance(mixed.value(), attend(slice(all, 0, {0, t + 1}), select(all, 0, t))) < 1e-13);
      CHECK(norms.value().size() == t + 1);
    }
    CHECK_ERROR("from 1 to 40", step.set_length("t", 41));
  }
}

TEST_CASE("temporaries share memory by lifetime") {
  Tensor<float> x = data("100|100");
  const Tensor<float> w = data("100->100");
  for (int i = 0; i < 20; ++i) x = tanh(w * x);
  CHECK(explain(compile(forward(x))).starts_with("20 kernels, 80128 bytes"));
}

TEST_CASE("a routine's plans share their temporaries, and a larger one moves them") {
  const Tensor<double> x = input<double>("x", "b|30"), w = constant(random_array("30->30", 1));
  const Tensor<double> y = w * tanh(w * x);
  const Routine routine = compile(forward(y));
  for (const char* shape : {"2|30", "90|30", "2|30"}) {
    x.set(random_array(shape, 2));
    routine();
    const Array<double> got = y.value();
    run(forward(y), Device::reference());
    CHECK(distance(got, y.value()) < 1e-13);
  }
}

TEST_CASE("views of the caller's memory that overlap, even through a third, are kept in order") {
  std::vector<float> memory{1, 2, 3, 4, 5, 6};
  const auto view = [&](int first, int count) {
    return constant(view_of(&memory[first], {count}));
  };
  const Tensor<float> low = view(0, 2), high = view(4, 2), middle = view(1, 4);
  const Tensor<float> before = low + high, after = low + high;
  run({forward(before), assign<"=*">(middle, 10), forward(after)});
  CHECK(before.value().to_vector() == Floats{6, 8});
  CHECK(after.value().to_vector() == Floats{51, 26});
}

TEST_CASE("looking at a value doesn't make later routines store it") {
  const Tensor<float> hidden = exp(data({50}));
  eval(hidden);
  CHECK(compile(forward(sum(hidden))).kernel_count() == 1);
}

TEST_CASE("ops that need the end of an axis refuse one with a run-time length") {
  const Tensor<float> cache = state("cache", "t<=4");
  const char* refusal = "has a run-time length, so its end isn't known";
  CHECK_ERROR(refusal, pad(cache, 0, 0, 1).shape());
  CHECK_ERROR(refusal, join({cache, cache}, 0).shape());
  CHECK_ERROR(refusal, unfold(cache, 0, {2}).shape());
  CHECK_ERROR(refusal, flip(cache, 0).shape());
  CHECK_ERROR(refusal, select(cache, 0, -1).shape());
  CHECK_ERROR(refusal, slice(cache, 0, {0, -1}).shape());
  CHECK(shape_text(stack({cache, cache})) == "2,t<=4");
}
