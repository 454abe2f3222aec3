// Turns the statements for one slice into those for all. Each buffer that depends on the slice gets
// room for all of them, one after another, and each statement that writes one gets a first axis.
//
//   v1[i] =: a0[i];  v2[0] =:+ v1[i] * a3[i]    ->    v1[3*n+i] =: a0[3*n+i];  v2[n] =:+ v1[3*n+i]
//   * a3[i]
//
// A `Value` of such a buffer goes on viewing its first slice.
#pragma once
#include "dsl/transform/vjp.hpp"

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace weft::detail {

class Batch {
 public:
  /// The axis has points, and is in this row wherever a result has no batch row.
  Batch(Builder& builder, const Axis& axis, int row) : builder_(builder), axis_(axis), row_(row) {}

  /// One slice along its first axis. Until it is spread, no gradient goes through to the whole.
  Value slice_of(const Value& whole);
  /// The slice's number, as an i64.
  Value index();

  /// Until the next `spread`, each buffer has the size of one slice again.
  void narrow();
  /// Of the statements from `first` on. The results of each of their rules are spread together.
  void spread(std::size_t first, std::span<const OwnRule> rules);
  /// Keeps a buffer that is only added to whole, so that it gets the sum over all slices.
  void sum_slices_in(int buffer) { sums_.insert(buffer); }
  bool sums_slices(int buffer) const { return sums_.contains(buffer); }
  bool is_spread(int buffer) const { return strides_.contains(buffer); }
  /// Takes a buffer to be laid out as another that has been spread, as its gradient is.
  void take_as_spread(int buffer, int like) { strides_[buffer] = strides_.at(like); }
  /// All the slices of a value, with the new axis first.
  Value stacked(const Value& slice) const;

 private:
  /// A statement whose one access moves from slice to slice.
  struct Source {
    std::size_t place;
    std::int64_t stride;
  };

  Value emit_source(Loop& loop, const Term& term, const Value& target, std::int64_t stride);
  /// Whether it wasn't spread yet, and is now.
  bool grow(int buffer);
  bool grow_results_of(const OwnRule& rule);
  bool differs_by_slice(const Statement& statement) const;
  void add_axis(Statement& statement);

  Builder& builder_;
  Axis axis_;
  int row_;
  std::vector<Source> sources_;
  std::optional<Value> index_;
  /// For each buffer that has been spread, the elements of one slice.
  boost::unordered_flat_map<int, std::int64_t> strides_;
  boost::unordered_flat_set<int> sums_;
};

/// A slice's shape or value, with a first axis for all slices. That is in the batch row if the
/// slice has one.
Dimensions stacked_dimensions(Dimensions slice, Dimension axis);

}  // namespace weft::detail
