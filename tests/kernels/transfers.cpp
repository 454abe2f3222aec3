#include "kernels/cpu/tiles.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <vector>

namespace weft::detail::cpu {
namespace {

using Bytes = std::vector<std::byte>;
constexpr Quantisation codes{0.25F, 3};

Bytes random_buffer(Type type, std::int64_t count, std::mt19937& random) {
  Bytes bytes(count * size_of(type));
  // Without this bit no float is NaN, whose payload a conversion is free to change.
  const unsigned mask = type == Type::boolean ? 1 : is_inexact(type) ? 0xBF : 0xFF;
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random() & mask);
  return bytes;
}

std::int64_t place(const TileLayout& tile, std::int64_t i) {
  return tile.offset + i / tile.columns * tile.row_stride + i % tile.columns * tile.column_stride;
}

/// Checks a load, both gathers and (if no two elements share a place) a store against `read_cell`
/// and `write_cell`. The buffer ends where the tile does.
void check(Type stored, TileLayout layout, std::mt19937& random) {
  const std::int64_t down = (layout.rows - 1) * layout.row_stride,
                     across = (layout.columns - 1) * layout.column_stride;
  layout.offset = 1 - std::min<std::int64_t>(down, 0) - std::min<std::int64_t>(across, 0);
  const std::int64_t count = layout.rows * layout.columns, size = size_of(compute_type(stored));
  Bytes buffer = random_buffer(stored, 2 + std::abs(down) + std::abs(across), random);
  const Bytes values = random_buffer(compute_type(stored), count + 1, random);
  Bytes loaded = values, gathered = values, gathered_rows = values, written = buffer;
  std::vector<std::int64_t> indices(count), row_indices(layout.rows);
  for (std::int64_t row = 0; row < layout.rows; ++row) {
    const std::int64_t lowest =
        place(layout, row * layout.columns) + std::min<std::int64_t>(across, 0);
    row_indices[row] = static_cast<std::int64_t>(random() % (lowest / 2 + 1));
  }
  const Memory memory{buffer.data(), codes};
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t at = place(layout, i);
    indices[i] = static_cast<std::int64_t>(random() % (at / 2 + 1));
    std::memcpy(&loaded[i * size], read_cell(stored, memory, at).bytes, size);
    std::memcpy(&gathered[i * size], read_cell(stored, memory, at - 2 * indices[i]).bytes, size);
    std::memcpy(&gathered_rows[i * size],
                read_cell(stored, memory, at - 2 * row_indices[i / layout.columns]).bytes, size);
    Cell cell;
    std::memcpy(cell.bytes, &values[i * size], size);
    write_cell(stored, {written.data(), codes}, at, cell);
  }
  for (const InstructionSet* set : instruction_sets()) {
    INFO(facts(stored).name, " on ", set->name, ": ", layout.rows, "x", layout.columns, " by ",
         layout.row_stride, ", ", layout.column_stride);
    Bytes tile = values, target = buffer;
    set->reads(stored).load(memory, layout, tile.data());
    REQUIRE(tile == loaded);
    set->reads(stored).gather(memory, layout, indices.data(), -2, tile.data());
    REQUIRE(tile == gathered);
    set->reads(stored).gather_rows(memory, layout, row_indices.data(), -2, tile.data());
    REQUIRE(tile == gathered_rows);
    if (layout.row_stride == 0 || layout.column_stride == 0) continue;
    set->store(stored)({target.data(), codes}, layout, values.data());
    REQUIRE(target == written);
    target = buffer;
    set->stream(stored)({target.data(), codes}, layout, values.data());
    REQUIRE(target == written);
  }
}

void check_layouts(Type stored, std::int64_t rows, std::int64_t columns, std::mt19937& random) {
  const std::int64_t strides[][2] = {
      {columns, 1}, {columns + 3, 1}, {-columns, 1},        {0, 1},
      {1, 0},       {0, 0},           {1, rows + 1},        {2 * columns, 2},
      {1, -rows},   {columns, -1},    {3 * columns + 1, 3}, {4 * columns, 4},
      {-1, rows}};
  for (const auto& [down, across] : strides)
    check(stored, {0, rows, columns, down, across}, random);
}

TEST_CASE("every stored type loads, gathers and stores as its elements do") {
  std::mt19937 random(1);
  for (std::size_t type = 0; type < type_count; ++type) {
    check_layouts(static_cast<Type>(type), 5, 19, random);
  }
}

TEST_CASE("the vectorised transfers are right at every width, and touch nothing else") {
  std::mt19937 random(2);
  for (const Type type : {Type::f32, Type::f64, Type::f16, Type::bf16, Type::u8, Type::boolean}) {
    for (std::int64_t columns = 1; columns <= 67; ++columns) {
      for (const std::int64_t rows : {1, 3, columns < 33 ? 67 : 17})
        check_layouts(type, rows, columns, random);
    }
  }
}

TEST_CASE("a narrow tile that is larger than its stage is converted in parts") {
  std::mt19937 random(3);
  check_layouts(Type::bf16, 2, 4500, random);
  check_layouts(Type::u8, 1500, 3, random);
}

TEST_CASE("16-bit floats round and widen as the scalar types do, at every tie and limit") {
  std::vector<float> values, widened;
  for (std::uint32_t high = 0; high < 1U << 16U; ++high) {
    for (const std::uint32_t low : {0x0U, 0x1000U, 0x1001U, 0x3000U, 0x8000U, 0xFFFFU}) {
      values.push_back(std::bit_cast<float>(high << 16U | low));
    }
  }
  widened.resize(values.size());
  std::vector<std::uint16_t> narrow(values.size());
  const TileLayout layout{0, 1, std::ssize(values), 0, 1};
  for (const InstructionSet* set : instruction_sets()) {
    for (const Type type : {Type::f16, Type::bf16}) {
      set->store(type)({narrow.data(), {}}, layout, values.data());
      set->reads(type).load({narrow.data(), {}}, layout, widened.data());
      CHECK(std::ranges::equal(values, widened, [&](float value, float actual) {
        const float expected = type == Type::f16 ? float{f16(value)} : float{bf16(value)};
        return std::isnan(expected) ? std::isnan(actual) : Cell::of(actual) == Cell::of(expected);
      }));
    }
  }
}

}  // namespace
}  // namespace weft::detail::cpu
