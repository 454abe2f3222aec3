#include <weft/graph/assign.hpp>
#include <weft/internal/graph/inference.hpp>
#include <weft/internal/graph/spec_call.hpp>
#include <weft/internal/lower/lowering.hpp>
#include <weft/internal/lower/notes.hpp>
#include <weft/internal/lower/spec_statements.hpp>

#include <algorithm>

namespace weft::detail {
namespace {

/// Its inputs are the right side's operands and then the left side. Its `op` combines the operands.
class AssignmentRule final : public Rule {
 public:
  AssignmentRule(std::string title, const Assignment& assignment, SpecCall call)
      : title_(std::move(title)),
        fold_(assignment.fold == op_count ? nullptr : &builtin_ops[assignment.fold]),
        clears_(assignment.clears),
        call_(std::move(call)) {}

  Shape result_shape(const Node& node, std::span<const Shape> inputs) const override {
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
    const auto* selection = dynamic_cast<const Selection*>(left.rule.get());
    std::vector<Value> places{lowering.place_of(selection != nullptr ? *left.inputs[0] : left)};
    if (selection != nullptr) places.push_back(lowering.value_of(*left.inputs[1]));
    check_writable(places[0]);
    if (const auto& storage = lowering.program.buffers[places[0].buffer].storage)
      storage->require_writable();
    lowering.protect_views(places[0].buffer);
    lowering.differentiable = false;

    const Value target =
        selection != nullptr ? selection->lower(lowering, left, places) : places[0];
    // A fold needs a target of the type that it computes in.
    const Type type = compute_type(node.type);
    const Value work = fold_ == nullptr || target.type == type ? target
                       : clears_ ? lowering.temporary(type, target.shape)
                                 : lowering.copy_as(type, target);
    write(lowering, node, operands, work);
    if (work.buffer != target.buffer) lowering.copy(work, target);
    if (selection != nullptr) selection->write_back(lowering, places, target);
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

  void write(Lowering& lowering, const Node& node, Values operands, const Value& target) const {
    std::vector<Value> sides(operands.begin(), operands.end());
    sides.push_back(target);
    std::vector<Sketch> sketches = sides_from(sides, false);
    const Matcher matcher = call_.match_settled(node.all_inputs(), sketches);
    call_.publish_dims(lowering, matcher);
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
      if (fold_ == nullptr && target.shape.size() > 0 &&
          stands_still(indexing.space, indexing.target.access)) {
        fail(
            "the left side, of shape {}, lacks an axis of the right side, and =: can't reduce; use "
            "=:+ or its kin",
            target.shape);
      }
      statements.push_back(combine_factors(lowering, std::move(indexing), semantics));
    }
    if (clears_) return lowering.emit_into_cleared(std::move(statements), target, fold_);
    for (Statement& statement : statements) lowering.emit(std::move(statement));
  }

  std::string title_;
  const Op* fold_;
  bool clears_;
  SpecCall call_;
};

SpecCall logic_of(std::string_view logic, int operands, std::span<const Argument> dims) {
  if (!is_meeting(logic)) return {"assign", logic, Use::assign, operands, dims};
  return SpecCall(spec_for(meeting_of(logic), operands, true));
}

}  // namespace

NodeRef assignment_step(std::string_view op, std::string_view logic, bool splits,
                        const NodeRef& left, const NodeRef& right,
                        std::initializer_list<Argument> dims, Where where) {
  std::vector<NodeRef> inputs{right};
  if (splits) inputs.assign(node_in(right).inputs.begin(), right->inputs.end());
  const auto operands = static_cast<int>(inputs.size());
  inputs.push_back(left);
  std::string title = logic == "." ? fmt::format("assign \"{}\"", op)
                                   : fmt::format("assign \"{}\", \"{}\"", op, logic);
  NodeRef step = make_op("assign", node_in(left).type,
                         std::make_shared<AssignmentRule>(std::move(title), parse_assignment(op),
                                                          logic_of(logic, operands, dims)),
                         inputs);
  if (!right->weak) step->type = promote(left->type, right->type);
  if (right->kind == Node::Kind::number) check_constant(right->number, left->type);
  step->operand_count = operands;
  if (splits) {
    step->op = right->op;
    step->operand_type = right->operand_type;
    step->stage = right->stage;
  }
  seal(*step, left->kind == Node::Kind::array ? Family::array : Family::tensor, where);
  return step;
}

}  // namespace weft::detail
