#include "dsl/lower/lowering.hpp"
#include <weft/expr/functions.hpp>
#include <weft/expr/operators.hpp>
#include "dsl/graph/random_state.hpp"
#include "dsl/ir/notes.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail {

const Value* Lowering::find(const Node& node) const {
  const auto found = values_.find(&node);
  return found == values_.end() ? nullptr : &found->second.value;
}

std::size_t Lowering::first_statement_of(const Node& node) const {
  return std::min(values_.at(&node).first_statement, program.statements.size());
}

int Lowering::kept_buffer(const Node& node) const {
  const auto found = kept_.find(&node);
  return found == kept_.end() ? no_buffer : found->second;
}

Lowering::PutAway Lowering::put_away(std::span<Node* const> nodes) {
  PutAway values;
  for (const Node* node : nodes) {
    const auto known = values_.find(node);
    if (known == values_.end()) continue;
    values.emplace_back(node, std::move(known->second));
    values_.erase(known);
  }
  return values;
}

void Lowering::bring_back(PutAway values) {
  for (auto& [node, lowered] : values) values_[node] = std::move(lowered);
}

Value Lowering::value_of(Node& root) {
  const auto enter = [&](const Node& node) {
    return values_.contains(&node) ? -1 : std::int64_t{node.operand_count};
  };
  walk(root, enter, [&](Node& node) {
    const Origin outer = std::exchange(origin, {&node, local_gradients != nullptr});
    const std::size_t start = program.statements.size();
    Lowered lowered{blaming(node, [&] { return lower_node(node); }), current_step_};
    origin = outer;
    lowered.start = start;
    if (program.statements.size() > start) lowered.first_statement = start;
    for (const NodeRef& operand : node.operands()) {
      lowered.first_statement =
          std::min(lowered.first_statement, values_.at(operand.get()).first_statement);
    }
    const bool is_tensor =
        (node.bound && node.kind == Node::Kind::op) || node.is_noise || variables_.contains(&node);
    const bool lasts = node.is_leaf() || (is_tensor && local_gradients == nullptr);
    if (!lasts) unbound_.push_back(&node);
    if (lasts && !node.is_leaf() && is_external(lowered.value.buffer))
      views_[program.buffers[lowered.value.buffer].group].push_back(&node);
    values_.emplace(&node, std::move(lowered));
  });
  return values_.at(&root).value;
}

Value Lowering::lower_node(Node& node) {
  if (node.is_leaf()) return lower_leaf(node);
  if (node.kind == Node::Kind::number) return Value::number(node.number);
  if (node.kind == Node::Kind::dim) return lower_dim(node);
  if (node.kind == Node::Kind::gradient) {
    Value gradient = gradient_of(*node.inputs[0]);
    if (local_gradients == nullptr) kept_[&node] = gradient.buffer;
    return gradient;
  }

  SmallVector<Value, 3> operands;
  for (std::size_t i = 0; i < node.operand_count; ++i)
    operands.push_back(values_.at(node.inputs[i].get()).value);
  if (node.is_noise && is_routine_) operands.back() = noise_key_for(node);
  if (node.differs_by_slice) operands.back() = key_of_slice(operands.back());
  // A tensor is differentiable even where an assignment is the first to need it.
  const bool outer = std::exchange(differentiable, local_gradients == nullptr);
  const std::size_t first_new_buffer = program.buffers.size();
  Value value = node.rule->lower(*this, node, {operands.data(), operands.size()});
  if (variables_.contains(&node)) value = copy_as(value.type, value);
  const bool is_wanted =
      roots_.contains(&node) || node.placement == Placement::materialised || wants_gradient(node);
  if (is_wanted && open_slices.empty()) {
    value = keep(node, value, first_new_buffer);
  } else if (node.bound) {
    unstored.push_back(&node);
    if (node.placement == Placement::virtualised && value.buffer != no_buffer)
      program.buffers[value.buffer].is_virtual = true;
  }
  if (notes && !node.bound) notes->unbound.push_back(&node);
  if (notes && !is_step(node)) notes->note_op(*this, {operands.data(), operands.size()}, value);
  differentiable = outer;
  return value;
}

Value Lowering::lower_leaf(Node& node) {
  if (node.kind == Node::Kind::placeholder)
    fail("it has a value only inside the function that it was given to");
  if (!node.value.storage) fail_unset(node);
  Value value = external(node.value);
  if (node.kind != Node::Kind::constant || !variables_.contains(&node)) return value;
  // A constant may share its memory with other operands, or be a view that repeats elements.
  copied_constants_.emplace_back(value.buffer, &node);
  return copy_as(value.type, value);
}

Value Lowering::lower_dim(const Node& node) {
  const auto found = dims.find(&node);
  if (found == dims.end() && node.captured.extent == Axis::unknown)
    fail("no spec has captured an extent in this Dim");
  const Shape shape =
      resolve(Shape({}, {}, found != dims.end() ? found->second : std::vector{node.captured}));
  if (!has_lengths(shape)) return Value::number(shape.size());
  if (shape.rank() == 1) return extent_of(shape.axes()[0]);
  Loop loop(*this, {});
  int product = loop.formula().number(1, Type::i64);
  for (const Axis& axis : shape.axes())
    product = loop.formula().apply<ops::Mul>({product, loop.load(extent_of(axis))});
  return loop.result(loop.formula().term(product), Type::i64);
}

void Lowering::give_gradient(const Value& result,
                             std::function<std::vector<ValueAndGradient>(const Value&)> pull_back) {
  const auto rule = [this, node = origin.node, pull_back = std::move(pull_back)](Values gradients) {
    origin = {node, true};
    return pull_back(gradients[0]);
  };
  own_rules.push_back({program.statements.size(), {result}, rule});
}

Value Lowering::noise_key_for(Node& noise) {
  if (const auto held = held_keys.find(&noise); held != held_keys.end()) return held->second;
  // No block of random values has these counters.
  const auto derive = [&](const Value& from, const Value& to, std::uint32_t stream) {
    const uint4x32 counter(~stream, ~0U, ~0U, ~0U);
    Loop loop(*this, {});
    loop.store(to, threefry4x32_crypto(loop.read(from), loop.read(Value::number(counter))));
  };
  const bool outer = std::exchange(differentiable, false);
  const Value stored = external(noise_key_of(noise).value);
  Value key = copy_as(Type::u4x32, stored);
  derive(key, stored, 0);
  if (noise_stream != 0) {
    const Value shared = std::exchange(key, temporary(Type::u4x32, {}));
    derive(shared, key, noise_stream);
  }
  differentiable = outer;
  return key;
}

Value Lowering::key_of_slice(Value key) {
  for (const Value& index : open_slices) {
    Loop loop(*this, {});
    // No block of random values has such a counter.
    const Term counter = loop.cast(-1 - loop.read(index), Type::u4x32);
    key = loop.result(threefry4x32_crypto(loop.read(key, Type::u4x32), counter), Type::u4x32);
  }
  return key;
}

Value Lowering::keep(Node& node, const Value& value, std::size_t first_new_buffer) {
  const bool owns_buffer = value.buffer >= static_cast<int>(first_new_buffer) &&
                           fills_temporary(value) && value.type == node.type;
  // A scatter's gradient is changed on its way back, so one that is wanted needs a buffer of its
  // own.
  Value kept = owns_buffer && !wants_gradient(node) ? value : copy_as(node.type, value);
  if (!node.value.storage) node.value.storage = make_ref<Storage>(node.type, 0);
  place(kept.buffer, node.value.storage);
  const auto [entry, is_first] = kept_.emplace(&node, kept.buffer);
  if (is_first) outputs.push_back({&node, &node.value, kept.shape});
  // Of a tensor that is computed again, only the last value is the user's.
  if (!is_first) {
    const int earlier = std::exchange(entry->second, kept.buffer);
    program.buffers[earlier].is_argument = false;
    arguments.lend(earlier, {});
  }
  return kept;
}

bool Lowering::wants_gradient(const Node& node) const {
  if (!is_inexact(node.type) || !node.bound) return false;
  if (node.kind == Node::Kind::op) {
    return node.need == Gradient::required || node.placement == Placement::materialised ||
           mentioned_.contains(&node);
  }
  return node.need == Gradient::required ||
         (node.need == Gradient::if_needed && mentioned_.contains(&node));
}

Value Lowering::gradient_of(Node& node) {
  if (local_gradients != nullptr) {
    if (!local_gradients->contains(&node)) {
      const Value zeros = temporary(compute_type(node.type), value_of(node).shape);
      fill(zeros, {});
      local_gradients->emplace(&node, zeros);
    }
    return local_gradients->at(&node);
  }
  if (!wants_gradient(node)) fail_without_gradient(node);
  const Shape shape = node.is_leaf() ? node.shape : value_of(node).shape;
  Stored& stored = gradient_storage(node, shape);
  if (notes) notes->stored_gradients.push_back(&node);
  if (!node.is_leaf()) outputs.push_back({&node, &stored, shape});
  Value gradient = external({stored.storage, shape, 0, packed_strides(shape)});
  if (notes) notes->buffers[gradient.buffer].gradient_owner = &node;
  return gradient;
}

Value Lowering::place_of(Node& node) {
  SmallVector<const Node*, 4> views;
  Node* base = &node;
  for (; !base->is_leaf() && base->kind != Node::Kind::gradient; base = base->inputs[0].get()) {
    if (base->kind != Node::Kind::op || !base->rule->is_view()) {
      fail("the left side is the result of {}; it must be a leaf, a gradient or a view of one",
           base->name());
    }
    views.push_back(base);
  }
  Value place = base->kind == Node::Kind::constant ? external(base->value) : value_of(*base);
  for (const int buffer = place.buffer; !views.empty(); views.pop_back()) {
    place = views.back()->rule->lower(*this, *views.back(), {&place, 1});
    if (place.buffer != buffer)
      fail("the left side is a copy that {} made, not a view", views.back()->op_name);
  }
  return place;
}

void Lowering::protect_views(int buffer) {
  for (const auto& [own, constant] : copied_constants_) {
    if (may_overlap(own, buffer))
      fail(
          "a derivative is taken by this constant (#{}), so it can't change; make it with "
          "state(name, values)",
          constant->id);
  }
  const auto found = views_.find(program.buffers[buffer].group);
  if (found == views_.end()) return;
  const bool outer = std::exchange(differentiable, true);
  for (const Node* view : found->second) {
    const auto known = values_.find(view);
    if (known == values_.end() || !may_overlap(known->second.value.buffer, buffer)) continue;
    Lowered& lowered = known->second;
    lowered.first_statement = std::min(lowered.first_statement, program.statements.size());
    lowered.value = copy_as(lowered.value.type, lowered.value);
  }
  differentiable = outer;
  views_.erase(found);
}

}  // namespace weft::detail
