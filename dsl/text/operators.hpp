// The operators of text programs: every symbol of the op table, and those of the spec functions.
#pragma once
#include <cstdint>
#include <span>
#include <string_view>

namespace weft::detail::text {

/// Loosest first. What C++ has too is in C++'s order.
enum class Binding : std::uint8_t {
  either,
  both,
  bit_or,
  bit_xor,
  bit_and,
  equality,
  order,
  shift,
  choice,
  sum,
  product,
  prefix,
  power
};

struct Operator {
  enum class Place : std::uint8_t {
    /// `-a`
    before,
    /// `a + b`
    between,
    /// `a +* "spec" b`
    between_with_spec,
    /// `a ++ "spec"`
    after_with_spec
  };

  std::string_view symbol;
  /// The function that it calls.
  std::string_view function;
  Place place;
  Binding binding;
};

std::span<const Operator> operators();
/// The longest that starts the text, or null. Those before an operand are a set of their own.
const Operator* operator_at(std::string_view text, bool before_operand);

}  // namespace weft::detail::text
