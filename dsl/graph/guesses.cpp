// Broadcasting leaves a parameter's shape open. This finds the fullest one that its uses give.
#include <weft/shape/extents.hpp>
#include "dsl/graph/inference.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>

namespace weft::detail {
namespace {

struct Guess {
  /// What the node's inputs suggest.
  Sketch forward;
  /// The same without the rows that its consumers may still widen.
  Sketch firm;
  Sketch wanted;
};

/// Broadcasts one row against another. Where they clash, the checks that follow will say so.
void widen(AxisRow& row, const AxisRow& other) {
  if (!other.known) return;
  row.known = true;
  if (other.axes.size() > row.axes.size())
    row.axes.insert(row.axes.begin(), other.axes.size() - row.axes.size(), Axis{});
  for (std::size_t i = 0; i < other.axes.size(); ++i) {
    merge_axis(row.axes[row.axes.size() - other.axes.size() + i], other.axes[i], Merge::guess);
  }
}

void take_in(Guess& guess, const Sketch& use) {
  for (int row = 0; row < row_count; ++row) {
    const AxisRow& firm = guess.firm.rows[row];
    if (!firm.known) widen(guess.wanted.rows[row], use.rows[row]);
    for (std::size_t i = 0; i < firm.axes.size() && firm.axes.size() == use.rows[row].axes.size();
         ++i) {
      if (firm.axes[i].extent != Axis::unknown) continue;
      merge_axis(guess.wanted.rows[row].axes[i], use.rows[row].axes[i], Merge::guess);
    }
  }
}

/// A guess that leads to a contradiction is no guess.
bool try_rule(const Node& node, std::vector<Sketch>& sides) {
  try {
    node.rule->refine(node, sides, true);
    // What it has taught one row of a square parameter must reach the result in the same sweep.
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const Pending* input = node.inputs[i]->pending.get();
      if (input != nullptr && input->square && make_square(sides[i]))
        node.rule->refine(node, sides, true);
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::vector<std::pair<Node*, Sketch>> guess_leaves(std::span<Node* const> nodes) {
  boost::unordered_flat_map<const Node*, Guess> guesses;
  guesses.reserve(nodes.size());
  const auto sides_with = [&](const Node& node, Sketch Guess::* part) {
    std::vector<Sketch> sides = sides_of(node);
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i]->pending) sides[i] = guesses.at(node.inputs[i].get()).*part;
    }
    return sides;
  };

  for (Node* node : nodes) {
    std::vector<Sketch> sides = sides_with(*node, &Guess::forward);
    const Sketch& certain = node->pending->sketch;
    Guess& guess = guesses[node];
    guess.firm = guess.forward = node->rule && try_rule(*node, sides) ? sides.back() : certain;
    for (int row = 0; row < row_count; ++row) {
      if (guess.firm.rows[row].axes.empty()) guess.firm.rows[row].known = certain.rows[row].known;
    }
    guess.wanted = guess.firm;
  }

  std::vector<std::pair<Node*, Sketch>> leaves;
  for (std::size_t at = nodes.size(); at-- > 0;) {
    Node& node = *nodes[at];
    Guess& guess = guesses.at(&node);
    take_in(guess, guess.forward);
    if (!node.rule) {
      leaves.emplace_back(&node, guess.wanted);
      continue;
    }
    std::vector<Sketch> sides = sides_with(node, &Guess::firm);
    sides.back() = guess.wanted;
    if (!try_rule(node, sides)) continue;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i]->pending) take_in(guesses.at(node.inputs[i].get()), sides[i]);
    }
  }
  return leaves;
}

}  // namespace weft::detail
