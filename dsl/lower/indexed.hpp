// Statements that read and write at indices that are data.
#pragma once
#include "dsl/ir/builder.hpp"
#include "dsl/lower/culprit.hpp"

#include <cstdint>

namespace weft::detail {

/// A value and its indices as views of one shape, and the axis that the indices move along.
struct Indexed {
  Value base, indices;
  Dimension along;

  /// Makes an access to the base move with an index, which `check_indices` has seen.
  void apply_to(Access& access) const {
    access.index_stride = along.stride;
    access.index_limit = along.axis.extent;
  }
};

/// The op that reads its first operand at the indices in its second. It may be assigned to.
struct Selection {
  AxisId axis;
  /// Whether it is `gather` and not `take`.
  bool gathers;

  Indexed arrange(const Value& x, const Value& indices) const;
  Shape shape(std::span<const Shape> operands) const;
  Value lower(Builder& builder, Values operands) const;
};

Indexed arrange_gather(const Value& x, int axis, const Value& indices);

/// The call throws unless every index is at least 0 and below `limit`.
void check_indices(Builder& builder, const Value& indices, std::int64_t limit);
Value read_indexed(Builder& builder, const Indexed& at);
/// In order, so without a fold the last of equal indices wins.
void write_indexed(Builder& builder, const Indexed& at, const Value& values, const Op* fold);

}  // namespace weft::detail
