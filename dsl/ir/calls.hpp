// Statements that call the library on matrices or lines.
#pragma once
#include "dsl/ir/builder.hpp"

#include <initializer_list>

namespace weft::detail {

/// Each value's last two axes are a block, and its others broadcast to those of the result. All of
/// their axes are in one row. No gradient goes through it.
void call_library(Builder& builder, LibraryCall call, const Value& result,
                  std::initializer_list<Value> operands);

/// The same view, with all axes in the output row.
Value in_one_row(const Value& x);
/// In one row too: the lines along an axis, as matrices of one row.
Value lines_along(const Value& x, int axis);

}  // namespace weft::detail
