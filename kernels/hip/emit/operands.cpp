#include "kernels/hip/emit/operands.hpp"

#include <algorithm>
#include <cstdlib>

namespace weft::detail::hip {
namespace {

Lanes lanes_of(const Writer& writer, const Operand& operand, const AxisList& axes) {
  if (operand.is_masked) return {};
  const Formula& formula = writer.task->kernel.head->formula;
  // The operand's own vector must fit too, and it is wider than a narrow load's.
  return fitting(operand.type,
                 choose_lanes(*writer.task, axes, loads_behind(formula, {operand.step})));
}

void write_computed(Writer& writer, const Operand& operand, Lanes lanes) {
  const Formula& formula = writer.task->kernel.head->formula;
  write_formula(writer, {.formula = formula, .roots = {operand.step}, .lanes = lanes}, [&] {
    std::string value = value_of(formula, operand.step);
    if (operand.type != formula[operand.step].type)
      value = fmt::format("encode<{}>({})", type_name(operand.type), value);
    if (operand.is_masked) value = fmt::format("{{{}, true}}", value);
    writer.line("out.at[{}] = {};", lanes.width == 1 ? "0" : "lane", value);
  });
}

}  // namespace

bool lies_along_depth(const Writer& writer, const Operand& operand) {
  const Access* largest =
      largest_load(writer.space(), writer.task->kernel.head->formula, operand.step);
  const auto stride = [&](const AxisList& axes) {
    const std::int64_t own = largest != nullptr ? std::abs(largest->strides[axes.back()]) : 0;
    return own == 0 ? INT64_MAX : own;
  };
  return stride(operand.depth) < stride(operand.rows);
}

Fetch write_fetch(Writer& writer, std::string_view name, const Operand& operand) {
  const Write& head = *writer.task->kernel.head;
  const Step& step = head.formula[operand.step];
  const bool along_depth = lies_along_depth(writer, operand);
  const Lanes lanes = lanes_of(writer, operand, along_depth ? operand.depth : operand.rows);
  const std::string element =
      fmt::format(fmt::runtime(operand.is_masked ? "Masked<{}>" : "{}"), type_name(operand.type));
  const bool is_copied = !operand.is_masked && step.is_plain_load() && step.stored == operand.type;
  const bool is_vector = is_copied && writer.has_vectors(step.access, lanes);
  // An asynchronous copy takes 16 bytes of global memory, and pads with zeros. A block's own values
  // may be in shared memory.
  const bool is_located = is_vector && !writer.buffers[step.access.buffer].is_per_block &&
                          lanes.width * size_of(operand.type) == vector_bytes &&
                          operand.may_pad_with_zeros;

  const std::string ending = is_located ? fmt::format(") -> const {}*", element)
                                        : fmt::format(", Pack<{}, {}>& out)", element, lanes.width);
  const auto write_body = [&] {
    writer.coordinates(operand.batch, "batch");
    writer.coordinates(operand.rows, "row");
    writer.coordinates(operand.depth, "term");
    if (operand.prepare) operand.prepare();
    write_test(writer, is_located ? "return nullptr" : "return",
               [&](const Condition& each) { return (each.axes & operand.foreign) == 0; });
    if (is_vector) {
      const std::string address =
          fmt::format("{} + ({})", writer.pointer(step.access), writer.place(step.access));
      if (is_located) return writer.line("return located({});", address);
      return writer.line("out = load_pack<{}>({});", lanes.width, address);
    }
    // Even a vector of one needs more alignment than a complex number has.
    if (is_copied && lanes.width == 1)
      return writer.line("out.at[0] = {};", writer.element(step.access, writer.place(step.access)));
    write_computed(writer, operand, lanes);
  };
  writer.block(fmt::format("const auto {} = [&](U batch, U row, U term{}", name, ending),
               write_body, ";");
  return {fmt::format("Side<{}, {}, {}, {}, {}>", count_of(writer.space(), operand.rows),
                      operand.tile, lanes.width, along_depth, is_located),
          element, is_located ? writer.pointer(step.access) : "nullptr", along_depth};
}

}  // namespace weft::detail::hip
