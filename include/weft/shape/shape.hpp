// A shape: three rows of axes, written `batch|input->output` and stored batch, output, input.
#pragma once
#include <weft/core/ref.hpp>
#include <weft/shape/axis.hpp>

#include <fmt/format.h>

#include <array>
#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <span>
#include <string>
#include <string_view>

namespace weft {
class Shape;
namespace detail {
struct ShapeData;
const ShapeData* data_of(const Shape& shape);
}  // namespace detail

/// Immutable, and cheap to copy.
class Shape {
 public:
  /// A scalar's.
  Shape() = default;
  /// Output axes: `Shape{2, 3}`.
  template <std::integral... Rest>
  Shape(std::integral auto first, Rest... rest)
      : Shape(std::array{static_cast<std::int64_t>(first), static_cast<std::int64_t>(rest)...}) {}
  explicit Shape(std::span<const std::int64_t> output_extents);
  /// `Shape{"8|3->4"}`. An axis is `3`, `rgb=3`, a name that is bound later, or `t<=1024`.
  Shape(const char* text) : Shape(std::string_view(text)) {}
  explicit Shape(std::string_view text);
  Shape(std::span<const Axis> batch, std::span<const Axis> input, std::span<const Axis> output);

  /// All axes, in memory order.
  std::span<const Axis> axes() const;
  std::span<const Axis> batch() const;
  std::span<const Axis> input() const;
  std::span<const Axis> output() const;

  int rank() const;
  /// The extent of an axis, counted in memory order; -1 is the last.
  std::int64_t operator[](int axis) const;
  /// The number of elements. An error while an extent is only a name.
  std::int64_t size() const;

  friend bool operator==(const Shape& a, const Shape& b);

 private:
  friend const detail::ShapeData* detail::data_of(const Shape& shape);
  detail::Ref<detail::ShapeData> data_;
};

std::string to_string(const Shape& shape);
std::ostream& operator<<(std::ostream& stream, const Shape& shape);

}  // namespace weft

template <>
struct fmt::formatter<weft::Shape> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static format_context::iterator format(const weft::Shape& shape, format_context& context);
};
