// Drawing with braille dots and block characters.
#include "dsl/view/canvas.hpp"

#include <fmt/color.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace weft::detail {
namespace {

// A braille character is 2 dots across and 4 down. Unicode numbers the bottom pair last.
constexpr std::uint8_t dot_bits[4][2] = {{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}};

/// U+2800 + `dots`, in UTF-8.
std::string braille(unsigned dots) {
  return {'\xe2', static_cast<char>(0xa0U | dots >> 6U), static_cast<char>(0x80U | (dots & 0x3fU))};
}

}  // namespace

int cell_at(double fraction, int count) {
  // The nudge keeps a constant that lies on a boundary from wavering between two cells.
  return static_cast<int>(std::clamp(fraction * count + 1e-6, 0.0, count - 1.0));
}

std::string inked(std::string_view text, Colour colour) {
  return fmt::format(fmt::fg(fmt::rgb(colour)), "{}", text);
}

Canvas::Canvas(int columns, int rows)
    : columns_(columns), rows_(rows), characters_(static_cast<std::size_t>(columns) * rows) {}

void Canvas::segment(Point from, Point to, Colour colour) {
  const int across = 2 * columns_, down = 4 * rows_;
  const int x0 = cell_at(from.x, across), y0 = cell_at(1 - from.y, down);
  const int dx = cell_at(to.x, across) - x0, dy = cell_at(1 - to.y, down) - y0;
  const int steps = std::max({std::abs(dx), std::abs(dy), 1});
  for (int i = 0; i <= steps; ++i) {
    const int x = (2 * (x0 * steps + dx * i) + steps) / (2 * steps);
    const int y = (2 * (y0 * steps + dy * i) + steps) / (2 * steps);
    Character& character = characters_[y / 4 * columns_ + x / 2];
    character.dots |= dot_bits[y % 4][x % 2];
    if (character.marker.empty()) character.ink = colour;
  }
}

void Canvas::mark(Point at, std::string_view marker, Colour colour) {
  Character& character = characters_[cell_at(1 - at.y, rows_) * columns_ + cell_at(at.x, columns_)];
  character.marker = marker;
  character.ink = colour;
}

void Canvas::shade(const std::vector<double>& levels, Palette palette, bool under_series) {
  for (int y = 0; y < 2 * rows_; ++y) {
    for (int x = 0; x < columns_; ++x) {
      const double level = levels[y * columns_ + x];
      if (std::isnan(level)) continue;
      Character& character = characters_[y / 2 * columns_ + x];
      (y % 2 == 0 ? character.upper : character.lower) =
          Shade{level, map_colour(palette, level, under_series)};
    }
  }
}

std::string Canvas::Character::plain() const {
  if (!marker.empty()) return std::string(marker);
  if (dots != 0) return braille(dots);
  if (!upper && !lower) return " ";
  // The lowest shade is a dot, so that it differs from a missing value.
  constexpr std::array shades{"·", "░", "▒", "▓", "█"};
  const double level = ((upper ? upper : lower)->level + (lower ? lower : upper)->level) / 2;
  return shades[cell_at(level, shades.size())];
}

std::string Canvas::Character::coloured() const {
  const auto over = [](std::string_view text, Colour front, Colour back) {
    return fmt::format(fmt::fg(fmt::rgb(front)) | fmt::bg(fmt::rgb(back)), "{}", text);
  };
  if (!marker.empty() || dots != 0) {
    const std::optional<Shade>& behind = upper ? upper : lower;
    return behind ? over(plain(), ink, behind->colour) : inked(plain(), ink);
  }
  if (upper && lower) return over("▀", upper->colour, lower->colour);
  if (upper) return inked("▀", upper->colour);
  return lower ? inked("▄", lower->colour) : " ";
}

std::string Canvas::row_text(int row, bool in_colour) const {
  std::string text;
  for (int column = 0; column < columns_; ++column) {
    const Character& character = characters_[row * columns_ + column];
    text += in_colour ? character.coloured() : character.plain();
  }
  return text;
}

}  // namespace weft::detail
