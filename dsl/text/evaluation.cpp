// Runs the routines that give a program its values and gradients.
#include <weft/internal/graph/node.hpp>
#include <weft/internal/text/interpreter.hpp>
#include <weft/ops/loops.hpp>
#include <weft/plan/routine.hpp>

#include <algorithm>
#include <utility>

namespace weft::detail::script {
namespace {

struct AnyTensor : TensorBase {
  explicit AnyTensor(const NodeRef& node) : TensorBase(Wrap{node}) {}
  using TensorBase::read_gradient, TensorBase::read_value;
};

/// A variable wants a gradient only in the routine that is asked for it.
class WantedGradient {
 public:
  explicit WantedGradient(Node& node)
      : node_(node), before_(std::exchange(node.need, Gradient::required)) {}
  WantedGradient(const WantedGradient&) = delete;
  WantedGradient& operator=(const WantedGradient&) = delete;
  ~WantedGradient() { node_.need = before_; }

 private:
  Node& node_;
  Gradient before_;
};

}  // namespace

NodeRef compute_array(const NodeRef& tensor) {
  if (tensor->is_leaf()) return array_node(tensor->value);
  run(Code(Wrap{forward_step(tensor, {})}));

  return AnyTensor(tensor).read_value({});
}

bool Gradients::needs_second_order(const NodeRef& y, const Node& x) const {
  // Each node is seen once as a cause of y, and once as a cause of a gradient.
  boost::unordered_flat_set<const Node*> seen[2];
  std::vector<std::pair<const Node*, bool>> open{{y.get(), false}};
  while (!open.empty()) {
    const auto [node, under_gradient] = open.back();
    open.pop_back();
    if (node == &x && under_gradient) return true;
    if (node == &x || node->op == op_of<ops::StopGradient>()) continue;
    if (!seen[under_gradient ? 1 : 0].insert(node).second) continue;
    for (const NodeRef& input : node->inputs) open.emplace_back(input.get(), under_gradient);
    const auto taken = taken_.find(node);
    if (taken != taken_.end()) open.emplace_back(taken->second.of.get(), true);
  }
  return false;
}

NodeRef Gradients::take(const NodeRef& y, const NodeRef& x) {
  if (needs_second_order(y, *x)) {
    fail(
        "this needs the gradient of a gradient, which Weft doesn't take; to hold the inner one "
        "constant, write stop_gradient(grad(...))");
  }
  const WantedGradient wanted(*x);
  // Backprop leaves alone the gradient of what `y` doesn't depend on.
  const std::vector<Node*> causes = reachable({&y, 1});
  if (std::ranges::find(causes, x.get()) == causes.end()) {
    return constant_node(array_node(Stored::zeros(x->type, x->shape)), {});
  }
  run(Code(Wrap{backprop_step(y, {}, {})}));

  NodeRef gradient = constant_node(AnyTensor(x).read_gradient(x->type, {}), {});
  taken_.emplace(gradient.get(), Taken{gradient, y});
  return gradient;
}

}  // namespace weft::detail::script
