// What sums and means share, whether a reduction, a spec or an assignment makes them.
#pragma once
#include "dsl/ir/builder.hpp"

#include <cstdint>
#include <span>

namespace weft::detail {

/// Makes the call throw unless every element of an integer total fits the type.
void check_total_fits(Builder& builder, const Value& total, Type type);

/// A float holds every whole number up to this.
inline constexpr std::int64_t most_exact_float_count = std::int64_t{1} << 24U;

/// The type that a mean is summed in. A double keeps a total of integers exact.
constexpr Type averaging_type(Type element, Type mean) {
  return is_whole(element) ? Type::f64 : mean;
}

/// Turns a sum over these axes into their mean.
Value divide_by_count(Builder& builder, const Value& total, std::span<const Axis> reduced);

}  // namespace weft::detail
