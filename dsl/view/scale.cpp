// The span of a plot's axes, and their ticks.
#include "dsl/view/scale.hpp"
#include "dsl/core/numbers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace weft::detail {
namespace {

// In steps: a tick that rounding puts this near an end is on it.
constexpr double slack = 1e-3;

double saturated(double value) {
  constexpr double largest = std::numeric_limits<double>::max();
  return std::clamp(value, -largest, largest);
}

int exponent_of(double value) { return static_cast<int>(std::floor(std::log10(value) + 1e-9)); }

/// The least of 1, 2 and 5 times a power of ten that reaches `least`.
double round_step(double least) {
  const double power = std::pow(10.0, exponent_of(least));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least * (1 - 1e-9)) return saturated(factor * power);
  }
  return saturated(10 * power);
}

std::vector<double> multiples_between(double low, double high, double step) {
  std::vector<double> multiples;
  const auto last = std::llround(std::floor(high / step + slack));
  for (auto i = std::llround(std::ceil(low / step - slack)); i <= last; ++i) {
    multiples.push_back(saturated(static_cast<double>(i) * step));
  }
  return multiples;
}

/// With just the digits that tell it from its neighbours.
std::string tick_label(double value, double step, double largest) {
  const int last_digit = exponent_of(step);
  if (largest < 1e7 && largest >= 1e-3) {
    return format_real(value, Notation::fixed, std::max(-last_digit, 0));
  }
  if (value == 0) return "0";
  return format_real(value, Notation::scientific, exponent_of(std::abs(value)) - last_digit);
}

Scale empty_scale(bool logarithmic) {
  return {.low = HUGE_VAL, .high = -HUGE_VAL, .logarithmic = logarithmic, .whole = !logarithmic};
}

void include(Scale& scale, double value) {
  if (scale.logarithmic) value = std::log10(value);
  if (!std::isfinite(value)) return;
  scale.low = std::min(scale.low, value);
  scale.high = std::max(scale.high, value);
  scale.whole = scale.whole && value == std::trunc(value);
}

void include(Scale& scale, Interval centres, std::int64_t count) {
  const bool indexed = centres.first == 0 && centres.last == static_cast<double>(count - 1);
  const bool whole = scale.whole && indexed;
  const Interval edges = edges_of(centres, count);
  include(scale, edges.first);
  include(scale, edges.last);
  scale.whole = whole;
}

/// Gives room to an axis with no values, or with values too close for ticks between them.
void open_up(Scale& scale) {
  if (scale.low > scale.high) {
    scale.low = 0;
    scale.high = 1;
  }
  const double size =
      std::max({std::abs(scale.low), std::abs(scale.high), scale.logarithmic * 1.0});
  if (scale.high - scale.low > std::max(size * 1e-11, 1e-300)) return;
  const double margin = scale.logarithmic || size < 1e-290 ? 1 : size / 10;
  const double room = scale.whole ? std::max(margin, 1.0) : margin;
  scale.low = saturated(scale.low - room);
  scale.high = saturated(scale.high + room);
}

}  // namespace

double fraction_of(double value, Interval interval) {
  return (value / 2 - interval.first / 2) / (interval.last / 2 - interval.first / 2);
}

double Scale::fraction(double value) const {
  return fraction_of(logarithmic ? std::log10(value) : value,
                     reversed ? Interval{high, low} : Interval{low, high});
}

void Scale::choose_step(int most) {
  step = round_step(saturated(high / most - low / most));
  if (whole || (logarithmic && high - low >= 1)) step = std::max(step, 1.0);
}

int Scale::round_out() {
  const double first = std::floor(low / step + slack), last = std::ceil(high / step - slack);
  low = std::min(low, saturated(first * step));
  high = std::max(high, saturated(last * step));
  return static_cast<int>(last - first);
}

void Scale::pad(double share) {
  const double margin = high * share - low * share;
  low = saturated(low - margin);
  high = saturated(high + margin);
}

std::vector<Tick> Scale::ticks() const {
  std::vector<Tick> ticks;
  if (logarithmic && step >= 1) {
    for (const double exponent : multiples_between(low, high, step)) {
      const std::string label = std::abs(exponent) <= 4
                                    ? format_real(std::pow(10, exponent), Notation::general, 6)
                                    : fmt::format("1e{:+03}", std::lround(exponent));
      ticks.push_back({fraction_of(exponent, {low, high}), label});
    }
    return ticks;
  }
  // Within a decade, round values read better than round exponents.
  const double first = logarithmic ? std::max(std::pow(10, low), 1e-305) : low;
  const double last = logarithmic ? saturated(std::pow(10, high)) : high;
  if (last <= first) return ticks;
  const double spacing = logarithmic ? round_step((last - first) * (step / (high - low))) : step;
  for (const double value : multiples_between(first, last, spacing)) {
    ticks.push_back({fraction(value), tick_label(value, spacing, std::max(-first, last))});
  }
  return ticks;
}

Interval edges_of(Interval centres, std::int64_t count) {
  const double half_cell =
      count > 1 ? (centres.last / 2 - centres.first / 2) / static_cast<double>(count - 1)
                : (centres.first == centres.last ? 0.5 : 0);
  return {saturated(centres.first - half_cell), saturated(centres.last + half_cell)};
}

PlotFrame frame_of(const PlotLayers& plot) {
  PlotFrame frame{empty_scale(false), empty_scale(plot.options.log_y)};
  for (const HeatMap& map : plot.maps) {
    include(frame.x, *map.options.x, map.columns);
    include(frame.y, *map.options.y, map.rows);
  }
  frame.y.reversed = !plot.maps.empty() && plot.maps.front().first_row_on_top;
  for (const Series& series : plot.series) {
    for (const double x : series.xs) include(frame.x, x);
    for (const double y : series.ys) include(frame.y, y);
  }
  open_up(frame.x);
  open_up(frame.y);
  return frame;
}

std::string legend_text(const Series& series, const PlotFrame& frame) {
  std::int64_t not_finite = 0, not_positive = 0;
  for (std::size_t i = 0; i < series.xs.size(); ++i) {
    const bool finite = std::isfinite(series.xs[i]) && std::isfinite(series.ys[i]);
    not_finite += !finite;
    not_positive += finite && frame.y.logarithmic && series.ys[i] <= 0;
  }
  std::string text = series.name;
  const auto remark = [&](std::string_view words) {
    text += fmt::format("{}({})", text.empty() ? "" : " ", words);
  };
  if (series.xs.empty()) remark("empty");
  if (not_finite > 0) remark(format_count(not_finite) + " not finite");
  if (not_positive > 0) remark(format_count(not_positive) + " not positive");
  return text;
}

}  // namespace weft::detail
