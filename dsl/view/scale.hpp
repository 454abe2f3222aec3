// A plot's axes: the values that they span, and their round ticks.
#pragma once
#include <weft/view/plot.hpp>

#include <string>
#include <vector>

namespace weft::detail {

struct Tick {
  double fraction = 0;
  std::string label;
};

/// Where `value` lies, as 0 at `first` and 1 at `last`. It can't overflow between them.
double fraction_of(double value, Interval interval);

struct Scale {
  /// Finite and apart. On a logarithmic scale they are exponents of ten.
  double low = 0, high = 1;
  bool logarithmic = false;
  /// It counts things, so no tick falls between whole numbers.
  bool whole = false;
  /// `low` is at the top.
  bool reversed = false;
  /// The distance between ticks, once chosen.
  double step = 1;

  /// From the left or the bottom. Not finite if the value can't be shown.
  double fraction(double value) const;
  /// Picks a step of 1, 2 or 5 times a power of ten that gives no more than `most` intervals.
  void choose_step(int most);
  /// Moves the ends out to ticks, and returns the number of intervals between them.
  int round_out();
  /// Adds this share of the span at each end.
  void pad(double share);
  std::vector<Tick> ticks() const;
};

struct PlotFrame {
  Scale x, y;
};

/// Just wide enough for every layer.
PlotFrame frame_of(const PlotLayers& plot);
/// The outer edges of `count` cells with these first and last centres.
Interval edges_of(Interval centres, std::int64_t count);
/// The name, and how many points can't be shown.
std::string legend_text(const Series& series, const PlotFrame& frame);

}  // namespace weft::detail
