// The fold of the elements so far along an axis, in a compute type.
#pragma once
#include "dsl/lower/lowering.hpp"

namespace weft::detail {

Value running_sums(Lowering& lowering, const Value& x, Type type, int axis);
Value running_products(Lowering& lowering, const Value& x, Type type, int axis);
Value running_maxima(Lowering& lowering, const Value& x, Type type, int axis);

}  // namespace weft::detail
