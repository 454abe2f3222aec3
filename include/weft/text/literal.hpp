// Arrays to and from tensor literals: `(…)` is an input axis, `[…]` an output one, `[|…|]` a batch.
#pragma once
#include <weft/array/array.hpp>

#include <source_location>
#include <string>
#include <string_view>

namespace weft {
namespace detail {

NodeRef parse_literal_node(std::string_view text, Type type, Quantisation quantisation);
std::string literal_text(const NodeRef& array);

}  // namespace detail

/// `parse_array<float>("rgb=3: [1, 0, 0]")`. A literal has values, so those of a quantised type are
/// turned into codes with `quantisation`.
template <Element T = float>
Array<T> parse_array(std::string_view text, Quantisation quantisation = {}) {
  return Array<T>(detail::Wrap{detail::parse_literal_node(text, detail::type_of<T>, quantisation)});
}

/// One line that `parse_array` reads back to the same shape and bits, but for the payloads of NaNs.
template <ArrayLike X>
std::string to_literal(const X& array,
                       std::source_location where = std::source_location::current()) {
  return detail::literal_text(node_of(Array<typename X::value_type>(array, where)));
}

}  // namespace weft
