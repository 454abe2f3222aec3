#include "dsl/plan/visibility.hpp"
#include "dsl/core/rounding.hpp"
#include "dsl/plan/block_shapes.hpp"

#include <algorithm>
#include <cmath>

namespace weft::detail {
namespace {

constexpr double endless = Possible::endless;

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
  if (is_ordering(step)) return compared(step, a, b);
  const Possible sum = adds        ? Possible{a.lowest + b.lowest, a.highest + b.highest}
                       : subtracts ? Possible{a.lowest - b.highest, a.highest - b.lowest}
                                   : Possible();
  // No type rounds a small whole number.
  return sum.is_small() && sum.lowest == std::floor(sum.lowest) ? sum : Possible();
}

/// Every real type has 0, and those of 16 bits or more have the infinities.
Possible rounded(Possible value, Type stored) {
  if (stored == compute_type(stored)) return value;
  const bool is_kept = value.is(0) || (value.is(-endless) && facts(stored).bits >= 16);
  return is_kept && facts(stored).category == Category::real ? value : Possible();
}

template <class Test>
std::int64_t first_to_pass(std::int64_t begin, std::int64_t end, Test passes) {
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

}  // namespace

MaskReader::MaskReader(const Plan& plan, const Region& region)
    : plan_(plan), region_(region), kernels_(plan.kernels_of(region)) {
  for (const Kernel& kernel : kernels_) {
    if (kernel.head) written_groups_.insert(plan.buffers[kernel.head->target.buffer].group);
    for (const Store& store : kernel.stores)
      written_groups_.insert(plan.buffers[store.target.buffer].group);
  }
}

std::vector<ColumnRange> MaskReader::visible_in_any_call() {
  const auto has_indices = [](const Kernel& kernel) {
    return std::ranges::count(kernel.accesses(), no_buffer, &Access::buffer) > 0;
  };
  if (std::ranges::none_of(kernels_, has_indices)) return {};
  const std::int64_t rows = region_.rows.whole.extent, columns = region_.columns->whole.extent;
  positions_ = Positions::any;
  std::vector<ColumnRange> ranges;
  std::int64_t visible = 0;
  for (std::int64_t row = 0; row < rows; row += region_.rows.block) {
    rows_ = {row, std::min(row + region_.rows.block, rows)};
    const auto [begin, end] = ranges.emplace_back(visible_among(columns));
    visible += (rows_.end - rows_.begin) * (end - begin);
  }
  // Each width needs kernels of its own, which hiding less than a fifth doesn't repay.
  if (5 * visible > 4 * rows * columns) ranges.clear();
  return ranges;
}

bool MaskReader::follows_positions() {
  const std::int64_t columns = region_.columns->whole.extent;
  rows_ = {0, region_.rows.block};
  // Ranges, as in a call, since any op folds single values.
  const auto hides_the_last = [&](Positions positions) {
    positions_ = positions;
    return is_hidden({columns - 2, columns});
  };
  return columns > 2 && hides_the_last(Positions::low) && !hides_the_last(Positions::any);
}

ColumnRange MaskReader::visible_in_call(ColumnRange rows, std::int64_t columns,
                                        const Memory* memory) {
  rows_ = rows;
  positions_ = Positions::in_memory;
  memory_ = memory;
  return visible_among(columns);
}

ColumnRange MaskReader::visible_among(std::int64_t columns) {
  // Whole cache lines, and few enough widths to plan for.
  const std::int64_t unit = round_up(divide_up(columns, 64), 16);
  const auto hides_from = [&](std::int64_t at) { return is_hidden({at * unit, columns}); };
  const auto shows_before = [&](std::int64_t at) { return !is_hidden({0, at * unit}); };
  const std::int64_t end = first_to_pass(1, divide_up(columns, unit), hides_from);
  // Most masks show the first columns.
  const std::int64_t begin =
      end == 1 || shows_before(1) ? 0 : first_to_pass(2, end, shows_before) - 1;
  return {begin * unit, std::min(end * unit, columns)};
}

/// Whether leaving these columns out changes nothing that the region keeps.
bool MaskReader::is_hidden(ColumnRange columns) {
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
    const std::span<const Possible> values = evaluate(kernel, kernel.formula, axis, columns);
    for (const Store& store : kernel.stores) {
      if (!is_matrix(plan_, store.target, axis)) return false;
      const Type stored = plan_.buffers[store.target.buffer].type;
      matrices_[store.target.buffer] = rounded(values[store.value], stored);
    }
  }
  return true;
}

std::span<const Possible> MaskReader::evaluate(const Kernel& kernel, const Formula& formula,
                                               int column_axis, ColumnRange columns) {
  values_.clear();
  for (const Step& step : formula.steps) {
    SmallVector<Possible, 3> operands;
    for (const int operand : step.operands) {
      if (operand != no_step) operands.push_back(values_[operand]);
    }
    Possible& value = values_.emplace_back();
    if (is_complex(step.type) || step.type == Type::u4x32) continue;
    if (step.kind == Step::constant) {
      value = Possible::just(real_of(step.value, step.type));
      if (!value.is_known() || (is_whole(step.type) && !value.is_small())) value = {};
    } else if (step.kind == Step::index ||
               (step.is_plain_load() && plan_.buffers[step.access.buffer].counts_up)) {
      value = range_of_index(kernel, step.access, column_axis, columns);
    } else if (step.kind == Step::apply) {
      value = applied(step, {operands.data(), operands.size()});
    } else if (step.kind == Step::cast) {
      if (is_exact_cast(formula, step) && operands[0].is_small())
        value = operands[0];
      else if (formula[step.operands[0]].type == step.type)
        value = rounded(operands[0], step.stored);
    } else if (matrices_.contains(step.access.buffer)) {
      value = matrices_.at(step.access.buffer);
    } else if (positions_ != Positions::any && loads_positions(step)) {
      value = positions_ == Positions::low ? Possible{0, 1} : range_of_positions(step);
    }
  }
  return values_;
}

Possible MaskReader::range_of_index(const Kernel& kernel, const Access& index, int column_axis,
                                    ColumnRange columns) {
  box_ = kernel.space;
  box_[region_.row_axis].extent = rows_.end - rows_.begin;
  box_[column_axis].extent = columns.end - columns.begin;
  const std::int64_t corner =
      rows_.begin * index.strides[region_.row_axis] + columns.begin * index.strides[column_axis];
  const auto [lowest, highest] = reach(box_, index);
  return {static_cast<double>(corner + lowest), static_cast<double>(corner + highest)};
}

bool MaskReader::loads_positions(const Step& step) const {
  // An unsigned difference would wrap.
  if (!step.is_plain_load() || (step.type != Type::i32 && step.type != Type::i64)) return false;
  const Strides& strides = step.access.strides;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (axis != region_.row_axis && strides[axis] != 0) return false;
  }
  return !written_groups_.contains(plan_.buffers[step.access.buffer].group);
}

Possible MaskReader::range_of_positions(const Step& load) const {
  const Access& access = load.access;
  Possible range{endless, -endless};
  for (std::int64_t row = rows_.begin; row < rows_.end; ++row) {
    const Cell cell = read_cell(load.stored, memory_[access.buffer],
                                access.offset + row * access.strides[region_.row_axis]);
    const double position = real_of(cell, load.type);
    range = {std::min(range.lowest, position), std::max(range.highest, position)};
  }
  return range.is_small() ? range : Possible();
}

}  // namespace weft::detail
