// Statements that read and write at indices that are data.
#pragma once
#include "dsl/ir/builder.hpp"

#include <cstdint>

namespace weft::detail {

/// A value and its indices as views of one shape, and the axis that the indices move along.
struct Indexed {
  Value base, indices;
  Dimension along;
};

Indexed arrange_take(const Value& x, int axis, const Value& indices);
Indexed arrange_gather(const Value& x, int axis, const Value& indices);

/// The call throws unless every index is at least 0 and below `limit`.
void check_indices(Builder& builder, const Value& indices, std::int64_t limit);
Value read_indexed(Builder& builder, const Indexed& at);
/// In order, so without a fold the last of equal indices wins.
void write_indexed(Builder& builder, const Indexed& at, const Value& values, const Op* fold);

}  // namespace weft::detail
