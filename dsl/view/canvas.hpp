// The inside of a plot in a terminal: characters that hold braille dots, markers and shades.
#pragma once
#include "dsl/view/shading.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::detail {

/// From 0 to 1, rightwards and upwards.
struct Point {
  double x = 0, y = 0;
};

class Canvas {
 public:
  Canvas(int columns, int rows);

  void segment(Point from, Point to, Colour colour);
  /// The marker is one column wide, hides the dots there, and must outlive the canvas.
  void mark(Point at, std::string_view marker, Colour colour);
  /// One level for each half of a character, top row first. NaNs change nothing.
  void shade(const std::vector<double>& levels, Palette palette, bool under_series);

  std::string row_text(int row, bool in_colour) const;

 private:
  struct Shade {
    double level = 0;
    Colour colour = 0;
  };
  struct Character {
    std::uint8_t dots = 0;
    std::string_view marker;
    Colour ink = 0;
    std::optional<Shade> upper, lower;

    std::string plain() const;
    std::string coloured() const;
  };

  int columns_, rows_;
  std::vector<Character> characters_;
};

/// Which of `count` equal cells holds this fraction.
int cell_at(double fraction, int count);
std::string inked(std::string_view text, Colour colour);

}  // namespace weft::detail
