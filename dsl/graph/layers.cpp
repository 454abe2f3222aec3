#include "dsl/graph/layers.hpp"
#include <weft/nn/layer.hpp>
#include "dsl/graph/inference.hpp"

#include <algorithm>
#include <map>

namespace weft::detail {

struct LayerState {
  std::string label;
  std::map<std::string, NodeRef> leaves{};
  std::map<std::string, std::shared_ptr<LayerState>> children{};
  std::optional<Where> first_call{};

  /// Among its own leaves and its children's.
  const Node* find(const std::string& wanted) const {
    if (const auto own = leaves.find(wanted); own != leaves.end()) return own->second.get();
    for (std::size_t dot = label.size(); (dot = wanted.find('.', dot + 1)) != wanted.npos;) {
      const auto child = children.find(wanted.substr(0, dot));
      if (const Node* leaf = child != children.end() ? child->second->find(wanted) : nullptr)
        return leaf;
    }
    return nullptr;
  }
};

namespace {

/// One call of a layer, for as long as it is this thread's innermost.
class LayerCall {
 public:
  explicit LayerCall(LayerState& called) : layer(called), outer_(std::exchange(innermost, this)) {}
  LayerCall(const LayerCall&) = delete;
  LayerCall& operator=(const LayerCall&) = delete;
  ~LayerCall() { innermost = outer_; }

  std::string take_label(std::string_view name, Where where) {
    std::string label = fmt::format("{}.{}", layer.label, name);
    if (const auto [first, is_new] = labels_.emplace(label, where); !is_new) {
      fail_at(where,
              "{} is made twice in one call of its layer, first at {}; to share it, keep it in a "
              "variable, or else give each a name of its own",
              label, line_text(first->second));
    }
    return label;
  }

  /// A name with a dot may spell the label of a leaf in another of the layers around this one.
  void require_new(const std::string& label, Where where) const {
    for (const LayerCall* call = this; call != nullptr; call = call->outer_) {
      if (const Node* twin = call->layer.find(label))
        fail_at(where, "{} is made twice, first at {}", label, line_text(twin->where));
    }
  }

  static inline thread_local constinit LayerCall* innermost = nullptr;
  LayerState& layer;

 private:
  LayerCall* outer_;
  std::map<std::string, Where> labels_;
};

void collect_leaves(const LayerState& layer, std::vector<NodeRef>& leaves) {
  for (const auto& [label, leaf] : layer.leaves) leaves.push_back(leaf);
  for (const auto& [label, child] : layer.children) collect_leaves(*child, leaves);
}

std::string describe_leaf(Node::Kind kind, Type type, const Sketch& sketch) {
  return fmt::format("{} {} of shape {}", facts(type).name,
                     kind == Node::Kind::param ? "parameter" : "state", to_string(sketch));
}

}  // namespace

NodeRef declare_leaf(const Declaration& leaf,
                     const std::function<NodeRef(std::string_view)>& make) {
  LayerCall* const call = LayerCall::innermost;
  if (call == nullptr) return make(leaf.name);
  const std::string label = call->take_label(leaf.name, leaf.where);
  const auto found = call->layer.leaves.find(label);
  if (found == call->layer.leaves.end()) {
    call->require_new(label, leaf.where);
    return call->layer.leaves.emplace(label, make(label)).first->second;
  }
  const Node& made = *found->second;
  if (made.kind != leaf.kind || made.type != leaf.type ||
      !sketches_fit(sketch_of(made), leaf.sketch)) {
    fail_at(leaf.where, "{} is declared as ({}), but an earlier call made it as ({}), at {}", label,
            describe_leaf(leaf.kind, leaf.type, leaf.sketch),
            describe_leaf(made.kind, made.type, sketch_of(made)), line_text(made.where));
  }
  return found->second;
}

std::shared_ptr<LayerState> make_layer(std::string_view name, Where where) {
  if (name.empty()) fail_at(where, "a layer needs a name");
  LayerCall* const call = LayerCall::innermost;
  if (call == nullptr) return std::make_shared<LayerState>(LayerState{std::string(name)});
  const std::string label = call->take_label(name, where);
  std::shared_ptr<LayerState>& child = call->layer.children[label];
  if (!child) child = std::make_shared<LayerState>(LayerState{label});
  return child;
}

const std::string& label_of(const LayerState& layer) { return layer.label; }

void call_layer(LayerState& layer, Where where, const std::function<void()>& work) {
  const bool is_outermost = LayerCall::innermost == nullptr;
  const LayerCall call(layer);
  try {
    work();
  } catch (const Error& error) {
    if (!layer.first_call) {
      // Their shapes may come from the very operand that was wrong.
      layer.leaves.clear();
      layer.children.clear();
    }
    if (!is_outermost || !layer.first_call) throw;
    throw LocatedError(fmt::format("{}; this call of {} is at {}, and its first was at {}",
                                   error.what(), layer.label, line_text(where),
                                   line_text(*layer.first_call)));
  }
  if (layer.first_call) return;
  layer.first_call = where;
  // Or a later call could widen them, and with them what this one gave.
  std::vector<NodeRef> leaves;
  collect_leaves(layer, leaves);
  settle_those_in_use(std::move(leaves));
}

std::vector<NodeRef> leaves_of(const LayerState& layer, Type type, bool with_state) {
  if (!layer.first_call)
    fail("layer {} makes its tensors in its first call, and has had none", layer.label);
  std::vector<NodeRef> leaves;
  collect_leaves(layer, leaves);
  std::erase_if(leaves, [&](const NodeRef& leaf) {
    return leaf->type != type || (!with_state && leaf->kind == Node::Kind::state);
  });
  std::ranges::stable_sort(leaves, {}, [](const NodeRef& leaf) { return leaf->id; });
  return leaves;
}

NodeRef leaf_of(const LayerState& layer, std::string_view name, Type type, Where where) {
  const std::string label = fmt::format("{}.{}", layer.label, name);
  std::vector<std::string_view> others;
  for (const NodeRef& leaf : leaves_of(layer, type, true)) {
    if (leaf->label == label) return leaf;
    others.emplace_back(leaf->label);
  }
  fail_at(where, "layer {} has no {} tensor {}, but {}", layer.label, facts(type).name, label,
          others.empty() ? "none at all" : some_of(others));
}

}  // namespace weft::detail
