// A plot for the terminal: its size, axes and legend around a canvas.
#include "dsl/core/fail.hpp"
#include "dsl/core/numbers.hpp"
#include "dsl/core/terminal.hpp"
#include "dsl/view/canvas.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

namespace weft {

using namespace detail;

namespace {

constexpr std::array markers{"●", "×", "○", "+", "▲", "□", "◆", "*"};
constexpr int least_columns = 8, least_rows = 4, most_characters = 2000;
// How far the last label of the x axis may reach past the canvas.
constexpr int overhang = 3;

/// The most that fits in `room` and gives each of `cells` the same share.
int evenly(int room, std::int64_t cells) { return cells > room ? room : room / cells * cells; }

class TextPlot {
 public:
  TextPlot(const PlotLayers& plot, const TextPlotOptions& options)
      : plot_(plot),
        frame_(frame_of(plot)),
        columns_(options.columns),
        rows_(options.rows),
        colour_(options.colour) {
    if (plot.maps.size() == 1) fit_to(plot.maps.front());
    frame_.x.choose_step(std::max(columns_ / 8, 3));
    frame_.y.choose_step(std::clamp(rows_ * 2 / 5, 2, 10));
    if (plot.maps.empty()) centre_ticks_on_rows();
    y_labels_.resize(rows_);
    for (const Tick& tick : frame_.y.ticks()) {
      y_labels_[cell_at(1 - tick.fraction, rows_)] = tick.label;
      margin_ = std::max(margin_, display_width(tick.label) + 1);
    }
  }

  /// The columns left of the canvas.
  int gutter() const { return margin_ + 1; }

  std::string text() const {
    std::string text = centred(plot_.title);
    if (!plot_.options.y_label.empty()) text += plot_.options.y_label + '\n';
    const Canvas canvas = drawn();
    for (int row = 0; row < rows_; ++row) {
      text += right_aligned(y_labels_[row], margin_ - 1) + (y_labels_[row].empty() ? " │" : " ┤");
      text += canvas.row_text(row, colour_);
      text.erase(text.find_last_not_of(' ') + 1);
      text += '\n';
    }
    return text + x_axis() + centred(plot_.options.x_label) + legend();
  }

 private:
  void fit_to(const HeatMap& map) {
    if (!map.square_cells) {
      columns_ = evenly(columns_, map.columns);
      rows_ = evenly(rows_, map.rows);
      return;
    }
    // A character is two square pixels high.
    double zoom = std::min(1.0 * columns_ / map.columns, 2.0 * rows_ / map.rows);
    if (zoom > 1) zoom = std::floor(zoom);
    columns_ = static_cast<int>(std::max(std::lround(zoom * map.columns), 1L));
    rows_ = static_cast<int>(std::max(std::lround(zoom * map.rows / 2), 1L));
  }

  /// Gives up a few rows, so that the ticks are evenly spaced.
  void centre_ticks_on_rows() {
    rows_ = evenly(rows_ - 1, frame_.y.round_out()) + 1;
    frame_.y.pad(0.5 / (rows_ - 1));
  }

  /// Dots are finer, but a few are hard to see, and they can't tell layers apart.
  bool has_marker(const Series& series) const {
    if (series.joined) return !colour_ && plot_.series.size() > 1;
    return series.xs.size() <= 200 || plot_.series.size() + plot_.maps.size() > 1;
  }

  Canvas drawn() const {
    Canvas canvas(columns_, rows_);
    for (const HeatMap& map : plot_.maps) {
      canvas.shade(rasterise(map, frame_, columns_, 2 * rows_), map.options.palette,
                   !plot_.series.empty());
    }
    for (std::size_t index = 0; index < plot_.series.size(); ++index) draw(canvas, index);
    return canvas;
  }

  void draw(Canvas& canvas, std::size_t index) const {
    const Series& series = plot_.series[index];
    const Colour colour = series_colour(index);
    Point previous;
    bool pen_down = false;
    // A line's markers are staggered, so that those of lines that coincide all show.
    int marked_stretch = -1;
    const int stagger = static_cast<int>(index * 3 % 10);
    for (std::size_t i = 0; i < series.xs.size(); ++i) {
      const Point point{frame_.x.fraction(series.xs[i]), frame_.y.fraction(series.ys[i])};
      if (!std::isfinite(point.x + point.y)) {
        pen_down = false;
        continue;
      }
      canvas.segment(pen_down ? previous : point, point, colour);
      const int stretch = (cell_at(point.x, columns_) + stagger) / 10;
      if (has_marker(series) && (!series.joined || stretch != marked_stretch)) {
        canvas.mark(point, markers[index % markers.size()], colour);
      }
      marked_stretch = stretch;
      previous = point;
      pen_down = series.joined;
    }
  }

  std::string x_axis() const {
    std::string rule = copies(" ", margin_) + "└", labels;
    int ruled = 0;
    for (const Tick& tick : frame_.x.ticks()) {
      const int column = cell_at(tick.fraction, columns_), width = display_width(tick.label);
      const int start = gutter() + std::min(column - width / 2, columns_ + overhang - width);
      const int gap = start - static_cast<int>(labels.size());
      if (column < ruled || (gap < 1 && !labels.empty())) continue;
      rule += copies("─", column - ruled) + "┬";
      ruled = column + 1;
      labels += copies(" ", gap) + tick.label;
    }
    return rule + copies("─", columns_ - ruled) + '\n' + labels + '\n';
  }

  std::string centred(const std::string& text) const {
    if (text.empty()) return {};
    return copies(" ", gutter() + (columns_ - display_width(text)) / 2) + text + '\n';
  }

  std::string key_of(const HeatMap& map) const {
    constexpr int length = 10;
    std::vector<double> levels(2 * length);
    for (int i = 0; i < 2 * length; ++i) levels[i] = i % length / (length - 1.0);
    Canvas ramp(length, 1);
    ramp.shade(levels, map.options.palette, !plot_.series.empty());
    return fmt::format("{} {} {}", format_real(map.options.range->first, Notation::general, 4),
                       ramp.row_text(0, colour_),
                       format_real(map.options.range->last, Notation::general, 4));
  }

  std::string legend() const {
    std::string text;
    int used = 0;
    for (std::size_t index = 0; index < plot_.series.size(); ++index) {
      const Series& series = plot_.series[index];
      const std::string name = legend_text(series, frame_);
      if (name.empty()) continue;
      std::string sample =
          has_marker(series) ? markers[index % markers.size()] : (series.joined ? "⠒" : "⠂");
      if (series.joined) sample = fmt::format("⠒{}⠒", sample);
      const int width = display_width(sample) + 1 + display_width(name);
      if (used > 0 && used + width > columns_) {
        text += '\n';
        used = 0;
      }
      text += copies(" ", used == 0 ? gutter() : 3);
      text += fmt::format("{} {}", colour_ ? inked(sample, series_colour(index)) : sample, name);
      used += width + 3;
    }
    if (used > 0) text += '\n';
    for (const HeatMap& map : plot_.maps) text += copies(" ", gutter()) + key_of(map) + '\n';
    return text;
  }

  const PlotLayers& plot_;
  PlotFrame frame_;
  int columns_, rows_, margin_ = 1;
  bool colour_;
  std::vector<std::string> y_labels_;
};

}  // namespace

std::string to_string(const Plot& plot, const TextPlotOptions& options) {
  if (options.columns < least_columns || options.rows < least_rows ||
      std::max(options.columns, options.rows) > most_characters) {
    fail("a plot takes {0} to {2} columns and {1} to {2} rows, not {3} and {4}", least_columns,
         least_rows, most_characters, options.columns, options.rows);
  }
  return TextPlot(layers_of(plot), options).text();
}

void print(const Plot& plot, std::ostream& stream) {
  TextPlotOptions options;
  if (const std::optional<int> window = terminal_columns(stream)) {
    const char* no_colour = std::getenv("NO_COLOR");
    options.colour = no_colour == nullptr || *no_colour == '\0';
    const int room = *window - TextPlot(layers_of(plot), options).gutter() - overhang;
    options.columns = std::clamp(room, least_columns, options.columns);
  }
  write_text(stream, to_string(plot, options));
}

void print(const Plot& plot) { print(plot, standard_output()); }

}  // namespace weft
