// The derivative of a fold, as the gradient that each point's value receives.
#pragma once
#include "dsl/ir/builder.hpp"

#include <functional>
#include <span>

namespace weft::detail {

/// All of one op's statements into one buffer share a rule, since ties and zeros span them.
class FoldRule {
 public:
  /// Emits what the rule reads. `gradient` is the buffer of the result's, and `new_like_result`
  /// makes another such.
  FoldRule(Builder& builder, std::span<const Statement> group, int gradient,
           const std::function<Value()>& new_like_result);

  /// Of one of the group, given the gradient at its target.
  Term operator()(Statement& statement, Term g) const;

 private:
  /// For each element of an extreme, the gradient that each of its ties receives.
  int share_ = no_buffer;
  /// For each element of the result: how many ties or zeros it has, the product of the other
  /// factors, and the sum of those zeros.
  int count_ = no_buffer, product_ = no_buffer, zeros_ = no_buffer;
};

}  // namespace weft::detail
