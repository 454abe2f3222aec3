#include <weft/view/points.hpp>
#include <weft/weft.hpp>

#include <fmt/format.h>

#include <iomanip>
#include <sstream>

#include "../support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

template <class X>
std::string printed_text(const X& x, const TensorPrintOptions& options = {}) {
  std::ostringstream stream;
  print(x, options, stream << std::setw(900) << std::hex);
  return '\n' + stream.str();
}

Array<int> numbered(const Shape& shape) { return reshape(arange<int>(shape.size()), shape); }

}  // namespace

TEST_CASE("a header has the id, the label, the shape and the children") {
  reset_ids();
  const Tensor<float> x = input("x", Shape{"128|784"}), w = param("w");
  CHECK(header(w) == "#2 w dims ...->... []");
  const Tensor<float> y = relu(w * x + param("b", {.out = {256}}));
  CHECK(header(y) == "#6 relu dims 128|256 [5]");
  CHECK(header(w) == "#2 w dims 784->256 []");
  CHECK(header(x) == "#1 x dims 128|784 <no-grad> []");
  CHECK(header(x * 2) == "#7 mul dims 128|784 <no-grad> [1]");
  CHECK(header(stop_gradient(y)) == "#8 stop_gradient dims 128|256 <no-grad> [6]");
  y.set_label("two\nlines");
  CHECK(header(y - y) == "#9 sub dims 128|256 [6,6]");
  CHECK(header(y) == "#6 two lines dims 128|256 [5]");
}

TEST_CASE("printing leaves a parameter's shape open to later uses") {
  const Tensor<float> b = param("b"), narrow = b + constant(ones({3}));
  const std::string drawn = to_string(b, {.style = PrintStyle::literal, .loops = true});
  CHECK(drawn.c_str() == doctest::Contains("b dims 3 []\n["));
  const Tensor<float> wide = b + constant(ones({2, 3}));
  CHECK(shape_text(b) == "2,3");
  CHECK(b.value().size() == 6);
}

TEST_CASE("a table labels its axes and indices") {
  CHECK(printed_text(scalar(2.5)) == "\n┌────────┐\n│ 2.5000 │\n└────────┘\n");
  CHECK(printed_text(zeros({2, 0})) == "\n┌───────┐\n│ empty │\n└───────┘\n");
  const Axis rows[] = {{2, "色\""}}, columns[] = {{3}};
  CHECK(printed_text(flip(numbered(Shape({}, columns, rows)), 1)) == R"(
┌─────┬─────────┐
│     │  axis 1 │
│ 色" │ 0  1  2 │
├─────┼─────────┤
│   0 │ 2  1  0 │
│   1 │ 5  4  3 │
└─────┴─────────┘
)");
}

TEST_CASE("five axes are pages of a grid of grids, and further ones are held") {
  CHECK(printed_text(numbered(Shape{"z=2,p=1,a=2,b=2,y=2,x=2"})) == R"(
z = 0
p = 0
┌───┬───┬────────┬────────┐
│   │   │  b = 0 │  b = 1 │
│   │   │      x │      x │
│ a │ y │  0   1 │  0   1 │
├───┼───┼────────┼────────┤
│ 0 │ 0 │  0   1 │  4   5 │
│   │ 1 │  2   3 │  6   7 │
├───┼───┼────────┼────────┤
│ 1 │ 0 │  8   9 │ 12  13 │
│   │ 1 │ 10  11 │ 14  15 │
└───┴───┴────────┴────────┘
)");
}

TEST_CASE("a layout places axes by label or position, and holds the others") {
  const Array<int> a = numbered(Shape{"b=2|x=2->c=2,y=3"});
  CHECK(printed_text(a, {.layout = {.outer_columns = "c", .rows = -1, .held = {{"b", -1}}}}) == R"(
b = 1, y = 0
┌───┬───────┬───────┐
│ x │ c = 0 │ c = 1 │
├───┼───────┼───────┤
│ 0 │    12 │    18 │
│ 1 │    13 │    19 │
└───┴───────┴───────┘
)");
  CHECK_ERROR("names x of shape", printed_text(a, {.layout = {.rows = "x", .columns = 3}}));
  CHECK_ERROR("index 3 is outside y", printed_text(a, {.layout = {.held = {{"y", 3}}}}));
  CHECK_ERROR("depth", printed_text(a, {.layout = {.rows = "depth"}}));
}

TEST_CASE("a table wider than the line goes on below, and a large one is summarised") {
  const PrintScope scope({.threshold = 5, .edgeitems = 1, .linewidth = 16});
  CHECK(printed_text(numbered(Shape{"i=5"}) * 10) == R"(
┌────────────┐
│          i │
│  0   1   2 │
├────────────┤
│  0  10  20 │
└────────────┘
┌────────┐
│      i │
│  3   4 │
├────────┤
│ 30  40 │
└────────┘
)");
  CHECK(printed_text(numbered(Shape{"i=6"}), {.layout = {.rows = 0}})
            .ends_with("│   0 │   0 │\n│ ... │ ... │\n│   5 │   5 │\n└─────┴─────┘\n"));
}

TEST_CASE("a summary of a billion elements costs what that of a thousand does") {
  const auto allocations = [](std::int64_t side) {
    const Tensor<float> view = constant(expand(arange(11), {side, side, 11}));
    const Array<float> array = expand(arange(11), {side, side, 11});
    std::ostringstream stream;
    const std::int64_t before = allocation_count();
    stream << array << view;
    print_grid("g", array, {}, stream);
    print_tree(view, {.values = true}, stream);
    CHECK(view.at({side - 1, 0, 10}) == 10);
    return allocation_count() - before;
  };
  // Longer indices make some more strings too long to be held in place.
  CHECK(allocations(10'000) < 1.25 * allocations(11));
  CHECK(allocations(100'000'000) < 1.5 * allocations(11));
}

TEST_CASE("values and gradients that aren't there say why, and printing stores none") {
  reset_ids();
  const TensorPrintOptions both{.style = PrintStyle::literal, .gradient = true};
  const Tensor<float> x = input("x", {2}), w = param("w", array_of({0.1, -2}));
  const Tensor<float> y = mul(w, x), loss = sum(y);
  const Routine step = compile(backprop(loss));
  CHECK(to_string(x, both) == "#1 x dims 2 <no-grad> []\n<not-in-yet>\ngradient:\n<no-grad>");
  CHECK(to_string(w, both) == "#2 w dims 2 []\n[0.1, -2]\ngradient:\n<not-in-yet>");
  CHECK(to_string(y, both).ends_with("\n<not-in-yet>\ngradient:\n<not-in-yet>"));
  x.set(array_of({3, 4}));
  step();
  CHECK(to_string(y, both).ends_with("\n<virtual>\ngradient:\n<virtual>"));
  CHECK(to_string(w, both).ends_with("gradient:\n[3, 4]"));
  CHECK(to_string(grad(w), {.style = PrintStyle::literal}).ends_with("\n[3, 4]"));
  CHECK(fmt::format("{:.1}", loss) == "#4 sum dims () [3]\n┌──────┐\n│ -7.7 │\n└──────┘");

  static_cast<void>(to_string(y, {.assignments = true, .loops = true}) + to_dot(y));
  run(forward(loss));
  CHECK_ERROR("fused away", y.value());
  CHECK_ERROR("isn't stored", y.grad());
}

TEST_CASE("values and gradients are read and set by index") {
  const Tensor<f16> w = param("w", cast<f16>(array_of({{1, 2}, {3, 4}})));
  w.set_gradient_type<float>();
  const Tensor<f16> y = mul(w, w);
  w.set_at({1, 0}, f16(300));
  CHECK_ERROR("not been computed", y.at({0, 0}));
  run(backprop(y));
  CHECK(static_cast<float>(y.at({0, 1})) == 4);
  CHECK(w.grad_at<float>({1, 0}) == 600);
  w.set_grad_at({0, 1}, f16(-1));
  CHECK(w.grad<float>().to_vector() == Floats{2, -1, 600, 8});
  CHECK_ERROR("index 2 is outside axis 0", w.at({2, 0}));
  CHECK_ERROR("takes 2 indices", w.grad_at({0}));
  CHECK_ERROR("only a leaf can", y.set_at({0, 0}, f16(1)));
}

TEST_CASE("points take their coordinates from one axis") {
  const Array<int> a = numbered(Shape{"2|2,3"});
  CHECK(points_1d(a, 2).to_vector() == Doubles{2, 5, 8, 11});
  CHECK(to_literal(points_2d(a, 1, 0, 1)) == "[[3, 0], [4, 1], [5, 2], [9, 6], [10, 7], [11, 8]]");
  CHECK_ERROR("outside", points_1d(a, 3));
}
