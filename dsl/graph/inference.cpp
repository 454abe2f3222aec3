#include "dsl/graph/inference.hpp"
#include <weft/shape/layout.hpp>
#include "dsl/graph/shape_rules.hpp"

#include <algorithm>
#include <deque>

namespace weft::detail {
namespace {

std::atomic<std::uint64_t> last_order = 0;

bool inputs_are_settled(const Node& node) {
  return std::ranges::none_of(node.inputs,
                              [](const NodeRef& input) { return input->pending != nullptr; });
}

std::string_view kind_of(const Node& leaf) {
  return leaf.kind == Node::Kind::param ? "parameter" : "state";
}

/// As `blaming`, and its errors also say where an operand got a shape that was inferred.
template <class Work>
auto inferring(const Node& node, Work work) {
  try {
    return blaming(node, work);
  } catch (const Error& error) {
    std::string message = error.what();
    for (const NodeRef& input : node.inputs) {
      const TensorState* const state = input->tensor_if_made();
      if (state == nullptr || state->first_use.line() == 0 ||
          line_text(state->first_use) == line_text(node.where))
        continue;
      message += fmt::format("; {} was made at {}, and took its shape from its use at {}",
                             input->name(), line_text(input->where), line_text(state->first_use));
    }
    throw LocatedError(message);
  }
}

Shape shape_by_rule(const Node& node) {
  SmallVector<Shape, 3> shapes;
  for (const NodeRef& input : node.inputs) shapes.push_back(input->shape);
  return node.rule->result_shape(node, {shapes.data(), shapes.size()});
}

Sketch transposed(Sketch sketch) {
  std::swap(sketch.rows[input_row], sketch.rows[output_row]);
  return sketch;
}

/// Adds to what is known of a pending node. False if that is nothing new.
bool learn(Node& node, Sketch sketch) {
  Sketch known = node.pending->sketch;
  if (!unify(known, sketch) || (node.pending->square && !make_square(known)))
    fail("{} would have both shape {} and shape {}", node.name(), to_string(known),
         to_string(known == sketch ? transposed(known) : sketch));
  if (known == node.pending->sketch) return false;
  node.pending->sketch = std::move(known);
  return true;
}

/// Applies a node's rule, and passes on the nodes that it has taught something.
template <class Changed>
void apply_rule(Node& node, Changed changed) {
  if (!node.rule) return;
  inferring(node, [&] {
    std::vector<Sketch> sides = sides_of(node);
    node.rule->refine(node, sides, false);
    for (std::size_t i = 0; i < sides.size(); ++i) {
      Node& side = i < node.inputs.size() ? *node.inputs[i] : node;
      if (side.pending && learn(side, sides[i])) changed(side);
    }
  });
}

/// Gives a node its shape if nothing is left to infer.
void finish(Node& node) {
  if (!node.pending || !inputs_are_settled(node) || (!node.rule && !node.pending->sketch.settled()))
    return;
  Shape shape = inferring(
      node, [&] { return node.rule ? shape_by_rule(node) : shape_from(node.pending->sketch); });
  if (node.is_param_or_state() && !is_static(shape)) {
    fail_at(node.where, "{} {} would have shape {}, which changes with an input", kind_of(node),
            node.name(), shape);
  }
  if (!sketches_fit(sketch_of(shape), node.pending->sketch)) {
    fail_at(node.where, "{} has shape {}, but another use needs {}", node.name(), shape,
            to_string(node.pending->sketch));
  }
  node.shape = node.is_param_or_state() ? without_lengths(shape) : shape;
  node.pending.reset();
}

void seal_node(Node& node) {
  if (inputs_are_settled(node)) {
    node.shape = inferring(node, [&] { return shape_by_rule(node); });
    return;
  }
  leave_pending(node, {});
  apply_rule(node, [](Node& /*changed*/) {});
  for (const NodeRef& input : node.inputs) {
    if (input->pending && input->is_param_or_state() && input->tensor().first_use.line() == 0)
      input->tensor().first_use = node.where;
    if (input->pending) input->pending->consumers.insert(&node);
    if (!input->rule) finish(*input);
  }
  finish(node);
}

class Solver {
 public:
  template <class Roots>
  explicit Solver(Roots roots) {
    for (const auto& root : roots) {
      const auto enter = [&](Node& node) {
        return node.pending && needed_.insert(&node).second ? std::ssize(node.inputs) : -1;
      };
      walk(*root, enter, [&](Node& node) { nodes_.push_back(&node); });
    }
    // Uses that the roots don't depend on still say what shape a shared parameter has.
    boost::unordered_flat_set<Node*> seen = needed_;
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      for_each_neighbour(*nodes_[i], [&](Node& node) {
        if (seen.insert(&node).second) nodes_.push_back(&node);
      });
    }
    std::ranges::sort(nodes_, {}, [](const Node* node) { return node->pending->order; });
  }

  void solve() {
    if (!try_to_solve()) fail_undetermined(*first_open_leaf());
  }

  void solve_if_only_open(const Node& leaf) {
    const auto is_other = [&](Node* node) { return node != &leaf && is_open_leaf(*node); };
    if (std::ranges::none_of(nodes_, is_other)) try_to_solve();
  }

 private:
  bool try_to_solve() {
    for (Node* node : nodes_) schedule(*node);
    do {
      propagate();
      for (Node* node : nodes_) finish(*node);
      std::erase_if(nodes_, [](const Node* node) { return !node->pending; });
      if (first_open_leaf() == nullptr) return true;
    } while (guess() || assume_empty_rows());
    return false;
  }

  template <class Visit>
  static void for_each_neighbour(Node& node, Visit visit) {
    for (const NodeRef& input : node.inputs) {
      if (input->pending) visit(*input);
    }
    for (Node* consumer : node.pending->consumers) {
      if (consumer->pending) visit(*consumer);
    }
  }

  void schedule(Node& node) {
    if (scheduled_.insert(&node).second) work_.push_back(&node);
  }

  void changed(Node& node) {
    schedule(node);
    for (Node* consumer : node.pending->consumers) schedule(*consumer);
  }

  void propagate() {
    for (; !work_.empty(); work_.pop_front()) {
      Node& node = *work_.front();
      scheduled_.erase(&node);
      if (node.pending) apply_rule(node, [&](Node& side) { changed(side); });
    }
  }

  bool is_open_leaf(Node& node) const {
    return !node.rule && needed_.contains(&node) && !node.pending->sketch.settled();
  }

  Node* first_open_leaf() const {
    const auto found =
        std::ranges::find_if(nodes_, [&](Node* node) { return is_open_leaf(*node); });
    return found == nodes_.end() ? nullptr : *found;
  }

  bool guess() {
    bool progress = false;
    for (auto& [leaf, sketch] : guess_leaves(nodes_)) {
      if (!is_open_leaf(*leaf) || !learn(*leaf, std::move(sketch))) continue;
      changed(*leaf);
      progress = true;
    }
    return progress;
  }

  /// A batch or input row that no use mentions is empty. An output row never is by default.
  bool assume_empty_rows() {
    bool progress = false;
    for (Node* leaf : nodes_) {
      if (!is_open_leaf(*leaf)) continue;
      Sketch sketch = leaf->pending->sketch;
      sketch.rows[batch_row].known = sketch.rows[input_row].known = true;
      if (!sketch.settled()) break;
      progress = learn(*leaf, std::move(sketch));
      changed(*leaf);
      propagate();
    }
    return progress;
  }

  [[noreturn]] static void fail_undetermined(const Node& leaf) {
    const Sketch& sketch = leaf.pending->sketch;
    if (leaf.kind == Node::Kind::state) {
      fail_at(leaf.where,
              "nothing determines the shape of state {}, which so far is {}; give it one",
              leaf.name(), to_string(sketch));
    }
    if (leaf.kind != Node::Kind::param) {
      fail_at(leaf.where,
              "nothing determines the shape of op {}, which so far is {}; give custom_op a Shape",
              leaf.name(), to_string(sketch));
    }
    for (const int row : {output_row, input_row, batch_row}) {
      const std::vector<Axis>& axes = sketch.rows[row].axes;
      const auto open = std::ranges::find(axes, Axis::unknown, &Axis::extent);
      if (open == axes.end() && (sketch.rows[row].known || row != output_row)) continue;
      fail_at(leaf.where,
              "nothing determines {}the {} row of parameter {}, whose shape so far is {}; give it, "
              "as in "
              "{{.{} = {{16}}}}",
              open == axes.end() ? "" : fmt::format("axis {} of ", open - axes.begin()),
              row_names[row], leaf.name(), to_string(sketch), row == input_row ? "in" : "out");
    }
    fail_at(leaf.where, "nothing determines the shape of parameter {}", leaf.name());
  }

  std::vector<Node*> nodes_;
  boost::unordered_flat_set<Node*> needed_, scheduled_;
  std::deque<Node*> work_;
};

}  // namespace

void try_to_settle(std::span<const NodeRef> roots) {
  try {
    settle(roots);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): later uses may still determine them.
  }
}

void settle_those_in_use(std::vector<NodeRef> leaves) {
  std::erase_if(leaves, [](const NodeRef& leaf) {
    return !leaf->pending || leaf->pending->consumers.empty();
  });
  try_to_settle(leaves);
}

Sketch sketch_of(const Node& node) {
  return node.pending ? node.pending->sketch : sketch_of(node.shape);
}

std::vector<Sketch> sides_of(const Node& node) {
  std::vector<Sketch> sides;
  sides.reserve(node.inputs.size() + 1);
  for (const NodeRef& input : node.inputs) sides.push_back(sketch_of(*input));
  sides.push_back(sketch_of(node));
  return sides;
}

bool unify(Sketch& a, Sketch& b) {
  if (!sketches_fit(a, b)) return false;
  for (int row = 0; row < row_count; ++row) {
    if (!a.rows[row].known) a.rows[row] = b.rows[row];
    for (std::size_t i = 0; i < b.rows[row].axes.size(); ++i)
      merge_axis(a.rows[row].axes[i], b.rows[row].axes[i], Merge::same);
  }
  b = a;
  return true;
}

void unify_with_result(std::span<Sketch> sides) {
  if (unify(sides.front(), sides.back())) return;
  fail("the operand has shape {}, but another use needs {}", to_string(sides.front()),
       to_string(sides.back()));
}

bool make_square(Sketch& sketch) {
  Sketch other = transposed(sketch);
  return unify(sketch, other);
}

void leave_pending(Node& leaf, Sketch sketch, bool square) {
  leaf.pending = std::make_unique<Pending>(Pending{{}, ++last_order, {}, square});
  if (!leaf.rule) teach(leaf, std::move(sketch));
}

void teach(Node& leaf, Sketch sketch) {
  blaming(leaf, [&] { learn(leaf, std::move(sketch)); });
  finish(leaf);
}

void seal(Node& root, Family family, Where where) {
  const auto enter = [](const Node& node) { return node.sealed ? -1 : std::ssize(node.inputs); };
  walk(root, enter, [&](Node& node) {
    node.where = where;
    try {
      seal_node(node);
    } catch (...) {
      node.pending.reset();
      throw;
    }
    if (family == Family::tensor) register_tensor(node, where);
    node.sealed = true;
  });
}

void settle(std::span<const NodeRef> roots) {
  if (std::ranges::any_of(roots, [](const NodeRef& root) { return root->pending != nullptr; }))
    Solver(roots).solve();
}

void settle_if_only_open(const NodeRef& leaf) {
  if (leaf->pending) Solver(std::span(&leaf, 1)).solve_if_only_open(*leaf);
}

void settle_nodes(std::span<Node* const> roots) { Solver(roots).solve(); }

Shape shape_of(const NodeRef& node, Where where) {
  if (!node_in(node).sealed) seal(*node, Family::tensor, where);
  // A shape that is already certain needs no guesses about the rest of the graph.
  if (node->pending && node->rule && node->pending->sketch.settled())
    return node->shape = shape_from(node->pending->sketch);
  settle({&node, 1});
  return node->shape;
}

void require_layout(const NodeRef& node, std::string_view layout, Where where) {
  Sketch wanted = sketch_of(Shape(layout));
  const Sketch known = sketch_of(*node);
  bool fits = sketches_fit(known, wanted);
  std::vector<std::pair<std::string_view, std::int64_t>> named;
  for (int row = 0; fits && row < row_count; ++row) {
    for (std::size_t i = 0; i < wanted.rows[row].axes.size(); ++i) {
      Axis& axis = wanted.rows[row].axes[i];
      if (axis.extent >= 0) continue;
      const std::int64_t extent =
          known.rows[row].known ? known.rows[row].axes[i].extent : Axis::unknown;
      for (const auto& [name, other] : named)
        fits = fits && (name != axis.name || extent < 0 || extent == other);
      if (extent >= 0 && !axis.name.empty()) named.emplace_back(axis.name, extent);
      axis = {Axis::unknown, axis.label};
    }
  }
  if (!fits)
    fail_at(where, "{} has shape {}, which doesn't fit the layout {}", node->name(),
            to_string(known), layout);
  if (node->pending) learn(*node, std::move(wanted));
}

}  // namespace weft::detail
