// What is known of a shape so far, and the text `batch|input->output` that stands for one.
#pragma once
#include <weft/core/scanner.hpp>
#include <weft/core/text.hpp>
#include <weft/shape/axis.hpp>
#include <weft/spec/spec.hpp>

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace weft {
class Shape;
}

namespace weft::detail {

struct AxisRow {
  /// The number of axes is known.
  bool known = false;
  std::vector<Axis> axes;

  friend constexpr bool operator==(const AxisRow&, const AxisRow&) = default;
};

struct Sketch {
  AxisRow rows[row_count];

  constexpr bool ranked() const { return rows[0].known && rows[1].known && rows[2].known; }
  constexpr bool settled() const {
    for (const AxisRow& row : rows) {
      for (const Axis& axis : row.axes) {
        if (axis.extent == Axis::unknown) return false;
      }
    }
    return ranked();
  }
  friend constexpr bool operator==(const Sketch& a, const Sketch& b) {
    return a.rows[0] == b.rows[0] && a.rows[1] == b.rows[1] && a.rows[2] == b.rows[2];
  }
};

std::span<const Axis> row_of(const Shape& shape, int row);
constexpr std::span<const Axis> row_of(const Sketch& sketch, int row) {
  return sketch.rows[row].axes;
}

/// Whether broadcasting against `other` would repeat the elements of `own`.
template <class ShapeOrSketch>
constexpr bool stretches(const ShapeOrSketch& own, const ShapeOrSketch& other) {
  for (int row = 0; row < row_count; ++row) {
    const std::span<const Axis> mine = row_of(own, row), theirs = row_of(other, row);
    for (std::size_t back = 1; back <= theirs.size(); ++back) {
      const bool is_one = back > mine.size() || mine[mine.size() - back].extent == 1;
      if (is_one && theirs[theirs.size() - back].extent != 1) return true;
    }
  }
  return false;
}

/// `3|` and `3` are nearly always the same three things, of which broadcasting would make nine.
template <class ShapeOrSketch>
constexpr bool have_crossed_rows(const ShapeOrSketch& a, const ShapeOrSketch& b) {
  if (!stretches(a, b) || !stretches(b, a)) return false;
  std::vector<Axis> first, second;
  for (int row = 0; row < row_count; ++row) {
    for (const Axis& axis : row_of(a, row)) first.push_back(axis);
    for (const Axis& axis : row_of(b, row)) second.push_back(axis);
  }
  bool same = first.size() == second.size();
  for (std::size_t i = 0; same && i < first.size(); ++i) {
    // A name equals only itself, whatever it is bound to.
    same =
        first[i].name == second[i].name &&
        (!first[i].name.empty() || (first[i].extent >= 0 && first[i].extent == second[i].extent));
  }
  return same;
}

/// Reads `3`, `rgb=3`, `b`, `t<=1024` or `time=t<=1024`. The name `_` stands for none.
constexpr Message read_axis(Scanner& in, Axis& axis) {
  for (int word = 0; word < 2 && !is_digit(in.peek()); ++word) {
    const std::string_view text = in.word();
    if (text.empty()) return Message::of("expected an extent or a name at position ", in.at);
    if (word == 0 && in.eat("=")) {
      axis.label = text;
      continue;
    }
    axis.name = text == "_" ? "" : text;
    axis.extent = Axis::dynamic;
    if (!in.eat("<=")) return {};
    if (!is_digit(in.peek())) return Message::of("expected a capacity at position ", in.at);
  }
  axis.extent = in.number();
  return axis.extent < 0 || axis.extent > max_extent ? Message::of("an extent is too large")
                                                     : Message();
}

/// Returns what is wrong with the text, if anything. Labels and names point into it.
template <class = void>
constexpr Message read_sketch(std::string_view text, Sketch& sketch) {
  for (AxisRow& row : sketch.rows) row.known = true;
  Scanner in{text};
  const bool scalar = in.eat("()");
  for (int rank = 0, stage = 0; !scalar;) {
    std::vector<Axis> axes;
    while (!in.done() && !in.sees("|") && !in.sees("->") && (axes.empty() || in.eat(","))) {
      if (++rank > max_rank) return Message::of("more than ", max_rank, " axes");
      const Message error = read_axis(in, axes.emplace_back());
      if (!error.empty()) return error;
    }
    const int row = stage < 1 && in.eat("|")    ? batch_row
                    : stage < 2 && in.eat("->") ? input_row
                                                : output_row;
    sketch.rows[row].axes = axes;
    if (row == output_row) break;
    stage = row == batch_row ? 1 : 2;
  }
  if (in.done()) return {};
  return Message::of("unexpected '", in.character(), "' at position ", in.at);
}

/// Passes the text to `write` in pieces. What isn't known shows as `unknown`.
template <class Write>
constexpr void write_sketch(const Sketch& sketch, std::string_view unknown, Write write) {
  bool scalar = true;
  for (const int index : {batch_row, input_row, output_row}) {
    const AxisRow& row = sketch.rows[index];
    if (row.known && row.axes.empty()) continue;
    scalar = false;
    if (!row.known) write("...");
    for (std::size_t i = 0; i < row.axes.size(); ++i) {
      const Axis& axis = row.axes[i];
      write(i > 0 ? "," : "");
      write(axis.label);
      write(axis.label.empty() ? "" : "=");
      write(axis.name.empty() && axis.extent < 0 ? unknown : axis.name);
      if (axis.extent >= 0) write(Message::of(axis.has_length() ? "<=" : "", axis.extent).view());
    }
    write(index == batch_row ? "|" : index == input_row ? "->" : "");
  }
  if (scalar) write("()");
}

}  // namespace weft::detail
