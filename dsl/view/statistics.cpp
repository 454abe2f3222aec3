#include "dsl/view/statistics.hpp"
#include "dsl/core/numbers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>

namespace weft::detail {
namespace {

class Tally {
 public:
  explicit Tally(const Stored& values)
      : values_(values), type_(compute_type(values.storage->type)) {}

  Statistics statistics() && {
    result_.count = values_.shape.size();
    if (result_.count == 0) return result_;
    result_.least = result_.greatest = std::numeric_limits<double>::quiet_NaN();
    visit(0, values_.offset);
    for (int axis = 0; axis < values_.shape.rank(); ++axis) {
      if (values_.strides[axis] == 0) result_.nans *= values_.shape[axis];
    }
    const long double offset = sum_ / numbers_, variance = squares_ / numbers_ - offset * offset;
    result_.mean = static_cast<double>(origin_ + offset);
    result_.deviation = variance < 0 ? 0 : static_cast<double>(std::sqrt(variance));
    // A mask's infinities are no fault, and shouldn't be shown as a NaN.
    if (std::isinf(result_.least) || std::isinf(result_.greatest))
      result_.deviation = result_.least == result_.greatest ? 0 : HUGE_VAL;
    return result_;
  }

 private:
  void visit(std::size_t axis, std::int64_t place) {
    if (axis == values_.strides.size()) return add(values_.read(place));
    const std::int64_t stride = values_.strides[axis];
    const std::int64_t extent = stride == 0 ? 1 : values_.shape.axes()[axis].extent;
    for (std::int64_t i = 0; i < extent; ++i) visit(axis + 1, place + i * stride);
  }

  void add(const Cell& cell) {
    if (type_ == Type::u4x32) {
      for (const std::uint32_t word : cell.as<uint4x32>().words) add(word, word);
    } else if (is_complex(type_)) {
      const auto value = convert_cell(type_, Type::c64, cell).as<std::complex<double>>();
      add(value, std::isnan(value.real()) || std::isnan(value.imag()) ? NAN : std::abs(value));
    } else {
      const double value =
          type_ == Type::f32 ? cell.as<float>() : convert_cell(type_, Type::f64, cell).as<double>();
      add(value, value);
    }
  }

  void add(std::complex<double> value, double measure) {
    result_.all_zeros = result_.all_zeros && value == 0.0;
    result_.all_ones = result_.all_ones && value == 1.0;
    if (std::isnan(measure)) {
      ++result_.nans;
      return;
    }
    // Sums about the first value don't cancel when the deviation is small beside the mean.
    if (numbers_ == 0 && std::isfinite(measure)) origin_ = measure;
    ++numbers_;
    sum_ += measure - origin_;
    squares_ += (measure - origin_) * (measure - origin_);
    if (!(result_.least <= measure)) result_.least = measure;
    if (!(result_.greatest >= measure)) result_.greatest = measure;
  }

  const Stored& values_;
  Type type_;
  Statistics result_;
  long double numbers_ = 0, origin_ = 0, sum_ = 0, squares_ = 0;
};

std::string two_decimals(double value) {
  // From here on a double has no digits after the point to show.
  constexpr double largest_fixed = 1e15;
  const std::string text = format_real(
      value, std::abs(value) < largest_fixed ? Notation::fixed : Notation::scientific, 2);
  return text == "-0.00" ? "0.00" : text;
}

}  // namespace

Statistics statistics_of(const Stored& values) {
  // At once, where reading would fetch each element from a GPU.
  values.storage->on_host(Intent::read);
  return Tally(values).statistics();
}

std::string to_string(const Statistics& statistics) {
  if (statistics.count == 0) return "empty nans=0";
  if (statistics.all_zeros) return "zeros nans=0";
  if (statistics.all_ones) return "ones nans=0";
  return fmt::format("μ={} σ={} range=[{},{}] nans={}", two_decimals(statistics.mean),
                     two_decimals(statistics.deviation), two_decimals(statistics.least),
                     two_decimals(statistics.greatest), statistics.nans);
}

}  // namespace weft::detail
