// The README's chart.
#include <fmt/format.h>

#include <algorithm>

#include "workloads.hpp"

namespace bench {

std::string bar_chart(const std::vector<Bar>& bars) {
  constexpr int left = 110, top = 34, pitch = 20, room = 440;
  double longest = 2;
  for (const Bar& bar : bars) longest = std::max(longest, bar.ratio);
  const double unit = room / longest;
  const auto bottom = top + pitch * std::ssize(bars);
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="white"/>
<text x="{}" y="20" font-size="14">Weft's speed over the faster of PyTorch and JAX</text>
)",
      left + room + 55, bottom + 24, left);
  std::int64_t y = top;
  for (const Bar& bar : bars) {
    svg += fmt::format(R"(<text x="{}" y="{}" text-anchor="end">{}</text>
<rect x="{}" y="{}" width="{:.1f}" height="14" fill="{}"/>
<text x="{:.1f}" y="{}">{:.2f}×</text>
)",
                       left - 8, y + 11, bar.name, left, y, bar.ratio * unit,
                       bar.ratio < 1 ? "#d9822b" : "#4c8bc9",
                       left + std::max(bar.ratio, 1.0) * unit + 6, y + 11, bar.ratio);
    y += pitch;
  }
  return svg + fmt::format(R"(<path d="M{0:.1f} {1}V{2}" stroke="black" stroke-dasharray="3"/>
<text x="{0:.1f}" y="{3}" text-anchor="middle">as fast</text>
</svg>
)",
                           left + unit, top - 4, bottom, bottom + 14);
}

}  // namespace bench
