// The parameters that an optimiser or a clipping works on.
#pragma once
#include <weft/graph/some_parameters.hpp>

#include <initializer_list>
#include <source_location>

namespace weft::nn {

/// The line of a caller, which errors name.
using Where = std::source_location;

/// Parameters and vectors of them, of any types, in braces. One that comes twice counts once.
using ParameterList = std::initializer_list<detail::SomeParameters>;

}  // namespace weft::nn
