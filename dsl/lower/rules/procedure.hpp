// An op that is a struct: its fields are its parameters, and its `lower` emits its statements.
//
//   struct Select {
//     AxisId axis;
//     std::int64_t index;
//     Value lower(Builder&, Values x) const { return selected(x[0], find_axis(x[0].shape, axis),
//     index); }
//   };
//   make_procedure("select", type, {x}, {.view = true}, Select{axis, index});
#pragma once
#include "dsl/core/fields.hpp"
#include "dsl/graph/shape_rules.hpp"
#include "dsl/graph/signature.hpp"
#include "dsl/ir/builder.hpp"

#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

namespace weft::detail {

/// It infers the result's shape by lowering on trial.
class Procedure : public Rule {
 public:
  struct Traits {
    bool view = false;
    /// The result has the first operand's shape, so inference runs backward too.
    bool same_shape = false;
  };

  explicit Procedure(Traits traits) : traits_(traits) {}

  Shape result_shape(const Node& node, std::span<const Shape> inputs) const final;
  void refine(const Node& node, std::span<Sketch> sides, bool guessing) const final;
  Value lower(Lowering& lowering, const Node& node, Values operands) const final;
  bool is_view() const final { return traits_.view; }

  virtual Value emit(Builder& builder, Values operands) const = 0;

 private:
  Traits traits_;
};

template <class Op>
class ProcedureOf final : public Procedure {
 public:
  ProcedureOf(Traits traits, Op parameters) : Procedure(traits), op(std::move(parameters)) {}

  Value emit(Builder& builder, Values operands) const override {
    return op.lower(builder, operands);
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

/// The op of a node, or null if it is of another kind.
template <class Op>
const Op* op_in(const Node& node) {
  const Rule* const rule = node.rule.get();
  const bool is_one = rule != nullptr && typeid(*rule) == typeid(ProcedureOf<Op>);
  return is_one ? &static_cast<const ProcedureOf<Op>*>(rule)->op : nullptr;
}

}  // namespace weft::detail
