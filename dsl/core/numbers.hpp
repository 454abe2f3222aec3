// The one place where printers turn numbers into text. Nothing here reads the locale.
#pragma once
#include "dsl/core/convert.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace weft::detail {

enum class Notation : std::uint8_t {
  /// `3.`
  whole,
  fixed,
  scientific,
  /// The precision counts significant digits, and trailing zeros go.
  general
};

std::string format_real(double value, Notation notation, int precision);
/// A number in a formula, with no more digits than it needs, up to 7.
std::string format_constant(Type compute, const Cell& value);
/// `12'000`
std::string format_count(std::int64_t count);
/// `1 thread`, or `2 threads`.
std::string counted(std::int64_t count, std::string_view noun);
/// Throws unless `precision` is one that printers accept.
void require_precision(std::string_view option, int precision);

/// Formats the elements of one array alike.
class ElementFormat {
 public:
  /// Floats are in fixed notation, and nothing is padded.
  ElementFormat(Type type, int precision) : type_(type), precision_(precision) {}
  /// The notation and padding that PyTorch chooses for these values.
  static ElementFormat fitted(Type type, std::span<const Cell> shown, int precision,
                              std::optional<bool> scientific);

  /// The cell is of the type's compute type.
  std::string operator()(const Cell& cell) const;
  /// What line breaking counts for an element. Zeros, NaNs and infinities may stick out.
  std::size_t width() const { return real_.width + (is_complex(type_) ? imaginary_.width + 1 : 0); }

 private:
  struct Part {
    Notation notation = Notation::fixed;
    std::size_t width = 1;
  };
  static Part fit_part(std::span<const double> values, int precision,
                       std::optional<bool> scientific);

  Type type_;
  int precision_;
  Part real_, imaginary_;
};

}  // namespace weft::detail
