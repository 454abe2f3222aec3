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

/// At 4 bits the value of the largest size becomes -8, whatever its sign, so all codes have a use.
/// It is NaN unless all are finite.
bf16 scale_for(Type type, const float* values, std::int64_t octets) {
  float lowest[octet]{}, highest[octet]{}, nothing[octet]{};
  for (std::int64_t at = 0; at < octets; ++at, values += octet) {
    for (std::int64_t i = 0; i < octet; ++i) {
      lowest[i] = values[i] < lowest[i] ? values[i] : lowest[i];
      highest[i] = values[i] > highest[i] ? values[i] : highest[i];
      nothing[i] += values[i] * 0;
    }
  }
  float low = 0, high = 0, zero = 0;
  for (std::int64_t i = 0; i < octet; ++i) {
    low = std::min(low, lowest[i]);
    high = std::max(high, highest[i]);
    zero += nothing[i];
  }
  if (zero != 0) return zero;
  if (type == Type::g4) return (-low > high ? low : high) / -8;
  // Rounded up, so that no code passes 127.
  const auto bits = std::bit_cast<std::uint32_t>(std::max(-low, high) / 127);
  return bf16::from_bits((bits + 0xffffU) >> 16U);
}

void write_codes(Type type, const float* values, std::int64_t octets, float scale,
                 std::uint8_t* words) {
  const float inverse = std::abs(scale) < std::numeric_limits<float>::min() ? 0 : 1 / scale;
  const float highest = type == Type::g4 ? 7 : 127;
  // Adding this rounds to a whole number, and leaves that in the lowest bits.
  const float shifter = 0x1.8p23F + (type == Type::g4 ? 8.F : 0.F);
  for (std::int64_t at = 0; at < octets; ++at, values += octet) {
    std::uint8_t codes[octet];
    for (std::int64_t i = 0; i < octet; ++i) {
      const float code = values[i] * inverse;
      codes[i] = std::bit_cast<std::uint32_t>((code < highest ? code : highest) + shifter);
    }
    std::uint32_t halves[2];
    std::memcpy(halves, codes, octet);
    if (type == Type::g4) halves[0] |= halves[1] << 4U;
    for (int half = 0; half < (type == Type::g4 ? 1 : 2); ++half, words += line_bytes)
      std::memcpy(words, halves + half, word_length);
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
  std::vector<float> padded(layout.octets() * octet);
  auto* group = static_cast<std::uint8_t*>(storage) + layout.panel_start(first_row);
  for (std::int64_t start = 0; start < layout.row_length; start += layout.group_length) {
    for (std::int64_t row = 0; row < panel_rows; ++row) {
      const std::int64_t count =
          row < rows ? std::min(layout.group_length, layout.row_length - start) : 0;
      const float* from = count > 0 ? values + row * layout.row_length + start : values;
      if (count < std::ssize(padded)) {
        std::fill(std::copy_n(from, count, padded.begin()), padded.end(), 0);
        from = padded.data();
      }
      const bf16 scale = scale_for(layout.type, from, layout.octets());
      if (std::isnan(static_cast<float>(scale))) return false;
      reinterpret_cast<bf16*>(group)[row] = scale;
      write_codes(layout.type, from, layout.octets(), scale,
                  group + panel_scale_bytes + row * word_length);
    }
    group += layout.group_bytes();
  }
  return true;
}

}  // namespace weft::detail
