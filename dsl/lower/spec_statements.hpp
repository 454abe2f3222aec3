// Turns a matched spec into statements.
#pragma once
#include <weft/shape/extents.hpp>
#include <weft/spec/spec.hpp>
#include "dsl/ir/builder.hpp"

#include <span>
#include <vector>

namespace weft::detail {

/// A side of a spec as a map from the space into its value.
struct Factor {
  Value value;
  Access access;
  std::vector<Bound> bounds;
};

/// The space and maps of one statement. There are several only where a spec has `^`.
struct Indexing {
  Space space;
  std::vector<Factor> operands;
  Factor target;
};

/// As for their shapes.
std::vector<Sketch> sides_from(std::span<const Value> values, bool with_result);

/// `sides` are the operands and then the target.
std::vector<Indexing> index_spec(Builder& builder, const Spec& spec, const Extents& extents,
                                 std::span<const Value> sides);

struct Semantics {
  /// Null to overwrite.
  const Op* fold = nullptr;
  /// Applied from the left to two or more operands, or to all three of a ternary op.
  const Op* combine = nullptr;
  /// The compute type of `combine`.
  Type type = Type::f32;
};

/// The statement that writes the target. For a sum of products, it first emits those that reduce
/// each operand's private axes and contract pairs in the cheapest order.
Statement combine_factors(Builder& builder, Indexing indexing, const Semantics& semantics);

}  // namespace weft::detail
