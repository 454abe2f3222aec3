#include <weft/text/literal.hpp>
#include <weft/view/values.hpp>
#include "dsl/core/numbers.hpp"
#include "dsl/graph/inference.hpp"
#include "dsl/text/call.hpp"
#include "dsl/text/program.hpp"
#include "dsl/text/source.hpp"
#include "dsl/text/spec_functions.hpp"

#include <algorithm>
#include <numeric>
#include <ostream>
#include <utility>

namespace weft::detail::text {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

/// `; did you mean …?`, if a key is near enough to the name.
template <class Map>
std::string suggestion(std::string_view name, const Map& known) {
  constexpr std::size_t longest_compared = 40;
  std::string text;
  std::size_t nearest =
      name.size() > longest_compared ? 0 : 1 + std::min<std::size_t>(name.size() / 2, 2);
  for (const auto& [key, value] : known) {
    if (nearest == 0 || key.size() > longest_compared) continue;
    const std::size_t distance =
        std::ranges::is_permutation(name, key) ? 1 : edit_distance(name, key);
    if (distance >= nearest) continue;
    nearest = distance;
    text = fmt::format("; did you mean '{}'?", key);
  }
  return text;
}

Operand call_function(std::string_view name, const Call& call) {
  const auto found = callables().find(name);
  if (found == callables().end()) {
    fail("unknown function {}{}", in_quotes(name), suggestion(name, callables()));
  }
  const Callable& function = found->second;
  if (call.size() < function.fewest || call.size() > function.most) {
    fail("{} takes ({}), but has {}", name, function.parameters, counted(call.size(), "argument"));
  }
  Operand result = function.apply(call);
  if (result.kind == Operand::Kind::tensor) {
    seal(*result.node, Family::tensor, {});
    call.require_size(static_cast<double>(result.node->shape.size()));
  }
  return result;
}

}  // namespace

const Callables& callables() {
  static const Callables all = [] {
    Callables found;
    for (const auto add : {add_table_ops, add_spec_functions, add_axis_functions, add_makers,
                           add_derivatives, add_linear_algebra, add_file_functions})
      add(found);
    return found;
  }();
  return all;
}

void Interpreter::run(std::string_view name, std::string_view text) {
  const Source source(name, text, Source::Kind::program);
  source.pointing([&] {
    std::vector<Operand> stack;
    for (const Instruction& instruction : parse_program(source.plain())) {
      try {
        execute(instruction, stack);
      } catch (const TextError&) {
        throw;
      } catch (const Error& error) {
        throw TextError(instruction.place, in_program_terms(error.what()));
      }
    }
  });
}

void Interpreter::execute(const Instruction& instruction, std::vector<Operand>& stack) {
  using enum Instruction::Kind;
  const std::string_view place = instruction.place;
  const bool ends_statement =
      instruction.kind == Instruction::Kind::define || instruction.kind == show;
  const Call taken(std::span<const Operand>(stack).last(ends_statement ? 1 : instruction.count),
                   settings_, evaluator_);
  Operand result;
  switch (instruction.kind) {
    case literal:
      result.kind = Operand::Kind::literal;
      result.literal = &instruction.literal;
      break;
    case string: result = std::string(place.substr(1, place.size() - 2)); break;
    case name: result = look_up(place); break;
    case call: result = call_function(instruction.function, taken); break;
    case Instruction::Kind::define: define_variable(place, taken); break;
    case show: show_value(taken); break;
  }
  stack.resize(stack.size() - taken.size());
  result.place = place;
  if (!ends_statement) stack.push_back(std::move(result));
}

Operand Interpreter::look_up(std::string_view name) const {
  if (const auto found = variables_.find(name); found != variables_.end()) return found->second;
  if (const auto found = callables().find(name); found != callables().end()) {
    fail("{0} is a function: write {0}({1})", name, found->second.parameters);
  }
  fail("unknown name {}{}", in_quotes(name), suggestion(name, variables_));
}

void Interpreter::define_variable(std::string_view name, const Call& value) {
  Operand operand = value.operands[0];
  if (operand.kind != Operand::Kind::string && operand.kind != Operand::Kind::dim) {
    operand = value.tensor(0);
    operand.text = name;
    if (operand.node->label.empty() || operand.node->label == "constant")
      operand.node->label = name;
  }
  define(name, std::move(operand));
}

void Interpreter::define(std::string_view name, Operand value) {
  Operand& variable = variables_[std::string(name)];
  evaluator_.replace_variable(variable.node.get(), value.node.get());
  variable = std::move(value);
}

void Interpreter::show_value(const Call& value) {
  const Operand& operand = value.operands[0];
  if (operand.kind == Operand::Kind::nothing) return;
  std::string text = operand.text;
  if (operand.kind != Operand::Kind::string) {
    const NodeRef array = evaluator_.value(value.tensor(0));
    text = settings_.literals ? literal_text(array) : values_text(array, print_options());
  }
  write_text(output_, text.ends_with('\n') ? text : text + '\n').flush();
}

}  // namespace weft::detail::text
