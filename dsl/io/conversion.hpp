// Gives what was loaded the element type that was asked for, unless a value would be lost.
#pragma once
#include <weft/expr/handle.hpp>

namespace weft::detail::io {

/// Rounds to a floating-point type, and fits a scale for a quantised one. Any other change of a
/// value is refused. The type `none` leaves the array as it is.
NodeRef converted(const NodeRef& array, Type type);

}  // namespace weft::detail::io
