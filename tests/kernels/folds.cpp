#include <weft/ops/table.hpp>
#include "kernels/cpu/tiles.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

namespace weft::detail::cpu {
namespace {

// Not in the template, where GCC 14 would want them before it has instantiated find_row.
constexpr std::size_t or_row = row_index<ops::Or>, and_row = row_index<ops::And>,
                      mul_row = row_index<ops::Mul>;

/// Values whose fold is exact in any order, and seldom decided by the first few.
template <class T>
T random_value(std::size_t row, std::int64_t length, std::mt19937& random) {
  const bool rare = random() % (2 * length) == 0;
  if (row == or_row) return rare ? 5 : 0;
  if (row == and_row) return rare ? 0 : 5;
  if (row == mul_row) return static_cast<T>(rare ? 2 : random() % 2 == 0 ? 1 : -1);
  if (std::is_floating_point_v<T> && rare && random() % 2 == 0) return convert<T>(std::nan(""));
  return static_cast<T>(static_cast<int>(random() % 2001) - 1000);
}

/// `fold` is the row's rule on two values.
template <class T>
void check(std::size_t row, T neutral, T (*fold)(T, T), std::int64_t rows, std::int64_t columns,
           std::mt19937& random) {
  const std::int64_t stride = columns + 2;
  for (const bool each_row : {true, false}) {
    std::vector<T> tile((rows - 1) * stride + columns, T(3333));
    std::vector<T> expected(each_row ? rows : columns, neutral);
    for (std::int64_t i = 0; i < rows * columns; ++i) {
      const std::int64_t r = i / columns, c = i % columns;
      tile[r * stride + c] = random_value<T>(row, each_row ? columns : rows, random);
      expected[each_row ? r : c] = fold(expected[each_row ? r : c], tile[r * stride + c]);
    }
    expected.push_back(77);
    for (const InstructionSet* set : instruction_sets()) {
      std::vector<T> actual(expected.size(), T(77));
      (each_row ? set->fold_each_row : set->fold_each_column)(row, type_of<T>)(
          tile.data(), rows, columns, stride, actual.data());
      INFO(op_facts[row].name, " on ", set->name, ": ", rows, "x", columns,
           ", each row: ", each_row);
      REQUIRE(std::ranges::equal(actual, expected,
                                 [](T x, T y) { return x == y || (x != x && y != y); }));
    }
  }
}

template <class T, class... Rows>
void check_rows() {
  std::mt19937 random(1);
  const auto check_shape = [&](std::int64_t rows, std::int64_t columns) {
    (check<T>(row_index<Rows>, convert<T>(Rows::neutral), Rows::scalar, rows, columns, random),
     ...);
  };
  for (std::int64_t columns = 1; columns <= 131; ++columns) check_shape(1 + columns % 7, columns);
  for (const std::int64_t rows : {32, 33, 64, 65, 200}) check_shape(rows, 67);
  for (const std::int64_t columns : {512, 1024, 1025, 2049, 5000}) check_shape(2, columns);
}

TEST_CASE_TEMPLATE("folds along either axis match a plain loop, NaN included", T, float, double,
                   std::int32_t, std::uint32_t, std::int64_t, std::uint64_t) {
  check_rows<T, ops::Add, ops::Mul, ops::Max, ops::Min, ops::Or, ops::And>();
}

TEST_CASE_TEMPLATE("complex numbers fold by sums and products", T, std::complex<float>,
                   std::complex<double>) {
  check_rows<T, ops::Add, ops::Mul>();
  CHECK((instruction_set().fold_each_row(row_index<ops::Max>, type_of<T>) == nullptr));
}

TEST_CASE("a fold of four million floats keeps six digits") {
  const std::vector<float> values(1 << 22, 0.1F);
  const std::int64_t count = std::ssize(values);
  for (const InstructionSet* set : instruction_sets()) {
    float along = 0, down = 0;
    set->fold_each_row(row_index<ops::Add>, Type::f32)(values.data(), 1, count, 0, &along);
    set->fold_each_column(row_index<ops::Add>, Type::f32)(values.data(), count, 1, 1, &down);
    CHECK(along == doctest::Approx(0.1 * count).epsilon(1e-6));
    CHECK(down == doctest::Approx(0.1 * count).epsilon(1e-6));
  }
}

}  // namespace
}  // namespace weft::detail::cpu
