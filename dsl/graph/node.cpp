#include "dsl/graph/node.hpp"
#include "dsl/graph/context.hpp"
#include "dsl/graph/inference.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

NodeRef valueless_array(Type type, const Shape& shape) {
  NodeRef node = make_ref<Node>();
  node->kind = Node::Kind::array;
  node->op_name = "array";
  node->type = type;
  node->rounded = node->sealed = true;
  node->shape = shape;
  return node;
}

template <class Inputs, class HandleOf>
NodeRef op_node(std::string_view name, Type type, std::shared_ptr<const Rule> rule, Inputs inputs,
                HandleOf handle_of) {
  NodeRef node = make_ref<Node>();
  node->op_name = name;
  node->type = type;
  node->rule = std::move(rule);
  for (const auto& input : inputs) {
    node_in(std::invoke(handle_of, input));
    node->inputs.push_back(std::invoke(handle_of, input));
  }
  node->operand_count = static_cast<std::uint32_t>(inputs.size());
  node->need = Gradient::if_needed;
  node->context = Ref<ContextFrame>::share(innermost_context);
  return node;
}

}  // namespace

void Rule::refine(const Node& node, std::span<Sketch> sides, bool /*guessing*/) const {
  std::vector<Shape> shapes;
  for (const Sketch& side : sides.first(sides.size() - 1)) {
    if (!side.settled()) return;
    shapes.push_back(shape_from(side));
  }
  Sketch found = sketch_of(result_shape(node, shapes));
  if (!unify(found, sides.back())) {
    fail("the result has shape {}, but another use needs {}", to_string(found),
         to_string(sides.back()));
  }
}

std::string Rule::title(const Node& node) const { return std::string(node.op_name); }

TensorState& Node::tensor() {
  if (!tensor_) tensor_ = std::make_unique<TensorState>();
  return *tensor_;
}

// Nodes that die while one is being deleted wait in a list, so a deep graph doesn't recurse.
void Node::dispose() noexcept {
  thread_local Node* waiting = nullptr;
  thread_local bool deleting = false;
  if (id != 0) unlist_tensor(*this);
  for (const NodeRef& input : inputs) {
    if (input->pending) input->pending->consumers.erase(this);
  }
  next_disposed_ = std::exchange(waiting, this);
  if (std::exchange(deleting, true)) return;
  while (waiting != nullptr) delete std::exchange(waiting, waiting->next_disposed_);
  deleting = false;
}

Node& node_in(const NodeRef& handle) {
  if (!handle) fail("this Array or Tensor holds nothing: it was default-constructed or moved from");
  return *handle;
}

Node* assigned_by(const Node& step) {
  if (step.effect != Node::Effect::assign) return nullptr;
  Node* base = step.inputs.back().get();
  while (base->kind == Node::Kind::op && !base->inputs.empty()) base = base->inputs[0].get();
  return base;
}

void fail_without_gradient(const Node& node, Where where) {
  const char* reason =
      !is_inexact(node.type)           ? "only real and complex values have one"
      : node.kind == Node::Kind::param ? "it is frozen; call set_gradient(Gradient::required)"
      : node.kind == Node::Kind::state ? "call set_gradient(Gradient::required) on this state"
      : node.is_leaf() ? "an input or a constant never has; make it with param(name, values)"
                       : "bind it to a Tensor first";
  const std::string message = fmt::format("{} has no gradient: {}", node.name(), reason);
  if (where.line() == 0) throw Error(message);
  fail_at(where, "{}", message);
}

void fail_unset(const Node& input) {
  fail_at(input.where, "input {} has no value; give it one with set()", input.name());
}

NodeRef make_op(std::string_view name, Type type, std::shared_ptr<const Rule> rule,
                std::span<const NodeRef> inputs) {
  return op_node(name, type, std::move(rule), inputs, std::identity());
}

NodeRef make_op(std::string_view name, Type type, std::shared_ptr<const Rule> rule,
                std::initializer_list<Borrowed> inputs) {
  return op_node(name, type, std::move(rule), inputs,
                 [](Borrowed input) -> const NodeRef& { return input.node; });
}

void require_no_lengths(const Shape& shape) {
  if (has_lengths(shape))
    fail("shape {} has a run-time length, which only tensors can have", shape);
}

NodeRef array_node(Stored stored) {
  require_no_lengths(stored.shape);
  NodeRef node = valueless_array(stored.storage->type, stored.shape);
  node->value = std::move(stored);
  return node;
}

NodeRef new_array(Type type, const Shape& shape, const Strides& strides) {
  NodeRef node = valueless_array(type, shape);
  node->value.storage = make_ref<Storage>(type, shape.size());
  node->value.shape = shape;
  node->value.strides = strides;
  return node;
}

NodeRef number_node(const Number& number) {
  NodeRef node = make_ref<Node>();
  node->kind = Node::Kind::number;
  node->op_name = "number";
  node->type = number.type;
  node->rounded = node->sealed = node->weak = true;
  node->number = number;
  return node;
}

std::vector<Node*> reachable(std::span<const NodeRef> roots) {
  std::vector<Node*> nodes;
  boost::unordered_flat_set<const Node*> seen;
  for (const NodeRef& root : roots) {
    walk(
        node_in(root),
        [&](const Node& node) { return seen.insert(&node).second ? std::ssize(node.inputs) : -1; },
        [&](Node& node) { nodes.push_back(&node); });
  }
  return nodes;
}

}  // namespace weft::detail
