#include <weft/expr/random.hpp>
#include <weft/graph/leaves.hpp>
#include "dsl/graph/inference.hpp"
#include "dsl/graph/layers.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

NodeRef make_leaf(Node::Kind kind, std::string_view name, Type type, Where where) {
  NodeRef node = make_ref<Node>();
  node->kind = kind;
  node->label = name;
  node->type = type;
  node->rounded = node->sealed = node->bound = true;
  if (kind == Node::Kind::param) node->need = Gradient::required;
  register_tensor(*node, where);
  return node;
}

Node::Kind kind_for(Gradient need) {
  return need == Gradient::required ? Node::Kind::param : Node::Kind::state;
}

AxisRow row_from(const RowHint& hint, std::string_view name, Where where) {
  AxisRow row{hint.given, {}};
  for (const std::int64_t extent : hint.extents) {
    if (extent < Axis::unknown)
      fail_at(where, "parameter {} can't have the extent {}", name, extent);
    row.axes.push_back({extent});
  }
  return row;
}

}  // namespace

Stored& gradient_storage(Node& node, const Shape& shape) {
  Stored& gradient = node.tensor().gradient;
  if (!gradient.storage) gradient = Stored::zeros(node.gradient_type, shape);
  return gradient;
}

NodeRef inferred_leaf(std::string_view name, Type type, const Hints& hints, Gradient need,
                      Where where) {
  const bool is_drawn = hints.init.kind != Init::Kind::constant;
  if (is_drawn && !is_inexact(type))
    fail_at(where, "{} is {}, but only real and complex values are drawn", name, facts(type).name);
  const Sketch hinted{
      {{true, {}}, row_from(hints.out, name, where), row_from(hints.in, name, where)}};
  return declare_leaf({name, kind_for(need), type, hinted, where}, [&](std::string_view label) {
    NodeRef node = make_leaf(kind_for(need), label, type, where);
    node->tensor().init = hints.init;
    if (is_drawn || need == Gradient::required) node->tensor().key = next_key();
    leave_pending(*node, hinted, hints.square);
    return node;
  });
}

NodeRef copied_leaf(std::string_view name, const NodeRef& array, Gradient need, Where where) {
  const auto make = [&](std::string_view label) {
    NodeRef node = make_leaf(kind_for(need), label, array->type, where);
    node->value = packed_copy(array->value);
    node->shape = array->shape;
    return node;
  };
  return declare_leaf({name, kind_for(need), array->type, sketch_of(array->shape), where}, make);
}

NodeRef zeroed_leaf(std::string_view name, Type type, const Shape& shape, Where where) {
  return declare_leaf(
      {name, Node::Kind::state, type, sketch_of(shape), where},
      [&](std::string_view label) { return state_node(label, type, shape, where); });
}

NodeRef state_node(std::string_view name, Type type, const Shape& shape, Where where) {
  NodeRef node = make_leaf(Node::Kind::state, name, type, where);
  node->value = blaming(*node, [&] { return Stored::zeros(type, shape); });
  node->shape = shape;
  return node;
}

NodeRef constant_node(const NodeRef& array, Where where) {
  NodeRef node = make_leaf(Node::Kind::constant, "constant", array->type, where);
  node->value = array->value;
  node->shape = array->shape;
  return node;
}

NodeRef input_node(std::string_view name, Type type, const Shape& shape, Where where) {
  NodeRef node = make_leaf(Node::Kind::input, name, type, where);
  if (std::ranges::any_of(shape.axes(),
                          [](const Axis& axis) { return axis.extent < 0 && axis.name.empty(); })) {
    fail_at(where, "input {} has shape {}, but an extent that is bound later needs a name", name,
            shape);
  }
  if (is_static(shape)) node->value = Stored::zeros(type, shape);
  node->shape = shape;
  return node;
}

NodeRef placeholder_node(std::string_view name, Type type, const Shape* shape, Where where) {
  NodeRef node = make_leaf(Node::Kind::placeholder, name, type, where);
  leave_pending(*node, shape != nullptr ? sketch_of(*shape) : Sketch());
  return node;
}

NodeRef merged_node(const NodeRef& tensor, Where where) {
  const bool of_gradient = node_in(tensor).kind == Node::Kind::gradient;
  NodeRef& merged =
      of_gradient ? tensor->inputs[0]->tensor().merged_gradient : tensor->tensor().merged;
  if (!merged)
    merged = state_node(fmt::format("merged({})", tensor->name()), tensor->type,
                        shape_of(tensor, where), where);
  return merged;
}

std::vector<NodeRef> find_parameters(const NodeRef& root, Type type, bool is_named, Where where) {
  std::vector<NodeRef> found;
  const Node* other = nullptr;
  for (Node* node : reachable({&root, 1})) {
    if (!node->is_leaf() || node->need == Gradient::prohibited) continue;
    if (node->type == type) found.push_back(NodeRef::share(node));
    if (node->type != type && is_inexact(node->type)) other = node;
  }
  if (other != nullptr && found.empty()) {
    fail_at(where, "no parameter is {}, but {} is {}: give its type, as in parameters<T>(loss)",
            facts(type).name, other->name(), facts(other->type).name);
  }
  if (other != nullptr && !is_named) {
    fail_at(where,
            "{} is {} but {} is {}, so one list would leave parameters out: name each type, as in "
            "adamw({{parameters<float>(loss), parameters<bf16>(loss)}})",
            found[0]->name(), facts(type).name, other->name(), facts(other->type).name);
  }
  std::ranges::stable_sort(found, {}, [](const NodeRef& node) { return node->id; });
  // Together, since inferring one at a time would go over the whole graph for each.
  try_to_settle(found);
  return found;
}

}  // namespace weft::detail
