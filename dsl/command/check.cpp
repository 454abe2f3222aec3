// `weft check`: matches a spec against shapes, and lowers it to count what it would do.
#include <weft/graph/custom.hpp>
#include "dsl/command/commands.hpp"
#include "dsl/core/numbers.hpp"
#include "dsl/core/terminal.hpp"
#include "dsl/graph/inference.hpp"
#include "dsl/graph/spec_call.hpp"
#include "dsl/lower/lowering.hpp"
#include "dsl/text/source.hpp"
#include "dsl/text/spec_functions.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <iostream>

namespace weft::detail::command {
namespace {

Argument dim_from(std::string_view text) {
  Axis axis;
  Scanner in{text};
  if (!read_axis(in, axis).empty() || !in.done() || axis.label.empty() || !axis.name.empty()) {
    fail("--dim {}: expected an axis and its extent, as in k=3", printable(text));
  }
  return {{}, axis.label, axis.extent};
}

std::string in_option_terms(std::string message) {
  boost::replace_all(message, "dim<\"", "--dim ");
  boost::replace_all(message, "\">(n)", "=N");
  boost::replace_all(message, "\">", "");
  return message;
}

Spec parsed(std::string_view text, const SpecFunction& function, int operands,
            std::span<const Argument> dims) {
  std::vector<GivenExtent> names;
  for (const Argument& dim : dims) names.push_back({dim.dim, dim.extent});
  const Spec spec = parse_spec(text, function.use, operands, names);
  if (!spec.failed()) return spec;
  Spec pattern;
  pattern.text = text;
  const bool is_einops =
      spec.dialect == Dialect::numpy && text.find('(') != text.npos && parse_einops(pattern);
  throw Error(text::with_caret(
      "spec", text, spec.error_position,
      printable(spec.error.view()) +
          (is_einops ? "; for an einops pattern, add --as rearrange, repeat or reduce" : "")));
}

std::string amount(double count) {
  return count < 1e15 ? format_count(static_cast<std::int64_t>(count))
                      : format_real(count, Notation::general, 3);
}

/// Of the statements that the library would run, so a chain of products counts in its best order.
std::string cost_of(Node& result) {
  Lowering lowering;
  auto elements = static_cast<double>(result.shape.size());
  for (const NodeRef& operand : result.inputs) {
    lowering.define(*operand, lowering.temporary(operand->type, operand->shape));
    elements += static_cast<double>(operand->shape.size());
  }
  lowering.value_of(result);
  double operations = 0;
  for (const Statement& statement : lowering.program.statements) {
    const double points = point_count(statement.space);
    const bool folds =
        statement.fold() != nullptr && (stands_still(statement.space, statement.target) ||
                                        may_collide(statement.space, statement.target));
    const auto ops = std::ranges::count(statement.formula.steps, Step::apply, &Step::kind);
    operations += points * static_cast<double>(ops + (folds ? 1 : 0));
  }
  return fmt::format("Cost: {} operations. As f32, the operands and the result take {} bytes.\n",
                     amount(operations), amount(elements * size_of(Type::f32)));
}

std::string extents_of(const SpecCall& call, const Node& result) {
  std::vector<Shape> shapes;
  for (const NodeRef& operand : result.inputs) shapes.push_back(operand->shape);
  std::vector<Sketch> sides = sides_from(shapes, true);
  const Matcher matcher = call.match_settled(result.all_inputs(), sides);
  std::string text;
  for (int id = 0; id < call.spec().names.count; ++id) {
    const std::string_view name = call.spec().names[id].text;
    if (name.empty() || matcher.names[id].extent < 0) continue;
    text +=
        fmt::format("{}{} = {}", text.empty() ? "Extents: " : ", ", name, matcher.names[id].extent);
  }
  return text.empty() ? text : text + ".\n";
}

std::string report_on(const CheckOptions& options) {
  const std::vector<SpecFunction> all = checkable_functions();
  const SpecFunction function = *std::ranges::find(all, options.function, &SpecFunction::name);
  const auto count = static_cast<int>(options.shapes.size());
  std::vector<Argument> arguments;
  for (const std::string& dim : options.dims) arguments.push_back(dim_from(dim));
  const Spec spec = parsed(options.spec, function, -1, arguments);
  const Message misuse = check_function(function, Type::f32, spec.operands);
  if (!misuse.empty()) fail("{}", misuse.view());
  if (count != 0 && count != spec.operands) {
    fail("the spec needs a shape for each of its operands: {}, not {}", spec.operands, count);
  }

  std::string text;
  for (const std::string& sentence : spec_in_words(function, spec)) text += sentence + '\n';
  std::vector<std::vector<std::string>> sides;
  for (int side = 0; side <= spec.operands; ++side) {
    sides.push_back({side < spec.operands ? fmt::format("operand {}", side + 1) : "result",
                     side_in_words(spec, side)});
  }
  if (count == 0) {
    return text + aligned_columns(sides) +
           "Give the operands' shapes to see the result's, and the cost.\n";
  }

  for (int side = 0; side < count; ++side) {
    const Shape shape(options.shapes[side]);
    arguments.push_back({placeholder_node("given", Type::f32, &shape, {})});
    sides[side].push_back(fmt::format("shape {}", shape));
  }
  const NodeRef result = spec_node_of(function, options.spec, Type::f32, arguments);
  sides.back().push_back(fmt::format("shape {}", shape_of(result, {})));
  text += aligned_columns(sides);
  text +=
      extents_of(SpecCall(function.name, options.spec, function.use, count, arguments), *result);
  const auto is_known = [](const NodeRef& operand) { return is_static(operand->shape); };
  return text + (std::ranges::all_of(result->inputs, is_known)
                     ? cost_of(*result)
                     : "The cost depends on the extents that are only names.\n");
}

}  // namespace

std::vector<SpecFunction> checkable_functions() {
  const auto plain = text::plain_spec_functions();
  std::vector<SpecFunction> all(plain.begin(), plain.end());
  all.push_back(text::reduce_function("sum"));
  return all;
}

void check(const CheckOptions& options) {
  try {
    std::cout << report_on(options);
  } catch (const Error& error) {
    throw Error(boost::replace_all_copy(in_option_terms(error.what()), "(given, ", "("));
  }
}

}  // namespace weft::detail::command
