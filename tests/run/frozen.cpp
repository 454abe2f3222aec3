// What `frozen` promises, apart from its products.
#include <weft/linalg.hpp>
#include <weft/nn.hpp>
#include <weft/view/tensors.hpp>
#include "support/checks.hpp"

using namespace weft;
using namespace checks;

TEST_CASE("a frozen tensor keeps the values of its moment") {
  const Array<float> values = arange(64);
  for (const Tensor<float>& w : {frozen(values), frozen(values, {.bits = 8, .group = 1})}) {
    values.set_at({3}, -1);
    CHECK(w.at({3}) == doctest::Approx(3).epsilon(0.004));
    CHECK(eval(w + 0).to_vector() == w.value().to_vector());
    CHECK(parameters(w + param("p")).size() == 1);
    CHECK_ERROR("a frozen tensor", w.set(values));
    CHECK_ERROR("a frozen tensor", w.set_at({0}, 1));
    CHECK_ERROR("a frozen tensor", run(assign<"=+">(slice(w, 0, {2}), 1)));
  }
  CHECK(frozen(flip(arange<int>(3), 0)).value().to_vector() == Ints{2, 1, 0});
  CHECK(shape_text(frozen(ones("2|3->4"), {.bits = 4})) == "2|3->4");
  CHECK(frozen(scalar(-8.F), {.bits = 4}).value().item() == -8);
  CHECK(frozen(ones({0, 3}), {.bits = 4}).value().size() == 0);
  CHECK(frozen(array_of({127.F, 0.25F}), {}).value().to_vector() == Floats{127, 0});
  CHECK_ERROR("the bits must be 8 or 4, not 5", frozen(values, {.bits = 5}));
  CHECK_ERROR("a group needs at least 1", frozen(values, {.group = 0}));
  CHECK_ERROR("a NaN or an infinity", frozen(array_of({1.F, inf}), {.bits = 4}));
  CHECK_ERROR("a NaN or an infinity", frozen(array_of({not_a_number, 1.F}), {.bits = 8}));
}

TEST_CASE("groups have a scale each, and stay within their errors on normal data") {
  const Array<float> normal = random_normal({50, 1000}, 1);
  for (const double size : {1e-30, 1.0, 1e30}) {
    const Array<double> values = size * cast<double>(normal);
    const auto error = [&](int bits) {
      return (norm(cast<double>(frozen(values, {.bits = bits}).value()) - values) / norm(values))
          .item();
    };
    CHECK(error(8) < 0.006);
    CHECK(error(4) < 0.09);
  }
  // The largest of each group is -8 times its scale, which may be negative.
  const Floats exact{8, -7, 1, -0.5, 0.4375, 0, 0, 0, 0, 64};
  CHECK(frozen(Array<float>({10}, exact), {.bits = 4, .group = 3}).value().to_vector() == exact);
}

TEST_CASE("any op reads groups, in loops and under derivatives too") {
  const Array<float> values = cast<float>(random_array({20, 20}, 3)) / 8 + eye(20);
  const Tensor<float> w = frozen(values, {.bits = 4, .group = 8}), same = constant(w.value());
  const Tensor<float> x = constant(Array<float>(cast<float>(random_array({5, 20}, 4))));
  const auto check_same = [&](const auto& use) {
    CHECK(distance(eval(cast<double>(use(w))), eval(cast<double>(use(same)))) < 1e-5);
  };
  using F = const Tensor<float>&;
  check_same([](F m) { return nn::softmax(flip(m, 0)); });
  check_same([](F m) { return cumsum(pad(m, 1, 2, 1), 0); });
  check_same([](F m) { return sort(m, 0); });
  check_same([](F m) { return inverse(m); });
  check_same([](F m) { return gather(m, 1, 19 - arange<int>(20)); });
  check_same([](F m) { return gradient(pow(m, 3), m); });
  check_same([&](F m) { return vmap([&](F row) { return tanh(as_matrix(m) * row); }, x); });
  check_same([&](F m) {
    const auto step = [&](F h, F row) {
      return std::pair(Tensor<float>(tanh(as_matrix(m) * h + row)), h);
    };
    return gradient(scan(step, Tensor<float>(select(x, 0, 0)), m).first, x);
  });
  const auto values_in = [](const std::string& text) { return text.substr(text.find('\n')); };
  CHECK(values_in(fmt::format("{}", w)) == values_in(fmt::format("{}", same)));
}

TEST_CASE("weights are read where they lie, in one plan, whatever their shape") {
  const auto check_direct = [](const auto& w, const Shape& capacity, const Shape& given) {
    const Tensor<float> x = input("x", capacity), y = relu(w * x);
    const Routine routine = compile(forward(y), Device::cpu());
    CHECK(explain(routine).starts_with("1 kernel, 0 bytes of temporaries"));
    x.set(ones(given));
    routine();
    const std::int64_t before = allocation_count();
    routine.set_length("n", 1);
    routine();
    CHECK(allocation_count() == before);
    CHECK(y.value().to_vector() == Floats(w.shape()[0], sum(select(ones(given), 0, 0)).item()));
  };
  check_direct(frozen(ones("3,32->20"), {.bits = 4}), "n<=16|3,32", {12, 3, 32});
  check_direct(frozen(ones<bf16>("16->512")), "n<=512|16", {12, 16});
}

TEST_CASE("a product or a lookup makes no copy of weights that are cast") {
  const Tensor<float> w = cast<float>(frozen(ones<bf16>({300, 64})));
  const Tensor<float> y = as_matrix(w) * take(w, 0, constant(as_batch(arange<int>(9))));
  const Routine routine = compile(forward(y), Device::cpu());
  routine();
  CHECK(y.value()(8, 299) == 64);
  CHECK(explain(routine).c_str() == doctest::Contains("bf16 weights"));
  CHECK(routine.kernel_count() == 2);
}
