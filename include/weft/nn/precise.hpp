// The type in which training adds up what it keeps for a parameter.
#pragma once
#include <weft/array/array.hpp>
#include <weft/expr/operators.hpp>

namespace weft::detail {

/// At least `float`, however narrow the parameter is.
template <class T>
using Precise = typename decltype(Array<T>() + Array<float>())::value_type;

}  // namespace weft::detail
