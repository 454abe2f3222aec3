// A formula as straight-line text, from the op table's.
#include "dsl/core/fail.hpp"
#include "dsl/ir/product.hpp"
#include "kernels/hip/emit/writer.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace weft::detail::hip {
namespace {

template <class T>
std::string literal_of(T value) {
  const std::string_view type = type_name(type_of<T>);
  if constexpr (is_complex(type_of<T>)) {
    return fmt::format("{}({}, {})", type, literal_of(value.real()), literal_of(value.imag()));
  } else if constexpr (std::is_same_v<T, uint4x32>) {
    return fmt::format("{}(0x{:x}{:08x}ull, 0x{:x}{:08x}ull)", type, value[1], value[0], value[3],
                       value[2]);
  } else if constexpr (std::is_integral_v<T>) {
    // The lowest value of a signed type has no literal of its own.
    if (std::is_signed_v<T> && value != std::numeric_limits<T>::min())
      return fmt::format("{}({})", type, value);
    return fmt::format("{}({}u)", type, static_cast<std::make_unsigned_t<T>>(value));
  } else {
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    if (value != 0 && !std::isnormal(value)) {
      return fmt::format("same_bits<{}>({:#x}{})", type, std::bit_cast<Bits>(value),
                         sizeof(T) == 4 ? "u" : "ull");
    }
    const std::string digits = fmt::format("{}", value);
    return digits + (digits.find_first_of(".e") == std::string::npos ? ".0" : "") +
           (sizeof(T) == 4 ? "f" : "");
  }
}

/// Only these characters of an op's name reach the source.
std::string identifier_from(std::string_view name) {
  std::string kept;
  std::ranges::copy_if(name.substr(0, 32), std::back_inserter(kept), [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
  });
  return kept.ends_with('_') ? kept : kept + '_';
}

/// A load as it is stored, if that is in a variable. Otherwise it is empty.
std::string loaded_variable(Writer& writer, const Evaluation& evaluation, int at) {
  const Access& access = evaluation.formula[at].access;
  const std::string held = evaluation.variable_for(access);
  return held.empty() && writer.has_vectors(access, evaluation.lanes)
             ? fmt::format("in{}.at[lane]", at)
             : held;
}

/// Halves that are only moved stay as they are, since a compiler can't undo their conversions.
std::string stored_text(Writer& writer, const Evaluation& evaluation, const Store& store) {
  const Step& step = evaluation.formula[store.value];
  const bool is_moved = step.is_plain_load() && is_half(step.stored) &&
                        step.stored == writer.buffers[store.target.buffer].type;
  const std::string variable = is_moved ? loaded_variable(writer, evaluation, store.value) : "";
  return variable.empty()
             ? writer.encoded(store.target.buffer, value_of(evaluation.formula, store.value))
             : variable;
}

std::string step_text(Writer& writer, const Evaluation& evaluation, int at) {
  const Formula& formula = evaluation.formula;
  const Step& step = formula[at];
  std::vector<std::string> operands;
  for (const int operand : step.operands) {
    if (operand != no_step) operands.push_back(value_of(formula, operand));
  }
  if (step.kind == Step::apply)
    return fmt::format("{}({})", writer.ops.name_of(*step.op, step.type),
                       fmt::join(operands, ", "));
  if (step.kind == Step::index) return writer.affine(step.access, evaluation.lanes.axis);
  if (step.kind == Step::cast) {
    if (rounds_twice(formula[step.operands[0]].type, step.stored))
      operands[0] = fmt::format("round_to_odd({})", operands[0]);
    const std::string converted = fmt::format("convert<{}>({})", type_name(step.type), operands[0]);
    return step.stored == step.type
               ? converted
               : fmt::format("decode(encode<{}>({}))", type_name(step.stored), converted);
  }
  if (const std::string variable = loaded_variable(writer, evaluation, at); !variable.empty())
    return step.stored == step.type ? variable : writer.decoded(step.access.buffer, variable);
  return writer.load(step.access, writer.place(step.access, evaluation.lanes.axis,
                                               operands.empty() ? "" : operands[0]));
}

}  // namespace

std::string_view type_name(Type type) {
  return type == Type::boolean ? "boolean" : facts(type).name;
}

std::string literal(const Cell& value, Type compute) {
  return visit_type(ComputeTypes{}, compute,
                    [&]<class T>(std::type_identity<T>) { return literal_of(value.as<T>()); });
}

const std::string& OpFunctions::name_of(const Op& op, Type type) {
  std::string& name = names_[{&op, type}];
  if (!name.empty()) return name;
  // It would compile, as a function that gives 0.
  if (op.hip.find_first_not_of(" \t\r\n") == std::string_view::npos)
    fail("the op {} can't run on a GPU: its hip text is empty", op.name);
  const bool is_builtin =
      std::ranges::any_of(builtin_ops, [&](const Op& row) { return &row == &op; });
  name = fmt::format("{}{}{}", is_builtin ? "" : fmt::format("user{}_", names_.size()),
                     identifier_from(op.name), type_name(type));
  const bool wraps = op.wraps && facts(type).category == Category::integer;
  const std::string_view operand =
      type_name(wraps ? type_with(Category::natural, facts(type).bits) : type);
  std::vector<std::string> parameters;
  for (int i = 0; i < op.arity; ++i) parameters.push_back(fmt::format("{} {}", operand, "abc"[i]));
  // A user's text may end in a comment.
  text += fmt::format("WEFT_DEVICE {} {}({}) {{ return {}({}{}); }}\n", type_name(type), name,
                      fmt::join(parameters, ", "), operand, op.hip, is_builtin ? "" : "\n");
  return name;
}

std::string value_of(const Formula& formula, int step) {
  const Step& found = formula[step];
  return found.kind == Step::constant ? literal(found.value, found.type) : fmt::format("v{}", step);
}

void write_formula(Writer& writer, const Evaluation& evaluation, const std::function<void()>& use) {
  const Formula& formula = evaluation.formula;
  const Lanes lanes = evaluation.lanes;
  std::vector<int> roots = evaluation.roots;
  for (const Store& store : evaluation.stores) roots.push_back(store.value);
  const std::vector<bool> needed = steps_behind(formula, roots);
  const auto variable_to_store = [&](const Access& target) {
    return evaluation.holds_stores ? evaluation.variable_for(target) : "";
  };
  const auto for_each_vector_store = [&](auto write) {
    for (std::size_t at = 0; at < evaluation.stores.size(); ++at) {
      const Access& target = evaluation.stores[at].target;
      if (variable_to_store(target).empty() && writer.has_vectors(target, lanes)) write(at, target);
    }
  };
  const auto write_lane = [&] {
    for (int at = 0; at < formula.size(); ++at) {
      if (!needed[at] || formula[at].kind == Step::constant) continue;
      writer.line("const {} v{} = {};", type_name(formula[at].type), at,
                  step_text(writer, evaluation, at));
    }
    for (std::size_t at = 0; at < evaluation.stores.size(); ++at) {
      const Store& store = evaluation.stores[at];
      const Access& target = store.target;
      if (const std::string variable = variable_to_store(target); !variable.empty()) {
        writer.line("{} = {};", variable, stored_text(writer, evaluation, store));
      } else if (writer.has_vectors(target, lanes)) {
        writer.line("out{}.at[lane] = {};", at, stored_text(writer, evaluation, store));
      } else {
        writer.store(target, writer.place(target, lanes.axis), value_of(formula, store.value));
      }
    }
    if (use) use();
  };
  if (lanes.width == 1) return write_lane();

  for (int at = 0; at < formula.size(); ++at) {
    const Access& access = formula[at].access;
    if (!needed[at] || formula[at].kind != Step::load || !evaluation.variable_for(access).empty() ||
        !writer.has_vectors(access, lanes))
      continue;
    writer.line("const auto in{} = load_pack<{}>({} + ({}));", at, lanes.width,
                writer.pointer(access), writer.place(access));
  }
  for_each_vector_store([&](std::size_t at, const Access& target) {
    writer.line("Pack<{}, {}> out{};", type_name(writer.buffers[target.buffer].type), lanes.width,
                at);
  });
  writer.block(fmt::format("WEFT_UNROLL for (int lane = 0; lane < {}; ++lane)", lanes.width),
               write_lane);
  for_each_vector_store([&](std::size_t at, const Access& target) {
    writer.line("store_pack({} + ({}), out{});", writer.pointer(target, true), writer.place(target),
                at);
  });
}

}  // namespace weft::detail::hip
