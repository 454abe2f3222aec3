// One axis of a shape.
#pragma once
#include <cstdint>
#include <string_view>

namespace weft {

struct Axis {
  /// Inference hasn't found the extent yet.
  static constexpr std::int64_t unknown = -1;
  /// The extent is bound when an input is set.
  static constexpr std::int64_t dynamic = -2;

  std::int64_t extent = unknown;
  /// Axes with different labels never match.
  std::string_view label{};
  /// Names a dynamic extent or, where the extent is a capacity, the run-time length.
  std::string_view name{};

  constexpr bool has_length() const { return extent >= 0 && !name.empty(); }
  friend constexpr bool operator==(const Axis&, const Axis&) = default;
};

namespace detail {
inline constexpr int max_rank = 64;
inline constexpr std::int64_t max_extent = std::int64_t{1} << 58;
}  // namespace detail

}  // namespace weft
