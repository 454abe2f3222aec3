#include "dsl/io/checkpoint_contents.hpp"
#include "dsl/graph/inference.hpp"
#include "dsl/lower/lowering.hpp"

#include <algorithm>

namespace weft::detail::io {
namespace {

const Node* parameter_of(const Node& node) {
  const TensorState* state = node.tensor_if_made();
  return state != nullptr ? state->parameter.get() : nullptr;
}

/// Finds the leaves in an order that a model keeps whether it is trained or evaluated: first from
/// its results, and only then from assignments.
class LeafFinder {
 public:
  explicit LeafFinder(std::span<const NodeRef> steps) {
    for (const NodeRef& step : steps) {
      if (step->effect != Node::Effect::assign) search(*step, Source::model);
    }
    for (const NodeRef& step : steps) {
      if (parameter_of(*step) == nullptr) search(*step, Source::model);
    }
    for (const NodeRef& step : steps) search(*step, Source::optimiser);
    for (std::size_t i = 0; i < carriers_.size(); ++i) {
      for (const NodeRef& step : carriers_[i]->all_inputs().subspan(1))
        search(*step, Source::carried);
    }
  }

  std::vector<CheckpointLeaf> leaves;

 private:
  enum class Source : std::uint8_t { model, optimiser, carried };

  void search(Node& root, Source source) {
    const auto enter = [&](const Node& node) -> std::int64_t {
      if (!seen_.insert(&node).second) return -1;
      return node.carries_steps ? node.operand_count : std::ssize(node.inputs);
    };
    walk(root, enter, [&](Node& node) {
      if (node.carries_steps) carriers_.push_back(&node);
      if (node.is_noise) leaves.push_back({&noise_key_of(node)});
      if (!node.is_param_or_state()) return;
      CheckpointLeaf& leaf = leaves.emplace_back(CheckpointLeaf{&node});
      leaf.is_carried = source == Source::carried;
      // The order of an optimiser's list says nothing about the parameters in it.
      if (source != Source::optimiser || parameter_of(node) != nullptr)
        leaf.place = places_[{node.label, parameter_of(node)}]++;
    });
  }

  boost::unordered_flat_set<const Node*> seen_;
  std::vector<const Node*> carriers_;
  std::map<std::pair<std::string, const Node*>, int> places_;
};

}  // namespace

std::string checkpoint_name(std::string_view label, int occurrence) {
  std::string name;
  for (const char letter : label) name.append(letter == '#' ? 2 : 1, letter);
  return occurrence == 1 ? name : fmt::format("{}#{}", name, occurrence);
}

CheckpointContents::CheckpointContents(const Code& code) {
  settle(steps_of(code));
  std::vector<NodeRef> accumulated, before_backprop;
  bool has_backprop = false;
  for (const NodeRef& step : steps_of(code)) {
    const Node* target = assigned_by(*step);
    updates_parameters |= target != nullptr && target->kind == Node::Kind::param;
    has_backprop |= is_backprop(*step);
    if (!has_backprop) before_backprop.push_back(step);
    if (step->effect == Node::Effect::accumulate) accumulated.push_back(step);
  }

  boost::unordered_flat_set<const Node*> lasting;
  for (const Node* node : reachable(before_backprop)) {
    if (node->kind == Node::Kind::gradient) lasting.insert(node->inputs[0].get());
  }
  for (const Node* node : reachable(accumulated)) lasting.insert(node);
  leaves = LeafFinder(steps_of(code)).leaves;
  for (CheckpointLeaf& leaf : leaves)
    leaf.keeps_gradient = lasting.contains(leaf.node) && leaf.node->need != Gradient::prohibited;

  std::ranges::stable_sort(leaves, {}, [](const CheckpointLeaf& leaf) {
    const Node* parameter = parameter_of(*leaf.node);
    return std::pair((parameter != nullptr ? parameter : leaf.node)->id, leaf.node->id);
  });
  give_names();
}

void CheckpointContents::give_names() {
  occurrences.clear();
  for (CheckpointLeaf& leaf : leaves)
    leaf.name = checkpoint_name(leaf.node->label, ++occurrences[leaf.node->label]);
}

}  // namespace weft::detail::io
