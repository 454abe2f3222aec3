// The printers on graphs that are far deeper than a stack.
#include <algorithm>
#include <sstream>

#include "../support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

Tensor<float> negated(Tensor<float> x, int times) {
  for (int i = 0; i < times; ++i) x = -x;
  return x;
}

std::int64_t lines_in(const std::string& text) { return std::ranges::count(text, '\n'); }

}  // namespace

TEST_SUITE_BEGIN("depth");

TEST_CASE("a very deep graph is printed, listed, explained and traced") {
  on_small_stack([] {
    // It has a million nodes at an effort of 50, as in hardening/limits.sh.
    const int depth = static_cast<int>((effort() > 1 ? 20'000 : 3000) * effort());
    const Tensor<float> y = negated(param("x", ones({2})), depth);
    CHECK(to_string(y).ends_with("<not-in-yet>"));
    std::ostringstream tree, log;
    print_tree(y, {}, tree);
    CHECK(lines_in(tree.str()) == 65);
    CHECK(lines_in(to_dot(y)) > 2 * depth);
    CHECK(lines_in(to_string(forward(y))) == depth - 1);
    const Routine routine = compile(forward(y));
    CHECK(std::ssize(explain(routine)) > std::ssize(std::string("neg, ")) * depth);
    const Trace trace(log);
    routine();
    CHECK(lines_in(log.str()) == depth);
  });
}

TEST_CASE("a tree is refused past its limit of depth, but not for asking") {
  std::ostringstream tree;
  const Tensor<float> x = param("x", ones({2}));
  print_tree(negated(x, 100), {.depth = 1'000'000}, tree);
  CHECK_ERROR("deeper than the limit of 10000",
              print_tree(negated(x, 10'001), {.depth = 1'000'000}, tree));
  CHECK(lines_in(tree.str()) == 101);
}

TEST_SUITE_END();
