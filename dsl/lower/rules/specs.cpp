// The rule of every spec function, and of compose and transpose.
#include <weft/expr/operators.hpp>
#include <weft/expr/specs.hpp>
#include "dsl/graph/signature.hpp"
#include "dsl/graph/spec_call.hpp"
#include "dsl/lower/lowering.hpp"
#include "dsl/lower/rules/totals.hpp"
#include "dsl/lower/spec_statements.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

class SpecRule : public Rule {
 public:
  SpecRule(SpecCall call, const SpecFunction& function)
      : call_(std::move(call)), function_(function) {}

  Shape result_shape(const Node& node, std::span<const Shape> inputs) const override {
    std::vector<Sketch> sides = sides_from(inputs, true);
    call_.match_settled(node.all_inputs(), sides);
    return shape_from(sides.back());
  }

  void refine(const Node& node, std::span<Sketch> sides, bool guessing) const override {
    call_.match(node.all_inputs(), sides, guessing);
  }

  Value lower(Lowering& lowering, const Node& node, Values operands) const override {
    std::vector<Sketch> sketches = sides_from(operands, true);
    const Matcher matcher = call_.match_settled(node.all_inputs(), sketches);
    call_.publish_dims(matcher, lowering.dims);
    const Type own = compute_type(node.type),
               type = function_.averages ? averaging_type(operands[0].type, own) : own;
    const bool moves =
        function_.use != Use::contract && function_.use != Use::reduce && type == Type::u4x32;
    const Semantics semantics{moves ? nullptr : &builtin_ops[function_.fold],
                              &builtin_ops[function_.combine], type};

    std::vector<Value> sides;
    // A narrow operand is read as it is stored.
    for (const Value& operand : operands)
      sides.push_back(compute_type(operand.type) == type ? operand : lowering.as(type, operand));
    const Value result = sides.emplace_back(lowering.temporary(type, shape_from(sketches.back())));
    std::vector<Statement> statements;
    for (Indexing& indexing : index_spec(lowering, call_.spec(), matcher, sides)) {
      statements.push_back(combine_factors(lowering, std::move(indexing), semantics));
    }
    lowering.emit_into_cleared(std::move(statements), result, semantics.fold,
                               type == own ? node.type : type);
    return function_.averages ? lowering.as(own, averaged(lowering, matcher, result)) : result;
  }

  std::string_view name() const { return function_.name; }

  bool sign(Signature& signature) const override {
    signature.add(
        Signature::packed(function_.use, function_.fold, function_.combine, function_.averages));
    return call_.sign(signature);
  }

  std::string title(const Node& node) const override {
    return fmt::format("{} \"{}\"", node.op_name, call_.spec().text);
  }

 private:
  Value averaged(Builder& builder, const Matcher& matcher, const Value& total) const {
    const Spec& spec = call_.spec();
    std::vector<Axis> reduced = spec.in_result(spec.variables[output_row])
                                    ? std::vector<Axis>()
                                    : matcher.variables[output_row].axes;
    for (int id = 0; id < spec.names.count; ++id) {
      if (!spec.in_result(spec.names[id])) reduced.push_back(matcher.names[id]);
    }
    return divide_by_count(builder, total, reduced);
  }

  SpecCall call_;
  SpecFunction function_;
};

/// What the user may have meant by a `*` whose operands don't compose.
std::string hints_for(std::vector<Sketch> sides) {
  const auto axes = [&](int side, int row) { return std::span(sides[side].rows[row].axes); };
  const std::span<Axis> a = axes(0, output_row), b = axes(1, output_row);
  // Matrices whose axes are all in the output row, as those of arrays and files are.
  const bool multiplies = axes(0, input_row).empty() && axes(1, input_row).empty() && !a.empty() &&
                          (b.size() == 1 || b.size() == 2) && a.size() + b.size() > 2 &&
                          axes_fit(a.back(), b.front());
  std::string hints;
  if (multiplies) {
    const auto batch = [&](int side) { return axes(side, batch_row).empty() ? "" : "...|"; };
    const std::string_view i = a.size() > 2    ? "..."
                               : a.size() == 2 ? "i"
                                               : "",
                           k = b.size() == 2 ? "k" : "";
    hints =
        fmt::format("; for the matrix product, write einsum<\"{0}{1}j;{2}j{3}=>{4}{1}{3}\">(a, b)",
                    batch(0), i, batch(1), k, batch(axes(0, batch_row).empty() ? 1 : 0));
    if (k.empty()) {
      Sketch map = sides[0];
      map.rows[input_row] = {true, {a.back()}};
      map.rows[output_row].axes.pop_back();
      hints += fmt::format(", or give operand 1 the shape {}", to_string(map));
    }
    // `mul` would broadcast the vector, and give a plausible result.
    if (a.size() != b.size()) return hints;
  }
  if (Matcher(spec_for(Meeting::pointwise, 2), sides).solve())
    hints += "; for the pointwise product, write mul(a, b)";
  return hints;
}

class Compose final : public SpecRule {
 public:
  Compose() : SpecRule(SpecCall(spec_for(Meeting::compose, 2)), {}) {}

  Shape result_shape(const Node& node, std::span<const Shape> inputs) const override {
    if (inputs[0].rank() == 0 && inputs[1].rank() == 0) return {};
    return with_hints(sides_from(inputs, true),
                      [&] { return SpecRule::result_shape(node, inputs); });
  }

  void refine(const Node& node, std::span<Sketch> sides, bool guessing) const override {
    with_hints({sides[0], sides[1], {}}, [&] { SpecRule::refine(node, sides, guessing); });
  }

  Value lower(Lowering& lowering, const Node& node, Values operands) const override {
    if (operands[0].shape.rank() > 0 || operands[1].shape.rank() > 0)
      return SpecRule::lower(lowering, node, operands);
    Loop loop(lowering, {});
    const Type type = compute_type(node.type);
    return loop.result(loop.read(operands[0], type) * loop.read(operands[1], type), type);
  }

  std::string title(const Node& /*node*/) const override { return "compose (*)"; }

 private:
  template <class Work>
  static std::invoke_result_t<Work> with_hints(std::vector<Sketch> sides, Work work) {
    try {
      return work();
    } catch (const Error& error) {
      const std::string hints = hints_for(sides);
      if (hints.empty()) throw;
      fail("{}{}", error.what(), hints);
    }
  }
};

class Transpose final : public SpecRule {
 public:
  Transpose() : SpecRule(SpecCall(spec_for(Meeting::transpose, 1)), {}) {}

  Value lower(Lowering& /*lowering*/, const Node& /*node*/, Values operands) const override {
    Dimensions dimensions = operands[0].dimensions();
    for (Dimension& dimension : dimensions) {
      if (dimension.row != batch_row)
        dimension.row = dimension.row == input_row ? output_row : input_row;
    }
    std::ranges::stable_sort(dimensions, {}, &Dimension::row);
    return operands[0].viewed(dimensions);
  }

  bool is_view() const override { return true; }
  std::string title(const Node& /*node*/) const override { return "transpose"; }
};

}  // namespace

NodeRef spec_node(const SpecFunction& function, std::string_view spec, Type type,
                  std::initializer_list<Argument> arguments) {
  return spec_node_of(function, spec, type, arguments);
}

NodeRef spec_node_of(const SpecFunction& function, std::string_view spec, Type type,
                     std::span<const Argument> arguments) {
  SmallVector<NodeRef, 3> operands;
  for (const Argument& argument : arguments) {
    if (argument.dim.empty()) operands.push_back(argument.node);
  }
  const auto count = static_cast<int>(operands.size());
  SpecCall call(function.name, spec, function.use, count, arguments);
  const Message error = check_function(function, type, count);
  if (!error.empty()) fail("{} \"{}\": {}", function.name, spec, error.view());
  return make_op(function.name, type, std::make_shared<SpecRule>(std::move(call), function),
                 {operands.data(), operands.size()});
}

const Rule* lasting_spec_rule(const SpecFunction& function, std::string_view spec, int operands) {
  return new SpecRule(SpecCall(function.name, spec, function.use, operands, {}), function);
}

NodeRef lasting_spec_node(const Rule* rule, Type type, std::initializer_list<Borrowed> operands) {
  return make_op(static_cast<const SpecRule*>(rule)->name(), type, lasting(rule), operands);
}

NodeRef meeting_node(Meeting meeting, Type type, std::initializer_list<Borrowed> operands) {
  if (meeting == Meeting::compose)
    return make_op("matmul", type, lasting_rule<Compose>(), operands);
  NodeRef node = make_op("transpose", type, lasting_rule<Transpose>(), operands);
  node->rounded = true;
  return node;
}

}  // namespace weft::detail
