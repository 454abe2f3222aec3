// Where the points of one group of axes lie in one operand of a contraction.
#pragma once
#include "kernels/cpu/contraction/contraction.hpp"
#include "kernels/cpu/contraction/matrix_kernels.hpp"

#include <cstdint>
#include <vector>

namespace weft::detail::cpu {

class Walk {
 public:
  /// Merges the axes that continue one another in this operand.
  Walk(const std::vector<ContractionAxis>& axes, std::int64_t ContractionAxis::* operand);
  /// Points that are `stride` apart.
  Walk(std::int64_t points, std::int64_t stride);

  std::int64_t points() const { return points_; }
  /// The stride and the extent of the innermost axis.
  std::int64_t step() const { return inner_.stride; }
  std::int64_t run_length() const { return inner_.extent; }
  bool is_even() const { return outer_.empty(); }
  bool is_contiguous() const { return is_even() && step() == 1; }

  /// Whether each so many points from the first are adjacent.
  bool has_whole_vectors(std::int64_t lanes) const {
    return step() == 1 && (is_even() || run_length() % lanes == 0);
  }

  /// Builds the offset table, unless it would be too large to be worth its room.
  void tabulate();
  std::int64_t table_bytes() const { return std::ssize(table_) * std::int64_t{sizeof table_[0]}; }

  std::int64_t offset(std::int64_t point) const {
    return is_even() ? point * step() : uneven_offset(point);
  }
  /// The offsets of `count` points, from the table or else in `scratch`.
  const std::int64_t* offsets(std::int64_t begin, std::int64_t count, std::int64_t* scratch) const {
    return table_.empty() ? fill(begin, count, scratch) : table_.data() + begin;
  }
  /// Writes `count` points as runs, and returns how many there are.
  std::int64_t runs(std::int64_t begin, std::int64_t count, Run* to) const {
    if (!is_even()) return uneven_runs(begin, count, to);
    *to = {begin * step(), count};
    return 1;
  }
  std::int64_t most_runs(std::int64_t count) const { return count / run_length() + 2; }

 private:
  struct Axis {
    std::int64_t extent, stride;
  };

  std::int64_t uneven_offset(std::int64_t point) const;
  std::int64_t uneven_runs(std::int64_t begin, std::int64_t count, Run* to) const;
  const std::int64_t* fill(std::int64_t begin, std::int64_t count, std::int64_t* to) const;

  Axis inner_{1, 1};
  /// From the inside outwards.
  std::vector<Axis> outer_;
  std::int64_t points_ = 1;
  std::vector<std::int64_t> table_;
};

}  // namespace weft::detail::cpu
