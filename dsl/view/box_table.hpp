// An array as a labelled grid of grids, in box characters.
#pragma once
#include <weft/view/tensors.hpp>
#include "dsl/core/storage.hpp"

#include <string>

namespace weft::detail {

/// The last five axes. Three stack their matrices, and four set them side by side as well.
TableLayout default_layout(int rank);

/// Ends with a line break. What is wider than the line goes on in further tables.
std::string box_table(const Stored& array, const TableLayout& layout, const PrintOptions& options);

}  // namespace weft::detail
