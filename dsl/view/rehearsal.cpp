#include "dsl/view/rehearsal.hpp"
#include "dsl/graph/inference.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

std::vector<Node*> pointers_to(std::span<const NodeRef> nodes) {
  std::vector<Node*> pointers;
  for (const NodeRef& node : nodes) pointers.push_back(node.get());
  return pointers;
}

void bind_set_extents(const Node& input, Bindings& bindings) {
  const std::span<const Axis> declared = input.shape.axes();
  for (std::size_t i = 0; i < declared.size(); ++i) {
    if (declared[i].extent < 0 &&
        std::ranges::count(bindings, declared[i].name, &Bindings::value_type::first) == 0)
      bindings.emplace_back(declared[i].name, input.value.shape.axes()[i].extent);
  }
}

}  // namespace

TrialInference::TrialInference(std::span<Node* const> roots) {
  boost::unordered_flat_set<Node*> seen;
  const auto save = [&](Node* node) {
    if (node->pending && seen.insert(node).second) before_.emplace_back(*node);
  };
  std::ranges::for_each(roots, save);
  for (std::size_t i = 0; i < before_.size(); ++i) {
    const Node& node = before_[i].node();
    for (const NodeRef& input : node.inputs) save(input.get());
    std::ranges::for_each(node.pending->consumers, save);
  }
  for (Node* root : roots) {
    try {
      settle_nodes({&root, 1});
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): what is known is shown.
    }
  }
}

TrialInference::Saved::Saved(Node& node)
    : node_(&node), pending_(std::make_unique<Pending>(*node.pending)) {}

TrialInference::Saved::~Saved() {
  if (!pending_) return;
  node_->pending = std::move(pending_);
  node_->shape = {};
  node_->value = {};
}

void Rehearsal::StandIn::give(Lowering& lowering) {
  for_value_ = !node_.value.storage;
  if (for_value_ && node_.is_leaf()) {
    const Shape shape = lowering.resolve(node_.shape);
    node_.value = {make_ref<Storage>(node_.type, 0), shape, 0, packed_strides(shape)};
  }
  if (node_.bound && node_.stored_gradient() == nullptr) {
    node_.tensor().gradient.storage = make_ref<Storage>(node_.gradient_type, 0);
    for_gradient_ = true;
  }
}

Rehearsal::StandIn::~StandIn() {
  if (for_value_) node_.value = {};
  if (for_gradient_) node_.tensor().gradient = {};
}

Rehearsal::Rehearsal(std::span<const NodeRef> steps) : inference_(pointers_to(steps)) {
  settle(steps);
  lowering_.notes = std::make_shared<Notes>();
  lowering_.assumed_extent = assumed_extent;
  const std::vector<Node*> nodes = reachable(steps);
  for (const Node* node : nodes) {
    if (node->kind == Node::Kind::input && node->value.storage)
      bind_set_extents(*node, lowering_.bindings);
  }
  for (Node* node : nodes) stand_ins_.emplace_back(*node).give(lowering_);
  lowering_.lower_code(steps);
}

}  // namespace weft::detail
