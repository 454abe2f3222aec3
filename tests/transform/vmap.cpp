// `vmap`: against a loop, nested, and under derivatives.
#include <weft/nn.hpp>
#include "support/identities.hpp"

#include <algorithm>

using namespace weft;
using namespace checks;

TEST_CASE("vmap of a random function is a loop, and so are its gradients") {
  for_all(60, [] { demand_vmap_is_a_loop(pick(0, 2) > 0 ? Device::cpu() : Device::reference()); });
}

TEST_CASE("vmap nests, and an inner function may capture an outer slice") {
  const Tensor<double> a = param("a", random_array({3, 4}, 1)),
                       b = param("b", random_array({5, 4}, 2));
  const Tensor<double> products =
      vmap([&](auto row) { return vmap([&](auto other) { return sum(mul(row, other)); }, b); }, a);
  CHECK(distance(eval(products), eval(einsum<"ik;jk=>ij">(a, b))) < 1e-14);
  CHECK(gradient_error(sin(products)) < 1e-7);
  CHECK(distance(eval(jvp(products, a, a)), eval(products)) < 1e-14);
}

TEST_CASE("vmap takes several tensors and arrays, and gives several results") {
  const Tensor<float> xs = constant(Array<float>({2, 2}, {1, 2, 3, 4})), w = param("w", ones({2}));
  const auto [sums, rest] = vmap(
      [&](auto x, auto place) {
        return std::pair(sum(x), std::tuple(select(w, 0, 0), gather(x, 0, place)));
      },
      xs, Array<int>({2}, {1, 0}));
  CHECK(eval(sums).to_vector() == Floats{3, 7});
  CHECK(eval(std::get<0>(rest)).to_vector() == Floats{1, 1});
  CHECK(eval(std::get<1>(rest)).to_vector() == Floats{2, 3});
}

TEST_CASE("the new axis is in the batch row if the mapped one was, or if the result has one") {
  const auto same = [](auto x) { return x; };
  const Tensor<float> batched = input("batched", "5|3"), plain = input("plain", "4,3");
  CHECK(shape_text(vmap(same, batched)) == "5|3");
  CHECK(shape_text(vmap(same, plain)) == "4,3");
  CHECK(shape_text(vmap([&](auto x) { return x + batched; }, plain)) == "4,5|3");
  CHECK(shape_text(eval(vmap(same, zeros({0, 3})))) == "0,3");
}

TEST_CASE("per-example gradients add up to the batch's, at any run-time length") {
  const Tensor<double> w = param("w", random_array(Shape("3->2"), 1)),
                       xs = input<double>("xs", "n|3");
  const auto loss_of = [&](const Tensor<double>& x) -> Tensor<double> { return sum(tanh(w * x)); };
  const Tensor<double> each = vmap([&](auto x) { return gradient(loss_of(x), w); }, xs);
  const Tensor<double> total = sum(each, 0);
  const Routine routine = compile({forward(each), forward(total), backprop(loss_of(xs))});
  for (const int length : {7, 1, 130}) {
    xs.set(as_batch(random_array({length, 3}, 2)));
    routine();
    CHECK(each.value().size() == 6 * length);
    CHECK(distance(total.value(), w.grad()) < 1e-13);
  }
}

TEST_CASE("the plan of a vmap doesn't grow with its count") {
  const auto lines_for = [](int count) {
    const Tensor<float> w = param("w", ones(Shape("3->3")));
    const Tensor<float> y = vmap([&](auto x) { return tanh(w * x); }, ones({count, 3}));
    return std::ranges::count(explain(compile(backprop(y), Device::reference())), '\n');
  };
  CHECK(lines_for(50) == lines_for(500));
}

TEST_CASE("a custom op in a vmap keeps its own gradient") {
  const Tensor<double> xs = param("xs", Array<double>({2, 2}, {1, 2, 3, 4})),
                       w = param("w", ones<double>({2}));
  const Tensor<double> y = vmap(
      [&](auto x) {
        return custom_op<double>(
            "mine", [&](auto result) { return assign<"=:">(result, x + w); },
            [&](auto result) {
              return Code{assign<"=+">(grad(x), 3 * grad(result)),
                          assign<"=+">(grad(w), mul(x, grad(result)))};
            });
      },
      xs);
  run({forward(y), backprop(y)});
  CHECK(y.value().to_vector() == Doubles{2, 3, 4, 5});
  CHECK(xs.grad().to_vector() == Doubles{3, 3, 3, 3});
  CHECK(w.grad().to_vector() == Doubles{4, 6});
}

TEST_CASE("each slice draws its own noise and dropout, unless it is given a key") {
  const Tensor<float> xs = constant(ones({2, 64}));
  const auto slices_differ = [&](auto function) {
    const Array<float> drawn = eval(vmap(function, xs));
    return Array<float>(select(drawn, 0, 0)).to_vector() !=
           Array<float>(select(drawn, 0, 1)).to_vector();
  };
  CHECK(slices_differ([](auto x) { return random_normal_like(x); }));
  CHECK_FALSE(slices_differ([](auto x) { return random_normal_like(x, uint4x32(1, 2, 3, 4)); }));
  nn::Pass pass{nn::Mode::training};
  const nn::Dropout dropout("dropout", 0.5);
  CHECK(slices_differ([&](auto x) { return dropout(x, pass); }));
}

TEST_CASE("a mistake in a vmap names its cause and its line") {
  const auto plus = [](auto a, auto b) { return a + b; };
  CHECK_ERROR("the first axes of shapes 2,3 and 4,3 differ",
              vmap(plus, ones({2, 3}), ones({4, 3})));
  CHECK_ERROR("vmap.cpp", vmap(plus, ones({2, 3}), ones({4, 3})));
  CHECK_ERROR("a scalar has no axis to take slices along", vmap(plus, scalar(1.F), scalar(1.F)));

  std::vector<Tensor<float>> escaped;
  vmap([&](auto x) { return escaped.emplace_back(x); }, ones({2, 3}));
  CHECK_ERROR("only inside the function", eval(escaped[0] + 1));
}
