// Views that fit one operand of a layer or a loss to another, or throw. Plain broadcasting would
// accept many of the shapes that they refuse, and give a wrong number.
#pragma once
#include <weft/expr/expression.hpp>

#include <cstdint>
#include <string_view>

namespace weft::detail {

enum class Fit : std::uint8_t {
  /// To the predictions: paired if the extents agree but for 1s, or else one of them broadcasts.
  targets,
  /// To the logits, with an extent of 1 for their classes.
  labels,
  /// A norm's weights, to the last axis of its input.
  features,
  /// To attention's scores.
  mask,
  /// The same, or to their last axes.
  bias,
  /// A mask of the tokens, to the keys' axis of the scores.
  keys,
  /// A rotation's, to the pairs of features in the last axis.
  speeds,
  /// To the batch row of sequences, with an output axis of 1.
  positions,
  /// The same with no output axis, and one for each new token of a cache.
  slots
};

NodeRef fitting_node(Fit how, std::string_view user, const NodeRef& x, const NodeRef& other,
                     Family family, Where where);

/// Throws unless an option is from 0 to 1.
void require_share(std::string_view user, std::string_view option, double value, Where where);
/// Throws unless a head of this width is whole pairs of features.
void require_pairs(std::int64_t width, Where where);

/// `user` names the op in errors. With a line, the shapes are checked now and not when it is bound.
template <class X, class Other>
auto fitted(Fit how, std::string_view user, const X& x, const Other& other, Where where = {}) {
  constexpr Type type = promote(X::Tree::type, X::Tree::type);
  constexpr Family family = family_of({{type, X::Tree::family}, {type, Other::Tree::family}});
  return opaque<type, family>(fitting_node(how, user, consumed(x), consumed(other), family, where));
}

}  // namespace weft::detail
