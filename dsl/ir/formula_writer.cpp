#include "dsl/ir/formula_writer.hpp"
#include "dsl/core/numbers.hpp"
#include "dsl/core/terminal.hpp"
#include "dsl/ir/tuples.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace weft::detail {

FormulaWriter::FormulaWriter(const Space& space, NameOf name_of, const Notes* notes)
    : space_(space), names_(std::move(name_of)), notes_(notes), variables_(space.size()) {
  constexpr std::string_view letters = "ijklmnpqrs";
  std::size_t used = 0;
  for (std::size_t axis = 0; axis < space.size(); ++axis) {
    if (space[axis].extent == 1) continue;
    variables_[axis] =
        used < letters.size() ? std::string(1, letters[used]) : fmt::format("i{}", used);
    ++used;
  }
}

std::string FormulaWriter::ranges(const Access* target, bool moving) const {
  std::vector<std::string> items;
  for (std::size_t axis = 0; axis < space_.size(); ++axis) {
    if (variables_[axis].empty() || (target != nullptr && (target->strides[axis] != 0) != moving))
      continue;
    const SpaceAxis& range = space_[axis];
    items.push_back(fmt::format(
        "{}<{}", variables_[axis],
        range.length != no_buffer ? names_(range.length) : fmt::to_string(range.extent)));
  }
  return fmt::to_string(fmt::join(items, ", "));
}

std::string FormulaWriter::affine(const Access& access, const std::string& data_index) const {
  std::string text;
  const auto add = [&](std::int64_t factor, const std::string& variable) {
    if (factor == 0 || variable.empty()) return;
    text += factor < 0 ? "-" : text.empty() ? "" : "+";
    text += std::abs(factor) == 1 ? variable : fmt::format("{}*{}", std::abs(factor), variable);
  };
  add(access.index_stride, data_index);
  for (std::size_t axis = 0; axis < access.strides.size(); ++axis)
    add(access.strides[axis], variables_[axis]);
  if (text.empty()) return fmt::to_string(access.offset);
  return access.offset == 0 ? text : fmt::format("{}{:+}", text, access.offset);
}

bool FormulaWriter::stays_inside(const Access& index, std::int64_t extent) const {
  const auto [lowest, highest] = reach(space_, index);
  return lowest >= 0 && highest < extent;
}

std::string FormulaWriter::element(const Access& access, const std::string& data_index) const {
  const std::string name = names_(access.buffer);
  if (notes_ == nullptr) return fmt::format("{}[{}]", name, affine(access, data_index));

  // Each coefficient is split into its digits in the tensor's strides.
  const BufferNote& note = notes_->buffers[access.buffer];
  const Strides strides = packed_strides(note.shape);
  Access rest = access;
  std::vector<std::string> indices;
  bool fits = note.packed;
  for (int axis = 0; fits && axis < note.shape.rank(); ++axis) {
    const auto digit = [&](std::int64_t& coefficient) -> std::int64_t {
      if (note.shape[axis] <= 1) return 0;
      return std::exchange(coefficient, coefficient % strides[axis]) / strides[axis];
    };
    Access index{.offset = digit(rest.offset), .index_stride = digit(rest.index_stride)};
    for (std::int64_t& stride : rest.strides) index.strides.push_back(digit(stride));
    fits = is_bounded_ || stays_inside(index, note.shape[axis]);
    indices.push_back(affine(index, data_index));
  }
  if (!fits) return fmt::format("{}.flat[{}]", name, affine(access, data_index));
  return indices.empty() ? name : fmt::format("{}[{}]", name, fmt::join(indices, ","));
}

std::vector<std::string> FormulaWriter::steps(const Formula& formula,
                                              std::vector<std::string>* definitions,
                                              std::vector<int> pinned) const {
  constexpr int long_step = 48;
  std::vector<int> uses(formula.size());
  for (const Step& step : formula.steps) {
    for (const int operand : step.operands) {
      if (operand != no_step) ++uses[operand];
    }
  }
  std::vector<std::string> texts(formula.size());
  std::vector<bool> needs_brackets(formula.size());
  const auto operand = [&](int step) {
    return needs_brackets[step] ? fmt::format("({})", texts[step]) : texts[step];
  };
  for (int at = 0; at < formula.size(); ++at) {
    const Step& step = formula[at];
    const auto [first, second, third] = step.operands;
    std::string& text = texts[at];
    if (step.kind == Step::constant) {
      text = format_constant(step.type, step.value);
    } else if (step.kind == Step::index) {
      text = affine(step.access, {});
      needs_brackets[at] = text.size() > 1;
    } else if (step.kind == Step::load) {
      text = element(step.access, first == no_step ? "" : operand(first));
    } else if (step.kind == Step::cast) {
      text = fmt::format("{}({})", facts(step.stored).name, texts[first]);
    } else if (step.op->arity == 2 && !step.op->symbol.empty()) {
      text = fmt::format("{} {} {}", operand(first), printable(step.op->symbol), operand(second));
      needs_brackets[at] = true;
    } else {
      text = fmt::format("{}({}", printable(step.op->name), texts[first]);
      for (int i = 1; i < step.op->arity; ++i) text += ", " + texts[step.operands[i]];
      text += ')';
    }
    const bool is_worth_a_name = step.kind == Step::apply && uses[at] > 0 &&
                                 (uses[at] > 1 || display_width(text) > long_step);
    if (definitions == nullptr || !(is_worth_a_name || std::ranges::count(pinned, at) > 0))
      continue;
    const std::string name = fmt::format("t{}", definitions->size() + 1);
    definitions->push_back(fmt::format("{} =: {}", name, std::exchange(text, name)));
    needs_brackets[at] = false;
  }
  return texts;
}

std::string FormulaWriter::write(const Write& write, bool shows_clearing,
                                 std::vector<std::string>* definitions) {
  is_bounded_ = !write.bounds.empty();
  if (write.is<kind::Call>()) return call(write);
  const std::vector<std::string> texts = steps(write.formula, definitions);
  if (const auto* tuples = write.as<kind::Tuples>()) {
    std::vector<std::string> targets, values;
    for (const auto& [target, value] : write.parts()) {
      targets.push_back(element(target));
      values.push_back(texts[value]);
    }
    return fmt::format("{} =:{} {}", fmt::join(targets, ", "), name_of(tuples->fold),
                       fmt::join(values, ", "));
  }
  if (const auto* scan = write.as<kind::Scan>()) {
    return fmt::format("{} =:{} {} up to {}", element(write.target), scan->fold->assigns,
                       texts[write.value], variables_[scan->axis()]);
  }
  const bool overwrites = write.fold() == nullptr || (write.clears() && shows_clearing);
  std::string text = fmt::format(
      "{} {}{} {}", element(write.target, write.index() == no_step ? "" : texts[write.index()]),
      overwrites ? "=:" : "=", write.fold() == nullptr ? "" : write.fold()->assigns,
      texts[write.value]);
  for (const Bound& bound : write.bounds) {
    text += fmt::format(" {} 0<={}<{}", &bound == write.bounds.data() ? "if" : "and",
                        affine(bound.position, {}), bound.limit);
  }
  return text;
}

std::string FormulaWriter::call(const Write& write) const {
  const kind::Call& call = *write.as<kind::Call>();
  std::vector<std::string> targets, operands;
  for (const Access* access : call_accesses(write))
    (targets.size() <= call.others.size() ? targets : operands).push_back(names_(access->buffer));
  return fmt::format("{} =: {}({})", fmt::join(targets, ", "),
                     call.loop ? "loop" : name_of(call.library->function),
                     fmt::join(operands, ", "));
}

std::string FormulaWriter::beginning(const Statement& begin) const {
  const SpaceAxis& count = begin.space[0];
  return fmt::format(
      "for {}<{}{}:", names_(begin.target.buffer),
      count.length != no_buffer ? names_(count.length) : fmt::to_string(count.extent),
      begin.as<kind::Begin>()->runs_backward ? ", backward" : "");
}

std::string FormulaWriter::check(const Statement& check) {
  const std::string all = ranges();
  return fmt::format("check 0<={}<{}{}{}", steps(check.formula)[check.value],
                     check.as<kind::Check>()->limit, all.empty() ? "" : "  for ", all);
}

NameOf names_by_number(const std::vector<Buffer>& buffers) {
  return [&buffers](int buffer) {
    return fmt::format("{}{}", buffers[buffer].is_argument ? 'a' : 'v', buffer);
  };
}

std::string statements_text(const Program& program, const NameOf& name_of, const Notes* notes) {
  std::string text;
  int depth = 0;
  for (const Statement& statement : program.statements) {
    if (statement.is<kind::End>()) {
      --depth;
      continue;
    }
    FormulaWriter writer(statement.space, name_of, notes);
    text += copies("  ", depth);
    if (statement.is<kind::Begin>()) {
      text += writer.beginning(statement) + '\n';
      ++depth;
      continue;
    }
    const std::string ranges = writer.ranges();
    std::vector<std::string> definitions;
    // A fused formula shares its steps, and written out in full it could be exponentially long.
    std::vector<std::string>* const shared = notes == nullptr ? &definitions : nullptr;
    const std::string line =
        statement.is<kind::Check>()
            ? writer.check(statement)
            : writer.write(statement, true, shared) + (ranges.empty() ? "" : "  for " + ranges);
    for (const std::string& definition : definitions) text += definition + "; ";
    text += line + '\n';
  }
  return text;
}

}  // namespace weft::detail
