// An op that is a struct, whose fields are its parameters. It has one of these sets of members:
//
//   Value view(const Value& x) const;
//
//   Shape shape(Shapes operands) const;
//   Value lower(Builder&, Values operands) const;
//
// A view costs no statement. `view` and `shape` throw on misuse, and may meet extents that are
// bound later. With no `shape`, the result has that of the first operand.
#pragma once
#include "dsl/core/fields.hpp"
#include "dsl/graph/shape_rules.hpp"
#include "dsl/graph/signature.hpp"
#include "dsl/lower/lowering.hpp"

#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::detail {

using Shapes = std::span<const Shape>;

class Procedure : public Rule {
 public:
  struct Traits {
    bool view = false;
    /// The result has the first operand's shape, so inference runs backward too.
    bool same_shape = false;
  };

  explicit Procedure(Traits traits) : traits_(traits) {}

  void refine(const Node& node, std::span<Sketch> sides, bool guessing) const final;

  bool is_view() const final { return traits_.view; }

 private:
  Traits traits_;
};

template <class Op>
class ProcedureOf final : public Procedure {
 public:
  ProcedureOf(Traits traits, Op parameters) : Procedure(traits), op(std::move(parameters)) {}

  Shape result_shape(const Node& /*node*/, Shapes inputs) const override {
    if constexpr (requires { &Op::view; }) {
      return op.view(Value::hollow(inputs[0])).shape;
    } else if constexpr (requires { &Op::shape; }) {
      return op.shape(inputs);
    } else {
      return inputs[0];
    }
  }
  Value lower(Lowering& lowering, const Node& /*node*/, Values operands) const override {
    if constexpr (requires { &Op::view; }) {
      return op.view(operands[0]);
    } else {
      return op.lower(lowering, operands);
    }
  }
  std::optional<Stored> view_directly([[maybe_unused]] const Stored& array) const override {
    if constexpr (requires { &Op::view; }) {
      Value view =
          op.view({.shape = array.shape, .offset = array.offset, .strides = array.strides});
      return Stored{array.storage, std::move(view.shape), view.offset, std::move(view.strides)};
    }
    return std::nullopt;
  }
  bool sign(Signature& signature) const override {
    std::apply([&](const auto&... fields) { (signature.add(fields), ...); }, fields_of(op));
    return true;
  }

  const Op op;
};

template <class Op, class Operands = std::initializer_list<Borrowed>>
NodeRef make_procedure(std::string_view name, Type type, const Operands& operands,
                       Procedure::Traits traits, Op op) {
  return make_op(name, type, std::make_shared<ProcedureOf<Op>>(traits, std::move(op)), operands);
}

/// For a `lower` that asks its own `shape`, now that all extents are numbers.
inline std::vector<Shape> shapes_of(Values operands) {
  std::vector<Shape> shapes;
  for (const Value& operand : operands) shapes.push_back(operand.shape);
  return shapes;
}

/// The op of a node, or null if it is of another kind.
template <class Op>
const Op* op_in(const Node& node) {
  const Rule* const rule = node.rule.get();
  const bool is_one = rule != nullptr && typeid(*rule) == typeid(ProcedureOf<Op>);
  return is_one ? &static_cast<const ProcedureOf<Op>*>(rule)->op : nullptr;
}

}  // namespace weft::detail
