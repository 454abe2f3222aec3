#include "dsl/io/conversion.hpp"
#include <weft/array/array.hpp>
#include <weft/expr/pointwise.hpp>
#include "dsl/core/file_errors.hpp"
#include "dsl/graph/node.hpp"
#include "dsl/io/payload.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <limits>
#include <optional>
#include <utility>

namespace weft::detail::io {
namespace {

/// The values that a type takes: finite ones from `lowest` up to, but without, `end`.
struct HeldValues {
  double lowest = 0, end = 0;
  bool fractions = false, nan = false, infinity = false, imaginary = false;
  /// The significant bits that it keeps of an integer, which may be an id and so isn't rounded.
  int digits = 64;

  bool includes(const HeldValues& other) const {
    return lowest <= other.lowest && end >= other.end && fractions >= other.fractions &&
           nan >= other.nan && infinity >= other.infinity && imaginary >= other.imaginary &&
           (other.fractions || other.end <= std::ldexp(1.0, digits));
  }

  bool holds(double value) const {
    if (std::isnan(value)) return nan;
    if (std::isinf(value)) return infinity;
    return value >= lowest && value < end && (fractions || value == std::trunc(value));
  }
  bool holds(std::complex<double> value) const {
    return holds(value.real()) && (imaginary ? holds(value.imag()) : value.imag() == 0);
  }
  template <std::integral Whole>
  bool holds(Whole value) const {
    const auto bits = static_cast<std::uint64_t>(value);
    const std::uint64_t magnitude = std::cmp_less(+value, 0) ? -bits : bits;
    if (64 - std::countl_zero(magnitude) - std::countr_zero(magnitude) > digits) return false;
    // A double would round the greatest 64-bit values up to `end`; their top 53 bits are exact.
    const auto nearest = static_cast<double>(value);
    return holds(nearest < 0x1p53 ? nearest : static_cast<double>(value - value % 2048));
  }
};

/// The least magnitude that rounds to no finite value: halfway past the type's greatest.
double overflow_of(Type real) {
  switch (real) {
    case Type::f8e4m3: return std::nextafter(464.0, 465.0);  // The tie rounds down, to 448.
    case Type::f8e5m2: return 0x1.ep15;
    case Type::f16: return 0x1.ffep15;
    case Type::bf16: return 0x1.ffp127;
    case Type::f32: return 0x1.ffffffp127;
    default: return std::numeric_limits<double>::infinity();
  }
}

/// Of a quantised type, these are its codes.
HeldValues values_held_by(Type type) {
  if (is_inexact(type)) {
    const double end = overflow_of(real_part(type));
    return {.lowest = std::nextafter(-end, 0.0),
            .end = end,
            .fractions = true,
            .nan = true,
            .infinity = type != Type::f8e4m3,
            .imaginary = is_complex(type),
            .digits = significand_bits(real_part(type))};
  }
  const double count = std::ldexp(1.0, type == Type::boolean ? 1 : std::min(facts(type).bits, 64));
  const bool is_signed = facts(type).category == Category::integer || type == Type::qi8;
  return {.lowest = is_signed ? -count / 2 : 0, .end = is_signed ? count / 2 : count};
}

/// The place of the first element of a packed array for which `accepts` is false.
template <class Accepts>
std::optional<std::int64_t> first_rejected(const NodeRef& array, Accepts accepts) {
  const Memory memory{first_element(array), {}};
  const std::int64_t count = array->value.shape.size();
  return visit_type(ElementTypes{}, array->type, [&]<class T>(std::type_identity<T>) {
    if constexpr (!std::is_same_v<T, uint4x32>) {
      for (std::int64_t i = 0; i < count; ++i) {
        if (!accepts(read_element<T>(memory, i))) return std::optional(i);
      }
    }
    return std::optional<std::int64_t>();
  });
}

std::optional<std::int64_t> first_misfit(const NodeRef& array, const HeldValues& held) {
  return first_rejected(array, [held](auto value) { return held.holds(value); });
}

std::string text_of_element(const NodeRef& array, std::int64_t place) {
  const Cell cell = array->value.read(array->value.offset + place);
  return visit_type(ComputeTypes{}, compute_type(array->type), [&]<class T>(std::type_identity<T>) {
    if constexpr (is_complex(type_of<T>)) {
      return fmt::format("{}{:+}j", cell.as<T>().real(), cell.as<T>().imag());
    } else if constexpr (std::is_arithmetic_v<T>) {
      return fmt::format("{}", cell.as<T>());
    } else {
      return std::string();
    }
  });
}

[[noreturn]] void refuse_element(const NodeRef& array, std::int64_t place, Type type) {
  std::vector<std::int64_t> index = extents_of(array->value.shape);
  std::int64_t rest = place;
  for (auto axis = index.rbegin(); axis != index.rend(); ++axis) {
    const std::int64_t extent = *axis;
    *axis = rest % extent;
    rest /= extent;
  }
  refuse("element [{}] is {}, which doesn't fit {}; ask for its own type, {}, and then {} it",
         fmt::join(index, ","), text_of_element(array, place), facts(type).name,
         facts(array->type).name, is_quantised(type) ? "quantise<T>" : "cast<T>");
}

/// Spreads the codes from the least value to the greatest, with one of them at exactly 0.
Quantisation fitted_quantisation(const NodeRef& array, Type type) {
  // An end code may lie half a step past the values, and must still be a finite float.
  constexpr double reach = std::numeric_limits<float>::max() / 2;
  const HeldValues scalable{.lowest = -reach, .end = reach, .fractions = true};
  double least = 0, greatest = 0;
  const auto misfit = first_rejected(array, [&](auto value) {
    least = std::min<double>(least, std::real(value));
    greatest = std::max<double>(greatest, std::real(value));
    return scalable.holds(value);
  });
  if (misfit) refuse_element(array, *misfit, type);
  const HeldValues codes = values_held_by(type);
  const float scale = std::max<float>((greatest - least) / (codes.end - 1 - codes.lowest),
                                      std::numeric_limits<float>::min());
  return {scale, static_cast<std::int32_t>(codes.lowest - std::nearbyint(least / scale))};
}

}  // namespace

NodeRef converted(const NodeRef& array, Type type) {
  if (type == Type::none || type == array->type) return array;
  const HeldValues held = values_held_by(type);
  if (held.includes(values_held_by(array->type))) return bind_node(array, Family::array, type, {});

  const NodeRef values = packed(array);
  const std::optional<std::int64_t> misfit = first_misfit(values, held);
  if (!misfit) return bind_node(values, Family::array, type, {});
  if (!is_quantised(type) || is_whole(values->type)) refuse_element(values, *misfit, type);
  return bind_node(cast_node(values, type, fitted_quantisation(values, type)), Family::array, type,
                   {});
}

}  // namespace weft::detail::io
