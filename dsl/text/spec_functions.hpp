// The functions that take a spec, for callers that learn at run time which one they want.
#pragma once
#include <weft/expr/specs.hpp>

#include <span>
#include <string>
#include <string_view>

namespace weft::detail::text {

/// Those that their name alone defines.
std::span<const SpecFunction> plain_spec_functions();
/// `how` is sum, mean, max, min or prod.
SpecFunction reduce_function(std::string_view how);

/// A message of the library's, with `dim<"k">` as a program writes it.
std::string in_program_terms(std::string message);

}  // namespace weft::detail::text
