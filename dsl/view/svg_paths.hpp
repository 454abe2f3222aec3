// A plot's layers as SVG paths, with no more detail than the picture can show.
#pragma once
#include "dsl/view/shading.hpp"

#include <string>

namespace weft::detail {

/// The inside of the axes, in pixels from its top left corner.
struct SvgArea {
  PlotFrame frame;
  int width = 0, height = 0;
};

// These two give path data, in which a lone point is a short stroke that round caps make a dot.
std::string line_path(const Series& series, const SvgArea& area);
std::string points_path(const Series& series, const SvgArea& area);
/// Whole elements, one for each colour.
std::string map_paths(const HeatMap& map, const SvgArea& area, bool under_series);

}  // namespace weft::detail
