// An array as a literal, with each real in the fewest digits that read back to it.
#include <weft/text/literal.hpp>
#include "dsl/core/brackets.hpp"
#include "dsl/core/numbers.hpp"
#include "dsl/graph/node.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

namespace weft::detail {
namespace {

/// fmt knows the shortest forms of floats and doubles only. A narrow type needs at most 5 digits.
std::string shortest_narrow(float value, Type type) {
  std::string exact = fmt::to_string(value);
  for (int digits = 1; digits <= 5; ++digits) {
    // The nearest decimal may miss at a power of two, where the gap below is half the gap above.
    const double last_place = std::pow(10.0, std::floor(std::log10(std::abs(value))) + 1 - digits);
    for (const double near : {double{value}, value + std::copysign(last_place / 2, value)}) {
      const std::string rounded = format_real(near, Notation::general, digits);
      double decimal = 0;
      std::from_chars(rounded.data(), rounded.data() + rounded.size(), decimal);
      if (round_cell(type, Cell::of(round_to_odd(decimal))).as<float>() != value) continue;
      std::string text = fmt::to_string(decimal);
      return text.size() < exact.size() ? text : exact;
    }
  }
  return exact;
}

std::string shortest(double value, Type type) {
  if (!std::isfinite(value) || value == 0) return format_real(value, Notation::general, 1);
  if (type == Type::f64) return fmt::to_string(value);
  if (type == Type::f32 || is_quantised(type)) return fmt::to_string(static_cast<float>(value));
  return shortest_narrow(static_cast<float>(value), type);
}

std::string numeral_for(const Cell& cell, Type type) {
  if (!is_inexact(type) && !is_quantised(type)) return ElementFormat(type, 0)(cell);
  const auto value = convert_cell(compute_type(type), Type::c64, cell).as<std::complex<double>>();
  if (!is_complex(type)) return shortest(value.real(), type);
  const std::string imaginary = shortest(value.imag(), real_part(type));
  return fmt::format("{}{}{}j", shortest(value.real(), real_part(type)),
                     imaginary.starts_with('-') ? "" : "+", imaginary);
}

void write_lists(const Stored& array, std::span<const Dimension> axes, std::int64_t place,
                 std::string& text) {
  if (axes.empty()) {
    text += numeral_for(array.read(place), array.storage->type);
    return;
  }
  const auto& [axis, row, stride] = axes.front();
  text += brackets[row].open;
  for (std::int64_t i = 0; i < axis.extent; ++i) {
    if (i > 0) text += ", ";
    write_lists(array, axes.subspan(1), place + i * stride, text);
  }
  // In a program, parentheses without a comma only group.
  if (row == input_row && axis.extent == 1) text += ',';
  text += brackets[row].close;
}

}  // namespace
std::string literal_text(const NodeRef& array) {
  const Stored& stored = node_in(array).value;
  const Shape& shape = stored.shape;
  if (shape.size() == 0) return fmt::format("{}: []", shape);
  const bool labelled =
      std::ranges::any_of(shape.axes(), [](const Axis& axis) { return !axis.label.empty(); });
  std::string text = labelled ? fmt::format("{}: ", shape) : "";
  write_lists(stored, dimensions_of(shape, stored.strides), stored.offset, text);
  return text;
}

}  // namespace weft::detail
