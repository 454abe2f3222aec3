// Palettes, and the resampling of a heat map.
#include "dsl/view/shading.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

namespace weft::detail {
namespace {

constexpr Colour white = 0xffffff;
// Mid-tones, which show on dark and on light backgrounds.
constexpr std::array<Colour, 8> series_colours{0x2a7fd4, 0xe8701a, 0x2a9d55, 0xd43d51,
                                               0x9463cf, 0x14a3ad, 0xa88a12, 0x808080};
constexpr std::array<Colour, 5> heat_stops{0x35104f, 0x3a548c, 0x22908c, 0x66c75e, 0xfae630};
constexpr std::array<Colour, 2> grey_stops{0x000000, white};
constexpr std::array<Colour, 3> diverging_stops{series_colours[0], white, series_colours[1]};

Colour blend(Colour from, Colour to, double share) {
  Colour result = 0;
  for (const unsigned shift : {0U, 8U, 16U}) {
    const double channel = std::lerp(from >> shift & 0xffU, to >> shift & 0xffU, share);
    result |= static_cast<Colour>(std::lround(channel)) << shift;
  }
  return result;
}

struct Cells {
  std::int64_t begin = 0, end = 0;
};

/// For each pixel along an axis, the cells whose centres it holds, or else the one that it is in.
std::vector<Cells> cells_by_pixel(Interval centres, std::int64_t count, const Scale& scale,
                                  int pixels) {
  const Interval edges = edges_of(centres, count);
  const Interval covered{scale.fraction(edges.first) * pixels, scale.fraction(edges.last) * pixels};
  const auto cells = static_cast<double>(count);
  const auto cell = [&](double place) { return std::llround(std::clamp(place, 0.0, cells)); };
  std::vector<Cells> result(pixels);
  for (int pixel = 0; pixel < pixels; ++pixel) {
    const double a = fraction_of(pixel, covered) * cells;
    const double b = fraction_of(pixel + 1, covered) * cells;
    const double middle = (a + b) / 2;
    if (!std::isfinite(middle)) continue;
    result[pixel] = std::abs(b - a) > 1
                        ? Cells{cell(std::min(a, b)), cell(std::max(a, b))}
                        : Cells{cell(std::floor(middle)), cell(std::floor(middle) + 1)};
  }
  return result;
}

double level_of(double value, Interval range) {
  if (std::isnan(value)) return value;
  if (range.first / 2 == range.last / 2) {
    return value == range.first ? 0.5 : static_cast<double>(value > range.first);
  }
  return std::clamp(fraction_of(value, range), 0.0, 1.0);
}

double mean_level(const HeatMap& map, Cells rows, Cells columns) {
  double sum = 0, count = 0;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    for (std::int64_t column = columns.begin; column < columns.end; ++column) {
      const double level = level_of(map.values[row * map.columns + column], *map.options.range);
      if (std::isnan(level)) continue;
      sum += level;
      ++count;
    }
  }
  return count > 0 ? sum / count : NAN;
}

}  // namespace

Colour series_colour(std::size_t index) { return series_colours[index % series_colours.size()]; }

Colour map_colour(Palette palette, double level, bool under_series) {
  std::span<const Colour> stops = heat_stops;
  if (palette == Palette::grey) stops = grey_stops;
  if (palette == Palette::diverging) stops = diverging_stops;
  const double place = level * static_cast<double>(stops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(place), stops.size() - 2);
  const Colour colour = blend(stops[below], stops[below + 1], place - static_cast<double>(below));
  return under_series ? blend(colour, white, 0.55) : colour;
}

std::vector<double> rasterise(const HeatMap& map, const PlotFrame& frame, int width, int height) {
  const auto columns = cells_by_pixel(*map.options.x, map.columns, frame.x, width);
  auto rows = cells_by_pixel(*map.options.y, map.rows, frame.y, height);
  std::ranges::reverse(rows);
  std::vector<double> levels;
  for (const Cells row : rows) {
    for (const Cells column : columns) levels.push_back(mean_level(map, row, column));
  }
  return levels;
}

}  // namespace weft::detail
