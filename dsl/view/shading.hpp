// The colours of a plot, and a heat map as pixels.
#pragma once
#include "dsl/view/scale.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace weft::detail {

/// 0xRRGGBB.
using Colour = std::uint32_t;

Colour series_colour(std::size_t index);
/// `level` runs from 0 to 1. A map under series is paler, so that they stand out.
Colour map_colour(Palette palette, double level, bool under_series);

/// The map's levels on a grid of pixels that covers `frame`, top row first. A pixel is the mean of
/// its cells, or NaN where it has none with a value.
std::vector<double> rasterise(const HeatMap& map, const PlotFrame& frame, int width, int height);

}  // namespace weft::detail
