#include "dsl/lower/rules/assignment.hpp"
#include "dsl/graph/inference.hpp"
#include "dsl/graph/spec_call.hpp"
#include "dsl/ir/notes.hpp"
#include "dsl/lower/indexed.hpp"
#include "dsl/lower/lowering.hpp"
#include "dsl/lower/rules/procedure.hpp"
#include "dsl/lower/rules/totals.hpp"
#include "dsl/lower/spec_statements.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// Whether the fold's neutral element changes nothing, so that terms can be folded apart first.
bool has_identity(const Op& fold) { return fold.reassociates && !fold.gives_truth; }

/// Its inputs are the right side's operands and then the left side. Its `op` combines the operands.
class AssignmentRule final : public Rule {
 public:
  AssignmentRule(const AssignmentCall& written, SpecCall call, bool is_lost)
      : title_(written.is_operator ? fmt::format("{}=", written.op.substr(1))
               : written.logic == "."
                   ? fmt::format("assign \"{}\"", written.op)
                   : fmt::format("assign \"{}\", \"{}\"", written.op, written.logic)),
        fold_(written.assignment.fold == op_count ? nullptr
                                                  : &builtin_ops[written.assignment.fold]),
        clears_(written.assignment.clears),
        is_operator_(written.is_operator),
        is_lost_(is_lost),
        call_(std::move(call)) {}

  Shape result_shape(const Node& node, std::span<const Shape> inputs) const override {
    if (&call_.spec() == &spec_for(Meeting::pointwise, static_cast<int>(node.operand_count), true))
      refuse_crossed_rows(inputs);
    if (&call_.spec() == &spec_for(Meeting::compose, 2, true)) {
      const Shape &w = inputs[0], &x = inputs[1];
      const Shape product((w.batch().size() > x.batch().size() ? w : x).batch(), x.input(),
                          w.output());
      refuse_crossed_rows(std::array{product, inputs[2]});
    }
    std::vector<Sketch> sides = sides_from(inputs, false);
    call_.match_settled(node.all_inputs(), sides);
    return {};
  }

  void refine(const Node& node, std::span<Sketch> sides, bool guessing) const override {
    const bool is_number =
        std::ranges::all_of(node.operands(), [](const NodeRef& operand) { return operand->weak; });
    if (is_number) return;
    // A number fits every shape, so it is no ground for guessing that another side is a scalar.
    for (std::size_t i = 0; guessing && i < node.operand_count; ++i) {
      if (node.inputs[i]->weak) sides[i] = {};
    }
    call_.match(node.all_inputs(), sides.first(node.inputs.size()), guessing);
  }

  Value lower(Lowering& lowering, const Node& node, Values operands) const override {
    Node& left = *node.inputs.back();
    const auto* selection = op_in<Selection>(left);
    Value target = lowering.place_of(selection != nullptr ? *left.inputs[0] : left);
    const Value indices = selection != nullptr ? lowering.value_of(*left.inputs[1]) : Value();
    check_writable(target);
    if (const Storage* storage = lowering.arguments[target.buffer].storage)
      storage->require_writable();
    lowering.protect_views(target.buffer);
    lowering.differentiable = false;

    if (selection != nullptr) {
      const bool stays =
          indices.buffer != no_buffer && !lowering.may_overlap(indices.buffer, target.buffer);
      const Value places = stays ? indices : lowering.copy_as(Type::i64, indices);
      const Indexed at = selection->arrange(target, places);
      check_indices(lowering, places, at.along.axis.extent);
      fold_ == nullptr ? overwrite_selected(lowering, node, operands, at)
                       : fold_selected(lowering, node, operands, *selection, target, places);
      if (lowering.notes && lowering.notes->keeps_ops) target = read_indexed(lowering, at);
    } else {
      // A fold needs a target of the type that it computes in.
      const bool checks_fit = is_narrow_total(operands, target);
      const Type type = checks_fit ? Type::i64 : compute_type(node.type);
      const Value work = fold_ == nullptr || target.type == type ? target
                         : clears_ ? lowering.temporary(type, target.shape)
                                   : lowering.copy_as(type, target);
      write(lowering, node, operands, work, clears_);
      if (checks_fit) check_total_fits(lowering, work, target.type);
      if (work.buffer != target.buffer) lowering.copy(work, target);
    }
    if (is_lost_) fail("{}", lost_write);
    if (lowering.notes) lowering.notes->note_op(lowering, operands, target);
    return {};
  }

  std::string title(const Node& /*node*/) const override { return title_; }

 private:
  static void check_writable(const Value& left) {
    Space space;
    for (const Axis& axis : left.shape.axes()) space.push_back({axis.extent});
    const Access access{.strides = left.strides};
    if (left.shape.size() > 0 && (stands_still(space, access) || may_collide(space, access))) {
      fail("elements of the left side, of shape {}, share memory; write to a copy of it",
           left.shape);
    }
  }

  /// Whether it sums or multiplies the integers of one operand into fewer, of under 64 bits.
  bool is_narrow_total(Values operands, const Value& target) const {
    return (fold_ == op_of<ops::Add>() || fold_ == op_of<ops::Mul>()) && operands.size() == 1 &&
           operands[0].shape.size() > target.shape.size() && is_whole(target.type) &&
           target.type != Type::boolean && facts(target.type).bits < 64;
  }

  /// A spec may leave some of the selected elements as they are, so all are read first.
  void overwrite_selected(Lowering& lowering, const Node& node, Values operands,
                          const Indexed& at) const {
    Value selected = read_indexed(lowering, at);
    const bool rounds_now = std::ranges::any_of(operands, [&](const Value& operand) {
      return rounds_twice(compute_type(operand.type), at.base.type);
    });
    if (rounds_now) selected = lowering.as(at.base.type, selected);
    write(lowering, node, operands, selected, false);
    write_indexed(lowering, at, selected, nullptr);
  }

  /// Folds into the elements themselves, so that one which is selected twice receives both terms.
  void fold_selected(Lowering& lowering, const Node& node, Values operands,
                     const Selection& selection, const Value& whole, const Value& indices) const {
    const Type type = compute_type(node.type);
    const Indexed stored = selection.arrange(whole, indices);
    const bool is_apart = whole.type != type;
    const Indexed at =
        is_apart ? selection.arrange(lowering.temporary(type, whole.shape), indices) : stored;
    const auto start = [&] {
      if (clears_) {
        write_indexed(lowering, at, Value::number(number_of(type, neutral_of(*fold_, node.type))),
                      nullptr);
      } else if (is_apart) {
        write_indexed(lowering, at, read_indexed(lowering, stored), nullptr);
      }
    };
    if (has_identity(*fold_)) {
      // This leaves reductions and contractions to their tuned kernels.
      const Value terms = lowering.temporary(type, at.base.shape);
      write(lowering, node, operands, terms, true);
      start();
      write_indexed(lowering, at, terms, fold_);
    } else {
      std::vector<Statement> statements = statements_for(lowering, node, operands, at.base, &at);
      start();
      for (Statement& statement : statements) lowering.emit(std::move(statement));
    }
    if (is_apart) write_indexed(lowering, stored, read_indexed(lowering, at), nullptr);
  }

  void write(Lowering& lowering, const Node& node, Values operands, const Value& target,
             bool clears) const {
    std::vector<Statement> statements = statements_for(lowering, node, operands, target);
    const Type bound_as = compute_type(node.type) == target.type ? node.type : target.type;
    if (clears) return lowering.emit_into_cleared(std::move(statements), target, fold_, bound_as);
    for (Statement& statement : statements) lowering.emit(std::move(statement));
  }

  /// With `at`, whose base is the target, they scatter.
  std::vector<Statement> statements_for(Lowering& lowering, const Node& node, Values operands,
                                        const Value& target, const Indexed* at = nullptr) const {
    std::vector<Value> sides(operands.begin(), operands.end());
    sides.push_back(target);
    std::vector<Sketch> sketches = sides_from(sides, false);
    const Matcher matcher = call_.match_settled(node.all_inputs(), sketches);
    call_.publish_dims(matcher, lowering.dims);
    const Semantics semantics{fold_, node.op,
                              node.op != nullptr ? compute_type(node.operand_type) : Type::none};
    for (std::size_t i = 0; i < operands.size(); ++i) {
      // The planner takes the copy away again where each point reads only what it writes.
      if (lowering.may_overlap(sides[i].buffer, target.buffer))
        sides[i] = lowering.copy_as(compute_type(sides[i].type), sides[i]);
      if (node.op != nullptr && !node.op->selects) sides[i] = lowering.as(semantics.type, sides[i]);
    }

    std::vector<Statement> statements;
    for (Indexing& indexing : index_spec(lowering, call_.spec(), matcher, sides)) {
      check_reduction(indexing, target.shape);
      statements.push_back(combine_factors(lowering, std::move(indexing), semantics));
    }
    if (at == nullptr) return statements;
    // The spec reaches each element's index as it reaches the element.
    sides.back() = at->indices;
    const std::vector<Indexing> places = index_spec(lowering, call_.spec(), matcher, sides);
    for (std::size_t i = 0; i < statements.size(); ++i) {
      Formula& formula = statements[i].formula;
      const int index = formula.load(places[i].target.access, at->indices.type);
      statements[i].kind = kind::Scatter{fold_, false, formula.cast(index, Type::i64)};
      at->apply_to(statements[i].target);
    }
    return statements;
  }

  void check_reduction(const Indexing& indexing, const Shape& left) const {
    if (left.size() == 0) return;
    if (fold_ == nullptr && stands_still(indexing.space, indexing.target.access)) {
      fail(
          "the left side, of shape {}, lacks an axis of the right side, and =: can't reduce; use "
          "=:+ or its kin, or give it that axis: an inferred shape has no batch row",
          left);
    }
    if (is_operator_ && point_count(indexing.space) != static_cast<double>(left.size())) {
      fail(
          "the left side, of shape {}, lacks an axis of the right side; give them one shape, or to "
          "reduce that axis write assign<\"={}\">(left, right)",
          left, fold_->assigns);
    }
  }

  std::string title_;
  const Op* fold_;
  bool clears_, is_operator_;
  /// Nothing could read what it writes. That error comes last, after those that say more.
  bool is_lost_;
  SpecCall call_;
};

SpecCall logic_of(std::string_view logic, int operands, std::span<const Argument> dims) {
  if (!is_meeting(logic)) return {"assign", logic, Use::assign, operands, dims};
  return SpecCall(spec_for(meeting_of(logic), operands, true));
}

}  // namespace

NodeRef step_for(const AssignmentCall& call, const NodeRef& left, std::span<const Argument> dims,
                 bool is_lost) {
  const Node& right = node_in(call.right);
  std::vector<NodeRef> inputs{call.right};
  if (call.splits) inputs.assign(right.inputs.begin(), right.inputs.end());
  const auto operands = static_cast<int>(inputs.size());
  inputs.push_back(left);
  NodeRef step =
      make_op("assign", node_in(left).type,
              std::make_shared<AssignmentRule>(call, logic_of(call.logic, operands, dims), is_lost),
              inputs);
  if (!right.weak) step->type = promote(left->type, right.type);
  step->effect = Node::Effect::assign;
  step->operand_count = operands;
  if (call.splits) {
    // The only op that is split and isn't pointwise is a `*` of tensors.
    step->op = right.op != nullptr ? right.op : op_of<ops::Mul>();
    step->operand_type = right.op != nullptr ? right.operand_type : right.type;
  }
  seal(*step, left->kind == Node::Kind::array ? Family::array : Family::tensor, call.where);
  return step;
}

NodeRef assignment_step(const AssignmentCall& call, const NodeRef& left,
                        std::initializer_list<Argument> dims) {
  check_assigned_number(call, node_in(left));
  return step_for(call, left, dims, false);
}

void check_assigned_number(const AssignmentCall& call, const Node& left) {
  const Node& right = node_in(call.right);
  if (right.kind == Node::Kind::number) check_constant(right.number, left.type);
}

bool is_lost_with_temporary(const Node& left) {
  return !left.is_shared() &&
         is_held_only_here(op_in<Selection>(left) != nullptr ? *left.inputs[0] : left);
}

}  // namespace weft::detail
