// Finds the columns that a mask hides from each block of a region. It follows constants, such as
// the -∞ of a hidden score and the 0 of its exponential, until they are folded away.
#pragma once
#include "dsl/plan/plan.hpp"

#include <boost/container/flat_map.hpp>
#include <boost/container/flat_set.hpp>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace weft::detail {

/// What a step can be, over a box of points. Only whole numbers have a range; others are one value
/// or any.
struct Possible {
  static constexpr double endless = std::numeric_limits<double>::infinity();
  double lowest = -endless, highest = endless;

  static Possible just(double value) { return {value, value}; }
  bool is_known() const { return lowest == highest; }
  bool is(double value) const { return is_known() && lowest == value; }
  /// Whether every type that a mask passes through holds it exactly.
  bool is_small() const { return lowest > -0x1p24 && highest < 0x1p24; }
};

/// A mask may compare with positions: integers that the region only reads, with at most one for
/// each row, as a cache's are. What they hide is known only in a call.
class MaskReader {
 public:
  MaskReader(const Plan& plan, const Region& region);

  /// For each block of rows. Empty unless comparing indices hides a good share of the columns.
  std::vector<ColumnRange> visible_in_any_call();
  /// Whether it has positions, and low ones would hide a column.
  bool follows_positions();
  /// Of the first `columns`, with the positions that are in `memory`. It allocates only at first.
  ColumnRange visible_in_call(ColumnRange rows, std::int64_t columns, const Memory* memory);

 private:
  enum class Positions : std::uint8_t { any, low, in_memory };

  ColumnRange visible_among(std::int64_t columns);
  bool is_hidden(ColumnRange columns);
  /// The result lasts until the next formula is evaluated.
  std::span<const Possible> evaluate(const Kernel& kernel, const Formula& formula, int column_axis,
                                     ColumnRange columns);
  Possible range_of_index(const Kernel& kernel, const Access& index, int column_axis,
                          ColumnRange columns);
  bool loads_positions(const Step& step) const;
  Possible range_of_positions(const Step& load) const;

  const Plan& plan_;
  const Region& region_;
  std::span<const Kernel> kernels_;
  boost::container::flat_set<int> written_groups_;
  ColumnRange rows_{};
  Positions positions_ = Positions::any;
  const Memory* memory_ = nullptr;
  /// What each matrix holds in the hidden columns.
  boost::container::flat_map<int, Possible> matrices_;
  std::vector<Possible> values_;
  Space box_;
};

}  // namespace weft::detail
