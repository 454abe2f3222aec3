// A `vjp` of a tensor that has been lowered: through the values that are stored for the user, and
// through users' own gradients.
#pragma once
#include "dsl/lower/lowering.hpp"

#include <cstddef>
#include <span>
#include <vector>

namespace weft::detail {

class PullBack {
 public:
  /// If it is only to reach these variables, it stops at the earliest.
  PullBack(Lowering& lowering, const NodeRef& root, std::span<const NodeRef> variables = {});

  /// The root, and what it is made of.
  const std::vector<Node*>& nodes() const { return nodes_; }
  bool has_custom_op() const { return detail::has_custom_op(rules_from(first_)); }

  /// Gives each input's gradient, which is a constant 0 with no buffer if nothing reaches it.
  std::vector<Value> operator()(const ValueAndGradient& seed, std::span<const Value> inputs) const {
    return from(first_, seed, inputs);
  }
  /// The same, through the statements from `first` on.
  std::vector<Value> from(std::size_t first, const ValueAndGradient& seed,
                          std::span<const Value> inputs) const;

 private:
  std::span<const OwnRule> rules_from(std::size_t first) const;

  Lowering& lowering_;
  /// Earlier steps have nothing to do with this root, and there may be thousands of them.
  std::size_t first_;
  std::vector<Node*> nodes_, stored_gradients_;
  std::vector<int> kept_buffers_;
};

}  // namespace weft::detail
