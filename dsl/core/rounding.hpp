// Whole numbers of units.
#pragma once
#include <cstdint>

namespace weft::detail {

inline constexpr std::int64_t cache_line_bytes = 64;

constexpr std::int64_t divide_up(std::int64_t value, std::int64_t unit) {
  return (value + unit - 1) / unit;
}
constexpr std::int64_t round_up(std::int64_t value, std::int64_t unit) {
  return divide_up(value, unit) * unit;
}
constexpr std::int64_t in_cache_lines(std::int64_t bytes) {
  return round_up(bytes, cache_line_bytes);
}

}  // namespace weft::detail
