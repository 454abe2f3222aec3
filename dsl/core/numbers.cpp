// Numbers as text, and the choice of a notation that suits all of an array's.
#include "dsl/core/numbers.hpp"
#include <weft/view/values.hpp>
#include "dsl/core/fail.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace weft::detail {
namespace {

bool has_fraction(Type type) { return is_inexact(type) || is_quantised(type); }

std::complex<double> widened(Type type, const Cell& cell) {
  return convert_cell(compute_type(type), Type::c64, cell).as<std::complex<double>>();
}

std::string format_exact(Type type, const Cell& cell) {
  if (type == Type::boolean) return cell.as<std::int32_t>() != 0 ? "true" : "false";
  if (type == Type::u64) return fmt::to_string(cell.as<std::uint64_t>());
  if (type == Type::u4x32) {
    const auto bits = cell.as<uint4x32>();
    return fmt::format("0x{:08x}{:08x}{:08x}{:08x}", bits[3], bits[2], bits[1], bits[0]);
  }
  return fmt::to_string(convert_cell(compute_type(type), Type::i64, cell).as<std::int64_t>());
}

}  // namespace

std::string format_real(double value, Notation notation, int precision) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value < 0 ? "-inf" : "inf";
  switch (notation) {
    case Notation::whole: return fmt::format("{:.0f}.", value);
    case Notation::fixed: return fmt::format("{:.{}f}", value, precision);
    case Notation::scientific: return fmt::format("{:.{}e}", value, precision);
    default: return fmt::format("{:.{}g}", value, precision);
  }
}

std::string format_constant(Type compute, const Cell& value) {
  if (!has_fraction(compute)) return format_exact(compute, value);
  const auto part = [](double number) { return format_real(number, Notation::general, 7); };
  const std::complex<double> number = widened(compute, value);
  if (number.imag() == 0) return part(number.real());
  return fmt::format("({}{}{}j)", part(number.real()), number.imag() < 0 ? "" : "+",
                     part(number.imag()));
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_count(std::int64_t count) {
  std::string text = fmt::to_string(count);
  const std::size_t sign = count < 0 ? 1 : 0;
  for (std::size_t end = text.size(); end > sign + 3; end -= 3) text.insert(end - 3, 1, '\'');
  return text;
}

void require_precision(std::string_view option, int precision) {
  if (precision < 0 || precision > max_precision) {
    fail("{} must be from 0 to {}, not {}", option, max_precision, precision);
  }
}

ElementFormat::Part ElementFormat::fit_part(std::span<const double> values, int precision,
                                            std::optional<bool> scientific) {
  // Zeros, NaNs and infinities have no say, even in the width.
  std::vector<double> deciding(values.begin(), values.end());
  std::erase_if(deciding, [](double value) { return value == 0 || !std::isfinite(value); });
  Part part{.notation = Notation::whole};
  if (deciding.empty()) return part;

  double least = HUGE_VAL, greatest = 0;
  for (const double value : deciding) {
    least = std::min(least, std::abs(value));
    greatest = std::max(greatest, std::abs(value));
    if (value != std::trunc(value)) part.notation = Notation::fixed;
  }
  if (scientific.value_or(least < 1e-4 || greatest > 1e8 || greatest / least > 1e3)) {
    part.notation = Notation::scientific;
  }
  for (const double value : deciding) {
    part.width = std::max(part.width, format_real(value, part.notation, precision).size());
  }
  return part;
}

ElementFormat ElementFormat::fitted(Type type, std::span<const Cell> shown, int precision,
                                    std::optional<bool> scientific) {
  ElementFormat format(type, precision);
  if (!has_fraction(type)) {
    for (const Cell& cell : shown) {
      format.real_.width = std::max(format.real_.width, format_exact(type, cell).size());
    }
    return format;
  }
  std::vector<double> reals, imaginaries;
  for (const Cell& cell : shown) {
    const std::complex<double> value = widened(type, cell);
    reals.push_back(value.real());
    imaginaries.push_back(value.imag());
  }
  format.real_ = fit_part(reals, precision, scientific);
  format.imaginary_ = fit_part(imaginaries, precision, scientific);
  return format;
}

std::string ElementFormat::operator()(const Cell& cell) const {
  if (!has_fraction(type_)) return fmt::format("{:>{}}", format_exact(type_, cell), real_.width);
  const std::complex<double> value = widened(type_, cell);
  std::string text =
      fmt::format("{:>{}}", format_real(value.real(), real_.notation, precision_), real_.width);
  if (is_complex(type_)) {
    const std::string imaginary = format_real(value.imag(), imaginary_.notation, precision_);
    text += fmt::format("{}{}j", imaginary.starts_with('-') ? "" : "+", imaginary);
  }
  return text;
}

}  // namespace weft::detail
