// An array's layout in memory, and its values as a grid of matrices.
#pragma once
#include <weft/view/values.hpp>

#include <cstdint>
#include <iosfwd>
#include <source_location>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// A layout with no data. Strides count elements; none means packed.
template <Element T>
struct Descriptor {
  Shape shape{};
  std::vector<std::int64_t> strides{};
};

struct GridOptions {
  std::int64_t col_limit = 10, row_limit = 10, slice_limit = 8;
  std::string row_prefix = " ", field_separator = " ";
  std::string col_skip_mark = "...", row_skip_mark = "...";
  int float_precision = 3;

  static GridOptions unlimited();
};

namespace detail {

std::string descriptor_text(std::string_view name, Type type, const Shape& shape,
                            std::span<const std::int64_t> strides);
std::string descriptor_text(std::string_view name, const NodeRef& array);
std::string grid_text(std::string_view name, const NodeRef& array, const GridOptions& options);

}  // namespace detail

template <Element T>
void print_descriptor(std::string_view name, const Descriptor<T>& layout,
                      std::ostream& stream = detail::standard_output()) {
  detail::write_text(
      stream, detail::descriptor_text(name, detail::type_of<T>, layout.shape, layout.strides));
}

template <ArrayLike X>
void print_descriptor(std::string_view name, const X& array,
                      std::ostream& stream = detail::standard_output(),
                      std::source_location where = std::source_location::current()) {
  detail::write_text(stream, detail::descriptor_text(name, detail::computed(array, where)));
}

/// The last two axes as a matrix, once for each index of the others.
template <ArrayLike X>
void print_grid(std::string_view name, const X& array, const GridOptions& options = {},
                std::ostream& stream = detail::standard_output(),
                std::source_location where = std::source_location::current()) {
  detail::write_text(stream, detail::grid_text(name, detail::computed(array, where), options));
}

}  // namespace weft
