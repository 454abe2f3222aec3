// Memory runs out at one allocation after another. The same call must then work, on the same
// objects.
#include <weft/nn.hpp>

#include <cmath>

#include "support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

/// `scene` makes its objects, passes the work on them to its argument, and gives the result.
using Attempt = std::function<void(const std::function<void()>& work)>;
void check_recovery(const std::function<Floats(const Attempt&)>& scene) {
  std::int64_t count = 0;
  const Floats expected = scene([&](const auto& work) {
    count = -allocation_count();
    work();
    count += allocation_count();
  });
  const auto step =
      static_cast<std::int64_t>(std::ceil(static_cast<double>(count) / 60 / effort()));
  int failures = 0;
  for (std::int64_t allowed = 0; allowed < count; allowed += step) {
    CAPTURE(allowed);
    REQUIRE(scene([&](const auto& work) {
              if (!runs_out_of_memory(allowed, work)) return;
              ++failures;
              work();
            }) == expected);
  }
  CHECK(failures > 0);
}

}  // namespace

TEST_SUITE_BEGIN("allocation");

TEST_CASE("an array that can't be allocated is an error that gives its size") {
  constexpr std::int64_t huge = std::int64_t{1} << 50;
  CHECK_ERROR("out of memory: can't allocate 4503599627370496 bytes", zeros({huge}));
  const Tensor<float> x = input("x", "n"),
                      total = sum(cumsum(exp(einsum<"i,j,k,l,m->ijklm">(x, x, x, x, x)), 0));
  const Routine routine = compile(forward(total));
  x.set(zeros({1000}));
  CHECK_ERROR("out of memory", routine());
  x.set(zeros({2}));
  routine();
  CHECK(total.value().item() == 48);
}

TEST_CASE("an array statement that runs out of memory changes nothing") {
  check_recovery([](const Attempt& attempt) {
    const Array<float> a = reshape(arange(9), {3, 3});
    attempt([&] { assign<"=+", "ik;kj=>ij">(a, a * flip(a, 0)); });
    return a.to_vector();
  });
}

TEST_CASE("building a graph and inferring its shapes survive running out of memory") {
  check_recovery([](const Attempt& attempt) {
    const Hints halves{.init = Init::constant(0.5)};
    const Tensor<float> w = param("w", halves), b = param("b", halves), x = constant(ones("2|3"));
    const Tensor<float> hidden = w * x + b, target = constant(ones("2|4"));
    Tensor<float> loss;
    attempt([&] {
      loss = sum(pow(hidden - target, 2));
      w.shape();
    });
    run(backprop(loss));
    return w.grad().to_vector();
  });
}

TEST_CASE("compiling, and planning for a new batch size, survive running out of memory") {
  for (const bool compiles : {true, false}) {
    check_recovery([&](const Attempt& attempt) {
      set_seed(1);
      const Tensor<float> x = input("x", "b|3"), loss = sum(tanh(nn::Dense("dense", 2)(x)));
      const Code code{backprop(loss), nn::sgd(parameters(loss), {.momentum = 0.9})};
      const Array<float> larger = ones("5|3");
      x.set(ones("2|3"));
      Routine step;
      const auto prepare = [&] { step = compile(code); };
      const auto grow = [&] {
        x.set(larger);
        step();
      };
      compiles ? attempt(prepare) : prepare();
      step();
      compiles ? grow() : attempt(grow);
      step();
      return loss.value().to_vector();
    });
  }
}

TEST_SUITE_END();
