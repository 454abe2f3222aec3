// Thinning series and heat maps into SVG paths.
#include "dsl/view/svg_paths.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

namespace weft::detail {
namespace {

struct Pixel {
  double x = 0, y = 0;
};

std::optional<Pixel> pixel_of(const Series& series, std::size_t index, const SvgArea& area) {
  const Pixel pixel{area.frame.x.fraction(series.xs[index]) * area.width,
                    (1 - area.frame.y.fraction(series.ys[index])) * area.height};
  return std::isfinite(pixel.x + pixel.y) ? std::optional(pixel) : std::nullopt;
}

/// Consecutive points in one column of pixels look the same as their ends and extremes alone.
struct ColumnRun {
  std::size_t first, top, bottom, last;
};

ColumnRun run_from(const Series& series, std::size_t first, const SvgArea& area) {
  const double column = std::floor(pixel_of(series, first, area)->x);
  ColumnRun run{first, first, first, first};
  for (std::size_t i = first + 1; i < series.xs.size(); ++i) {
    const std::optional<Pixel> pixel = pixel_of(series, i, area);
    if (!pixel || std::floor(pixel->x) != column) break;
    if (series.ys[i] > series.ys[run.top]) run.top = i;
    if (series.ys[i] < series.ys[run.bottom]) run.bottom = i;
    run.last = i;
  }
  return run;
}

}  // namespace

std::string line_path(const Series& series, const SvgArea& area) {
  std::string path;
  bool pen_down = false;
  for (std::size_t i = 0; i < series.xs.size(); ++i) {
    if (!pixel_of(series, i, area)) {
      pen_down = false;
      continue;
    }
    const ColumnRun run = run_from(series, i, area);
    std::array kept{run.first, std::min(run.top, run.bottom), std::max(run.top, run.bottom),
                    run.last};
    for (const std::size_t index : std::span(kept.begin(), std::unique(kept.begin(), kept.end()))) {
      const auto [x, y] = *pixel_of(series, index, area);
      path +=
          pen_down ? fmt::format("L{:.1f} {:.1f}", x, y) : fmt::format("M{:.1f} {:.1f}h.01", x, y);
      pen_down = true;
    }
    i = run.last;
  }
  return path;
}

std::string points_path(const Series& series, const SvgArea& area) {
  // A dot is at least 3 pixels wide, so one in each square of 2 hides the others.
  const int across = area.width / 2 + 1, down = area.height / 2 + 1;
  std::vector<bool> taken(static_cast<std::size_t>(across) * down);
  std::string path;
  for (std::size_t i = 0; i < series.xs.size(); ++i) {
    const std::optional<Pixel> pixel = pixel_of(series, i, area);
    if (!pixel) continue;
    const int square = static_cast<int>(pixel->y / 2) * across + static_cast<int>(pixel->x / 2);
    if (taken[square]) continue;
    taken[square] = true;
    path += fmt::format("M{:.1f} {:.1f}h.01", pixel->x, pixel->y);
  }
  return path;
}

std::string map_paths(const HeatMap& map, const SvgArea& area, bool under_series) {
  constexpr int top_shade = 255;
  const std::vector<double> levels = rasterise(map, area.frame, area.width, area.height);
  std::vector<int> shades(levels.size());
  std::ranges::transform(levels, shades.begin(), [](double level) {
    return std::isnan(level) ? -1 : static_cast<int>(std::lround(level * top_shade));
  });
  const auto row = [&](int y) { return std::span(shades).subspan(y * area.width, area.width); };

  // Equal rows merge, and then equal pixels in a row, which leaves at most a rectangle a cell.
  std::array<std::string, top_shade + 1> paths;
  for (int y = 0, below = 0; y < area.height; y = below) {
    while (below < area.height && std::ranges::equal(row(below), row(y))) ++below;
    for (int x = 0, after = 0; x < area.width; x = after) {
      const int shade = row(y)[x];
      while (after < area.width && row(y)[after] == shade) ++after;
      if (shade >= 0) paths[shade] += fmt::format("M{0} {1}H{2}V{3}H{0}z", x, y, after, below);
    }
  }
  std::string elements = "<g shape-rendering=\"crispEdges\">\n";
  for (int shade = 0; shade <= top_shade; ++shade) {
    if (paths[shade].empty()) continue;
    elements += fmt::format("<path d=\"{}\" fill=\"#{:06x}\"/>\n", paths[shade],
                            map_colour(map.options.palette, 1.0 * shade / top_shade, under_series));
  }
  return elements + "</g>\n";
}

}  // namespace weft::detail
