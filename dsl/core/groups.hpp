// How a frozen matrix is stored as integers, with a scale for each group along its rows.
//
// The storage starts with its `Grouping`, in a cache line of its own. Then come panels of 16 rows,
// which hold for each group the rows' scales, as bf16, and then their codes. Four bytes of each row
// lie side by side, so a vector of words has a row in each lane. Those bytes are four signed 8-bit
// codes; or eight 4-bit ones plus 8, the first four in the low halves.
#pragma once
#include <weft/core/element.hpp>
#include "dsl/core/rounding.hpp"

#include <cstddef>
#include <cstdint>

namespace weft::detail {

inline constexpr std::int64_t panel_rows = 16, panel_scale_bytes = 2 * panel_rows;
/// A group has room for a whole number of these, and zeros in what it doesn't fill.
inline constexpr std::int64_t octet = 8;

struct Grouping {
  /// g4 or g8; `none` for a buffer that has no groups.
  Type type = Type::none;
  std::int64_t row_length = 0, group_length = 0;

  std::int64_t groups() const { return divide_up(row_length, group_length); }
  std::int64_t octets() const { return divide_up(group_length, octet); }
  std::int64_t octet_bytes() const { return panel_rows * facts(type).bits; }
  std::int64_t group_bytes() const { return panel_scale_bytes + octets() * octet_bytes(); }
  std::int64_t panel_bytes() const { return groups() * group_bytes(); }
  /// Of the panel that holds this row, from the start of the storage.
  std::int64_t panel_start(std::int64_t row) const {
    return cache_line_bytes + row / panel_rows * panel_bytes();
  }
};

inline const Grouping& grouping_in(const void* storage) {
  return *static_cast<const Grouping*>(storage);
}

/// Reads elements that are `step` apart, by their numbers in the matrix that the storage stands
/// for.
void read_groups(const void* storage, std::int64_t first, std::int64_t step, std::int64_t count,
                 float* to);

/// Stores up to a panel's rows, from `first_row` on. False if a value isn't finite.
bool write_panel(void* storage, std::int64_t first_row, std::int64_t rows, const float* values);

}  // namespace weft::detail
