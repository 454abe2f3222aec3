// The step of an assignment, for a statement on arrays.
#pragma once
#include <weft/graph/assign.hpp>
#include "dsl/graph/node.hpp"

#include <span>

namespace weft::detail {

/// With `is_lost`, lowering it throws.
NodeRef step_for(const AssignmentCall& call, const NodeRef& left, std::span<const Argument> dims,
                 bool is_lost);

/// Throws if the right side is a number that the left side's type can't hold.
void check_assigned_number(const AssignmentCall& call, const Node& left);

/// Whether nothing could read what is written to this left side, if its handle is a temporary.
bool is_lost_with_temporary(const Node& left);

}  // namespace weft::detail
