#include "support/checks.hpp"

using namespace weft;
using namespace checks;

TEST_CASE("weights get their input row from the data and their output row from the bias") {
  const Tensor<float> x = input("x", "b|784"), w1 = param("w1"), w2 = param("w2"), b2 = param("b2");
  const Tensor<float> h = relu(w1 * x + param("b1", {.out = {256}}));
  const Tensor<float> error = w2 * h + b2 - input("y", "b|10");
  CHECK(shape_text(w1) == "784->256");
  CHECK(shape_text(w2) == "256->10");
  CHECK(shape_text(b2) == "10");
  CHECK(shape_text(error) == "b|10");
}

TEST_CASE("a later use gives an earlier parameter its shape") {
  const Tensor<float> w = param("w");
  const Tensor<float> h = tanh(0.5 * (w * input("x", "8|3")));
  const Tensor<float> y = param("v", ones("7->2")) * h;
  CHECK(shape_text(w) == "3->7");
}

TEST_CASE("a parameter takes the fullest shape of its uses, and no batch axes") {
  const Tensor<float> p = param("p");
  const Tensor<float> first = p + input("a", "8|1,4"), second = p * 2 + input("b", "rows=3,1");
  CHECK(shape_text(p) == "rows=3,4");
}

TEST_CASE("a scalar factor doesn't make a layer's output a scalar") {
  const Tensor<float> w = param("w");
  const Tensor<float> y = mul(w * input("x", "8|3"), input("scale", {})) + param("b", {.out = {5}});
  CHECK(shape_text(w) == "3->5");
}

TEST_CASE("inference runs through specs in both directions") {
  const Tensor<float> kernel = param("kernel", {.in = {3, 3, -1}}), part = param("part"),
                      grouped = param("grouped");
  const Tensor<float> image =
      einsum<"b|y=+i,x=+j,c;i,j,c->o=>b|y,x,o">(input("image", "b|9,9,rgb=3"), kernel) +
      param("b", {.out = {16}});
  CHECK(shape_text(kernel) == "3,3,rgb=3->16");
  const Tensor<float> joined = concat<"a;b=>a^b">(part, input("rest", "2")) - input("target", "7");
  CHECK(shape_text(part) == "5");
  const Tensor<float> split =
      rearrange<"(h w) -> h w">(grouped, dim<"h">(2)) + input("grid", "2,6");
  CHECK(shape_text(grouped) == "12");
}

TEST_CASE("inference runs backward through transpose, casts and movement") {
  const auto inferred = [](const char* target, const Hints& hints, auto move) {
    const Tensor<float> p = param("p", hints);
    const Tensor<float> use = move(p) - input("target", target);
    return shape_text(p);
  };
  CHECK(inferred("2->3", {}, [](auto p) { return transpose(p); }) == "3->2");
  CHECK(inferred("2,3", {}, [](auto p) { return cast<f16>(flip(cumsum(p, 0), 1)); }) == "2,3");
  CHECK(inferred("2,3", {}, [](auto p) { return permute(p, {1, 0}); }) == "3,2");
  CHECK(inferred("2,7", {}, [](auto p) { return pad(p, 1, 1, 2); }) == "2,4");
  CHECK(inferred("2,7", {}, [](auto p) { return stack({p, p}); }) == "7");
  CHECK(inferred("5", {.out = {4, -1}}, [](auto p) { return sum(p, 0); }) == "4,5");
  CHECK(inferred("2,6", {.out = {4, -1}}, [](auto p) { return reshape(p, {2, 6}); }) == "4,3");
  CHECK(inferred("8|5", {.out = {100, -1}},
                 [](auto p) { return take(p, 0, input<int>("tokens", "8|")); }) == "100,5");
}

TEST_CASE("a hint can tie the input row to the output row") {
  const Tensor<float> w = param("w", {.square = true});
  CHECK(shape_text(w * input("x", "8|2,3")) == "8|2,3");
}

TEST_CASE(
    "an extent that nothing determines is an error that names the parameter, and can be mended") {
  const Tensor<float> w = param("hidden");
  const Tensor<float> h = w * input("x", "8|3");
  CHECK_ERROR("nothing determines the output row of parameter hidden", compile(forward(h)));
  const Tensor<float> total = einsum<"b|o=>">(h);
  CHECK_ERROR("nothing determines axis 0 of the output row of parameter hidden",
              compile(forward(total)));
  const Tensor<float> y = h + input("target", "8|2");
  CHECK(shape_text(w) == "3->2");
}

TEST_CASE("a mismatch that is found late still names the line of its statement") {
  const Tensor<float> w = param("w");
  const Tensor<float> first = w * input("x", "3") + param("b", {.out = {4}});
  const int line = __LINE__ + 1;
  const Tensor<float> second = first + input("other", "5");
  const std::string expected = "inference.cpp:" + std::to_string(line) + ": add: ";
  CHECK_ERROR(expected.c_str(), compile(forward(second)));
}

TEST_CASE("a parameter can't depend on an extent that is bound later") {
  CHECK_ERROR("changes with an input", eval(param("w", {.out = {2}}) * input("x", "n")));
}

TEST_CASE("named extents follow through movement") {
  const Tensor<float> x = input("x", "b,t|6");
  CHECK(shape_text(reshape(x, "b,t|2,3")) == "b,t|2,3");
  CHECK(shape_text(sum(x, 1)) == "b|6");
  CHECK(shape_text(flatten(x, 0, 1)) == "_|6");
  CHECK(shape_text(reshape(select(x, 0, 0), "_,3,2")) == "t,3,2");
  CHECK(shape_text(flip(permute(x, {1, 0, 2}), 0)) == "t,b|6");
  CHECK(shape_text(slice(x, 1, {0, 1 << 30})) == "b,t|6");
  CHECK(shape_text(slice(x, 1, {-10'000'000, -1})) == "b,_|6");
  CHECK(shape_text(slice(x, 1, {1})) == "b,_|6");
  CHECK(shape_text(slice(x, 1, {2, 9, 2})) == "b,4|6");
  CHECK(shape_text(slice(x, 1, {-3})) == "b,3|6");
  CHECK(shape_text(unfold(x, 1, {3})) == "b,_,3|6");
  CHECK(shape_text(pad(x, 1, 1, 1)) == "b,_|6");
  CHECK(shape_text(join({x, x}, 2)) == "b,t|12");
  CHECK(shape_text(stack({x, x}, 1)) == "b,2,t|6");
  CHECK(shape_text(take(x, 2, input<int>("places", "n"))) == "b,t|n");
  CHECK_ERROR("has 6×b×t elements, but shape b,t|2,4 has 8×b×t", reshape(x, "b,t|2,4").shape());
}

TEST_CASE("a shape that suits only some extents is checked when they are bound") {
  const Tensor<float> x = input("x", "n");
  const Tensor<float> rows = reshape(x, {-1, 17}), late = select(x, 0, 1'000'000);
  const Routine routine = compile(forward(rows));
  x.set(ones({34}));
  routine();
  CHECK(rows.value().shape() == Shape{2, 17});
  CHECK_ERROR("index 1000000 is outside axis 0 of shape 34", eval(late));
  x.set(ones({35}));
  CHECK_ERROR("the elements of shape 35 don't fill shape _,17", routine());
}

TEST_CASE("parameters are drawn within the bound that their fan-in gives, from the seed") {
  const auto draw = [] {
    set_seed(3);
    return param("w", {.in = {100}, .out = {50}}).value();
  };
  const Array<float> w = draw();
  CHECK(amax(abs(w)).item() == doctest::Approx(0.1).epsilon(0.01));
  CHECK(std::abs(mean(w).item()) < 0.003);
  CHECK(w.to_vector() == draw().to_vector());
  CHECK(w.to_vector() != param("w", {.in = {100}, .out = {50}}).value().to_vector());
}

TEST_CASE("a custom op has the shape that its code gives it, whatever is made of it later") {
  const auto sine = [](const Tensor<float>& x) {
    return custom_op(
        "sine", [&](auto self) { return assign<"=:">(self, sin(x)); },
        [&](auto self) { return assign<"=+">(grad(x), mul(grad(self), cos(x))); });
  };
  const Tensor<float> x = param("x", ones({4, 4})), y = sine(sine(x));
  const Tensor<float> mixed = join({slice(y, 0, {0, 2}), slice(y, 0, {1, 3})}) + x,
                      spread = y + constant(ones({3, 4, 4}));
  CHECK(shape_text(mixed) == "4,4");
  CHECK(shape_text(y) == "4,4");
}

TEST_CASE("a number in an assignment doesn't make an operand a scalar") {
  const Tensor<float> hidden = param("w") * input("x", "8|3");
  const Tensor<float> y = custom_op(
      "twice", [&](auto self) { return assign<"=:">(self, 2 * hidden); },
      [&](auto self) { return assign<"=+">(grad(hidden), 2 * grad(self)); });
  CHECK_ERROR("nothing determines the output row of parameter w", compile(forward(y)));
  const Tensor<float> error = hidden - input("target", "8|5");
  CHECK(shape_text(y) == "8|5");
}
