#include "dsl/view/box_table.hpp"
#include "dsl/core/fail.hpp"
#include "dsl/core/numbers.hpp"
#include "dsl/core/terminal.hpp"
#include "dsl/view/elision.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <span>

namespace weft::detail {
namespace boxes {

/// The lines of one box, and the boxes side by side between two rules.
using Box = std::vector<std::string>;
using Band = std::vector<Box>;
using Indices = std::span<const std::int64_t>;

std::string draw(const std::vector<Band>& bands) {
  std::vector<int> widths(bands.back().size());
  for (const Band& band : bands) {
    for (std::size_t i = 0; i < band.size(); ++i) {
      for (const std::string& line : band[i]) widths[i] = std::max(widths[i], display_width(line));
    }
  }
  const auto rule = [&](std::string_view left, std::string_view cross, std::string_view right) {
    std::vector<std::string> spans;
    for (const int width : widths) spans.push_back(copies("─", width + 2));
    return fmt::format("{}{}{}\n", left, fmt::join(spans, cross), right);
  };
  std::string text;
  for (const Band& band : bands) {
    text += text.empty() ? rule("┌", "┬", "┐") : rule("├", "┼", "┤");
    for (std::size_t line = 0; line < band.back().size(); ++line) {
      for (std::size_t i = 0; i < band.size(); ++i)
        text += "│ " + right_aligned(line < band[i].size() ? band[i][line] : "", widths[i]) + ' ';
      text += "│\n";
    }
  }
  return text + rule("└", "┴", "┘");
}

std::string index_text(std::int64_t index) { return index == elided ? "..." : format_count(index); }

/// A display place. An empty one has the one index 0 and no name.
struct Place {
  std::string name;
  std::int64_t stride = 0;
  std::vector<std::int64_t> indices{0};

  bool used() const { return !name.empty(); }
  std::string title(std::int64_t index) const {
    return index == elided ? "..." : fmt::format("{} = {}", name, index_text(index));
  }
  int index_width() const {
    return std::max(display_width(index_text(indices.back())),
                    std::ranges::count(indices, elided) > 0 ? 3 : 0);
  }
  int stub_width() const { return used() ? std::max(display_width(name), index_width()) + 3 : 0; }
};

class Table {
 public:
  Table(const Stored& array, const TableLayout& layout, const PrintOptions& options)
      : array_(array), linewidth_(options.linewidth), start_(array.offset) {
    arrange(layout, options);
    if (array.shape.size() > 0) read_fields(options);
  }

  std::string text() const {
    if (array_.shape.size() == 0) return draw({{{"empty"}}});
    std::string text = held_.empty() ? "" : fmt::format("{}\n", fmt::join(held_, ", "));
    for (const std::int64_t page : pages_.indices) {
      if (pages_.used()) text += pages_.title(page) + '\n';
      if (page != elided) text += page_text(start_ + page * pages_.stride);
    }
    return text;
  }

 private:
  std::string axis_name(int axis) const {
    const std::string_view label = array_.shape.axes()[axis].label;
    return label.empty() ? fmt::format("axis {}", axis) : printable(label);
  }

  void arrange(const TableLayout& layout, const PrintOptions& options) {
    const Shape& shape = array_.shape;
    std::vector<std::int64_t> held(shape.rank(), 0);
    std::vector<bool> named(shape.rank());
    const auto claim = [&](const AxisId& id) {
      const int axis = find_axis(shape, id);
      if (named[axis]) fail("the layout names {} of shape {} twice", axis_name(axis), shape);
      named[axis] = true;
      return axis;
    };
    std::vector<std::pair<Place*, int>> placed;
    std::int64_t count = 1;
    for (const auto& [place, id] :
         {std::pair(&pages_, layout.pages), std::pair(&outer_rows_, layout.outer_rows),
          std::pair(&outer_columns_, layout.outer_columns), std::pair(&rows_, layout.rows),
          std::pair(&columns_, layout.columns)}) {
      if (id.given) count *= shape[placed.emplace_back(place, claim(id)).second];
    }
    for (const HeldAxis& given : layout.held) {
      const int axis = claim(given.axis);
      held[axis] = given.index < 0 ? given.index + shape[axis] : given.index;
      if (held[axis] < 0 || held[axis] >= shape[axis])
        fail("index {} is outside {} of shape {}", given.index, axis_name(axis), shape);
    }
    if (shape.size() == 0) return;
    for (const auto& [place, axis] : placed) {
      // A summary keeps only the first and the last of many grids.
      const bool is_outer = place != &rows_ && place != &columns_ && shape[axis] > 3;
      const std::int64_t ends = std::min(options.edgeitems, is_outer ? 1 : shape[axis]);
      const std::int64_t limit = count > options.threshold ? 2 * ends : shape[axis];
      *place = {axis_name(axis), array_.strides[axis], shown_indices(shape[axis], limit)};
      held[axis] = elided;
    }
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (held[axis] == elided) continue;
      start_ += held[axis] * array_.strides[axis];
      held_.push_back(Place{axis_name(axis)}.title(held[axis]));
    }
  }

  /// All that are shown decide the format.
  void read_fields(const PrintOptions& options) {
    std::vector<std::int64_t> places{start_};
    for (const Place* place : {&pages_, &outer_rows_, &outer_columns_, &rows_, &columns_}) {
      for (const std::int64_t base : std::exchange(places, {})) {
        for (const std::int64_t index : place->indices) {
          if (index != elided) places.push_back(base + index * place->stride);
        }
      }
    }
    std::vector<Cell> cells;
    for (const std::int64_t place : places) cells.push_back(array_.read(place));
    const ElementFormat format =
        ElementFormat::fitted(array_.storage->type, cells, options.precision, options.sci_mode);
    width_ = columns_.index_width();
    for (std::size_t i = 0; i < places.size(); ++i)
      width_ = std::max(width_, display_width(fields_[places[i]] = format(cells[i])));
  }

  template <class Field>
  std::string line_of(Indices columns, Field field) const {
    std::string line;
    for (const std::int64_t column : columns)
      line += (line.empty() ? "" : "  ") +
              right_aligned(column == elided ? "..." : field(column), width_);
    return line;
  }

  Box grid(std::int64_t place, Indices columns) const {
    Box box;
    for (const std::int64_t row : rows_.indices) {
      box.push_back(line_of(columns, [&](std::int64_t column) {
        return row == elided ? "..."
                             : fields_.at(place + row * rows_.stride + column * columns_.stride);
      }));
    }
    return box;
  }

  Band heading(Indices outer_columns, Indices columns) const {
    Band band;
    const std::size_t height =
        std::max((outer_columns_.used() ? 1 : 0) + (columns_.used() ? 2 : 0), 1);
    for (const Place* stub : {&outer_rows_, &rows_}) {
      if (stub->used()) band.emplace_back(height).back() = stub->name;
    }
    for (const std::int64_t outer : outer_columns) {
      Box& box = band.emplace_back();
      if (outer_columns_.used()) box.push_back(outer_columns_.title(outer));
      if (columns_.used() && outer != elided)
        box.insert(box.end(), {columns_.name, line_of(columns, index_text)});
      box.resize(height);
    }
    return band;
  }

  std::string table_text(std::int64_t page, Indices outer_columns, Indices columns) const {
    std::vector<Band> bands;
    if (outer_rows_.used() || outer_columns_.used() || rows_.used() || columns_.used())
      bands.push_back(heading(outer_columns, columns));
    for (const std::int64_t outer_row : outer_rows_.indices) {
      Band& band = bands.emplace_back();
      const std::size_t height = outer_row == elided ? 1 : rows_.indices.size();
      if (outer_rows_.used()) band.push_back({index_text(outer_row)});
      if (rows_.used()) band.emplace_back();
      for (std::size_t i = 0; rows_.used() && outer_row != elided && i < height; ++i)
        band.back().push_back(index_text(rows_.indices[i]));
      for (const std::int64_t outer : outer_columns) {
        const std::int64_t place =
            page + outer_row * outer_rows_.stride + outer * outer_columns_.stride;
        band.push_back(outer_row == elided || outer == elided ? Box(height, "...")
                                                              : grid(place, columns));
      }
    }
    return draw(bands);
  }

  std::string page_text(std::int64_t page) const {
    const Indices outer = outer_columns_.indices, inner = columns_.indices;
    const std::int64_t room = linewidth_ - outer_rows_.stub_width() - rows_.stub_width() - 1;
    const std::int64_t grid_width = std::max<std::int64_t>(
        {std::ssize(inner) * (width_ + 2) - 2, display_width(columns_.name),
         outer_columns_.used() ? display_width(outer_columns_.title(outer.back())) : 0});
    const std::size_t grids = std::max<std::int64_t>(room / (grid_width + 3), 1);
    const std::size_t fields = std::max<std::int64_t>((room - 1) / (width_ + 2), 1);
    std::string text;
    for (std::size_t i = 0; i < outer.size(); i += grids) {
      const bool is_only_a_gap = outer[i] == elided && grids == 1;
      if (is_only_a_gap) text += "...\n";
      for (std::size_t j = 0; !is_only_a_gap && j < inner.size(); j += fields) {
        text += table_text(page, outer.subspan(i, std::min(grids, outer.size() - i)),
                           inner.subspan(j, std::min(fields, inner.size() - j)));
      }
    }
    return text;
  }

  const Stored& array_;
  std::int64_t linewidth_, start_;
  Place pages_, outer_rows_, outer_columns_, rows_, columns_;
  std::vector<std::string> held_;
  /// By their place in memory.
  std::map<std::int64_t, std::string> fields_;
  int width_ = 0;
};

}  // namespace boxes

TableLayout default_layout(int rank) {
  TableLayout layout;
  if (rank >= 1) layout.columns = -1;
  if (rank >= 2) layout.rows = -2;
  if (rank == 3) layout.outer_rows = -3;
  if (rank >= 4) layout.outer_columns = -3, layout.outer_rows = -4;
  if (rank >= 5) layout.pages = -5;
  return layout;
}

std::string box_table(const Stored& array, const TableLayout& layout, const PrintOptions& options) {
  return boxes::Table(array, layout, options).text();
}

}  // namespace weft::detail
