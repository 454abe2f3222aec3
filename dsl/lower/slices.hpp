// Lowers some work for one slice, and then spreads it over all.
#pragma once
#include "dsl/lower/lowering.hpp"
#include "dsl/transform/batch.hpp"

#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace weft::detail {

/// `lower` gives one slice of each result, and this all of them. Afterwards the `inner` nodes have
/// no values, except while a custom op among them gives its gradients.
std::vector<Value> for_all_slices(Lowering& lowering, const Axis& axis, int row,
                                  std::span<Node* const> inner,
                                  const std::function<std::vector<Value>(Batch&)>& lower);

}  // namespace weft::detail
