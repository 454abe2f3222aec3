#include "dsl/view/node_facts.hpp"
#include "dsl/core/numbers.hpp"
#include "dsl/core/terminal.hpp"
#include "dsl/graph/inference.hpp"
#include "dsl/lower/lowering.hpp"
#include "dsl/run/results.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace weft::detail {
namespace {

Contents absent(Node::Result result) {
  return {{}, result == Node::Result::fused_away ? "<virtual>" : "<not-in-yet>"};
}

Contents stored_gradient_of(Node& node) {
  const Stored* stored = node.stored_gradient();
  if (stored == nullptr || node.gradient_result != Node::Result::stored)
    return absent(node.gradient_result);
  return {result_view(node, *stored)};
}

}  // namespace

Node& node_to_print(const NodeRef& handle, Where where) {
  Node& node = node_in(handle);
  if (!node.sealed) seal(node, Family::tensor, where);
  return node;
}

std::vector<Node*> children_of(const Node& node) {
  std::vector<Node*> children;
  const bool has_steps = is_custom_op(node) || node.carries_steps;
  for (const NodeRef& input : has_steps ? node.operands() : node.all_inputs())
    children.push_back(input.get());
  return children;
}

std::string label_text(const Node& node) {
  if (node.kind != Node::Kind::number) return printable(node.name());
  const Type type = compute_type(node.number.type);
  return format_constant(type, cell_of(node.number, type));
}

std::string shape_text(const Node& node) { return printable(to_string(sketch_of(node))); }

std::string header_of(Node& node) {
  std::vector<std::int64_t> ids;
  for (const Node* child : children_of(node)) {
    if (child->id != 0) ids.push_back(child->id);
  }
  return fmt::format("#{} {} dims {}{} [{}]", node.id, label_text(node), shape_text(node),
                     GradientReach()(node) ? "" : " <no-grad>", fmt::join(ids, ","));
}

bool GradientReach::operator()(Node& root) {
  const auto enter = [&](const Node& node) {
    return known_.contains(&node) ? -1 : std::ssize(node.inputs);
  };
  walk(root, enter, [&](const Node& node) {
    bool has = node.need != Gradient::prohibited;
    if (node.kind == Node::Kind::gradient) has = false;
    if (node.kind == Node::Kind::op) {
      const bool passes = node.op != op_of<ops::StopGradient>() &&
                          std::ranges::any_of(node.inputs, [&](const NodeRef& input) {
                            return known_.at(input.get());
                          });
      has = passes || node.need == Gradient::required || node.placement == Placement::materialised;
    }
    known_.emplace(&node, has && is_inexact(node.type));
  });
  return known_.at(&root);
}

Contents value_contents(Node& node) {
  if (node.kind == Node::Kind::array) return {NodeRef::share(&node)};
  if (node.kind == Node::Kind::gradient) return stored_gradient_of(*node.inputs[0]);
  const bool must_be_given = !node.is_leaf() || node.kind == Node::Kind::input;
  if (node.pending || node.kind == Node::Kind::placeholder ||
      (must_be_given && node.result != Node::Result::stored))
    return absent(node.result);
  const Stored& value = node.is_leaf() ? leaf_value(node) : node.value;
  return {result_view(node, is_grouped(value.storage->type) ? packed_copy(value) : value)};
}

Contents gradient_contents(Node& node, GradientReach& has_gradient) {
  const bool has = node.gradient_result == Node::Result::stored || has_gradient(node);
  return has ? stored_gradient_of(node) : Contents{{}, "<no-grad>"};
}

}  // namespace weft::detail
