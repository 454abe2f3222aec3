#include <weft/expr/functions.hpp>
#include <weft/expr/operators.hpp>
#include "dsl/graph/spec_call.hpp"
#include "dsl/lower/culprit.hpp"
#include "dsl/lower/lowering.hpp"
#include "dsl/lower/rules/procedure.hpp"
#include "dsl/lower/rules/totals.hpp"

#include <algorithm>
#include <cmath>

namespace weft::detail {
namespace {

Shape broadcast_shape(const Node& node, std::span<const Shape> inputs) {
  const Shape& fullest = *std::ranges::max_element(inputs, {}, &Shape::rank);
  if (std::ranges::all_of(
          inputs, [&](const Shape& shape) { return shape.rank() == 0 || shape == fullest; }))
    return fullest;
  std::vector<Sketch> sides = sides_from(inputs, true);
  SpecCall(spec_for(Meeting::pointwise, node.op->arity)).match(node.all_inputs(), sides, false);
  return shape_from(sides.back());
}

class Pointwise final : public Rule {
 public:
  Shape result_shape(const Node& node, std::span<const Shape> inputs) const override {
    refuse_crossed_rows(inputs);
    return broadcast_shape(node, inputs);
  }

  void refine(const Node& node, std::span<Sketch> sides, bool guessing) const override {
    // Numbers fit every shape, so they take no part.
    std::vector<NodeRef> nodes;
    std::vector<Sketch> shaped;
    const auto takes_part = [&](std::size_t i) {
      return i == node.inputs.size() || !node.inputs[i]->weak;
    };
    for (std::size_t i = 0; i < sides.size(); ++i) {
      if (takes_part(i)) shaped.push_back(sides[i]);
      if (takes_part(i) && i < node.inputs.size()) nodes.push_back(node.inputs[i]);
    }
    SpecCall(spec_for(Meeting::pointwise, static_cast<int>(nodes.size())))
        .match(nodes, shaped, guessing);
    for (std::size_t i = 0, next = 0; i < sides.size(); ++i) {
      if (takes_part(i)) sides[i] = std::move(shaped[next++]);
    }
  }

  Value lower(Lowering& lowering, const Node& node, Values operands) const override {
    std::array<Shape, 3> shapes;
    bool as_inferred = true;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      shapes[i] = operands[i].shape;
      as_inferred = as_inferred && shapes[i] == node.inputs[i]->shape;
    }
    Loop loop(lowering, as_inferred
                            ? node.shape
                            : broadcast_shape(node, std::span(shapes).first(operands.size())));
    std::array<int, 3> steps{};
    for (std::size_t i = 0; i < operands.size(); ++i) steps[i] = loop.load(operands[i]);
    const int step = loop.formula().apply_in(compute_type(node.operand_type), *node.op,
                                             std::span(steps).first(operands.size()));
    return loop.result(loop.formula().term(step), node.value_type());
  }
};

/// A store wraps an `int32_t` into a narrower integer, but a float must stop at the type's ends.
Term saturated(Loop& loop, const Value& x, Type to) {
  const TypeFacts& narrow = facts(to);
  if (is_whole(x.type) || x.type == Type::u4x32 || !is_whole(to) || to == Type::boolean ||
      narrow.bits >= 32)
    return loop.read(x);
  const int lowest = narrow.category == Category::integer ? -(1 << (narrow.bits - 1)) : 0;
  return minimum(maximum(loop.read(x, Type::i32), lowest), lowest + (1 << narrow.bits) - 1);
}

struct Cast {
  Type type;
  Quantisation quantisation;

  Value lower(Builder& builder, Values x) const {
    Value result = builder.temporary(type, x[0].shape, quantisation);
    Loop loop(builder, x[0].shape);
    loop.store(result, saturated(loop, x[0], type));
    return result;
  }
};

struct CheckedCast {
  Type type;

  Value lower(Builder& builder, Values x) const {
    check_total_fits(builder, x[0], type);
    return builder.copy_as(type, x[0]);
  }
};

/// A number meets narrow reals as a float, chosen so that rounding it later gives what one rounding
/// would. If they can't hold it, a comparison rounds both sides, so that `maximum(x, 0.1) >= 0.1`.
void meet_narrow_values(Node& node, std::size_t place) {
  const Type type = node.operand_type;
  const Number number = node.inputs[place]->number;
  const Cell value = cell_of(number, type), held = round_cell(type, value);
  // A type without infinities would round one to NaN.
  const bool is_infinite = number.type == Type::f64 && std::isinf(number.parts[0]);
  const bool rounds = node.op->compares && !(held == value) && !is_infinite;
  node.inputs[place] = number_node(number_of(compute_type(type), rounds ? held : value));
  if (!rounds) return;
  NodeRef& other = node.inputs[1 - place];
  if (other->value_type() != type && !other->is_leaf()) other = cast_node(other, type);
}

}  // namespace

NodeRef pointwise_node(const Op* op, Type operand_type, Type type,
                       std::initializer_list<Borrowed> operands) {
  NodeRef node = make_op(op->name, type, lasting_rule<Pointwise>(), operands);
  node->op = op;
  node->operand_type = operand_type;
  node->weak = std::ranges::all_of(operands, [](Borrowed operand) { return operand.node->weak; });
  for (std::size_t i = op->selects ? 1 : 0; i < operands.size(); ++i) {
    if (node->inputs[i]->kind != Node::Kind::number) continue;
    check_constant(node->inputs[i]->number, operand_type);
    if (is_inexact(operand_type) && compute_type(operand_type) != operand_type)
      meet_narrow_values(*node, i);
  }
  return node;
}

NodeRef cast_node(const NodeRef& operand, Type type, Quantisation quantisation) {
  check_scale(quantisation);
  NodeRef node =
      make_procedure("cast", type, {operand}, {.same_shape = true}, Cast{type, quantisation});
  node->rounded = true;
  return node;
}

void check_total_fits(Builder& builder, const Value& total, Type type) {
  const Type wide = compute_type(total.type);
  Loop loop(builder, total.shape);
  const Term value = loop.read(total), narrow = loop.cast(value, type);
  // The round trip alone would pass a negative number as a uint64_t.
  const Term fits = loop.cast(narrow, wide) == value && loop.cast(narrow < 0, wide) == (value < 0);
  loop.check(where(fits, 0, value), 1,
             [by = Culprit(builder.origin), wide, type](std::int64_t bits) {
               fail_at(by.where,
                       "the total {} doesn't fit {}; bind it to {}, or wrap it with cast<T>(...)",
                       wide == Type::u64 ? fmt::to_string(static_cast<std::uint64_t>(bits))
                                         : fmt::to_string(bits),
                       facts(type).name, facts(wide).name);
             });
}

NodeRef fitted_node(const NodeRef& total, Type type) {
  if (type == Type::boolean) return cast_node(total, type);
  NodeRef node = make_procedure("cast", type, {total}, {.same_shape = true}, CheckedCast{type});
  node->rounded = true;
  return node;
}

}  // namespace weft::detail
