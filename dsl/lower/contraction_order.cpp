// Combines a spec's operands; for a sum of products, two at a time in the cheapest order.
#include "dsl/core/fail.hpp"
#include "dsl/ir/notes.hpp"
#include "dsl/lower/spec_statements.hpp"

#include <boost/dynamic_bitset.hpp>

#include <algorithm>
#include <bit>
#include <limits>

namespace weft::detail {
namespace {

using AxisSet = boost::dynamic_bitset<>;

/// Trying every order takes 3^n steps.
constexpr std::size_t exhaustive_limit = 10;

Statement statement_of(const Space& space, std::span<const Factor> operands, const Factor& target,
                       const Semantics& semantics) {
  Statement statement;
  statement.space = space;
  statement.target = target.access;
  statement.bounds = target.bounds;
  statement.fold_by(semantics.fold);
  if (operands.size() > 1) statement.derivative = Statement::Derivative::unguarded;
  Formula& formula = statement.formula;
  std::vector<int> steps;
  for (const Factor& operand : operands) {
    const Value& value = operand.value;
    steps.push_back(value.buffer == no_buffer
                        ? formula.constant(value.constant, compute_type(value.type))
                        : formula.load(operand.access, value.type));
    statement.bounds.insert(statement.bounds.end(), operand.bounds.begin(), operand.bounds.end());
  }
  int result = steps[0];
  if (steps.size() > 1 && semantics.combine->arity == 3) {
    if (steps.size() != 3)
      fail("a part of a '^' axis meets only two operands of {}", semantics.combine->name);
    result = formula.apply_in(semantics.type, *semantics.combine, steps);
  } else {
    for (std::size_t i = 1; i < steps.size(); ++i) {
      result = formula.apply_in(semantics.type, *semantics.combine, std::array{result, steps[i]});
    }
  }
  statement.value = formula.cast_for_store(result, target.value.type);
  return statement;
}

class Network {
 public:
  Network(Builder& builder, Indexing& indexing, const Semantics& semantics)
      : builder_(builder),
        space_(indexing.space),
        factors_(indexing.operands),
        semantics_(semantics),
        result_axes_(axes_of(indexing.target)) {}

  /// Leaves two factors, and a space without the axes that have been summed.
  void contract() {
    OrderNote* order = factors_.size() > 2 ? start_note() : nullptr;
    for (std::size_t i = 0; i < factors_.size(); ++i) {
      if (!axes_of(factors_[i]).is_subset_of(needed_without(i, i))) factors_[i] = summed(i, i);
    }
    while (factors_.size() > 2) {
      const auto [first, second] =
          factors_.size() <= exhaustive_limit ? best_pair() : greedy_pair();
      if (order != nullptr) order->pairs.emplace_back(first, second);
      factors_[first] = summed(first, second);
      factors_.erase(factors_.begin() + static_cast<std::ptrdiff_t>(second));
    }
  }

 private:
  using Pair = std::pair<std::size_t, std::size_t>;

  OrderNote* start_note() const {
    if (!builder_.notes) return nullptr;
    std::vector<int> buffers;
    for (const Factor& factor : factors_) buffers.push_back(factor.value.buffer);
    return &builder_.notes->orders.emplace_back(OrderNote{builder_.origin, std::move(buffers)});
  }

  AxisSet axes_of(const Factor& factor) const {
    AxisSet axes(space_.size());
    for (std::size_t axis = 0; axis < space_.size(); ++axis) {
      const auto moves = [&](const Bound& bound) { return bound.position.strides[axis] != 0; };
      axes[axis] = space_[axis].extent != 1 &&
                   (factor.access.strides[axis] != 0 || std::ranges::any_of(factor.bounds, moves));
    }
    return axes;
  }

  AxisSet needed_without(std::size_t first, std::size_t second) const {
    AxisSet axes = result_axes_;
    for (std::size_t i = 0; i < factors_.size(); ++i) {
      if (i != first && i != second) axes |= axes_of(factors_[i]);
    }
    return axes;
  }

  double size(const AxisSet& axes) const {
    double count = 1;
    for (std::size_t axis = axes.find_first(); axis != AxisSet::npos; axis = axes.find_next(axis)) {
      count *= static_cast<double>(space_[axis].extent);
    }
    return count;
  }

  /// One factor, or the product of two, summed over the axes that nothing else needs.
  Factor summed(std::size_t first, std::size_t second) {
    const AxisSet own = axes_of(factors_[first]) | axes_of(factors_[second]);
    const AxisSet kept = own & needed_without(first, second);
    Space space(space_.size());
    Strides strides(space_.size(), 0);
    std::int64_t count = 1;
    // A factor that is summed alone keeps its layout, and so is read in order.
    const AxisList order =
        first == second ? stride_order(factors_[first].access) : all_axes(space_);
    for (const int axis : AxisList(order.rbegin(), order.rend())) {
      if (own[axis]) space[axis] = kept[axis] ? space_[axis] : std::exchange(space_[axis], {});
      if (kept[axis])
        strides[axis] = std::exchange(count, checked_product(count, space_[axis].extent));
    }
    const Value value = builder_.temporary(semantics_.type, Shape{count});
    Factor result{value, {value.buffer, 0, strides}, {}};
    std::vector<Factor> operands{factors_[first]};
    if (second != first) operands.push_back(factors_[second]);
    builder_.emit_into_cleared({statement_of(space, operands, result, semantics_)}, value,
                               semantics_.fold);
    return result;
  }

  /// A pair of factors that the cheapest of all orders multiplies directly.
  Pair best_pair() const {
    const unsigned all = (1U << factors_.size()) - 1;
    std::vector<AxisSet> axes(all + 1, AxisSet(space_.size()));
    for (unsigned set = 1; set <= all; ++set)
      axes[set] = axes[set & (set - 1)] | axes_of(factors_[std::countr_zero(set)]);
    std::vector<AxisSet> kept(all + 1);
    std::vector<double> cost(all + 1, 0);
    std::vector<unsigned> split(all + 1, 0);
    for (unsigned set = 1; set <= all; ++set) {
      kept[set] = axes[set] & (axes[all ^ set] | result_axes_);
      for (unsigned part = (set - 1) & set; part > (set ^ part); part = (part - 1) & set) {
        const double total = cost[part] + cost[set ^ part] + size(kept[part] | kept[set ^ part]);
        if (split[set] != 0 && total >= cost[set]) continue;
        cost[set] = total;
        split[set] = part;
      }
    }
    unsigned set = all;
    while (std::popcount(set) > 2)
      set = std::has_single_bit(split[set]) ? set ^ split[set] : split[set];
    return {std::countr_zero(set), std::bit_width(set) - 1};
  }

  /// The pair whose product shrinks the network most, and then the one that costs least.
  Pair greedy_pair() const {
    Pair best;
    std::pair<double, double> lowest{std::numeric_limits<double>::infinity(), 0};
    for (std::size_t second = 1; second < factors_.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        const AxisSet a = axes_of(factors_[first]), b = axes_of(factors_[second]);
        const std::pair score{size((a | b) & needed_without(first, second)) - size(a) - size(b),
                              size(a | b)};
        if (second > 1 && score >= lowest) continue;
        lowest = score;
        best = {first, second};
      }
    }
    return best;
  }

  Builder& builder_;
  Space& space_;
  std::vector<Factor>& factors_;
  Semantics semantics_;
  AxisSet result_axes_;
};

}  // namespace

Statement combine_factors(Builder& builder, Indexing indexing, const Semantics& semantics) {
  const bool sums_products =
      semantics.fold == op_of<ops::Add>() && semantics.combine == op_of<ops::Mul>();
  if (sums_products && indexing.operands.size() > 1 && point_count(indexing.space) > 0) {
    Network(builder, indexing, semantics).contract();
  }
  return statement_of(indexing.space, indexing.operands, indexing.target, semantics);
}

}  // namespace weft::detail
