// Builds a program: values that are views of buffers, and the statements that write them.
#pragma once
#include "dsl/ir/arguments.hpp"
#include "dsl/ir/statement.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::detail {

/// A strided view of a buffer or, with no buffer, one constant at every index.
struct Value {
  int buffer = no_buffer;
  Type type = Type::f32;
  Shape shape;
  std::int64_t offset = 0;
  Strides strides;
  Cell constant{};

  static Value number(const Number& number);
  /// It has no elements, and serves to find the shapes of its views. Extents may be bound later.
  static Value hollow(const Shape& shape);

  Dimensions dimensions() const { return dimensions_of(shape, strides); }
  /// Another view of the same buffer.
  Value viewed(const Dimensions& dimensions, std::int64_t skipped = 0) const;
  /// Without its first axis.
  Value first_slice() const;
  /// Broadcasts each row to that of `space`.
  Access access(const Shape& space) const;
};

/// The extents that names stand for.
using Bindings = std::vector<std::pair<std::string_view, std::int64_t>>;

struct LengthCell {
  std::string_view name;
  int buffer;
};

struct Notes;

class Builder {
 public:
  Program program;
  Arguments arguments;
  /// Storages whose buffers begin at another element than the first, so that the program serves
  /// views that lie elsewhere too.
  std::span<const BufferArgument> starts;
  Bindings bindings;
  /// What a name that isn't bound stands for, in a program that is only looked at.
  std::optional<std::int64_t> assumed_extent;
  std::vector<LengthCell> lengths;
  /// What the next statements are marked with.
  Origin origin;
  bool differentiable = true;
  /// Null unless something will print or trace the program.
  std::shared_ptr<Notes> notes;

  /// Packed.
  Value temporary(Type type, const Shape& shape, Quantisation quantisation = {});
  Value external(const Stored& stored);
  /// That of a storage's externals, or `no_buffer`.
  int buffer_of(const Storage& storage) const {
    const auto found = externals_.find(&storage);
    return found == externals_.end() ? no_buffer : found->second;
  }
  /// Makes a temporary live in this storage.
  void place(int buffer, const Ref<Storage>& storage);
  bool is_external(int buffer) const {
    return buffer != no_buffer && program.buffers[buffer].is_argument;
  }
  /// Whether it is all of a temporary, packed.
  bool fills_temporary(const Value& value) const;
  Quantisation quantisation_of(const Value& value) const {
    return value.buffer != no_buffer ? program.buffers[value.buffer].quantisation : Quantisation();
  }
  bool may_overlap(int a, int b) const;

  /// Replaces names by the extents that they are bound to.
  Shape resolve(const Shape& shape);
  SpaceAxis space_axis(const Axis& axis);
  /// An axis's extent, or its run-time length, as a scalar.
  Value extent_of(const Axis& axis);

  void emit(Statement statement);
  /// The statements fold into `whole`, which starts from the fold's neutral element, or from 0.
  /// `bound_as` is a narrower type that it may be stored in later, and whose element that is.
  void emit_into_cleared(std::vector<Statement> statements, const Value& whole, const Op* fold,
                         std::optional<Type> bound_as = {});

  void fill(const Value& target, const Cell& value);
  /// `to = from`, broadcast and converted.
  void copy(const Value& from, const Value& to);
  Value copy_as(Type type, const Value& from);
  /// All of a buffer, along one axis.
  Value all_of(int buffer) const {
    return {buffer, program.buffers[buffer].type, Shape{program.buffers[buffer].size}, 0, {1}};
  }
  /// The value itself if it has this type.
  Value as(Type type, const Value& value);

 private:
  /// Memory from its key up to `end`, in which the buffers of one group lie.
  struct Region {
    std::uintptr_t end;
    int group;
  };

  void join_overlapping(int buffer);

  boost::unordered_flat_map<const Storage*, int> externals_;
  /// Owned memory can only overlap memory that is borrowed, so this is empty until some is.
  std::map<std::uintptr_t, Region> regions_;
};

/// One statement over the axes of a shape, written with terms.
class Loop {
 public:
  Loop(Builder& builder, const Shape& space);
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  int load(const Value& value);
  Term read(const Value& value) { return formula().term(load(value)); }
  Term read(const Value& value, Type as) { return cast(read(value), as); }
  /// `Σ weights[axis] * index[axis]`, as an i64.
  Term index(const Strides& weights);
  Term cast(const Term& term, Type type) { return formula().term(formula().step_of(term, type)); }
  Formula& formula() { return statement.formula; }

  // Each of these ends the loop. A target is broadcast to the space, and reduced where it is.
  Value result(const Term& term, Type type);
  void store(const Value& target, const Term& term);
  void reduce(const Value& target, const Term& term, const Op* fold);
  void accumulate(const Value& target, const Term& term, const Op* fold);
  /// The first part goes to `target`, and each other to a new temporary like it.
  void reduce_tuples(const Value& target, std::initializer_list<Term> parts, TupleFold fold);
  /// Stores the fold of the terms so far along an axis.
  void scan(const Value& target, const Term& term, const Op* fold, int axis);
  /// The call throws unless the term is everywhere at least 0 and below `limit`.
  void check(const Term& term, std::int64_t limit, kind::Check::Complaint complaint);

  Statement statement;

 private:
  Statement finish(const Value& target, const Term& term, const Op* fold);
  Builder& builder_;
  Shape shape_;
};

}  // namespace weft::detail
