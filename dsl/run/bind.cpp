// Binding an expression: to a tensor it adds nodes, and to an array it runs them.
#include <weft/expr/pointwise.hpp>
#include <weft/graph/assign.hpp>
#include "dsl/graph/inference.hpp"
#include "dsl/lower/lowering.hpp"
#include "dsl/run/executable.hpp"
#include "dsl/run/tracing.hpp"
#include "kernels/cpu/execute/short_arrays.hpp"

namespace weft::detail {
namespace {

void run_lowered(Lowering& lowering) {
  check_divisions(lowering);
  is_tracing() ? run_traced(lowering) : run_once(std::move(lowering.program));
}

NodeRef compute(const NodeRef& node) {
  Lowering lowering;
  if (is_tracing()) note_ops(lowering);
  Value value = lowering.value_of(*node);
  if (lowering.is_external(value.buffer) && node->rule->is_view()) {
    NodeRef view = array_node(
        {lowering.program.buffers[value.buffer].storage, value.shape, value.offset, value.strides});
    if (is_tracing()) run_traced(lowering);
    return view;
  }
  lowering.origin = {node.get()};
  if (!lowering.fills_temporary(value) || value.type != node->type)
    value = lowering.copy_as(node->type, value);
  Stored result = Stored::allocate(node->type, value.shape);
  lowering.place(value.buffer, result.storage);
  run_lowered(lowering);
  return array_node(std::move(result));
}

}  // namespace

NodeRef bind_node(const NodeRef& node, Family family, Type type, Where where) {
  if (family == Family::array) {
    if (NodeRef result = cpu::compute_short_array(node_in(node), type)) return result;
  }
  // A node that is in use already keeps its type.
  const bool serves = node_in(node).value_type() == type && (!node->sealed || node->type == type);
  NodeRef typed = serves ? node : cast_node(node, type);
  if (typed->kind == Node::Kind::array) return typed;
  if (!typed->sealed) {
    typed->type = type;
    typed->rounded = true;
  }
  seal(*typed, family, where);
  if (family == Family::array) return compute(typed);
  typed->bound = true;
  return typed;
}

void run_step(const NodeRef& step) {
  Lowering lowering;
  if (is_tracing()) note_ops(lowering);
  lowering.lower_step(*step);
  run_lowered(lowering);
}

}  // namespace weft::detail
