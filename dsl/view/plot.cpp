// Checking and keeping a plot's layers.
#include <weft/view/plot.hpp>
#include "dsl/core/terminal.hpp"
#include "dsl/graph/node.hpp"
#include "dsl/view/scale.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace weft {

using namespace detail;

namespace {

Interval finite_range(const std::vector<double>& values) {
  Interval range{HUGE_VAL, -HUGE_VAL};
  for (const double value : values) {
    if (std::isfinite(value)) range = {std::min(range.first, value), std::max(range.last, value)};
  }
  return range.first <= range.last ? range : Interval{};
}

void check(std::string_view name, const std::optional<Interval>& interval, bool may_be_a_point) {
  if (!interval) return;
  const auto [first, last] = *interval;
  if (!std::isfinite(first) || !std::isfinite(last) || (first == last && !may_be_a_point)) {
    fail("heat map: {} needs two different finite ends, not {} and {}", name, first, last);
  }
}

HeatMap checked_map(PlotValues matrix, HeatMapOptions options, const PlotOptions& plot) {
  if (matrix.shape.rank() != 2) fail("a heat map needs two axes, not shape {}", matrix.shape);
  if (plot.log_y) fail("a heat map can't go on a plot with log_y");
  const std::int64_t rows = matrix.shape[0], columns = matrix.shape[1];
  check("x", options.x, columns <= 1);
  check("y", options.y, rows <= 1);
  check("range", options.range, false);

  const bool first_row_on_top = !options.y;
  if (!options.x) options.x = Interval{0, static_cast<double>(columns - 1)};
  if (!options.y) options.y = Interval{0, static_cast<double>(rows - 1)};
  if (!options.range) options.range = finite_range(matrix.values);
  return {std::move(matrix.values), rows, columns, options, first_row_on_top};
}

}  // namespace

detail::PlotValues::PlotValues(const Wrap& array) : shape(node_in(array.node).value.shape) {
  const Stored& stored = node_in(array.node).value;
  const Type type = stored.storage->type;
  if (is_complex(type) || type == Type::u4x32) {
    fail("a plot needs real numbers, not {}", facts(type).name);
  }
  const Stored packed = are_packed(shape, stored.strides) ? stored : packed_copy(stored);
  values.resize(shape.size());
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    const Cell cell = packed.read(packed.offset + i);
    values[i] = convert_cell(compute_type(type), Type::f64, cell).as<double>();
  }
}

const PlotLayers& detail::layers_of(const Plot& plot) { return plot.layers_; }

Plot::Plot(std::string_view title, const PlotOptions& options) {
  layers_.title = printable(title);
  layers_.options = {printable(options.x_label), printable(options.y_label), options.log_y};
}

Plot& Plot::add_series(std::string_view name, PlotValues xs, PlotValues ys, bool joined) {
  for (const Shape& shape : {xs.shape, ys.shape}) {
    const auto is_long = [](const Axis& axis) { return axis.extent != 1; };
    if (std::ranges::count_if(shape.axes(), is_long) > 1)
      fail("series \"{}\" needs values along one axis, not shape {}", name, shape);
  }
  if (xs.values.size() != ys.values.size()) {
    fail("series \"{}\" has {} xs but {} ys", name, xs.values.size(), ys.values.size());
  }
  layers_.series.push_back({printable(name), std::move(xs.values), std::move(ys.values), joined});
  return *this;
}

Plot& Plot::line(std::string_view name, PlotValues ys) {
  std::vector<double> xs(ys.values.size());
  std::iota(xs.begin(), xs.end(), 0.0);
  return add_series(name, xs, std::move(ys), true);
}

Plot& Plot::line(std::string_view name, PlotValues xs, PlotValues ys) {
  return add_series(name, std::move(xs), std::move(ys), true);
}

Plot& Plot::scatter(std::string_view name, PlotValues xs, PlotValues ys) {
  return add_series(name, std::move(xs), std::move(ys), false);
}

Plot& Plot::scatter(std::string_view name, const PlotValues& points) {
  if (points.shape.rank() != 2 || points.shape[1] != 2) {
    fail("series \"{}\" needs points of shape n,2, not {}", name, points.shape);
  }
  std::vector<double> xs, ys;
  for (std::size_t i = 0; i < points.values.size(); i += 2) {
    xs.push_back(points.values[i]);
    ys.push_back(points.values[i + 1]);
  }
  return add_series(name, xs, ys, false);
}

Plot& Plot::heat_map(PlotValues matrix, const HeatMapOptions& options) {
  HeatMap map = checked_map(std::move(matrix), options, layers_.options);
  if (!map.values.empty()) layers_.maps.push_back(std::move(map));
  return *this;
}

Plot& Plot::image(PlotValues pixels, std::optional<Interval> range) {
  const std::size_t before = layers_.maps.size();
  heat_map(std::move(pixels), {.range = range, .palette = Palette::grey});
  if (layers_.maps.size() > before) layers_.maps.back().square_cells = true;
  return *this;
}

}  // namespace weft
