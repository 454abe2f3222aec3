// The derivative of a softmax as a whole. It doesn't depend on the shift, so a maximum needs none:
//
//   ∇x = p (∇p - d),  where d is the sum of p ∇p along the row
//
// If only a product y = Σ p v reads the weights, d is also the sum of y ∇y. Then no gradient of a
// score waits for the rest of its row, and a region can take the row in blocks.
#pragma once
#include "dsl/ir/builder.hpp"
#include "dsl/ir/softmax.hpp"

#include <map>
#include <optional>
#include <span>
#include <vector>

namespace weft::detail {

/// It is shown the statements from last to first, each with the buffer of its target's gradient.
class SoftmaxRule {
 public:
  SoftmaxRule(Builder& builder, WriterOf writer_of)
      : builder_(builder), writer_of_(std::move(writer_of)) {}

  void note_if_weighted_sum(const Statement& statement, int gradient);
  /// If it makes a softmax's weights: what the scores receive, with their own access as its target.
  /// `contributions` has how many statements have added to each buffer's gradient.
  std::optional<Statement> pull_back(const Statement& statement, int gradient,
                                     std::span<const int> contributions);

 private:
  struct Shortcut {
    int sums;
    /// It holds if none of these has another reader.
    std::vector<int> weights;
  };

  /// Emits the sums of a statement's results times their gradients, laid out as `rows` is.
  int sum_along_rows(const Statement& statement, int gradient, const Access& rows);

  Builder& builder_;
  WriterOf writer_of_;
  /// By the buffer that first holds the weights.
  std::map<int, Shortcut> shortcuts_;
};

}  // namespace weft::detail
