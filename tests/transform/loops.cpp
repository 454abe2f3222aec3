// `scan` and `iterate`: against their unrolling, nested, and under derivatives.
#include <weft/linalg.hpp>
#include <weft/nn.hpp>
#include <weft/view/profile.hpp>
#include "support/identities.hpp"

#include <sstream>

using namespace weft;
using namespace checks;

namespace {

template <class T>
auto running_sum(const Tensor<T>& total, const Tensor<T>& x) {
  const Tensor<T> next = total + x;
  return std::pair(next, next);
}

std::int64_t bytes_of_temporaries(const Routine& routine) {
  const std::string text = explain(routine);
  return std::stoll(text.substr(text.find(", ") + 2));
}

}  // namespace

TEST_CASE("a scan of a random step is its unrolling, and so are its derivatives") {
  for_all(50, [] {
    demand_scan_is_its_unrolling(pick(0, 2) > 0 ? Device::cpu() : Device::reference());
  });
}

TEST_CASE("a scan takes arrays, views and narrow types, and its axis is placed as vmap's is") {
  const auto [last, sums] =
      scan(running_sum<float>, zeros({2}), flip(reshape(arange(6), {3, 2}), 0));
  CHECK(eval(last).to_vector() == Floats{6, 9});
  CHECK(eval(sums).to_vector() == Floats{4, 5, 6, 8, 6, 9});
  CHECK(shape_text(scan(running_sum<float>, zeros({2}), zeros("3|2")).second) == "3|2");
  CHECK(shape_text(scan(running_sum<float>, zeros("4|2"), zeros({3, 2})).second) == "3,4|2");
  // The carry is rounded in each turn, and 257 is no bf16.
  CHECK(eval(scan(running_sum<bf16>, zeros<bf16>({}), ones<bf16>({300})).first).item() == 256);
  CHECK(eval(scan(running_sum<i4>, zeros<i4>({3}), ones<i4>({5, 3})).second)(3, 1) == 4);
}

TEST_CASE("with no turns, a loop gives its first carry and no outputs") {
  const auto [last, sums] = scan(running_sum<float>, ones({2}), zeros({0, 2}));
  CHECK(eval(last).to_vector() == Floats{1, 1});
  CHECK(shape_text(eval(sums)) == "0,2");
  CHECK(eval(iterate([](auto x) { return 2 * x; }, scalar(3.F), 0)).item() == 3);
}

TEST_CASE("an empty batch gives gradients of zeros, and not those of the last one") {
  const Tensor<float> xs = input("xs", "n,2"), w = param("w", ones({2}));
  const auto weigh = [&](auto x) { return mul(w, x); };
  const auto add_up = [&](auto total, auto x) { return std::pair(total + weigh(x), x); };
  for (const Tensor<float>& y : {vmap(weigh, xs), scan(add_up, zeros({2}), xs).first}) {
    const Routine routine = compile(backprop(y));
    for (const float count : {3.F, 0.F}) {
      xs.set(ones({static_cast<int>(count), 2}));
      routine();
      CHECK(w.grad().to_vector() == Floats{count, count});
    }
  }
}

TEST_CASE("a carry may be numbers in an array, and a step may change its own state") {
  auto step = [calls = 0](const std::array<Tensor<float>, 2>& both) mutable {
    return std::array<Tensor<float>, 2>{both[0] + ++calls, 2 * both[1]};
  };
  const auto [count, power] = iterate(step, std::array{0.F, 1.F}, 5);
  CHECK(eval(count).item() == 5);
  CHECK(eval(power).item() == 32);
}

TEST_CASE("no gradient goes through a carry that isn't used") {
  const Tensor<double> w = param("w", ones<double>({2, 2})), v = param("v", ones<double>({2}));
  const auto step = [&](const auto& both) {
    return std::tuple(mul(v, std::get<0>(both)), mul(einsum<"ij;j=>i">(w, std::get<1>(both)), v));
  };
  const auto [used, infinite] = iterate(step, std::tuple(v, v / 0), 3);
  const std::vector<Tensor<double>> found = gradients(used, {v, w});
  CHECK(eval(found[0]).to_vector() == Doubles{4, 4});
  CHECK(eval(found[1]).to_vector() == Doubles{0, 0, 0, 0});
}

TEST_CASE("what a loop's gradient reads can't be assigned to before it") {
  const Tensor<float> x = param("x", ones({2})), scale = state("scale", ones({2}));
  const Tensor<float> last = iterate([&](auto h) { return mul(scale, h); }, x, 3);
  CHECK_ERROR("this changes a value that the gradient of",
              compile({forward(last), assign<"=:">(scale, 2 * scale), backprop(last)}));
}

TEST_CASE("a table's gradient gets only the rows that each turn looks up") {
  const Tensor<float> table = param("table", ones({5000, 4}));
  const auto step = [&](auto total, auto token) {
    return std::pair(total + take(table, 0, token), total);
  };
  const auto over = [&](auto tokens) { return scan(step, zeros({1, 4}), tokens).first; };
  const Array<int> tokens({2, 3, 1}, {7, 9, 7, 7, 0, 1});
  for (const auto& [y, sevens] :
       {std::pair(over(select(tokens, 0, 0)), 2), {vmap(over, tokens), 3}}) {
    const Routine routine = compile(backprop(y), Device::cpu());
    routine();
    CHECK(table.grad()(7, 3) == sevens);
    // Adding up whole tables takes 20,000 in each turn.
    for (const auto& kernel : profile(routine, 1).kernels) CHECK(kernel.flops < 1000);
  }
}

TEST_CASE("carries may trade places, and hold integers") {
  const auto next = [](const auto& pair) {
    const auto& [a, b] = pair;
    return std::tuple(b, a + b);
  };
  const Array<std::int64_t> zero = zeros<std::int64_t>({}), one = ones<std::int64_t>({});
  CHECK(eval(std::get<0>(iterate(next, std::tuple(zero, one), 90))).item() ==
        2'880'067'194'370'816'120);
}

TEST_CASE("loops nest, and have Hessians") {
  const Tensor<double> x = param("x", Array<double>({2}, {1.5, -0.5}));
  const auto thrice = [&](auto power) {
    return iterate([&](auto p) { return mul(p, x); }, power, 3);
  };
  const Tensor<double> sixth = iterate(thrice, ones<double>({2}), 2);
  CHECK(distance(eval(sixth), pow(x.value(), 6)) < 1e-15);
  CHECK(distance(eval(gradient(gradient(gradient(sixth, x), x), x)), 120 * pow(x.value(), 3)) <
        1e-14);
  CHECK(eval(hessian(sum(sixth), x)).to_vector() == Doubles{30 * 5.0625, 0, 0, 30 * 0.0625});
}

TEST_CASE("a step may gather from a table, sort, and use an op with a gradient of its own") {
  const Tensor<double> table = param("table", random_array({5, 3}, 1));
  const auto step = [&](const Tensor<double>& state, const Tensor<int>& token) {
    const Tensor<double> next = tanh(cumprod(sort(state)) + select(take(table, 0, token), 0, 0));
    return std::pair(next, sum(next));
  };
  const auto over = [&](const Ints& tokens) {
    return scan(step, random_array({3}, 2), Array<int>({4, 1}, tokens)).second;
  };
  CHECK(gradient_error(over({4, 0, 4, 2})) < 1e-7);
  CHECK_ERROR("take: index 5 is outside an axis of 5", eval(over({4, 0, 5, 2})));
  CHECK_ERROR("divided by 0",
              eval(iterate([](auto n) { return n - 1 + 0 * (1 / n); }, scalar(2), 3)));
}

TEST_CASE("a scan runs for a run-time length, forward and backward") {
  const Tensor<double> xs = input<double>("xs", "t<=9|2"), w = param("w", random_array({2}, 1));
  const auto step = [&](const Tensor<double>& h, const Tensor<double>& x) {
    return std::pair(tanh(mul(w, h) + x), h);
  };
  const auto loss_over = [&](const Tensor<double>& all) -> Tensor<double> {
    const auto [last, outputs] = scan(step, ones<double>({2}), all);
    return sum(last) + sum(outputs);
  };
  const Tensor<double> loss = loss_over(xs), slope = gradient(loss, w);
  for (const Device device : {Device::cpu(), Device::reference()}) {
    const Routine routine = compile(forward(slope), device);
    for (const int length : {9, 1, 4}) {
      const Array<double> given = as_batch(random_array({length, 2}, 2));
      xs.set(given);
      routine();
      CHECK(distance(slope.value(), eval(gradient(loss_over(constant(given)), w))) < 1e-14);
    }
  }
}

TEST_CASE("each turn and each call has noise of its own, and the gradient sees the same") {
  const Tensor<float> x = param("x", ones({4, 64}));
  nn::Pass pass{nn::Mode::training};
  const auto step = [&](const Tensor<float>& none, const Tensor<float>& row) {
    return std::pair(none, nn::Dropout("dropout", 0.5)(row, pass));
  };
  const Tensor<float> kept = scan(step, zeros({}), x).second;
  const Routine routine = compile({forward(kept), backprop(kept)});
  routine();
  const Array<float> first = kept.value();
  CHECK(x.grad().to_vector() == first.to_vector());
  CHECK(select(first, 0, 0).to_vector() != select(first, 0, 1).to_vector());
  routine();
  CHECK(kept.value().to_vector() != first.to_vector());
  CHECK(x.grad().to_vector() == kept.value().to_vector());
}

TEST_CASE("a bare random draw differs from turn to turn and from slice to slice") {
  const auto draws = [](auto carry, auto /*x*/) { return std::pair(carry, random_uniform({4})); };
  for (const Tensor<float>& y : {scan(draws, 0.F, ones({2})).second,
                                 vmap([](auto /*x*/) { return random_uniform({4}); }, ones({2}))}) {
    const Array<float> both = eval(y);
    CHECK(select(both, 0, 0).to_vector() != select(both, 0, 1).to_vector());
  }
}

TEST_CASE("the Jacobian of a long loop by one value takes one pass") {
  const Tensor<float> rate = param("rate", scalar(1.F));
  const auto step = [&](auto so_far, auto x) { return std::pair(mul(rate, so_far) + x, so_far); };
  const Tensor<float> slopes = jacobian(scan(step, 1.F, zeros({2000})).second, rate);
  const Routine routine = compile(forward(slopes), Device::cpu());
  routine();
  CHECK(slopes.value()(1999) == 1999);
  CHECK(bytes_of_temporaries(routine) < 100'000);
}

TEST_CASE("the carry's shape settles a parameter of the step") {
  const Tensor<float> w = param("w");
  const Tensor<float> last = iterate([&](auto h) { return tanh(w * h); }, zeros("5|3"), 2);
  CHECK(shape_text(eval(last)) == "5|3");
  CHECK(shape_text(w) == "3->3");
}

TEST_CASE("the plan doesn't grow with the count, and the backward pass stores only the carries") {
  const Tensor<float> up = param("up", {.out = {4096}}), down = param("down", {.out = {40}});
  const auto step = [&](const Tensor<float>& h) { return h + down * tanh(up * h); };
  const auto plan_for = [&](std::int64_t count) {
    return compile(backprop(iterate(step, ones({40}), count)), Device::cpu());
  };
  const Routine few = plan_for(10), many = plan_for(1010);
  CHECK(few.kernel_count() == many.kernel_count());
  // The second product's result is as small as the carry, and may be kept too.
  CHECK(bytes_of_temporaries(many) - bytes_of_temporaries(few) <= 1001 * 2 * 40 * 4);
  CHECK(bytes_of_temporaries(compile(forward(iterate(step, ones({40}), 1'000'000'000)))) < 1000);
}

TEST_CASE("a vmap of a loop keeps one gradient of the weights, and not one for each slice") {
  const Tensor<float> w = param("w", {.out = {256}});
  const auto run_from = [&](auto first) {
    return iterate([&](auto h) { return tanh(w * h); }, first, 2);
  };
  CHECK(bytes_of_temporaries(compile(backprop(vmap(run_from, ones({64, 256}))), Device::cpu())) <
        1'000'000);
}

TEST_CASE("a loop's mistakes name its line") {
  const auto grows = [](auto carry, auto x) { return std::pair(join({carry, x}), x); };
  const std::string next_line = fmt::format("loops.cpp:{}:", __LINE__ + 1);
  CHECK_ERROR(next_line.c_str(), scan(grows, zeros({2}), zeros({4, 1})));
  CHECK_ERROR("scan: the carry has shape 2 at first, but the step gives it shape 3",
              scan(grows, zeros({2}), zeros({4, 1})));
  const auto shrinks = [](auto both) {
    return std::tuple(std::get<0>(both), sum(std::get<1>(both)));
  };
  CHECK_ERROR("iterate: part 2 of the carry has shape 2 at first",
              iterate(shrinks, std::tuple(ones({}), ones({2})), 3));
  CHECK_ERROR("iterate: the count must be from 0", iterate([](auto x) { return x; }, ones({}), -1));
  CHECK_ERROR("scan: a scalar has no axis", scan(running_sum<float>, ones({}), ones({})));
  const auto keeps = [](auto carry, const auto& /*none*/) { return std::pair(carry, carry); };
  CHECK_ERROR("scan: there is no tensor", scan(keeps, 0.F, std::vector<Tensor<float>>()));
  const auto solves = [](auto x, auto a) { return std::pair(solve(a, x), x); };
  CHECK_ERROR("in turn 1 of a loop",
              eval(scan(solves, ones({1}), reshape(array_of({2, 0, 1}), {3, 1, 1})).first));
  Tensor<float> inside;
  eval(iterate([&](auto x) { return inside = 2 * x; }, 1.F, 2));
  CHECK_ERROR("has a value only inside the function", inside.value());
  const nn::BatchNorm norm("norm", 2);
  nn::Pass pass{nn::Mode::training};
  CHECK_ERROR("iterate: its step assigns to a leaf",
              eval(iterate([&](auto x) { return norm(x, pass); }, ones("3|2"), 2)));
}

TEST_CASE("a loop prints, is explained and profiled with its body, and is one op of a trace") {
  const Tensor<float> w = param("w", ones({300}));
  const Tensor<float> last = iterate([&](auto h) { return mul(w, h); }, ones({300}), 7);
  const std::string code = to_string(backprop(last));
  CHECK(code.c_str() == doctest::Contains("<7:\n  "));
  CHECK(code.c_str() == doctest::Contains("<7, backward:\n  "));
  const Routine routine = compile(forward(last), Device::cpu());
  CHECK(explain(routine).c_str() ==
        doctest::Contains("7 turns, of 1 kernel with 0 bytes of temporaries\n     1. "));
  CHECK(profile(routine, 1).kernels.back().flops == 7 * 300);

  std::ostringstream log;
  {
    const Trace trace(log);
    run(backprop(last + sum(vmap([](auto x) { return sin(x); }, w))));
  }
  CHECK(log.str().c_str() == doctest::Contains("iterate"));
  CHECK(log.str().c_str() == doctest::Contains("sin"));
  CHECK(log.str().find(" mul ") == std::string::npos);
  CHECK(w.grad()(0) == doctest::Approx(7 + 300 * std::cos(1)));
}
