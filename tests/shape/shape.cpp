#include "support/checks.hpp"

using namespace weft;
using namespace checks;

TEST_CASE("a shape prints as the text that it was read from") {
  for (const char* text :
       {"()", "8|4", "3->4", "2,8|3->4", "8|", "3->", "2,3", "rgb=3,0", "b|784", "time=t<=16,4"}) {
    CHECK(fmt::format("{}", Shape{text}) == text);
  }
  CHECK(Shape{" 2 , 3 "} == Shape{2, 3});
  CHECK(Shape{"2|3"} != Shape{2, 3});
}

TEST_CASE("axes are in memory order: batch, output, input") {
  const Shape shape{"2|3->4"};
  CHECK(std::vector{shape[0], shape[1], shape[-1]} == std::vector<std::int64_t>{2, 4, 3});
  CHECK(shape.size() == 24);
}

TEST_CASE("bad shapes are refused with the cause") {
  CHECK_ERROR("unexpected '|' at position 3", Shape{"2|3|4"});
  CHECK_ERROR("expected an extent", Shape{"2,,3"});
  CHECK_ERROR("too large", Shape{"99999999999999999999"});
  CHECK_ERROR("overflows", Shape{1 << 30, 1 << 30, 0, 1 << 30});
  CHECK_ERROR("extent -3", Shape{2, -3});
  CHECK_ERROR("at most 64 axes", Shape(std::vector<std::int64_t>(65, 1)));
  CHECK_ERROR("isn't a number yet", Shape{"b|3"}.size());
}

TEST_CASE("each row broadcasts on its own, aligned at the right") {
  CHECK(shape_text(zeros("8|4") + zeros("4")) == "8|4");
  CHECK(shape_text(zeros("8|4") + zeros("8|")) == "8|4");
  CHECK(shape_text(zeros("2|3->4") + zeros("5,1")) == "2|3->5,4");
  CHECK(shape_text(zeros("0,1") + zeros("3")) == "0,3");
  CHECK(shape_text(zeros("rgb=3") + zeros("2,3")) == "2,rgb=3");
  CHECK_ERROR("is xyz=3 but meets rgb=3", eval(zeros("rgb=3") + zeros("xyz=3")));
  CHECK_ERROR("operand 2 (shape 4) is 4 but meets 3", eval(zeros("3") + zeros("4")));
}

TEST_CASE(
    "compose matches an input row with an output row, and suggests mul where that would fit") {
  const auto leaf = [](const char* shape) { return constant(ones(shape)); };
  CHECK(shape_text(leaf("2|4->3") * leaf("5->4")) == "2|5->3");
  CHECK(eval(leaf("()") * leaf("()")).item() == 1);
  CHECK_ERROR("write mul(a, b)", eval(leaf("3") * leaf("3")));
  CHECK(error_of([&] { eval(leaf("4->3") * leaf("5")); }).find("mul") == std::string::npos);
}

TEST_CASE("an extent that is bound later isn't a number, and a message quotes a whole character") {
  CHECK_ERROR("axis 0 of shape b|3 has no extent until an input is set", Shape("b|3")[0]);
  CHECK_ERROR("unexpected '×' at position 1", Shape("2×3"));
  CHECK_ERROR("unexpected '→'", einsum("ij→ji", ones({2, 2})));
}
