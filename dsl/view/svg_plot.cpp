// A plot as an SVG document.
#include "dsl/core/fail.hpp"
#include "dsl/core/numbers.hpp"
#include "dsl/core/terminal.hpp"
#include "dsl/view/svg_paths.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace weft {

using namespace detail;

namespace {

// No font is at hand to measure, so text gets this many pixels a column.
constexpr int column_pixels = 8, title_column_pixels = 10, line_pixels = 20;
constexpr int least_pixels = 32, most_pixels = 8192;

std::string escaped(std::string_view text) {
  std::string result;
  for (const char character : text) {
    switch (character) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '"': result += "&quot;"; break;
      default: result += character;
    }
  }
  return result;
}

/// The origin is the top left corner inside the axes, and the view box grows around what is drawn.
class SvgPlot {
 public:
  SvgPlot(const PlotLayers& plot, const SvgOptions& options)
      : plot_(plot), area_{frame_of(plot), options.width, options.height} {
    if (plot.maps.size() == 1 && plot.maps.front().square_cells) fit_to(plot.maps.front());
    PlotFrame& frame = area_.frame;
    frame.x.choose_step(std::max(area_.width / 70, 3));
    frame.y.choose_step(std::max(area_.height / 40, 3));
    if (plot.maps.empty()) {
      if (frame.y.logarithmic) frame.y.round_out();
      frame.x.pad(0.02);
      frame.y.pad(0.04);
    }
    right_ = area_.width;
    bottom_ = area_.height;
    for (const HeatMap& map : plot.maps) body_ += map_paths(map, area_, !plot.series.empty());
    add_axes();
    for (std::size_t index = 0; index < plot.series.size(); ++index) {
      const Series& series = plot.series[index];
      add_path(series.joined ? line_path(series, area_) : points_path(series, area_), index);
    }
    add_legend();
    add_text(area_.width / 2.0, -14, plot.title, Anchor::middle, true);
  }

  std::string document() const {
    constexpr int border = 12;
    const int left = left_ - border, top = top_ - border;
    const int width = right_ + border - left, height = bottom_ + border - top;
    return fmt::format(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{2}\" height=\"{3}\" "
        "viewBox=\"{0} {1} {2} {3}\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">\n"
        "<rect x=\"{0}\" y=\"{1}\" width=\"{2}\" height=\"{3}\" fill=\"#fff\"/>\n{4}</svg>\n",
        left, top, width, height, body_);
  }

 private:
  enum class Anchor : std::uint8_t { start, middle, end };

  template <class... Arguments>
  void add(fmt::format_string<Arguments...> element, Arguments&&... arguments) {
    body_ += fmt::format(element, std::forward<Arguments>(arguments)...) + '\n';
  }

  void fit_to(const HeatMap& map) {
    double zoom = std::min(1.0 * area_.width / map.columns, 1.0 * area_.height / map.rows);
    if (zoom > 1) zoom = std::floor(zoom);
    area_.width = static_cast<int>(std::ceil(zoom * map.columns));
    area_.height = static_cast<int>(std::ceil(zoom * map.rows));
  }

  void add_text(double x, double y, std::string_view text, Anchor anchor, bool is_title = false) {
    if (text.empty()) return;
    constexpr const char* anchors[] = {"start", "middle", "end"};
    add(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}"{}>{}</text>)", x, y,
        anchors[static_cast<int>(anchor)], is_title ? R"( font-size="15")" : "", escaped(text));
    const int width = display_width(text) * (is_title ? title_column_pixels : column_pixels);
    const int start = static_cast<int>(x) - width * static_cast<int>(anchor) / 2;
    left_ = std::min(left_, start);
    right_ = std::max(right_, start + width);
    top_ = std::min(top_, static_cast<int>(y) - 14);
    bottom_ = std::max(bottom_, static_cast<int>(y) + 4);
  }

  void add_axes() {
    const int width = area_.width, height = area_.height;
    std::string grid, marks;
    double free_from = -HUGE_VAL;
    for (const Tick& tick : area_.frame.x.ticks()) {
      const double x = tick.fraction * width;
      const double reach = display_width(tick.label) * column_pixels / 2.0;
      grid += fmt::format("M{:.1f} 0V{}", x, height);
      marks += fmt::format("M{:.1f} {}v4", x, height);
      if (x - reach < free_from) continue;
      add_text(x, height + 18, tick.label, Anchor::middle);
      free_from = x + reach + 4;
    }
    for (const Tick& tick : area_.frame.y.ticks()) {
      const double y = (1 - tick.fraction) * height;
      grid += fmt::format("M0 {:.1f}H{}", y, width);
      marks += fmt::format("M0 {:.1f}h-4", y);
      add_text(-8, y + 4, tick.label, Anchor::end);
    }
    if (plot_.maps.empty()) add(R"(<path d="{}" fill="none" stroke="#e6e6e6"/>)", grid);
    add(R"(<path d="M0 0H{}V{}H0z{}" fill="none" stroke="#555"/>)", width, height, marks);
    add_text(width / 2.0, height + 38, plot_.options.x_label, Anchor::middle);
    if (const std::string& label = plot_.options.y_label; !label.empty()) {
      add(R"svg(<text transform="translate({} {}) rotate(-90)" text-anchor="middle">{}</text>)svg",
          left_ - 8, height / 2, escaped(label));
      left_ -= line_pixels;
      top_ = std::min(top_, (height - display_width(label) * column_pixels) / 2);
      bottom_ = std::max(bottom_, (height + display_width(label) * column_pixels) / 2);
    }
  }

  void add_path(const std::string& path, std::size_t index) {
    if (path.empty()) return;
    const auto stroke = [&](Colour colour, double width) {
      add(R"(<path d="{}" fill="none" stroke="#{:06x}" stroke-width="{}" )"
          R"(stroke-linecap="round" stroke-linejoin="round"/>)",
          path, colour, width);
    };
    const Series& series = plot_.series[index];
    const double width = series.joined ? 1.5 : (series.xs.size() > 2000 ? 3 : 6);
    if (!plot_.maps.empty()) stroke(0xffffff, width + 2);
    stroke(series_colour(index), width);
  }

  void add_legend() {
    const int x = area_.width + 16;
    int y = 0;
    for (std::size_t index = 0; index < plot_.series.size(); ++index) {
      const std::string name = legend_text(plot_.series[index], area_.frame);
      if (name.empty()) continue;
      add_path(plot_.series[index].joined ? fmt::format("M{} {}h16", x, y + 8)
                                          : fmt::format("M{} {}h.01", x + 8, y + 8),
               index);
      add_text(x + 24, y + 12, name, Anchor::start);
      y += line_pixels;
    }
    for (const HeatMap& map : plot_.maps) {
      constexpr int bands = 40, band_pixels = 3, height = bands * band_pixels;
      if (y > 0) y += line_pixels / 2;
      for (int band = 0; band < bands; ++band) {
        add(R"(<path d="M{} {}h16V{}h-16z" fill="#{:06x}"/>)", x, y + band * band_pixels,
            y + height,
            map_colour(map.options.palette, 1 - band / (bands - 1.0), !plot_.series.empty()));
      }
      add(R"(<path d="M{} {}h16v{}h-16z" fill="none" stroke="#555"/>)", x, y, height);
      const auto [first, last] = *map.options.range;
      add_text(x + 24, y + 9, format_real(last, Notation::general, 4), Anchor::start);
      add_text(x + 24, y + height, format_real(first, Notation::general, 4), Anchor::start);
      y += height;
    }
  }

  const PlotLayers& plot_;
  SvgArea area_;
  int left_ = 0, top_ = 0, right_ = 0, bottom_ = 0;
  std::string body_;
};

}  // namespace

std::string to_svg(const Plot& plot, const SvgOptions& options) {
  if (std::min(options.width, options.height) < least_pixels ||
      std::max(options.width, options.height) > most_pixels) {
    fail("an SVG plot's width and height must be from {} to {}, not {} and {}", least_pixels,
         most_pixels, options.width, options.height);
  }
  return SvgPlot(layers_of(plot), options).document();
}

}  // namespace weft
