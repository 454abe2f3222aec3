// Descriptors and grids.
#include <weft/view/inspect.hpp>
#include "dsl/core/numbers.hpp"
#include "dsl/core/terminal.hpp"
#include "dsl/graph/node.hpp"
#include "dsl/view/elision.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

namespace weft {
namespace detail {
namespace {

using Counts = std::span<const std::int64_t>;

Strides extents_of(const Shape& shape) {
  Strides extents;
  for (const Axis& axis : shape.axes()) extents.push_back(axis.extent);
  return extents;
}

std::string list_text(const Strides& counts) {
  std::vector<std::string> items;
  for (const std::int64_t count : counts) items.push_back(format_count(count));
  return fmt::format("[{}]", fmt::join(items, ", "));
}

/// The elements from the lowest address to the highest.
std::int64_t space_of(std::string_view name, const Shape& shape, const Strides& strides) {
  if (shape.size() == 0) return 0;
  std::int64_t space = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const std::int64_t steps = strides[axis] < 0 ? 1 - shape[axis] : shape[axis] - 1;
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(steps, strides[axis], &reach) || reach > max_extent - space) {
      fail("descriptor \"{}\": shape {} with strides {} spans more than {} elements", name, shape,
           list_text(strides), format_count(max_extent));
    }
    space += reach;
  }
  return space;
}

void check(const GridOptions& options) {
  require_precision("GridOptions: float_precision", options.float_precision);
  const auto require = [](std::string_view name, std::int64_t limit) {
    if (limit < 0) fail("GridOptions: {} must be at least 0, not {}", name, limit);
  };
  require("col_limit", options.col_limit);
  require("row_limit", options.row_limit);
  require("slice_limit", options.slice_limit);
}

/// Gathers the fields of every slice first, since they share one width.
class GridWriter {
 public:
  GridWriter(std::string_view name, const Stored& array, const GridOptions& options)
      : array_(array),
        options_(options),
        format_(array.storage->type, options.float_precision),
        extents_(extents_of(array.shape)),
        strides_(array.strides) {
    while (extents_.size() < 2) {
      extents_.insert(extents_.begin(), 1);
      strides_.insert(strides_.begin(), 0);
    }
    row_axis_ = extents_.size() - 2;
    rows_ = shown_indices(extents_[row_axis_], options.row_limit);
    columns_ = shown_indices(extents_.back(), options.col_limit);
    if (row_axis_ == 0) {
      add_matrix("", array.offset);
      return;
    }
    const std::int64_t slices = array.shape.size() / extents_[row_axis_] / extents_.back();
    for (const std::int64_t slice : shown_indices(slices, options.slice_limit)) {
      if (slice == elided) {
        const std::string skipped = format_count(slices - options.slice_limit);
        blocks_.push_back({fmt::format("\n(skipping {} slices...)\n", skipped), {}});
      } else {
        add_slice(name, slice);
      }
    }
  }

  std::string text() const {
    std::string text;
    for (const Block& block : blocks_) {
      text += block.title;
      for (std::size_t i = 0; i < block.fields.size(); ++i) {
        const std::size_t column = i % columns_.size();
        text += column == 0 ? options_.row_prefix : options_.field_separator;
        text += columns_[column] == elided ? options_.col_skip_mark
                                           : right_aligned(block.fields[i], width_);
        if (column + 1 == columns_.size()) text += '\n';
      }
    }
    return text;
  }

 private:
  struct Block {
    std::string title;
    std::vector<std::string> fields;
  };

  void add_slice(std::string_view name, std::int64_t slice) {
    std::vector<std::string> index(extents_.size(), ":");
    std::int64_t place = array_.offset;
    for (std::size_t axis = row_axis_; axis-- > 0; slice /= extents_[axis]) {
      index[axis] = format_count(slice % extents_[axis]);
      place += slice % extents_[axis] * strides_[axis];
    }
    add_matrix(fmt::format("\nTensor \"{}\", slice [{}]\n", name, fmt::join(index, ", ")), place);
  }

  void add_matrix(std::string title, std::int64_t place) {
    Block& block = blocks_.emplace_back(Block{std::move(title), {}});
    for (const std::int64_t row : rows_) {
      for (const std::int64_t column : columns_) {
        std::string& field = block.fields.emplace_back();
        if (column == elided) continue;
        const std::int64_t offset = row * strides_[row_axis_] + column * strides_.back();
        field = row == elided ? options_.row_skip_mark : format_(array_.read(place + offset));
        width_ = std::max(width_, display_width(field));
      }
    }
  }

  const Stored& array_;
  const GridOptions& options_;
  ElementFormat format_;
  /// Of at least two axes.
  Strides extents_, strides_;
  std::size_t row_axis_ = 0;
  std::vector<std::int64_t> rows_, columns_;
  std::vector<Block> blocks_;
  int width_ = 0;
};

}  // namespace

std::string descriptor_text(std::string_view name, Type type, const Shape& shape, Counts strides) {
  const std::int64_t size = shape.size();
  if (!strides.empty() && std::ssize(strides) != shape.rank()) {
    fail("descriptor \"{}\": shape {} has {} axes, but {} strides were given", name, shape,
         shape.rank(), strides.size());
  }
  const Strides steps =
      strides.empty() ? packed_strides(shape) : Strides(strides.begin(), strides.end());
  const std::int64_t space = space_of(name, shape, steps);
  return fmt::format(
      "Descriptor \"{}\":\n"
      "  data type: {}\n"
      "  size:      {} elements\n"
      "  space:     {} elements ({} bytes)\n"
      "  lengths:   {}\n"
      "  strides:   {}\n"
      "  packed:    {}\n",
      name, facts(type).name, format_count(size), format_count(space),
      format_count(bytes_for(type, space)), list_text(extents_of(shape)), list_text(steps),
      are_packed(shape, steps) ? "yes" : "no");
}

std::string descriptor_text(std::string_view name, const NodeRef& array) {
  const Stored& stored = node_in(array).value;
  return descriptor_text(name, stored.storage->type, stored.shape,
                         {stored.strides.data(), stored.strides.size()});
}

std::string grid_text(std::string_view name, const NodeRef& array, const GridOptions& options) {
  check(options);
  const Stored& stored = node_in(array).value;
  std::string text =
      fmt::format("Tensor \"{}\": shape = {}\n", name, list_text(extents_of(stored.shape)));
  if (stored.shape.size() > 0) text += GridWriter(name, stored, options).text();
  return text;
}

}  // namespace detail

GridOptions GridOptions::unlimited() {
  constexpr std::int64_t all = std::numeric_limits<std::int64_t>::max();
  return {.col_limit = all, .row_limit = all, .slice_limit = all};
}

}  // namespace weft
