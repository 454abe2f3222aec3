// One number of a literal, as the grammar has accepted it, to a value of an element type.
#include "dsl/text/literal.hpp"
#include "dsl/text/source.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <string>

namespace weft::detail::text {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64, "it must hold every 64-bit integer");
constexpr std::size_t hex_digits_in_64_bits = 16;

locale_t c_locale() {
  static const locale_t locale = newlocale(LC_ALL_MASK, "C", nullptr);
  return locale;
}

std::string_view as_digits(std::string_view numeral) {
  if (form_of(numeral) != Form::truth) return numeral;
  return numeral[0] == 't' || numeral[0] == 'T' ? "1" : "0";
}

class NumeralReader {
 public:
  NumeralReader(std::string_view numeral, Type type)
      : numeral_(numeral), type_(type), text_(as_digits(numeral)) {
    std::erase(text_, ' ');
  }

  Cell inexact() const {
    const char* next = text_.c_str();
    const double first = part(next);
    std::complex<double> value(first);
    if (*next != '\0')
      value = *next == 'j' ? std::complex(0.0, first) : std::complex(first, part(next));
    return convert_cell(Type::c64, compute_type(type_), Cell::of(value));
  }

  Cell whole() const {
    const int bits = type_ == Type::boolean ? 1 : std::min(facts(type_).bits, 64);
    const bool is_signed = facts(type_).category == Category::integer || type_ == Type::qi8;
    const long double count = std::ldexp(1.0L, bits), lowest = is_signed ? -count / 2 : 0;
    const long double value = strtold_l(text_.c_str(), nullptr, c_locale());
    if (value < lowest || value >= lowest + count) fail_outside();
    if (value != std::trunc(value)) {
      fail_in(numeral_, "{} isn't a whole number, as {} needs{}", in_quotes(numeral_),
              facts(type_).name, is_quantised(type_) ? " when no scale is given" : "");
    }
    const Number number = value < 0 ? Number(static_cast<std::int64_t>(value))
                                    : Number(static_cast<std::uint64_t>(value));
    return cell_of(number, compute_type(type_));
  }

  Cell quantised(Quantisation quantisation) const {
    const float value = strtof_l(text_.c_str(), nullptr, c_locale());
    const double code = std::nearbyint(static_cast<double>(value / quantisation.scale)) +
                        quantisation.zero_point + (type_ == Type::qi8 ? 128 : 0);
    if (!(code >= 0 && code <= 255)) fail_outside();
    return Cell::of(value);
  }

  /// Hexadecimal, and longer than 64 bits.
  Cell wide_bits() const {
    std::string_view digits = numeral_.substr(2);
    uint4x32 bits{};
    for (std::uint32_t& word : bits.words) {
      const std::size_t count = std::min<std::size_t>(digits.size(), 8);
      const char* end = digits.data() + digits.size();
      std::from_chars(end - count, end, word, 16);
      digits.remove_suffix(count);
    }
    if (!digits.empty()) fail_outside();
    return Cell::of(bits);
  }

 private:
  /// Reads one real, rounded to the type's parts, and moves past it.
  double part(const char*& next) const {
    const Type real = real_part(type_);
    char* end = nullptr;
    errno = 0;
    // A narrow type rounds it again, so it is read with all the digits that can be had.
    const long double read = real == Type::f32   ? strtof_l(next, &end, c_locale())
                             : real == Type::f64 ? strtod_l(next, &end, c_locale())
                                                 : strtold_l(next, &end, c_locale());
    const bool overflowed = errno == ERANGE && std::isinf(read);
    next = end;
    auto value = static_cast<double>(read);
    if (facts(real).bits < 32) value = round_cell(real, Cell::of(round_to_odd(read))).as<float>();
    if (overflowed || (!std::isfinite(value) && !std::isnan(read) && value != read)) fail_outside();
    return value;
  }

  [[noreturn]] void fail_outside() const {
    fail_in(numeral_, "{} is outside the range of {}", in_quotes(numeral_), facts(type_).name);
  }

  std::string_view numeral_;
  Type type_;
  std::string text_;
};

}  // namespace

Form form_of(std::string_view numeral) {
  if (numeral.find_first_of("tTfF") == 0) return Form::truth;
  if (numeral.ends_with('j')) return Form::complex;
  if (numeral.starts_with("0x") && numeral.size() > 2 + hex_digits_in_64_bits) return Form::bits;
  const bool whole = numeral.find('x') != std::string_view::npos ||
                     numeral.find_first_not_of("+-0123456789") == std::string_view::npos;
  return whole ? Form::whole : Form::fraction;
}

Type type_holding(long double whole, Type type) {
  if (facts(type).category != Category::real) return type;
  const auto nearest = static_cast<double>(whole);
  if (nearest != whole) return Type::none;
  for (const Type wider : {type, promote(type, Type::f32)}) {
    const Cell held = round_cell(wider, cell_of(nearest, wider));
    if (convert_cell(compute_type(wider), Type::f64, held).as<double>() == nearest) return wider;
  }
  return Type::f64;
}

long double whole_value(std::string_view numeral) {
  std::string text(numeral);
  std::erase(text, ' ');
  return strtold_l(text.c_str(), nullptr, c_locale());
}

Cell read_numeral(std::string_view numeral, Type type, Quantisation quantisation) {
  const Form form = form_of(numeral);
  if (form == Form::complex && !is_complex(type)) {
    fail_in(numeral, "{} is complex, but {} isn't", in_quotes(numeral), facts(type).name);
  }
  const NumeralReader reader(numeral, type);
  if (is_inexact(type)) return reader.inexact();
  if (type == Type::u4x32 && form == Form::bits) return reader.wide_bits();
  const bool scaled = quantisation.scale != 1 || quantisation.zero_point != 0;
  return is_quantised(type) && scaled ? reader.quantised(quantisation) : reader.whole();
}

}  // namespace weft::detail::text
