// Runs inference backward through a rule that only knows how to go forward: it tries operands,
// sees how the result answers to each open extent, and keeps those that the result pins down.
#include <weft/shape/layout.hpp>
#include "dsl/graph/shape_rules.hpp"

#include <algorithm>
#include <optional>

namespace weft::detail {
namespace {

class Inversion {
 public:
  /// An open output row is given `extra_axes` more axes than the result's.
  Inversion(const Node& node, std::span<const Sketch> sides, int extra_axes)
      : node_(node), target_(shape_from(sides.back())), operands_(sides.begin(), sides.end() - 1) {
    for (Sketch& operand : operands_) {
      for (int row = 0; row < row_count; ++row) {
        const std::span<const Axis> like = row_of(target_, row);
        std::vector<Axis>& axes = operand.rows[row].axes;
        if (!std::exchange(operand.rows[row].known, true)) {
          const std::ptrdiff_t rank = std::ssize(like) + (row == output_row ? extra_axes : 0);
          possible_ = possible_ && rank >= 0;
          axes.resize(std::max<std::ptrdiff_t>(rank, 0));
        }
        for (std::size_t from_end = 1; from_end <= axes.size(); ++from_end) {
          Axis& axis = axes[axes.size() - from_end];
          if (axis.extent != Axis::unknown) continue;
          axis.extent = from_end <= like.size() ? like[like.size() - from_end].extent : 2;
          if (axis.extent >= 0) open_.push_back(&axis);
        }
      }
    }
  }

  std::optional<std::vector<Sketch>> solve() {
    if (!possible_) return std::nullopt;
    if (!result() && open_.size() == 1 && is_static(target_)) keep_the_size(*open_[0]);
    for (Axis* axis : open_) correct(*axis);
    const std::optional<Shape> found = result();
    if (!found || !sketches_fit(sketch_of(*found), sketch_of(target_))) return std::nullopt;
    std::vector<Axis*> loose;
    for (Axis* axis : open_) {
      if (result_with(*axis, 1) == found || result_with(*axis, -1) == found) loose.push_back(axis);
    }
    for (Axis* axis : loose) axis->extent = Axis::unknown;
    return std::move(operands_);
  }

 private:
  std::optional<Shape> result() const {
    try {
      std::vector<Shape> shapes(operands_.size());
      std::ranges::transform(operands_, shapes.begin(),
                             [](const Sketch& operand) { return shape_from(operand); });
      return node_.rule->result_shape(node_, shapes);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  std::optional<Shape> result_with(Axis& axis, std::int64_t change) const {
    const std::int64_t extent = std::exchange(axis.extent, axis.extent + change);
    std::optional<Shape> shape = result();
    axis.extent = extent;
    return shape;
  }

  void keep_the_size(Axis& axis) const {
    axis.extent = 1;
    const Shape rest = shape_from(operands_[0]);
    if (is_static(rest) && rest.size() > 0) axis.extent = target_.size() / rest.size();
  }

  void correct(Axis& axis) const {
    const std::optional<Shape> here = result(), next = result_with(axis, 1);
    for (int i = 0; here && next && here->rank() == target_.rank() && i < target_.rank(); ++i) {
      const std::int64_t found = here->axes()[i].extent, wanted = target_.axes()[i].extent;
      const std::int64_t slope = next->axes()[i].extent - found;
      if (slope == 0 || wanted < 0) continue;
      axis.extent = std::max<std::int64_t>(axis.extent + (wanted - found) / slope, 0);
      return;
    }
  }

  const Node& node_;
  Shape target_;
  std::vector<Sketch> operands_;
  std::vector<Axis*> open_;
  bool possible_ = true;
};

}  // namespace

void guess_operands(const Node& node, std::span<Sketch> sides) {
  const std::span<Sketch> operands = sides.first(sides.size() - 1);
  if (!sides.back().settled() || std::ranges::all_of(operands, &Sketch::settled)) return;
  const bool knows_ranks =
      std::ranges::all_of(operands, [](const Sketch& side) { return side.rows[output_row].known; });
  std::optional<std::vector<Sketch>> answer;
  for (int extra_axes = knows_ranks ? 0 : -1; extra_axes <= (knows_ranks ? 0 : 1); ++extra_axes) {
    std::optional<std::vector<Sketch>> found = Inversion(node, sides, extra_axes).solve();
    // Two ranks that both fit are no answer.
    if (found && answer) return;
    if (found) answer = std::move(found);
  }
  if (answer) std::ranges::move(*answer, operands.begin());
}

}  // namespace weft::detail
