// Matches a spec against its sides' shapes, and fills in what each side says about the others.
// The compiler runs this on layouts, and the library runs it for inference and before lowering.
#pragma once
#include <weft/shape/extents.hpp>
#include <weft/shape/sketch.hpp>
#include <weft/spec/spec.hpp>

#include <cstddef>
#include <span>
#include <vector>

namespace weft::detail {

template <class = void>
class BasicMatcher : public Extents {
 public:
  /// `sides` are the operands and then the result. With `guessing`, an unknown row or extent that
  /// is broadcast against a known one becomes that one.
  constexpr BasicMatcher(const Spec& spec, std::span<Sketch> sides, bool guessing = false)
      : Extents(spec, guessing), sides_(sides), rows_(sides.size() * row_count) {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      rows_[i].side = static_cast<int>(i / row_count);
      rows_[i].row = static_cast<int>(i % row_count);
    }
    for (const Item& item : spec.items) {
      RowItems& row = rows_[item.side * row_count + item.row];
      if (row.count == 0) row.items = &item;
      if (item.kind == Item::variable) row.variable_at = row.count;
      ++row.count;
    }
  }

  constexpr bool solve() {
    if (spec_.dialect == Dialect::native) return solve_rows();
    const std::span<Sketch> originals = sides_;
    if (!spec_.assigned) {
      originals.back().rows[batch_row].known = originals.back().rows[input_row].known = true;
    }
    std::vector<Sketch> flat(originals.size());
    for (std::size_t i = 0; i < flat.size(); ++i) flatten(originals[i], flat[i]);
    sides_ = flat;
    const bool solved = solve_rows() && check_numpy();
    for (std::size_t i = 0; solved && i < flat.size(); ++i) unflatten(flat[i], originals[i]);
    sides_ = originals;
    return solved;
  }

  /// Null if all are known. The result's axes often follow from the others, so they come last.
  constexpr const Name* name_without_extent() const {
    for (const bool in_result : {false, true}) {
      for (int id = 0; id < spec_.names.count; ++id) {
        if (names[id].extent == Axis::unknown && spec_.in_result(spec_.names[id]) == in_result)
          return &spec_.names[id];
      }
    }
    return nullptr;
  }

  /// For when every operand is settled: nothing more will be learnt.
  constexpr bool require_extents() {
    const Name* const name = name_without_extent();
    return name == nullptr ||
           fail("nothing gives axis ", name->text, " its extent; add dim<\"", name->text, "\">(n)");
  }

 private:
  struct RowItems {
    int side = 0, row = 0;
    const Item* items = nullptr;
    int count = 0, variable_at = -1;

    constexpr bool has_variable() const { return variable_at >= 0; }
    constexpr int fixed_count() const { return count - (has_variable() ? 1 : 0); }
  };

  constexpr AxisRow& shape_of(const RowItems& row) { return sides_[row.side].rows[row.row]; }
  constexpr int variable_of(const RowItems& row) const {
    return row.has_variable() ? spec_.part(row.items[row.variable_at]).id() : -1;
  }
  constexpr bool broadcasts(int variable) const {
    return ((spec_.broadcasts >> variable) & 1U) != 0;
  }
  constexpr Axis& axis_of(const RowItems& row, int item) {
    std::vector<Axis>& axes = shape_of(row).axes;
    return item < row.variable_at ? axes[item] : axes[axes.size() - (row.count - item)];
  }
  constexpr std::span<Axis> variable_axes(const RowItems& row) {
    const std::span<Axis> axes = shape_of(row).axes;
    return axes.subspan(row.variable_at, axes.size() - row.fixed_count());
  }
  constexpr Message row_name(const RowItems& row) const {
    if (spec_.dialect != Dialect::native) return side_name(row.side);
    return Message::of("the ", row_names[row.row], " row of ", side_name(row.side));
  }

  constexpr bool solve_rows() {
    for (const RowItems& row : rows_) {
      const int rank = static_cast<int>(shape_of(row).axes.size()), wanted = row.fixed_count();
      if (shape_of(row).known && (row.has_variable() ? rank < wanted : rank != wanted)) {
        return fail(row_name(row), " has ", rank, rank == 1 ? " axis" : " axes", " but needs ",
                    row.has_variable() ? "at least " : "", wanted);
      }
    }
    for (int id = 0; id < spec_.variables.count; ++id) {
      if (!read_variable(id) || !relate_size(id)) return false;
    }
    // Each round settles a name, except where NumPy's stretching takes one back.
    for (int round = 0; round == 0 || (progress_ && round <= 2 * spec_.names.count); ++round) {
      progress_ = false;
      if (!read_names()) return false;
    }
    for (const RowItems& row : rows_) write(row);
    return error.empty();
  }

  constexpr bool read_names() {
    for (const RowItems& row : rows_) {
      for (int i = 0; i < row.count; ++i) {
        if (i == row.variable_at) continue;
        if (!relate(row.items[i], shape_of(row).known ? axis_of(row, i) : Axis{})) return false;
      }
    }
    return true;
  }

  constexpr bool read_variable(int id) {
    AxisRow& variable = variables[id];
    const RowItems* source = nullptr;
    bool complete = true;
    for (const RowItems& row : rows_) {
      if (variable_of(row) != id) continue;
      const bool result = is_result(row.side);
      if (result && complete && !guessing_ && broadcasts(id)) break;
      if (!shape_of(row).known) {
        complete = false;
        continue;
      }
      complete = complete || result;
      if (source == nullptr)
        variable.axes.assign(variable_axes(row).begin(), variable_axes(row).end());
      if (source != nullptr && !merge_variable(id, *source, row)) return false;
      if (source == nullptr || variable_axes(*source).empty()) source = &row;
    }
    const bool absent = spec_.dialect == Dialect::numpy && !spec_.in_operand(spec_.variables[id]);
    variable.known = absent || (source != nullptr && (complete || guessing_ || !broadcasts(id)));
    return true;
  }

  constexpr bool merge_variable(int id, const RowItems& source, const RowItems& row) {
    std::vector<Axis>& known = variables[id].axes;
    const std::span<Axis> axes = variable_axes(row);
    if (!broadcasts(id) && axes.size() != known.size()) {
      return fail(row_name(source), " and ", row_name(row), " differ in rank: ", known.size(),
                  " and ", axes.size());
    }
    if (axes.size() > known.size())
      known.insert(known.begin(), axes.size() - known.size(), Axis{1});
    for (std::size_t i = 0; i < axes.size(); ++i) {
      Axis& axis = known[known.size() - axes.size() + i];
      if (!axes_fit(axis, axes[i], broadcasts(id))) {
        return fail("axis ", row.variable_at + i, " of ", row_name(row), " is ", show_axis(axes[i]),
                    " but meets ", show_axis(axis), " in ", row_name(source));
      }
      merge_axis(axis, axes[i], broadcasts(id) ? broadcast() : Merge::same);
    }
    return true;
  }

  constexpr void write(const RowItems& row) {
    AxisRow& shape = shape_of(row);
    const bool result = is_result(row.side), may_guess = result || guessing_;
    const int id = variable_of(row);
    const bool has_axes = id >= 0 && variables[id].known && (may_guess || !broadcasts(id));
    if (!shape.known) {
      if (id >= 0 && !has_axes) return;
      shape = {true,
               std::vector<Axis>(row.fixed_count() + (id < 0 ? 0 : variables[id].axes.size()))};
    }
    if (has_axes) {
      const std::span<Axis> axes = variable_axes(row), known = variables[id].axes;
      if (result ? axes.size() != known.size() : axes.size() > known.size()) {
        fail(row_name(row), " has rank ", known.size(), ", but another use needs ", axes.size());
        return;
      }
      for (std::size_t i = 0; i < axes.size(); ++i) {
        write_axis(row, axes[i], known[known.size() - axes.size() + i]);
      }
    }
    for (int i = 0; i < row.count && (may_guess || spec_.dialect != Dialect::numpy); ++i) {
      if (i != row.variable_at) write_axis(row, axis_of(row, i), implied(row.items[i]));
    }
  }

  constexpr void write_axis(const RowItems& row, Axis& axis, const Axis& found) {
    if (!is_result(row.side) && axis.extent != Axis::unknown) return;
    if (!axes_fit(axis, found)) {
      fail(row_name(row), " has an axis of ", show_axis(found), ", but another use needs ",
           show_axis(axis));
    }
    merge_axis(axis, found, Merge::same);
  }

  /// NumPy stretches no axis within one operand, and never sums over `...`.
  constexpr bool check_numpy() {
    if (spec_.dialect != Dialect::numpy) return true;
    if (!variables[output_row].axes.empty() && !spec_.in_result(spec_.variables[output_row])) {
      return fail("the operands have axes in '...', but the result has no '...'");
    }
    for (const RowItems& row : rows_) {
      for (int i = 0; i < row.count * row.count && shape_of(row).known; ++i) {
        const int a = i / row.count, b = i % row.count, id = spec_.part(row.items[a]).id();
        if (a == row.variable_at || b == row.variable_at) continue;
        if (id == spec_.part(row.items[b]).id() && !axes_fit(axis_of(row, a), axis_of(row, b))) {
          return fail("axis ", spec_.names[id].text, " has two extents in ", side_name(row.side));
        }
      }
    }
    return true;
  }

  // In place, because GCC 12 miscompiles moving a Sketch in a constant expression.
  static constexpr void flatten(const Sketch& side, Sketch& flat) {
    flat.rows[batch_row].known = flat.rows[input_row].known = true;
    flat.rows[output_row].known = side.ranked();
    for (int row = 0; row < row_count && side.ranked(); ++row) {
      for (const Axis& axis : side.rows[row].axes) flat.rows[output_row].axes.push_back(axis);
    }
  }

  /// Where the rows are unknown, the guess is that the axes left over are output axes.
  constexpr void unflatten(const Sketch& flat, Sketch& side) const {
    const AxisRow& all = flat.rows[output_row];
    std::size_t placed = 0, next = 0;
    int open_rows = 0, open = input_row;
    for (const int row : {batch_row, input_row, output_row}) {
      placed += side.rows[row].axes.size();
      if (!side.rows[row].known) open = row, ++open_rows;
    }
    if (!all.known || placed > all.axes.size() || (open_rows > 1 && !guessing_)) return;
    if (open_rows > 0) side.rows[open].axes.resize(all.axes.size() - placed);
    for (AxisRow& row : side.rows) {
      row.known = true;
      for (Axis& axis : row.axes) merge_axis(axis, all.axes[next++], Merge::same);
    }
  }

  std::span<Sketch> sides_;
  std::vector<RowItems> rows_;
};

using Matcher = BasicMatcher<>;

}  // namespace weft::detail
