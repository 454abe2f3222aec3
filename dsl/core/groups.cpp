#include "dsl/core/groups.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

namespace weft::detail {
namespace {

constexpr std::int64_t word_length = 4, line_bytes = word_length * panel_rows;

float code_at(Type type, const std::uint8_t* words, std::int64_t place) {
  if (type == Type::g8)
    return static_cast<std::int8_t>(words[place / word_length * line_bytes + place % word_length]);
  const int both = words[place / octet * line_bytes + place % word_length];
  return static_cast<float>((both >> (place & word_length) & 15) - 8);
}

using Floats [[gnu::vector_size(16), gnu::aligned(4), gnu::may_alias]] = float;
using Words [[gnu::vector_size(16)]] = std::uint32_t;

Floats smaller(Floats a, Floats b) { return a < b ? a : b; }
Floats larger(Floats a, Floats b) { return a > b ? a : b; }

/// At 4 bits the value of the largest size becomes -8, whatever its sign, so all codes have a use.
/// It is NaN unless all are finite.
bf16 scale_for(Type type, const Floats* values, std::int64_t octets) {
  Floats lowest{}, highest{}, nothing{};
  for (std::int64_t at = 0; at < 2 * octets; at += 2) {
    lowest = smaller(lowest, smaller(values[at], values[at + 1]));
    highest = larger(highest, larger(values[at], values[at + 1]));
    nothing += values[at] * 0 + values[at + 1] * 0;
  }
  const auto across = [](Floats x, auto fold) {
    x = fold(x, __builtin_shufflevector(x, x, 2, 3, 0, 1));
    return fold(x, __builtin_shufflevector(x, x, 1, 0, 3, 2));
  };
  const Floats low = across(lowest, smaller), high = across(highest, larger);
  const float zero = across(nothing, [](Floats a, Floats b) { return a + b; })[0];
  if (zero != 0) return zero;
  if (type == Type::g4) return (-low > high ? low : high)[0] / -8;
  // Rounded up, so that no code passes 127.
  const auto bits = std::bit_cast<std::uint32_t>(larger(-low, high)[0] / 127);
  return bf16::from_bits((bits + 0xffffU) >> 16U);
}

void write_codes(Type type, const Floats* values, std::int64_t octets, float inverse,
                 std::uint8_t* words) {
  const Floats highest = Floats{} + (type == Type::g4 ? 7.F : 127.F);
  // Adding this rounds to a whole number, and leaves that in the lowest bits.
  const float shifter = 0x1.8p23F + (type == Type::g4 ? 8.F : 0.F);
  const auto codes_of = [&](Floats four) {
    return __builtin_bit_cast(Words, smaller(four * inverse, highest) + shifter) & 0xffU;
  };
  const auto put = [&](Words codes) {
    using Pairs [[gnu::vector_size(16)]] = std::uint64_t;
    auto pairs = std::bit_cast<Pairs>(codes);
    pairs |= pairs >> 24U;
    const auto word = static_cast<std::uint32_t>((pairs[0] & 0xffffU) | pairs[1] << 16U);
    std::memcpy(words, &word, word_length);
    words += line_bytes;
  };
  for (std::int64_t at = 0; at < 2 * octets; at += 2) {
    const Words first = codes_of(values[at]), second = codes_of(values[at + 1]);
    if (type == Type::g8) put(first);
    put(type == Type::g8 ? second : first | second << 4U);
  }
}

}  // namespace

void read_groups(const void* storage, std::int64_t first, std::int64_t step, std::int64_t count,
                 float* to) {
  const Grouping layout = grouping_in(storage);
  for (std::int64_t done = 0; done < count;) {
    const std::int64_t element = first + done * step, row = element / layout.row_length,
                       column = element % layout.row_length, place = column % layout.group_length;
    const auto* const group = static_cast<const std::uint8_t*>(storage) + layout.panel_start(row) +
                              column / layout.group_length * layout.group_bytes();
    const float scale = reinterpret_cast<const bf16*>(group)[row % panel_rows];
    const std::uint8_t* const words = group + panel_scale_bytes + row % panel_rows * word_length;
    const std::int64_t run =
        step != 1
            ? 1
            : std::min({count - done, layout.group_length - place, layout.row_length - column});
    for (std::int64_t i = 0; i < run; ++i)
      to[done++] = code_at(layout.type, words, place + i) * scale;
  }
}

bool write_panel(void* storage, std::int64_t first_row, std::int64_t rows, const float* values) {
  const Grouping layout = grouping_in(storage);
  const std::int64_t octets = layout.octets(), room = octets * octet;
  std::vector<float> padded;
  auto* group = static_cast<std::uint8_t*>(storage) + layout.panel_start(first_row);
  for (std::int64_t start = 0; start < layout.row_length; start += layout.group_length) {
    const std::int64_t count = std::min(layout.group_length, layout.row_length - start);
    const bool is_whole = rows == panel_rows && count == room;
    if (!is_whole) padded.assign(panel_rows * room, 0);
    for (std::int64_t row = 0; row < rows && !is_whole; ++row)
      std::copy_n(values + row * layout.row_length + start, count, &padded[row * room]);
    const auto fours_of = [&](std::int64_t row) {
      return reinterpret_cast<const Floats*>(is_whole ? values + row * layout.row_length + start
                                                      : &padded[row * room]);
    };
    // In loops of their own, the rows' divisions overlap.
    float scales[panel_rows], inverses[panel_rows];
    for (std::int64_t row = 0; row < panel_rows; ++row)
      scales[row] = reinterpret_cast<bf16*>(group)[row] =
          scale_for(layout.type, fours_of(row), octets);
    for (std::int64_t row = 0; row < panel_rows; ++row) {
      if (std::isnan(scales[row])) return false;
      inverses[row] =
          std::abs(scales[row]) < std::numeric_limits<float>::min() ? 0 : 1 / scales[row];
    }
    for (std::int64_t row = 0; row < panel_rows; ++row) {
      write_codes(layout.type, fours_of(row), octets, inverses[row],
                  group + panel_scale_bytes + row * word_length);
    }
    group += layout.group_bytes();
  }
  return true;
}

}  // namespace weft::detail
