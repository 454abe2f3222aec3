// The README's chart.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "workloads.hpp"

namespace bench {
namespace {

constexpr int left = 110, title_room = 34, pitch = 20, room = 440, foot_room = 24;

/// Draws from `y` down, and moves that on.
std::string draw(const Panel& panel, double unit, int& y) {
  std::string svg = fmt::format(R"(<text x="{}" y="{}" font-size="14">{}</text>
)",
                                left, y + 20, panel.title);
  const int top = y += title_room;
  for (const Bar& bar : panel.bars) {
    svg += fmt::format(R"(<text x="{}" y="{}" text-anchor="end">{}</text>
<rect x="{}" y="{}" width="{:.1f}" height="14" fill="{}"/>
<text x="{:.1f}" y="{}">{:.2f}×</text>
)",
                       left - 8, y + 11, bar.name, left, y, bar.ratio * unit,
                       bar.ratio < 1 ? "#d9822b" : "#4c8bc9",
                       left + std::max(bar.ratio, 1.0) * unit + 6, y + 11, bar.ratio);
    y += pitch;
  }
  const int bottom = std::exchange(y, y + foot_room);
  return svg + fmt::format(R"(<path d="M{0:.1f} {1}V{2}" stroke="black" stroke-dasharray="3"/>
<text x="{0:.1f}" y="{3}" text-anchor="middle">as fast</text>
)",
                           left + unit, top - 4, bottom, bottom + 14);
}

}  // namespace

double geometric_mean(const std::vector<Bar>& bars) {
  double logarithms = 0;
  for (const Bar& bar : bars) logarithms += std::log(bar.ratio);
  return std::exp(logarithms / static_cast<double>(bars.size()));
}

std::string bar_chart(const std::vector<Panel>& panels) {
  double longest = 2;
  for (const Panel& panel : panels) {
    for (const Bar& bar : panel.bars) longest = std::max(longest, bar.ratio);
  }
  int height = 0;
  std::string drawn;
  for (const Panel& panel : panels) drawn += draw(panel, room / longest, height);
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="white"/>
{}</svg>
)",
      left + room + 55, height, drawn);
}

}  // namespace bench
