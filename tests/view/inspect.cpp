#include <weft/weft.hpp>

#include <doctest/doctest.h>

#include <sstream>

using namespace weft;

namespace {

template <class Subject>
std::string descriptor_of(const Subject& subject) {
  std::ostringstream stream;
  print_descriptor("d", subject, stream);
  return stream.str();
}

template <class Subject>
std::string grid_of(const Subject& subject, const GridOptions& options = {}) {
  std::ostringstream stream;
  print_grid("g", subject, options, stream);
  return stream.str();
}

}  // namespace

TEST_CASE("a descriptor gives a view's type, size, space and strides") {
  CHECK(descriptor_of(slice(zeros<double>({30, 1200}), 1, {0, 50})) == R"(Descriptor "d":
  data type: f64
  size:      1'500 elements
  space:     34'850 elements (278'800 bytes)
  lengths:   [30, 50]
  strides:   [1'200, 1]
  packed:    no
)");
}

TEST_CASE("space is the span that the strides cover, with or without data") {
  const auto has = [](const auto& subject, std::string_view words) {
    return descriptor_of(subject).find(words) != std::string::npos;
  };
  CHECK(has(Descriptor<float>{{65'537, 65'537}}, "4'295'098'369 elements (17'180'393'476 bytes)"));
  CHECK(has(Descriptor<float>{{65'537, 65'537}}, "packed:    yes"));
  CHECK(has(Descriptor<f16>{{9, 4}, {0, -3}}, "10 elements (20 bytes)"));
  CHECK(has(Descriptor<u4>{{5}}, "5 elements (3 bytes)"));
  CHECK(has(zeros({4, 0}), "0 elements (0 bytes)"));
  CHECK(has(scalar(true), "1 elements (1 bytes)\n  lengths:   []"));
}

TEST_CASE("a layout with too few strides, or too wide a span, is refused") {
  CHECK_THROWS_WITH_AS(descriptor_of(Descriptor<float>{{2, 3}, {1}}),
                       "descriptor \"d\": shape 2,3 has 2 axes, but 1 strides were given", Error);
  CHECK_THROWS_AS(descriptor_of(Descriptor<float>{{9}, {std::int64_t{1} << 62}}), Error);
}

TEST_CASE("a grid shows scalars, vectors, views and empty arrays") {
  CHECK(grid_of(scalar(2.5)) == "Tensor \"g\": shape = []\n 2.500\n");
  CHECK(grid_of(array_of<std::int8_t>({65, -100})) == "Tensor \"g\": shape = [2]\n   65 -100\n");
  CHECK(grid_of(permute(array_of({{1, 2}, {30, 4}}), {1, 0}), {.float_precision = 1}) ==
        "Tensor \"g\": shape = [2, 2]\n  1.0 30.0\n  2.0  4.0\n");
  CHECK(grid_of(zeros({2, 0, 3})) == "Tensor \"g\": shape = [2, 0, 3]\n");
}

TEST_CASE("over a limit, a grid keeps the larger half first and marks the gap") {
  const Array<int> a = reshape(arange<int>(120), {2, 3, 4, 5});
  CHECK(grid_of(a, {.col_limit = 3, .row_limit = 2, .slice_limit = 2}) ==
        R"(Tensor "g": shape = [2, 3, 4, 5]

Tensor "g", slice [0, 0, :, :]
   0   1 ...   4
 ... ... ... ...
  15  16 ...  19

(skipping 4 slices...)

Tensor "g", slice [1, 2, :, :]
 100 101 ... 104
 ... ... ... ...
 115 116 ... 119
)");
}

TEST_CASE("a grid's marks can be wide characters, and its limits lifted") {
  const Array<int> a = reshape(arange<int>(9), {3, 3});
  const GridOptions options{2, 2, 2, "> ", "|", "~", "略"};
  CHECK(grid_of(a, options) == "Tensor \"g\": shape = [3, 3]\n>  0|~| 2\n> 略|~|略\n>  6|~| 8\n");
  CHECK(grid_of(arange<int>(11)).ends_with("  4 ...  6  7  8  9 10\n"));
  CHECK(grid_of(arange<int>(11), GridOptions::unlimited()).ends_with("  4  5  6  7  8  9 10\n"));
  CHECK_THROWS_WITH_AS(grid_of(a, {.row_limit = -1}),
                       "GridOptions: row_limit must be at least 0, not -1", Error);
}

TEST_CASE("a grid of a view too large to walk prints") {
  const Array<int> huge = expand(scalar(5), {1'000'000, 100'000, 100'000});
  CHECK(grid_of(huge).find("(skipping 999'992 slices...)") != std::string::npos);
}
