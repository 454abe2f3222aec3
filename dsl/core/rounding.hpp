// Whole numbers of units.
#pragma once
#include <bit>
#include <cstdint>

namespace weft::detail {

inline constexpr std::int64_t cache_line_bytes = 64;

constexpr std::int64_t divide_up(std::int64_t value, std::int64_t unit) {
  return (value + unit - 1) / unit;
}
constexpr std::int64_t round_up(std::int64_t value, std::int64_t unit) {
  return divide_up(value, unit) * unit;
}
/// Both give at least 1.
constexpr std::int64_t power_of_2_below(std::int64_t most) {
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(most | 1)));
}
constexpr std::int64_t power_of_2_above(std::int64_t least) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(least)));
}
constexpr std::int64_t in_cache_lines(std::int64_t bytes) {
  return round_up(bytes, cache_line_bytes);
}

}  // namespace weft::detail
