// A tensor literal that has been read. Its numbers stay text until their type is known.
#pragma once
#include <weft/expr/handle.hpp>
#include "dsl/core/brackets.hpp"
#include "dsl/core/convert.hpp"
#include "dsl/core/dimensions.hpp"

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace weft::detail::text {

/// How a number is written. Each form needs more of its type than those before it.
enum class Form : std::uint8_t { truth, whole, fraction, complex, bits };

Form form_of(std::string_view numeral);
/// A value of the type's compute type. Throws if the type has none for it; reals are rounded.
Cell read_numeral(std::string_view numeral, Type type, Quantisation quantisation = {});

/// The first of `type`, f32 and f64 that holds this whole number exactly, or `none`. A type that
/// isn't real is left as it is.
Type type_holding(long double whole, Type type);
/// A whole numeral's value, which is exact up to 64 bits.
long double whole_value(std::string_view numeral);

struct Literal {
  Shape shape;
  /// In memory order.
  std::vector<std::string_view> numerals;
  Form form = Form::truth;

  NodeRef array(Type type, Quantisation quantisation = {}) const;
};

/// Takes a literal's tokens in order, and throws at the first that doesn't fit the earlier ones.
class LiteralBuilder {
 public:
  /// With its colon.
  void shape(std::string_view token);
  void open(std::string_view token);
  void number(std::string_view token);
  void close(std::string_view token);
  /// Leaves the builder ready for the next literal.
  Literal finish();

 private:
  struct OpenList {
    std::string_view token;
    std::int64_t count = 0;
  };
  void count_item();
  void add_axis(std::string_view token, int row);
  Shape stated_shape(const Shape& found) const;

  Literal literal_;
  Dimensions axes_;
  std::vector<OpenList> open_;
  std::optional<Shape> stated_;
  std::string_view shape_token_;
};

/// All of a Source's plain text.
Literal parse_literal(std::string_view plain);

}  // namespace weft::detail::text
