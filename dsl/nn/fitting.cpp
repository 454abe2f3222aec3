#include <weft/nn/fitting.hpp>
#include <weft/shape/extents.hpp>
#include "dsl/graph/inference.hpp"
#include "dsl/graph/shape_rules.hpp"

#include <algorithm>
#include <optional>

namespace weft::detail {
namespace {

// Each function gives the axes of a view. An extent may still be a name, which fits any other.

/// `x` in the rows of `wanted`, if their extents agree but for 1s.
std::optional<Dimensions> paired(Dimensions x, Dimensions wanted) {
  erase_if(x, [](const Dimension& each) { return each.axis.extent == 1; });
  auto next = x.begin();
  for (Dimension& dimension : wanted) {
    if (dimension.axis.extent == 1) continue;
    if (next == x.end() || !axes_fit(dimension.axis, next->axis)) return std::nullopt;
    merge_axis(dimension.axis, next->axis, Merge::same);
    dimension.stride = next++->stride;
  }
  return next == x.end() ? std::optional(wanted) : std::nullopt;
}

Dimensions fit_targets(const Dimensions& x, const Shape& predicted) {
  if (std::optional<Dimensions> view = paired(x, dimensions_of(predicted))) return *view;
  const Shape expected = shape_from(x);
  if (stretches(expected, predicted) && stretches(predicted, expected)) {
    fail(
        "predictions of shape {} and targets of shape {} would broadcast to more than both; give "
        "them the same extents, or move the targets' examples to the batch row with as_batch",
        predicted, expected);
  }
  return x;
}

Dimensions fit_labels(const Dimensions& x, const Shape& logits) {
  Dimensions examples = dimensions_of(logits);
  examples[find_axis(logits, -1)].axis = {1};
  if (std::optional<Dimensions> view = paired(x, examples)) return *view;
  fail(
      "labels of shape {} don't fit logits of shape {}, which need one label for each index "
      "outside their last axis; data from a file gets its batch axis from as_batch(x)",
      shape_from(x), logits);
}

Dimensions fit_features(const Dimensions& x, const Shape& input) {
  if (input.output().empty() || !input.input().empty())
    fail("the features must be the last axis and in the output row, but the shape is {}", input);
  if (!x.empty() && !axes_fit(x.back().axis, input.axes().back())) {
    fail("the norm's width is {}, but the last axis of shape {} isn't; make a norm for each width",
         show_axis(x.back().axis).view(), input);
  }
  return x;
}

/// `x` has an axis for each of the scores', in any rows. Nothing if one would stretch them.
std::optional<Dimensions> in_rows_of(Dimensions x, const Shape& scores) {
  const Dimensions wanted = dimensions_of(scores);
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (!axes_fit(x[i].axis, wanted[i].axis, x[i].axis.extent == 1)) return std::nullopt;
    x[i].row = wanted[i].row;
  }
  return x;
}

Dimensions fit_mask(const Dimensions& x, const Shape& scores) {
  Dimensions full = x;
  if (x.empty() || (x.size() == 1 && x[0].row == output_row))
    full.insert(full.begin(), scores.axes().size() - x.size(), {{1}});
  if (full.size() == scores.axes().size()) {
    if (std::optional<Dimensions> view = in_rows_of(full, scores)) return *view;
  }
  fail(
      "a mask of shape {} doesn't fit scores of shape {}: it must be a number, have only the keys' "
      "axis, or have the scores' rank; for a padding mask, write nn::sees_keys(mask)",
      shape_from(x), scores);
}

Dimensions fit_bias(const Dimensions& x, const Shape& scores) {
  if (x.size() <= scores.axes().size()) {
    Dimensions full = x;
    full.insert(full.begin(), scores.axes().size() - x.size(), {{1}});
    if (std::optional<Dimensions> view = in_rows_of(full, scores)) return *view;
  }
  fail("a bias of shape {} doesn't fit the last axes of scores of shape {}", shape_from(x), scores);
}

Dimensions fit_keys(const Dimensions& x, const Shape& scores) {
  constexpr int heads_and_queries = 2;
  const std::ptrdiff_t missing = scores.rank() - heads_and_queries - std::ssize(x);
  if (!x.empty() && missing >= 0) {
    Dimensions full = x;
    full.insert(full.end() - 1, heads_and_queries, {{1}});
    full.insert(full.begin(), missing, {{1}});
    if (std::optional<Dimensions> view = in_rows_of(full, scores)) return *view;
  }
  fail("a mask of shape {} doesn't have the shape of the tokens behind scores of shape {}",
       shape_from(x), scores);
}

Dimensions fit_speeds(const Dimensions& x, const Shape& heads) {
  if (x.size() != 1 || x[0].row != output_row)
    fail("the speeds must be one output axis, but their shape is {}", shape_from(x));
  const Axis width{2 * x[0].axis.extent};
  if (heads.output().size() != 2 || !axes_fit(width, heads.output().back())) {
    fail("the output row must be heads and then {} features, but the shape is {}", width.extent,
         heads);
  }
  return x;
}

Dimensions fit_positions(Dimensions x, const Shape& sequences) {
  const Shape given = shape_from(x);
  if (!given.batch().empty())
    erase_if(x,
             [](const Dimension& each) { return each.row != batch_row && each.axis.extent == 1; });
  if (x.size() > sequences.batch().size())
    fail("positions of shape {} don't fit the batch row of shape {}", given, sequences);
  for (Dimension& dimension : x) dimension.row = batch_row;
  x.push_back({{1}});
  return x;
}

Dimensions fit_slots(const Dimensions& x, const Shape& keys) {
  if (keys.batch().size() > 1)
    fail("a cache holds one sequence, but the batch row of shape {} has several axes", keys);
  if (std::optional<Dimensions> view = paired(x, dimensions_of(Shape(keys.batch(), {}, {}))))
    return *view;
  fail("positions of shape {} don't have one number for each token of shape {}", shape_from(x),
       keys);
}

class Fitting final : public Rule {
 public:
  explicit Fitting(Fit how) : how_(how) {}

  Shape result_shape(const Node& /*node*/, std::span<const Shape> inputs) const override {
    return shape_from(view_of(dimensions_of(inputs[0]), inputs[1]));
  }

  void refine(const Node& node, std::span<Sketch> sides, bool guessing) const override {
    Sketch &own = sides[0], &other = sides[1];
    if (own.settled() && other.settled()) return Rule::refine(node, sides, guessing);
    std::vector<Axis>&mine = own.rows[output_row].axes, &theirs = other.rows[output_row].axes;
    if (how_ == Fit::features && !mine.empty() && !theirs.empty() &&
        axes_fit(mine.back(), theirs.back())) {
      merge_axis(mine.back(), theirs.back(), Merge::same);
      theirs.back() = mine.back();
    }
    // Targets may be all that gives the predictions their shape.
    if (how_ == Fit::features || (how_ == Fit::targets && guessing)) unify(own, sides.back());
  }

  Value lower(Lowering& /*lowering*/, const Node& /*node*/, Values operands) const override {
    return operands[0].viewed(view_of(operands[0].dimensions(), operands[1].shape));
  }

 private:
  Dimensions view_of(const Dimensions& x, const Shape& other) const {
    switch (how_) {
      case Fit::targets: return fit_targets(x, other);
      case Fit::labels: return fit_labels(x, other);
      case Fit::features: return fit_features(x, other);
      case Fit::mask: return fit_mask(x, other);
      case Fit::bias: return fit_bias(x, other);
      case Fit::keys: return fit_keys(x, other);
      case Fit::speeds: return fit_speeds(x, other);
      case Fit::positions: return fit_positions(x, other);
      case Fit::slots: break;
    }
    return fit_slots(x, other);
  }

  Fit how_;
};

}  // namespace

void require_share(std::string_view user, std::string_view option, double value, Where where) {
  if (!(value >= 0 && value <= 1))
    fail_at(where, "{}: the {} must be from 0 to 1, not {}", user, option, value);
}

void require_pairs(std::int64_t width, Where where) {
  if (width < 0 || width % 2 != 0)
    fail_at(where, "rotate: features turn in pairs, so the width of a head can't be {}", width);
}

NodeRef fitting_node(Fit how, std::string_view user, const NodeRef& x, const NodeRef& other,
                     Family family, Where where) {
  const Type type = node_in(x).type;
  NodeRef node =
      make_op(user, promote(type, type), std::make_shared<Fitting>(how), std::array{x, other});
  if (where.line() != 0) seal(*node, family, where);
  return node;
}

}  // namespace weft::detail
