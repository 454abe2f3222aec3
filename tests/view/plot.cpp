#include <weft/view/plot.hpp>
#include <weft/weft.hpp>
#include "dsl/view/scale.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <sstream>

using namespace weft;

namespace {

constexpr TextPlotOptions small{.columns = 8, .rows = 4};
constexpr SvgOptions square{.width = 100, .height = 100};

bool has(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

std::string tick_labels(detail::Scale scale) {
  scale.choose_step(5);
  std::string labels;
  for (const detail::Tick& tick : scale.ticks()) labels += tick.label + ' ';
  return labels;
}

}  // namespace

TEST_CASE("a line is drawn in braille between labelled axes") {
  CHECK(to_string(Plot("up", {.x_label = "x", .y_label = "y"}).line("a", {0, 1, 1}), small) ==
        R"(      up
y
1 ┤   ⢀⠤⠤⠤⠤
  │  ⢠⠊
  │ ⡰⠁
0 ┤⠜
  └┬───┬──┬
   0   1  2
      x
   ⠒⠒⠒ a
)");
}

TEST_CASE("ticks are round, with just the digits that tell them apart") {
  CHECK(tick_labels({-0.23, 0.61}) == "-0.2 0.0 0.2 0.4 0.6 ");
  CHECK(tick_labels({0, 2344}) == "0 500 1000 1500 2000 ");
  CHECK(tick_labels({0, 2e-6}) == "0 5e-07 1.0e-06 1.5e-06 2.0e-06 ");
  CHECK(tick_labels({.low = 0, .high = 2, .whole = true}) == "0 1 2 ");
  CHECK(tick_labels({.low = -6.5, .high = 0.2, .logarithmic = true}) == "1e-06 0.0001 0.01 1 ");
}

TEST_CASE("vectors, arrays, views and expressions give the same plot") {
  const std::string expected = to_svg(Plot().scatter("s", {1, 3, 5}, std::vector<int>{2, 8, 6}));
  const Array<float> points = array_of({{1, 2}, {3, 8}, {5, 6}});
  CHECK(to_svg(Plot().scatter("s", points)) == expected);
  CHECK(to_svg(Plot().scatter("s", select(points, 1, 0), array_of<int>({1, 4, 3}) * 2)) ==
        expected);
}

TEST_CASE("a heat map has row 0 on top, unless it is given coordinates") {
  const Array<float> matrix = array_of({{0, 4}, {NAN, 2}});
  CHECK(has(to_string(Plot().heat_map(matrix), small), "0 ┤····████\n  │    ▒▒▒▒\n1 ┤    ▒▒▒▒"));
  CHECK(has(to_string(Plot().heat_map(matrix, {.y = Interval{0, 1}}), small),
            "1 ┤    ▒▒▒▒\n  │····████\n0 ┤····████"));
  const std::string svg = to_svg(Plot().image(matrix), square);
  CHECK(has(svg, R"(<path d="M0 0H50V50H0z" fill="#000000"/>)"));
  CHECK(has(svg, R"(<path d="M50 0H100V50H50z" fill="#ffffff"/>)"));
  CHECK_FALSE(has(svg, "M0 50H50"));
}

TEST_CASE("a heat map finer than the picture is averaged") {
  CHECK(has(to_string(Plot().heat_map(repeated({64, 64}, {0, 1})), small), "│▒▒▒▒▒▒▒▒\n"));
}

TEST_CASE("points lie over a heat map, each series with its own marker") {
  Plot plot;
  plot.scatter("a", {0}, {0}).heat_map(array_of({{0, 0}, {1, 1}})).scatter("b", {1}, {1});
  CHECK(has(to_string(plot, small), "0 ┤··●·····\n  │████████\n1 ┤██████×█"));
}

TEST_CASE("values that can't be shown leave a gap, and the legend counts them") {
  const Plot plot = Plot("", {.log_y = true}).line("a", {1, 1, NAN, 1, -3, INFINITY, 1});
  CHECK(has(to_string(plot), "a (2 not finite) (1 not positive)"));
  CHECK(has(to_svg(plot, square), "\"M1.9 50.0h.01L17.9 50.0M50.0 50.0h.01M98.1 50.0h.01\""));
}

TEST_CASE("empty, constant and extreme series keep finite axes") {
  constexpr double most = std::numeric_limits<double>::max();
  const std::vector<std::vector<double>> cases{
      {}, {NAN}, {0, 0}, {7}, {most}, {-most, most}, {1, most}, {0, 5e-324}, {1, 1 + 3e-16}};
  for (const std::vector<double>& values : cases) {
    for (const bool log_y : {false, true}) {
      const Plot plot = Plot("", {.log_y = log_y}).line("a", values, values);
      for (const std::string& picture : {to_string(plot), to_string(plot, small), to_svg(plot)}) {
        CAPTURE(picture);
        CHECK_FALSE((has(picture, "nan") || has(picture, "inf")));
      }
    }
  }
}

TEST_CASE("a million points make a small SVG that keeps a single spike") {
  std::vector<float> ys(1'000'000);
  ys[500'001] = 1;
  const Plot plot = Plot().line("a", ys).scatter("b", ys, ys);
  const std::string svg = to_svg(plot, square);
  CHECK(svg.size() < 10'000);
  CHECK(has(svg, "L50.0 3.7"));
}

TEST_CASE("the user's text stays text, and wide characters count twice") {
  const Plot plot = Plot("損失").line("<b>&\"\x1b\xff", {1, 2});
  CHECK(has(to_svg(plot), ">&lt;b&gt;&amp;&quot; \ufffd</text>"));
  CHECK(to_string(plot, small).starts_with("     損失\n"));
  CHECK(to_string(Plot("e\u0301e\u0301").line("", {1, 2}), small).starts_with("      e"));
}

TEST_CASE("a plot has colour only when asked") {
  const Plot plot = Plot().line("a", {1, 2});
  std::ostringstream log;
  print(plot, log);
  CHECK(log.str() == to_string(plot));
  CHECK_FALSE(has(log.str(), "\x1b"));
  CHECK(has(to_string(plot, {.colour = true}), "\x1b[38;2;"));
}

TEST_CASE("layers and sizes that make no sense are refused with their cause") {
  Plot plot;
  CHECK_THROWS_WITH_AS(plot.line("a", {1, 2}, {1}), "series \"a\" has 2 xs but 1 ys", Error);
  CHECK_THROWS_WITH_AS(plot.heat_map(ones({4})), "a heat map needs two axes, not shape 4", Error);
  CHECK_THROWS_AS(plot.line("a", ones({2, 2})), Error);
  CHECK_THROWS_AS(plot.scatter("a", ones({2, 3})), Error);
  CHECK_THROWS_AS(plot.line("a", ones<std::complex<float>>({2})), Error);
  CHECK_THROWS_AS(plot.heat_map(ones({2, 2}), {.x = Interval{1, 1}}), Error);
  CHECK_THROWS_AS(plot.image(ones({2, 2}), Interval{0, NAN}), Error);
  CHECK_THROWS_AS(Plot("", {.log_y = true}).image(ones({2, 2})), Error);
  CHECK_THROWS_AS(to_string(plot, {.rows = 0}), Error);
  CHECK_THROWS_AS(to_svg(plot, {.width = -5}), Error);
}
