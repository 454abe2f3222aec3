#include "dsl/text/evaluator.hpp"
#include <weft/ops/loops.hpp>
#include <weft/run/routine.hpp>
#include "dsl/graph/node.hpp"
#include "dsl/run/results.hpp"

#include <deque>
#include <utility>

namespace weft::detail::text {
namespace {

using Variables = std::multiset<const Node*>;

// A larger variable is left to be fused, unless it is asked for.
constexpr std::int64_t largest_kept = std::int64_t{1} << 22U;

struct AnyTensor : TensorBase {
  explicit AnyTensor(const NodeRef& node) : TensorBase(Wrap{node}) {}
  using TensorBase::read_gradient;
};

bool has_value(const Node& node) { return node.is_leaf() || node.result == Node::Result::stored; }

/// While it lives, a node that has a value is a constant, and hides what it was made from.
class AsConstant {
 public:
  AsConstant(Node& node, Gradient need) : node_(node), need_(need) { swap_with_node(); }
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
  Gradient need_;
  std::uint32_t operand_count_ = 0;
  decltype(Node::inputs) inputs_;
  std::shared_ptr<const Rule> rule_;
};

/// The part of a root's graph that must run. Afterwards, only variables keep their values.
class NewPart {
 public:
  /// For the gradient of `x`, whatever is newer than it runs again.
  NewPart(Node& root, const Variables& variables, const Node* x = nullptr) : variables_(variables) {
    const auto enter = [&](Node& node) -> std::int64_t {
      if (!seen_.insert(&node).second) return -1;
      if (!has_value(node) || (x != nullptr && node.id > x->id)) return std::ssize(node.inputs);
      used_.push_back(&node);
      constants_.emplace_back(node, &node == x ? Gradient::required : Gradient::prohibited);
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

  bool reaches(const Node& node) const { return seen_.contains(&node); }

  Code forward() const {
    Code code;
    for (Node* node : results_) code += Code(Wrap{forward_step(NodeRef::share(node), {})});
    return code;
  }

 private:
  const Variables& variables_;
  boost::unordered_flat_set<const Node*> seen_;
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

bool Evaluator::needs_second_order(const NodeRef& y, const Node& x) const {
  // Each node is seen once as a cause of y, and once as a cause of a gradient.
  boost::unordered_flat_set<const Node*> seen[2];
  std::vector<std::pair<const Node*, bool>> open{{y.get(), false}};
  while (!open.empty()) {
    const auto [node, under_gradient] = open.back();
    open.pop_back();
    if (node == &x && under_gradient) return true;
    // Nothing older than x depends on it.
    if (node->id <= x.id || node->op == op_of<ops::StopGradient>()) continue;
    if (!seen[under_gradient ? 1 : 0].insert(node).second) continue;
    for (const NodeRef& input : node->inputs) open.emplace_back(input.get(), under_gradient);
    const auto taken = taken_.find(node);
    if (taken != taken_.end()) open.emplace_back(taken->second.of.get(), true);
  }
  return false;
}

NodeRef Evaluator::gradient(const NodeRef& y, const NodeRef& x) {
  if (needs_second_order(y, *x)) {
    fail(
        "this needs the gradient of a gradient, which Weft doesn't take; to hold the inner one "
        "constant, write stop_gradient(grad(...))");
  }
  value(x);
  const NewPart part(*y, variables_, x.get());
  // Backprop leaves alone the gradient of what `y` doesn't depend on.
  if (!part.reaches(*x)) return constant_node(array_node(Stored::zeros(x->type, x->shape)), {});
  run({part.forward(), Code(Wrap{backprop_step(y, {}, {})})});
  NodeRef gradient = constant_node(AnyTensor(x).read_gradient(x->type, {}), {});
  x->tensor().gradient = {};
  taken_.emplace(gradient.get(), Taken{gradient, y});
  return gradient;
}

}  // namespace weft::detail::text
