// Reverse mode on statements: the gradient of each is a few more statements.
#pragma once
#include "dsl/ir/builder.hpp"

#include <cstddef>
#include <span>
#include <vector>

namespace weft::detail {

/// The gradient of a buffer is a buffer of the same layout, so that of a load is a write through
/// the same access, and views need no rule.
class Tape {
 public:
  explicit Tape(Builder& builder);

  /// External buffers receive a gradient only if they are watched.
  void watch(int buffer);
  /// Adds `gradient`, which has the same shape, to the gradient of `value`.
  void add(const Value& value, const Value& gradient);
  /// What has reached a value so far; a constant 0 if nothing has.
  Value gradient_of(const Value& value) const;

  /// Propagates through the statements from `end` back to `begin`.
  void propagate(std::size_t begin, std::size_t end);

 private:
  /// The derivative of a fold, as the gradient that each point's value receives.
  class FoldRule;

  bool receives(int buffer) const;
  bool has_gradient(const Statement& statement) const;
  void propagate_through(const Statement& statement, const FoldRule& rule);
  Term is_last_write(Statement& statement);
  void clear_overwritten(const Statement& statement);
  void contribute(int buffer, Statement statement);
  Value new_gradient(int buffer);

  Builder& builder_;
  std::vector<int> gradients_;
  std::vector<bool> watched_;
};

}  // namespace weft::detail
