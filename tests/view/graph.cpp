#include <weft/weft.hpp>

#include <algorithm>
#include <sstream>

#include "../support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

std::string tree_of(const Tensor<float>& t, const TreeOptions& options = {}) {
  std::ostringstream stream;
  print_tree(t, options, stream);
  return '\n' + stream.str();
}

}  // namespace

TEST_CASE("a tree draws a shared node once, with values and gradients as asked") {
  reset_ids();
  const Tensor<float> w = param("w", array_of({{1}, {-2}})), h = relu(w), y = h * 3 + h;
  CHECK(tree_of(y, {.ids = false, .shapes = false}) == R"(
add
├─ mul
│  ├─ #2 relu
│  │  └─ w
│  └─ 3
└─ #2 (shared)
)");
  run(backprop(y));
  CHECK(tree_of(h, {.values = true, .gradients = true}) == R"(
#2 relu dims 2,1
│  value <virtual>
│  grad  <virtual>
└─ #1 w dims 2,1
      value [[ 1.],
             [-2.]]
      grad  [[4.],
             [0.]]
)");
  CHECK(tree_of(y, {.depth = 1, .values = true}).c_str() ==
        doctest::Contains("├─ #3 mul dims 2,1 ...\n│     value <virtual>\n"));
}

TEST_CASE("a tree that is cut off draws a shared node where it is nearest the root") {
  reset_ids();
  const Tensor<float> w = param("w", ones({1})), h = relu(w), y = h * 3 + h;
  CHECK(tree_of(y, {.depth = 2, .shapes = false}) == R"(
#4 add
├─ #3 mul
│  ├─ #2 (shared)
│  └─ 3
└─ #2 relu
   └─ #1 w
)");
  CHECK(tree_of(y, {.depth = 0}) == "\n#4 add dims 1 ...\n");
  CHECK_ERROR("depth must be at least 0", tree_of(y, {.depth = -1}));
}

TEST_CASE("a tree of a graph with 2^60 paths has a line for each edge") {
  Tensor<float> y = param("w", scalar(1.F));
  for (int i = 0; i < 60; ++i) y = y + y;
  CHECK(std::ranges::count(tree_of(y), '\n') == 122);
}

TEST_CASE("a tree shows what is known of shapes that can't be inferred") {
  const Tensor<float> y = param("w") * input("x", Shape{"n|3"});
  CHECK(tree_of(y, {.ids = false}) == R"(
matmul dims n|...
├─ w dims 3->...
└─ x dims n|3 <no-grad>
)");
  CHECK(to_dot(y).find("cluster") == std::string::npos);
}

TEST_CASE("a custom op's children are the tensors that its code reads") {
  const Tensor<float> y = exp(param("w", ones({2})));
  const Tensor<float> twice = custom_op(
      "twice", [&](const Tensor<float>& self) { return assign<"=:">(self, y + y); },
      [&](const Tensor<float>& self) { return assign<"=+">(grad(y), 2 * grad(self)); });
  CHECK(tree_of(twice, {.ids = false}) == "\ntwice dims 2\n└─ exp dims 2\n   └─ w dims 2\n");
}

TEST_CASE("the roots are the living tensors that nothing consumes") {
  const auto roots = [] {
    std::ostringstream stream;
    print_roots({.ids = false, .shapes = false}, stream);
    return stream.str();
  };
  const std::string others = roots();
  reset_ids();
  const Tensor<float> w = param("w", ones({1})), unused = input("unused", {1}), loss = exp(w);
  const Code code{backprop(loss), assign<"=-">(w, grad(w))};
  {
    const Tensor<float> brief = -w;
    CHECK(roots() == others + "unused\nexp\n└─ #1 w\nneg\n└─ #1 (shared)\n");
  }
  CHECK(roots() == others + "unused\nexp\n└─ w\n");
}

TEST_CASE("Graphviz's text groups fused nodes, and keeps labels as text") {
  reset_ids();
  const Tensor<float> x = input(R"(<x> "色" &lt; \N)", Shape{"n|3"});
  const Tensor<float> y = relu(param("w", {.out = {4}}) * x);
  const std::string text = to_dot(y);
  CHECK(text.starts_with("digraph weft {\n"));
  CHECK(text.substr(text.find("  n2 [")) == R"(  n2 [label="#2 w\n3->4", fillcolor="#ffe8b3"];
  n3 [label="#1 <x> \"色\" &amp;lt; \\N\nn|3", fillcolor="#e6e6e6"];
  subgraph cluster_1 {
    label="kernel 1";
    n0 [label="#4 relu\nn|4"];
    n1 [label="#3 matmul\nn|4"];
  }
  n1 -> n0;
  n2 -> n1;
  n3 -> n1;
}
)");
}
