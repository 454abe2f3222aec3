// Turns the statements for one slice into those for all. Each buffer that depends on the slice gets
// room for all of them, one after another, and each statement that writes one gets a first axis.
//
//   v1[i] =: a0[i];  v2[0] =:+ v1[i] * a3[i]    ->    v1[3*n+i] =: a0[3*n+i];  v2[n] =:+ v1[3*n+i]
//   * a3[i]
//
// A `Value` of such a buffer goes on viewing its first slice.
#pragma once
#include "dsl/ir/builder.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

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

  /// Of the statements from `first` on.
  void spread(std::size_t first);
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
  void grow(int buffer);
  bool differs_by_slice(const Statement& statement) const;
  void add_axis(Statement& statement);

  Builder& builder_;
  Axis axis_;
  int row_;
  std::vector<Source> sources_;
  std::optional<Value> index_;
  /// For each buffer that has been spread, the elements of one slice.
  boost::unordered_flat_map<int, std::int64_t> strides_;
};

/// A slice's shape or value, with a first axis for all slices. That is in the batch row if the
/// slice has one.
Dimensions stacked_dimensions(Dimensions slice, Dimension axis);

}  // namespace weft::detail
