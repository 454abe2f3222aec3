// Code as text, under the names of its tensors.
#pragma once
#include "dsl/view/buffer_names.hpp"

#include <span>
#include <string>
#include <vector>

namespace weft::detail {

// The steps are as for a `Rehearsal`, and each line ends with a line break.
/// A line for each statement.
std::string assignments_text(std::span<const NodeRef> steps);
/// The nested loops of each fused kernel.
std::string loops_text(std::span<const NodeRef> steps);

}  // namespace weft::detail
