// Graphs that are far deeper than a stack. limits.sh raises the effort until they have a million
// nodes.

#include "support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

int depth() { return static_cast<int>(20'000 * effort()); }

template <class Link>
Tensor<float> chain(Tensor<float> x, Link link) {
  for (int i = 0; i < depth(); ++i) x = link(x);
  return x;
}

}  // namespace

TEST_SUITE_BEGIN("depth");

TEST_CASE("a very deep graph is built, differentiated and destroyed") {
  on_small_stack([] {
    const Tensor<float> x = param("x", zeros({3}));
    const Tensor<float> y = chain(x, [](auto last) { return last + 1; });
    run(backprop(y));
    CHECK(y.value().to_vector() == Floats(3, depth()));
    CHECK(x.grad().to_vector() == Floats(3, 1));
  });
}

TEST_CASE("a shape is inferred from the far end of a very deep graph") {
  on_small_stack([] {
    const Tensor<float> x = param("x");
    const Tensor<float> y = chain(x, [](auto last) { return -last; }) + input("far", "2,3");
    CHECK(shape_text(x) == "2,3");
  });
}

TEST_CASE("an assignment reaches its leaf through a very long chain of views") {
  on_small_stack([] {
    const Tensor<float> x = state("x", zeros({2}));
    const Tensor<float> view = chain(x, [](auto last) { return flip(last, 0); });
    run(assign<"=:">(view, constant(array_of({1, 2}))));
    CHECK(x.value().to_vector() == (depth() % 2 == 0 ? Floats{1, 2} : Floats{2, 1}));
  });
}

TEST_CASE("custom ops make a very deep graph too") {
  on_small_stack([] {
    const Tensor<float> x = param("x", scalar(0.F));
    Tensor<float> y = x;
    // Each has a placeholder, two steps, two gradients, a sum and itself.
    const int count = depth() / 7;
    for (int i = 0; i < count; ++i) {
      y = custom_op(
          "next", {}, [&](auto self) { return assign<"=:">(self, y + 1); },
          [&](auto self) { return assign<"=+">(grad(y), grad(self)); });
    }
    run(backprop(y));
    CHECK(y.value().item() == count);
    CHECK(x.grad().item() == 1);
  });
}

TEST_SUITE_END();
