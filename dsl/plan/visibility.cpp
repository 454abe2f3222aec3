// Finds the columns that a mask hides from each block of a region. It follows constants, such as
// the -∞ of a hidden score and the 0 of its exponential, until they are folded away.
#include "dsl/core/rounding.hpp"
#include "dsl/plan/block_shapes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

namespace weft::detail {
namespace {

constexpr double endless = std::numeric_limits<double>::infinity();

/// What a step can be, over a box of points. Only indices have a range; others are one value or
/// any.
struct Possible {
  double lowest = -endless, highest = endless;

  static Possible just(double value) { return {value, value}; }
  bool is_known() const { return lowest == highest; }
  bool is(double value) const { return is_known() && lowest == value; }
  /// Whether every type that a mask passes through holds it exactly.
  bool is_small() const { return lowest > -0x1p24 && highest < 0x1p24; }
};

double real_of(const Cell& cell, Type type) {
  return convert_cell(type, Type::f64, cell).as<double>();
}

Possible computed(const Step& step, std::span<const Possible> operands) {
  std::array<Cell, 3> cells;
  const void* const values[] = {&cells[0], &cells[1], &cells[2]};
  for (std::size_t i = 0; i < operands.size(); ++i)
    cells[i] = cell_of(operands[i].lowest, step.type);
  Cell result;
  step.op->scalar(step.type)(values, &result, 1);
  const Possible found = Possible::just(real_of(result, step.type));
  return found.is_known() && (!is_whole(step.type) || found.is_small()) ? found : Possible();
}

/// A comparison is monotonic, so it is settled if it is the same at two opposite corners.
Possible compared(const Step& step, Possible a, Possible b) {
  const Possible first = computed(step,
                                  std::array{Possible::just(a.lowest), Possible::just(b.highest)}),
                 second = computed(step,
                                   std::array{Possible::just(a.highest), Possible::just(b.lowest)});
  return first.is(second.lowest) ? first : Possible();
}

/// Hidden values are taken to be finite: that is what lets a block go unread.
Possible applied(const Step& step, std::span<const Possible> operands) {
  if (std::ranges::all_of(operands, &Possible::is_known)) return computed(step, operands);
  const Possible a = operands.front(), b = operands.back();
  if (step.is<ops::Where>()) {
    if (a.is_known()) return a.is(0) ? b : operands[1];
    return b.is(operands[1].lowest) && operands[1].is_known() ? b : Possible();
  }
  if ((step.is<ops::Mul>() || step.is<ops::And>()) && (a.is(0) || b.is(0)))
    return Possible::just(0);
  if (step.is<ops::Div>() && a.is(0)) return a;
  const bool adds = step.is<ops::Add>(), subtracts = step.is<ops::Sub>();
  if ((adds || subtracts) && a.is(-endless)) return a;
  if (adds && b.is(-endless)) return b;
  if (!a.is_small() || !b.is_small()) return {};
  if (adds && is_whole(step.type)) return {a.lowest + b.lowest, a.highest + b.highest};
  if (subtracts && is_whole(step.type)) return {a.lowest - b.highest, a.highest - b.lowest};
  return is_ordering(step) ? compared(step, a, b) : Possible();
}

/// Every real type has 0, and those of 16 bits or more have the infinities.
Possible rounded(Possible value, Type stored) {
  if (stored == compute_type(stored)) return value;
  const bool is_kept = value.is(0) || (value.is(-endless) && facts(stored).bits >= 16);
  return is_kept && facts(stored).category == Category::real ? value : Possible();
}

class MaskReader {
 public:
  MaskReader(const Plan& plan, const Region& region)
      : plan_(plan), region_(region), kernels_(plan.kernels_of(region)) {}

  std::vector<ColumnRange> find() {
    const std::int64_t rows = region_.rows.whole.extent, columns = region_.columns->whole.extent;
    std::vector<ColumnRange> ranges;
    // Whole cache lines, and few enough widths to plan for.
    const std::int64_t unit = round_up(divide_up(columns, 64), 16),
                       units = divide_up(columns, unit);
    std::int64_t visible = 0;
    for (std::int64_t row = 0; row < rows; row += region_.rows.block) {
      rows_ = {row, std::min(row + region_.rows.block, rows)};
      const std::int64_t end = unit * first_to_pass(1, units, [&](std::int64_t at) {
                                 return is_hidden({at * unit, columns});
                               });
      const std::int64_t begin =
          unit * (first_to_pass(1, end / unit,
                                [&](std::int64_t at) { return !is_hidden({0, at * unit}); }) -
                  1);
      ranges.push_back({begin, std::min(end, columns)});
      visible += (rows_.end - rows_.begin) * (ranges.back().end - begin);
    }
    // Each width needs kernels of its own, which hiding less than a fifth doesn't repay.
    if (5 * visible > 4 * rows * columns) ranges.clear();
    return ranges;
  }

 private:
  template <class Test>
  static std::int64_t first_to_pass(std::int64_t begin, std::int64_t end, Test passes) {
    while (begin < end) {
      const std::int64_t middle = (begin + end) / 2;
      if (passes(middle)) {
        end = middle;
      } else {
        begin = middle + 1;
      }
    }
    return begin;
  }

  /// Whether leaving these columns out changes nothing that the region keeps.
  bool is_hidden(ColumnRange columns) {
    matrices_.clear();
    for (std::size_t at = 0; at < kernels_.size(); ++at) {
      const Kernel& kernel = kernels_[at];
      const int axis = region_.columns->uses[at].axis;
      if (axis == Columns::none) continue;
      if (const std::optional<Write>& head = kernel.head) {
        if (head->is<kind::Tuples>()) return false;
        const bool folds_columns = head->target.strides[axis] == 0;
        const bool goes_on = kernel.folds_along(region_.row_axis);
        if (is_matrix(plan_, head->target, axis)) {
          matrices_.erase(head->target.buffer);
        } else if (!evaluate(kernel, head->formula, axis, columns)[head->value].is(
                       head->fold()->neutral) ||
                   (!folds_columns && !goes_on)) {
          return false;
        }
        if (folds_columns || goes_on) continue;
      }
      const std::vector<Possible> values = evaluate(kernel, kernel.formula, axis, columns);
      for (const Store& store : kernel.stores) {
        if (!is_matrix(plan_, store.target, axis)) return false;
        const Type stored = plan_.buffers[store.target.buffer].type;
        matrices_[store.target.buffer] = rounded(values[store.value], stored);
      }
    }
    return true;
  }

  std::vector<Possible> evaluate(const Kernel& kernel, const Formula& formula, int column_axis,
                                 ColumnRange columns) const {
    Space box = kernel.space;
    box[region_.row_axis].extent = rows_.end - rows_.begin;
    box[column_axis].extent = columns.end - columns.begin;
    std::vector<Possible> values;
    for (const Step& step : formula.steps) {
      SmallVector<Possible, 3> operands;
      for (const int operand : step.operands) {
        if (operand != no_step) operands.push_back(values[operand]);
      }
      Possible& value = values.emplace_back();
      if (is_complex(step.type) || step.type == Type::u4x32) continue;
      if (step.kind == Step::constant) {
        value = Possible::just(real_of(step.value, step.type));
        if (!value.is_known() || (is_whole(step.type) && !value.is_small())) value = {};
      } else if (step.kind == Step::index) {
        Access moved = step.access;
        moved.offset += rows_.begin * moved.strides[region_.row_axis] +
                        columns.begin * moved.strides[column_axis];
        const auto [lowest, highest] = reach(box, moved);
        value = {static_cast<double>(lowest), static_cast<double>(highest)};
      } else if (step.kind == Step::apply) {
        value = applied(step, {operands.data(), operands.size()});
      } else if (step.kind == Step::cast) {
        if (is_exact_cast(formula, step) && operands[0].is_small())
          value = operands[0];
        else if (formula[step.operands[0]].type == step.type)
          value = rounded(operands[0], step.stored);
      } else if (matrices_.contains(step.access.buffer)) {
        value = matrices_.at(step.access.buffer);
      }
    }
    return values;
  }

  const Plan& plan_;
  const Region& region_;
  std::span<const Kernel> kernels_;
  ColumnRange rows_{};
  /// What each matrix holds in the hidden columns.
  std::map<int, Possible> matrices_;
};

}  // namespace

std::vector<ColumnRange> find_visible_columns(const Plan& plan, const Region& region) {
  const auto has_indices = [](const Kernel& kernel) {
    return std::ranges::count(kernel.accesses(), no_buffer, &Access::buffer) > 0;
  };
  if (std::ranges::none_of(plan.kernels_of(region), has_indices)) return {};
  return MaskReader(plan, region).find();
}

}  // namespace weft::detail
