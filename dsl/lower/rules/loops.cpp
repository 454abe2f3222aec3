// The rule of `scan` and `iterate`.
#include <weft/graph/loops.hpp>
#include <weft/shape/extents.hpp>
#include <weft/shape/layout.hpp>
#include "dsl/graph/inference.hpp"
#include "dsl/lower/recurrence.hpp"
#include "dsl/lower/rules/functions_of_slices.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

std::string_view op_name_of(const LoopNodes& loop) { return loop.count ? "iterate" : "scan"; }

void require_same_carry(const Shape& first, const Shape& next, std::size_t number,
                        std::size_t count) {
  const auto fit = [](const Axis& a, const Axis& b) {
    return axes_fit(a, b) && (a.extent < 0 || b.extent < 0 || a.has_length() == b.has_length());
  };
  if (std::ranges::equal(first.axes(), next.axes(), fit)) return;
  fail("{} has shape {} at first, but the step gives it shape {}; a carry keeps its shape",
       count == 1 ? "the carry" : fmt::format("part {} of the carry", number + 1), first, next);
}

/// Lowers the step's graph, as often as its gradients need, in the surroundings that it first had.
class GraphStep {
 public:
  GraphStep(Lowering& lowering, const Node& node, std::size_t carries, std::size_t given,
            std::span<Node* const> inner)
      : lowering_(lowering),
        placeholders_(node.all_inputs().subspan(node.operand_count, given)),
        results_(node.all_inputs().subspan(node.operand_count + given)),
        carries_(carries),
        nodes_(inner.begin(), inner.end()),
        open_slices_(lowering.open_slices),
        held_keys_(lowering.held_keys) {
    for (Node* each : inner) {
      if (each->is_noise) held_keys_.emplace(each, lowering.noise_key_for(*each));
    }
    for (const NodeRef& captured : node.operands().subspan(given)) nodes_.push_back(captured.get());
    captured_ = lowering.put_away(std::span(nodes_).subspan(inner.size()));
    lowering.bring_back(captured_);
  }

  Turn operator()(Values carries, Values slices, const Value& counter) const {
    Turn turn;
    turn.leave = [&lowering = lowering_, nodes = nodes_, values = lowering_.put_away(nodes_),
                  open = std::exchange(lowering_.open_slices, open_slices_),
                  keys = std::exchange(lowering_.held_keys, held_keys_)] {
      lowering.put_away(nodes);
      lowering.bring_back(values);
      lowering.open_slices = open;
      lowering.held_keys = keys;
    };
    lowering_.bring_back(captured_);
    lowering_.open_slices.push_back(counter);
    for (std::size_t at = 0; at < placeholders_.size(); ++at)
      lowering_.define(*placeholders_[at], at < carries_ ? carries[at] : slices[at - carries_]);
    for (std::size_t at = 0; at < results_.size(); ++at) {
      const Value value = lowering_.value_of(*results_[at]);
      if (at >= carries_) {
        turn.outputs.push_back(value);
        continue;
      }
      require_same_carry(carries[at].shape, value.shape, at, carries_);
      turn.carries.push_back(value.viewed(dimensions_of(carries[at].shape, value.strides)));
    }
    return turn;
  }

 private:
  Lowering& lowering_;
  std::span<const NodeRef> placeholders_, results_;
  std::size_t carries_;
  /// The inner ones, and then the captured ones.
  std::vector<Node*> nodes_;
  Lowering::PutAway captured_;
  std::vector<Value> open_slices_;
  boost::unordered_flat_map<const Node*, Value> held_keys_;
};

class LoopRule final : public SeveralResults {
 public:
  LoopRule(const LoopNodes& loop, std::vector<Node*> inner)
      : carries_(loop.firsts.size()),
        given_(loop.placeholders.size()),
        count_(loop.count.value_or(0)),
        inner_(std::move(inner)) {}

  std::vector<std::size_t> sources_of(const Node& node, std::size_t result) const override {
    if (result < carries_) return {result};
    return {first_result(node) + result, carries_};
  }
  Shape shape_from_sources(std::span<const Shape> sources) const override {
    return sources.size() == 1 ? sources[0] : stacked_shape(sources[0], sources[1]);
  }
  void check(const Node& node, std::span<const Shape> inputs) const override {
    for (std::size_t at = 0; at < carries_; ++at)
      require_same_carry(inputs[at], inputs[first_result(node) + at], at, carries_);
  }
  /// The next carry's shape may be all that says how large the step's parameters are.
  void refine(const Node& node, std::span<Sketch> sides, bool guessing) const override {
    for (std::size_t at = 0; guessing && at < carries_; ++at) {
      Sketch& next = sides[first_result(node) + at];
      if (!next.settled() && sketches_fit(next, sides[at])) next = sides[at];
    }
    Rule::refine(node, sides, guessing);
  }

  std::vector<Value> lower_all(Lowering& lowering, const Node& node,
                               Values operands) const override {
    const Values wholes = operands.subspan(carries_, given_ - carries_);
    for (const Value& whole : wholes) require_same_count(wholes[0].shape, whole.shape);
    const Dimension along = wholes.empty() ? Dimension{{count_}} : first_axis_of(wholes[0].shape);
    std::vector<Value> carries;
    for (std::size_t at = 0; at < carries_; ++at)
      carries.push_back(lowering.as(node.inputs[at]->type, operands[at]));
    if (along.axis.extent == 0) {
      return results_of_no_slices(lowering, carries,
                                  node.all_inputs().subspan(first_result(node) + carries_),
                                  wholes.empty() ? Shape() : wholes[0].shape, operands);
    }
    return lower_recurrence(lowering,
                            {.along = along,
                             .firsts = carries,
                             .wholes = {wholes.begin(), wholes.end()},
                             .step = GraphStep(lowering, node, carries_, given_, inner_)});
  }

 private:
  std::size_t first_result(const Node& node) const { return node.operand_count + given_; }

  std::size_t carries_, given_;
  std::int64_t count_;
  std::vector<Node*> inner_;
};

}  // namespace

void open_loop(LoopNodes& loop, Where where) {
  if (loop.count && (*loop.count < 0 || *loop.count > max_extent))
    fail_at(where, "iterate: the count must be from 0 to 2^58, not {}", *loop.count);
  if (!loop.count && loop.wholes.empty())
    fail_at(where, "scan: there is no tensor to take slices of");
  if (loop.firsts.empty()) fail_at(where, "{}: the carry has no tensor", op_name_of(loop));
  for (const NodeRef& first : loop.firsts) {
    const Shape shape = shape_of(first, where);
    loop.placeholders.push_back(placeholder_node("carry", first->type, &shape, where));
  }
  for (NodeRef& slice : slice_nodes("scan", loop.wholes, where))
    loop.placeholders.push_back(std::move(slice));
}

void require_whole_carry(const LoopNodes& loop, Where where) {
  if (loop.results.size() != loop.firsts.size()) {
    fail_at(where, "{}: the carry has {} tensors at first, but the step gives {}", op_name_of(loop),
            loop.firsts.size(), loop.results.size());
  }
}

std::vector<NodeRef> close_loop(const LoopNodes& loop, Where where) {
  std::vector<NodeRef> given = loop.firsts;
  given.insert(given.end(), loop.wholes.begin(), loop.wholes.end());
  const Body body = find_body(loop.placeholders, loop.results);
  return nodes_for(op_name_of(loop), std::make_shared<LoopRule>(loop, body.inner),
                   {given, loop.placeholders, loop.results}, body, where);
}

}  // namespace weft::detail
