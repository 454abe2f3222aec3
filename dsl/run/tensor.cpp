#include <weft/expr/pointwise.hpp>
#include <weft/graph/tensor.hpp>
#include <weft/shape/layout.hpp>
#include "dsl/graph/body.hpp"
#include "dsl/graph/inference.hpp"
#include "dsl/run/results.hpp"

#include <algorithm>
#include <functional>
#include <optional>

namespace weft::detail {
namespace {

Node& settled(const NodeRef& handle) {
  node_in(handle);
  settle({&handle, 1});
  return *handle;
}

void check_fit(const Node& node, const Shape& given, Where where) {
  const std::span<const Axis> own = node.shape.axes(), axes = given.axes();
  const bool same_rows = given.batch().size() == node.shape.batch().size() &&
                         given.input().size() == node.shape.input().size();
  bool fits = own.size() == axes.size() && (same_rows || given.output().size() == axes.size());
  for (std::size_t i = 0; fits && i < own.size(); ++i) {
    fits = own[i].has_length() ? axes[i].extent <= own[i].extent : axes_fit(own[i], axes[i]);
    for (std::size_t j = 0; j < i && own[i].extent < 0; ++j) {
      fits = fits && (own[j].name != own[i].name || axes[j].extent == axes[i].extent);
    }
  }
  if (!fits)
    fail_at(where, "{} has shape {}, so it can't be set to an array of shape {}", node.name(),
            node.shape, given);
}

/// Gives an input the extents of `given`. Shapes are remembered, so that a known one allocates
/// nothing.
void bind_extents(Node& input, const Shape& given) {
  constexpr std::size_t most_known_shapes = 1024;
  std::vector<Shape>& known = input.tensor().bound_shapes;
  auto shape = std::ranges::find_if(known, [&](const Shape& candidate) {
    return std::ranges::equal(candidate.axes(), given.axes(), [](const Axis& a, const Axis& b) {
      return a.has_length() || a.extent == b.extent;
    });
  });
  if (shape == known.end()) {
    if (known.size() == most_known_shapes) known.erase(known.begin());
    Dimensions dimensions = dimensions_of(input.shape);
    for (std::size_t i = 0; i < dimensions.size(); ++i) {
      Axis& axis = dimensions[i].axis;
      if (axis.extent < 0) axis = {given.axes()[i].extent, axis.label};
    }
    shape = known.insert(known.end(), shape_from(dimensions));
  }
  if (!input.value.storage) input.value = Stored::zeros(input.type, *shape);
  input.value.resize(*shape);
}

/// Nothing of a leaf's earlier value stays past what it is given. An input notes how much that is.
void cut_to_lengths(Node& input, const Shape& given) {
  if (input.kind != Node::Kind::input) return input.value.storage->fill_with_zeros();
  Strides& lengths = input.tensor().lengths;
  const std::span<const Axis> axes = given.axes();
  const bool covers = is_static(input.shape) && !lengths.empty() &&
                      std::ranges::equal(lengths, axes, std::less_equal(), {}, &Axis::extent);
  if (!covers) input.value.storage->fill_with_zeros();
  lengths.clear();
  for (const Axis& axis : axes) lengths.push_back(axis.extent);
}

/// A parameter whose shape is still open takes it from its first values, if they settle it.
void infer_from_values(Node& param, const Shape& given, Where where) {
  const Sketch& known = param.pending->sketch;
  std::optional<Sketch> offered = sketch_from_values(param, given);
  if (!offered) return;
  if (!sketches_fit(known, *offered)) {
    fail_at(where,
            "{} has shape {} so far, so it can't be set to an array of shape {}; an array has the "
            "output axes first",
            param.name(), to_string(known), given);
  }
  teach(param, *std::move(offered));
}

bool has_gradient(const Node& node) {
  return is_inexact(node.type) &&
         (node.kind == Node::Kind::op || node.need != Gradient::prohibited);
}

Node& settable(const NodeRef& handle, Where where) {
  if (!node_in(handle).is_leaf())
    fail_at(where, "{} is computed, so it can't be set; only a leaf can", handle->name());
  return settled(handle);
}

Node& with_settable_gradient(const NodeRef& handle, Where where) {
  Node& node = settled(handle);
  if (!has_gradient(node)) fail_without_gradient(node, where);
  if (!node.is_leaf()) fail_at(where, "{} is computed, so its gradient can't be set", node.name());
  return node;
}

NodeRef gradient_view(Node& node, Where where) {
  if (!has_gradient(node)) fail_without_gradient(node, where);
  if (!node.is_leaf() && node.stored_gradient() == nullptr) {
    fail_at(where,
            "the gradient of {} isn't stored; call materialise() on it before compiling backprop",
            node.name());
  }
  return result_view(node, gradient_storage(node, node.shape));
}

Stored element_of(const NodeRef& array, Index index) {
  return {array->value.storage, {}, array->value.locate(index), {}};
}

}  // namespace

NodeRef result_view(Node& node, Stored stored) {
  if (!has_lengths(stored.shape)) return array_node(std::move(stored));
  const Strides& lengths = node.tensor().lengths;
  Dimensions dimensions = dimensions_of(without_lengths(stored.shape));
  for (std::size_t axis = 0; axis < lengths.size(); ++axis)
    dimensions[axis].axis.extent = lengths[axis];
  stored.shape = shape_from(dimensions);
  return array_node(std::move(stored));
}

Shape TensorBase::shape(Where where) const { return shape_of(node_of(*this), where); }
std::int64_t TensorBase::id() const { return node_in(node_of(*this)).id; }
std::string TensorBase::label() const { return std::string(node_in(node_of(*this)).name()); }
void TensorBase::set_label(std::string_view label) const { node_in(node_of(*this)).label = label; }
void TensorBase::set_placement(Placement placement) const {
  if (std::exchange(node_in(node_of(*this)).placement, placement) != placement) ++changes_of_choice;
}

void TensorBase::set_gradient(Gradient need) const {
  Node& node = node_in(node_of(*this));
  if (node.kind == Node::Kind::op && need == Gradient::prohibited) {
    fail("{} isn't a leaf; stop a gradient there with stop_gradient(...)", node.name());
  }
  const bool may_have = node.kind == Node::Kind::op || node.kind == Node::Kind::param ||
                        node.kind == Node::Kind::state;
  if (need != Gradient::prohibited && !(may_have && is_inexact(node.type)))
    fail_without_gradient(node);
  if (std::exchange(node.need, need) != need) ++changes_of_choice;
}

void TensorBase::store_gradient_as(Type type) const {
  Node& node = node_in(node_of(*this));
  if (is_complex(type) != is_complex(node.type)) {
    fail("{} is {}, so its gradient can't be {}", node.name(), facts(node.type).name,
         facts(type).name);
  }
  if (node.tensor().gradient.storage && type != node.gradient_type) {
    fail("the gradient of {} is in use already; set its type before compiling or reading it",
         node.name());
  }
  node.gradient_type = type;
}

NodeRef TensorBase::view_value(Where where) const {
  Node& node = settled(node_of(*this));
  if (node.kind == Node::Kind::gradient)
    return TensorBase(Wrap{node.inputs[0]}).read_gradient(node.type, where);
  if (node.is_leaf()) return result_view(node, leaf_value(node));
  if (node.result != Node::Result::stored && needs_placeholder(node)) {
    fail_at(where, "{} has a value only inside the function that made it; return it from there",
            node.name());
  }
  if (node.result == Node::Result::not_yet) {
    fail_at(where, "{} has not been computed yet; use eval(t), or run forward(t) first",
            node.name());
  }
  if (node.result == Node::Result::fused_away) {
    fail_at(where,
            "{} was fused away and has no stored value; call materialise() on it before compiling, "
            "or add forward(t) to the code",
            node.name());
  }
  return result_view(node, node.value);
}

NodeRef TensorBase::read_value(Where where) const {
  return array_node(packed_copy(view_value(where)->value));
}

NodeRef TensorBase::read_gradient(Type type, Where where) const {
  const NodeRef view = gradient_view(settled(node_of(*this)), where);
  return bind_node(array_node(packed_copy(view->value)), Family::array, type, where);
}

NodeRef TensorBase::read_gradient_at(Index index, Type type, Where where) const {
  const Stored element = element_of(gradient_view(settled(node_of(*this)), where), index);
  return bind_node(array_node(element), Family::array, type, where);
}

void TensorBase::write_value_at(Index index, const void* element, Where where) const {
  Node& node = settable(node_of(*this), where);
  leaf_value(node).storage->require_writable(where);
  set_element(view_value(where), index, element, where);
  node.result = Node::Result::stored;
}

void TensorBase::write_gradient_at(Index index, const NodeRef& scalar, Where where) const {
  Node& node = with_settable_gradient(node_of(*this), where);
  copy_stored(bind_node(scalar, Family::array, node.gradient_type, where)->value,
              element_of(gradient_view(node, where), index));
  node.tensor().holds_gradient = true;
  node.gradient_result = Node::Result::stored;
}

void TensorBase::write_value(const NodeRef& array, Where where) const {
  const Node& node = node_in(node_of(*this));
  if (node.kind == Node::Kind::gradient)
    return TensorBase(Wrap{node.inputs[0]}).write_gradient(array, where);
  set_leaf(node_of(*this), array, where);
}

std::optional<Sketch> sketch_from_values(const Node& leaf, const Shape& given) {
  if (given.output().size() != given.axes().size()) return sketch_of(given);
  const Sketch& known = leaf.pending->sketch;
  const AxisRow &in = known.rows[input_row], &out = known.rows[output_row];
  if (!in.known && !out.known && !leaf.pending->consumers.empty()) return std::nullopt;
  const std::size_t rank = given.axes().size();
  const std::size_t outputs = out.known ? out.axes.size() : rank - in.axes.size();
  if (outputs > rank) return std::nullopt;
  return sketch_of(Shape({}, given.axes().subspan(outputs), given.axes().first(outputs)));
}

void set_leaf(const NodeRef& leaf, const NodeRef& array, Where where) {
  Node& node = *leaf;
  const Stored& given = node_in(array).value;
  if (node.is_param_or_state() && node.pending) infer_from_values(node, given.shape, where);
  settable(leaf, where);
  check_fit(node, given.shape, where);
  if (!is_static(node.shape)) bind_extents(node, given.shape);
  if (!node.value.storage) node.value = Stored::allocate(node.type, node.shape);
  node.value.storage->require_writable(where);
  std::optional<Stored> apart;
  if (node.value.storage->overlaps(*given.storage)) apart = packed_copy(given);
  if (has_lengths(node.shape)) cut_to_lengths(node, given.shape);
  copy_stored(apart ? *apart : given, node.value);
  node.value.storage->memory.quantisation = given.storage->memory.quantisation;
  node.result = Node::Result::stored;
}

void TensorBase::write_gradient(const NodeRef& array, Where where) const {
  Node& node = with_settable_gradient(node_of(*this), where);
  check_fit(node, node_in(array).shape, where);
  copy_stored(bind_node(array, Family::array, node.gradient_type, where)->value,
              gradient_storage(node, node.shape));
  node.tensor().holds_gradient = true;
  node.gradient_result = Node::Result::stored;
}

}  // namespace weft::detail
