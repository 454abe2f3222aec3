// A traced plan: unfused, and after each op a probe, which copies its result for the tracer.
// A copy works alike for views, for constants, and on every device.
#include "dsl/ir/notes.hpp"
#include "dsl/lower/lowering.hpp"
#include "dsl/view/trace_log.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail {
namespace {

struct Probe {
  TracedOp op;
  /// The op's result, as a view of the probe's buffer.
  Value copy;
};

struct Probes {
  boost::unordered_flat_map<int, Probe> by_buffer;
  std::vector<LengthCell> lengths;
};

std::string traced_name(const Node& node) {
  if (is_custom_op(node)) return node.label;
  if (node.effect == Node::Effect::assign && node.op != nullptr)
    return fmt::format("assign({})", node.op->name);
  return std::string(node.op_name);
}

class ProbePlanter {
 public:
  ProbePlanter(Builder& builder, Probes& probes)
      : builder_(builder), notes_(*builder.notes), probes_(probes) {}

  Plan plan() && {
    probe_nodes();
    // Gradients that lead to no leaf never run, and their NaNs would be false alarms.
    remove_dead_statements(builder_.program);
    probe_gradients();
    probes_.lengths = builder_.lengths;
    Plan plan = make_plan(std::move(builder_.program), {.fuses = false});
    // Each probe is read as soon as it is written, so they can share a place in the arena.
    for (const auto& probe : probes_.by_buffer) plan.buffers[probe.first].is_argument = false;
    return plan;
  }

 private:
  void plant(TracedOp op, const Value& result) {
    // A broadcast axis is copied once.
    Dimensions distinct = result.dimensions(), shown = distinct;
    for (Dimension& dimension : distinct) {
      if (dimension.stride == 0 || result.buffer == no_buffer) dimension.axis = {1};
    }
    builder_.origin = op.origin;
    const bool is_empty = result.shape.size() == 0;
    const Value copy = builder_.copy_as(compute_type(result.type),
                                        is_empty ? Value::number(0) : result.viewed(distinct));
    for (std::size_t axis = 0; axis < shown.size(); ++axis)
      shown[axis].stride = is_empty || distinct[axis].axis.extent == 1 ? 0 : copy.strides[axis];
    // No pass removes a statement that writes to an argument.
    builder_.program.buffers[copy.buffer].is_argument = true;
    probes_.by_buffer.emplace(copy.buffer, Probe{std::move(op), copy.viewed(shown)});
  }

  /// A narrow value is computed wide and then rounded, which the user wrote as one op.
  static bool only_rounds(const OpNote& cast, const OpNote& before) {
    const Node &node = *cast.origin.node, &operand = *before.origin.node;
    return node.op_name == "cast" && node.inputs[0].get() == &operand &&
           node.type == operand.type && !operand.rounded;
  }

  void probe_nodes() {
    std::vector<Statement> statements = std::exchange(builder_.program.statements, {});
    std::size_t next = 0;
    const auto keep_up_to = [&](std::size_t end) {
      for (; next < end; ++next) builder_.program.statements.push_back(std::move(statements[next]));
    };
    const std::vector<OpNote> ops = std::exchange(notes_.ops, {});
    for (std::size_t i = 0; i < ops.size(); ++i) {
      const OpNote& op = ops[i];
      const OpNote& last = i + 1 < ops.size() && only_rounds(ops[i + 1], op) ? ops[++i] : op;
      keep_up_to(last.end);
      plant({traced_name(*op.origin.node), op.origin, op.operands, last.result.type}, last.result);
    }
    keep_up_to(statements.size());
  }

  bool is_gradient(int buffer) const { return notes_.buffers[buffer].gradient_of != no_buffer; }

  bool stores_gradient(const Statement& statement) const {
    return notes_.buffers[statement.target.buffer].gradient_owner == statement.origins[0].node;
  }

  /// A derivative that is one op of the table has that op's name, as relu's is `relu_gate`.
  TracedOp gradient_op(const Statement& statement) const {
    const Formula& formula = statement.formula;
    const Node& node = *statement.origins[0].node;
    const auto is_load = [&](int step) { return formula[step].kind == Step::load; };
    const Step* root = &formula[statement.value];
    const bool is_guard = root->is<ops::Where>() && is_load(root->operands[0]) &&
                          is_gradient(formula[root->operands[0]].access.buffer);
    if (is_guard) root = &formula[root->operands[1]];
    const bool is_one_op = root->kind == Step::apply &&
                           !stands_still(statement.space, statement.target) &&
                           std::ranges::none_of(root->operands, [&](int step) {
                             return step != no_step && formula[step].kind == Step::apply;
                           });

    TracedOp op{traced_name(node) + "_grad",
                statement.origins[0],
                {},
                builder_.program.buffers[statement.target.buffer].type};
    if (stores_gradient(statement)) {
      op.name = fmt::format("grad({})", node.name());
    } else if (root->kind == Step::constant) {
      op.name = "fill";
    } else if (root->is<ops::Mul>() && (node.op_name == "matmul" || node.op_name == "einsum")) {
      op.name = node.op_name;
    } else if (is_one_op) {
      op.name = root->op->name;
    }
    const auto add_operand = [&](const Step& step) {
      op.operands.push_back(step.kind == Step::load ? notes_.buffers[step.access.buffer].shape
                                                    : Shape());
    };
    for (int i = 0; is_one_op && i < root->op->arity; ++i) add_operand(formula[root->operands[i]]);
    for (const Step& step : formula.steps) {
      if (!is_one_op && step.kind == Step::load) add_operand(step);
    }
    return op;
  }

  /// Gradients aren't nodes: an op is a run of statements from one origin into one buffer.
  void probe_gradients() {
    std::vector<Statement> statements = std::exchange(builder_.program.statements, {});
    // A loop is one op, whose turns aren't shown.
    for (std::size_t i = 0, past_loop = 0; i < statements.size(); ++i) {
      const Statement& statement = statements[i];
      builder_.program.statements.push_back(statement);
      if (i >= past_loop && statement.is<kind::Begin>())
        past_loop = other_end_of_loop(statements, i) + 1;
      const int target = statement.target.buffer;
      if (i < past_loop || target == no_buffer || !statement.origins[0].backward) continue;
      const bool goes_on = i + 1 < statements.size() && statements[i + 1].target.buffer == target &&
                           statements[i + 1].origins[0].node == statement.origins[0].node;
      if (goes_on || !(is_gradient(target) || stores_gradient(statement))) continue;
      const Shape shape = notes_.buffers[target].shape;
      plant(gradient_op(statement),
            {target, builder_.program.buffers[target].type, shape, 0, packed_strides(shape)});
    }
  }

  Builder& builder_;
  Notes& notes_;
  Probes& probes_;
};

class ProbeReader final : public SweepObserver {
 public:
  explicit ProbeReader(Probes probes) : probes_(std::move(probes)) {}

  void calling() override { TraceLog::active()->return_to_open_contexts(); }

  void finished(const Executable& executable, std::size_t sweep) override {
    const Plan& plan = executable.plan();
    const int buffer = plan.kernels[executable.sweeps()[sweep].first].head->target.buffer;
    const auto found = probes_.by_buffer.find(buffer);
    if (found == probes_.by_buffer.end() || !TraceLog::active()->watches(found->second.op.origin))
      return;
    TracedOp op = found->second.op;
    const Value& copy = found->second.copy;
    for (Shape& operand : op.operands) operand = cut_to_lengths(operand, executable);
    const Shape shape = cut_to_lengths(copy.shape, executable);
    TraceLog::active()->log(op, {make_ref<Storage>(copy.type, executable.host_memory(buffer).base,
                                                   plan.buffers[buffer].size, Ref<Counted>()),
                                 shape, 0, copy.strides});
  }

 private:
  Shape cut_to_lengths(const Shape& shape, const Executable& executable) const {
    if (!has_lengths(shape)) return shape;
    Dimensions dimensions = dimensions_of(shape);
    for (Dimension& dimension : dimensions) {
      const auto cell = std::ranges::find(probes_.lengths, dimension.axis.name, &LengthCell::name);
      if (cell != probes_.lengths.end())
        dimension.axis = {
            *static_cast<const std::int64_t*>(executable.host_memory(cell->buffer).base)};
    }
    return shape_from(dimensions);
  }

  Probes probes_;
};

}  // namespace

ObservedPlan TraceLog::plan(Builder& builder) const {
  Probes probes;
  Plan plan = ProbePlanter(builder, probes).plan();
  return {std::move(plan), std::make_unique<ProbeReader>(std::move(probes))};
}

}  // namespace weft::detail
