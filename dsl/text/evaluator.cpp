#include "dsl/text/evaluator.hpp"
#include <weft/run/routine.hpp>
#include "dsl/graph/node.hpp"
#include "dsl/run/results.hpp"

#include <algorithm>
#include <deque>
#include <utility>

namespace weft::detail::text {
namespace {

using Variables = std::multiset<const Node*>;

// A larger variable is left to be fused, unless it is asked for.
constexpr std::int64_t largest_kept = std::int64_t{1} << 22U;

bool has_value(const Node& node) { return node.is_leaf() || node.result == Node::Result::stored; }

/// While it lives, a node that has a value is a constant, and hides what it was made from.
class AsConstant {
 public:
  explicit AsConstant(Node& node) : node_(node) { swap_with_node(); }
  AsConstant(const AsConstant&) = delete;
  AsConstant& operator=(const AsConstant&) = delete;
  ~AsConstant() { swap_with_node(); }

 private:
  void swap_with_node() {
    std::swap(kind_, node_.kind);
    std::swap(need_, node_.need);
    std::swap(operand_count_, node_.operand_count);
    std::swap(inputs_, node_.inputs);
    std::swap(rule_, node_.rule);
  }

  Node& node_;
  Node::Kind kind_ = Node::Kind::constant;
  Gradient need_ = Gradient::prohibited;
  std::uint32_t operand_count_ = 0;
  decltype(Node::inputs) inputs_;
  std::shared_ptr<const Rule> rule_;
};

using Nodes = boost::unordered_flat_set<const Node*>;

/// Adds the nodes that lead from `x` to `y`.
void add_paths(const Node& x, Node& y, Nodes& paths) {
  Nodes seen, reached{&x};
  const auto enter = [&](const Node& node) -> std::int64_t {
    // Nothing older than x depends on it.
    return node.id > x.id && seen.insert(&node).second ? std::ssize(node.inputs) : -1;
  };
  walk(y, enter, [&](const Node& node) {
    const auto is_reached = [&](const NodeRef& input) { return reached.contains(input.get()); };
    if (std::ranges::none_of(node.inputs, is_reached)) return;
    reached.insert(&node);
    paths.insert(&node);
  });
}

/// The nodes that run though they may have values, since a derivative goes through them.
Nodes find_differentiated(Node& root) {
  Nodes paths, derivatives;
  for (std::size_t known = SIZE_MAX;
       std::exchange(known, derivatives.size()) != derivatives.size();) {
    Nodes seen;
    const auto enter = [&](const Node& node) -> std::int64_t {
      if (!seen.insert(&node).second || (has_value(node) && !paths.contains(&node))) return -1;
      for (const NodeRef& x : node.rule ? node.rule->variables(node) : std::span<const NodeRef>()) {
        if (derivatives.insert(&node).second) add_paths(*x, *node.inputs[0], paths);
      }
      return std::ssize(node.inputs);
    };
    walk(root, enter, [](const Node& /*node*/) {});
  }
  return paths;
}

/// The part of a root's graph that must run. Afterwards, only variables keep their values.
class NewPart {
 public:
  NewPart(Node& root, const Variables& variables) : variables_(variables) {
    const Nodes differentiated = find_differentiated(root);
    Nodes seen;
    const auto enter = [&](Node& node) -> std::int64_t {
      if (!seen.insert(&node).second) return -1;
      if (!has_value(node) || differentiated.contains(&node)) return std::ssize(node.inputs);
      used_.push_back(&node);
      constants_.emplace_back(node);
      return -1;
    };
    walk(root, enter, [&](Node& node) {
      const bool is_kept = variables.contains(&node) && node.shape.size() <= largest_kept;
      if (!node.is_leaf() && (is_kept || &node == &root)) results_.push_back(&node);
    });
  }
  NewPart(const NewPart&) = delete;
  NewPart& operator=(const NewPart&) = delete;

  ~NewPart() {
    constants_.clear();
    for (const std::vector<Node*>* nodes : {&used_, &results_}) {
      for (Node* node : *nodes) {
        if (node->is_leaf() || variables_.contains(node)) continue;
        node->result = Node::Result::not_yet;
        node->value = {};
      }
    }
  }

  Code forward() const {
    Code code;
    for (Node* node : results_) code += Code(Wrap{forward_step(NodeRef::share(node), {})});
    return code;
  }

 private:
  const Variables& variables_;
  std::vector<Node*> used_, results_;
  std::deque<AsConstant> constants_;
};

}  // namespace

void Evaluator::replace_variable(const Node* before, const Node* after) {
  if (after != nullptr) variables_.insert(after);
  if (before != nullptr) variables_.erase(variables_.find(before));
}

NodeRef Evaluator::value(const NodeRef& tensor) {
  const NewPart part(*tensor, variables_);
  if (!has_value(*tensor)) run(part.forward());
  return result_view(*tensor, tensor->value);
}

}  // namespace weft::detail::text
