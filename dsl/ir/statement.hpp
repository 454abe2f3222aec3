// A program of statements on buffers: what every op, spec, assignment and gradient lowers to.
#pragma once
#include "dsl/core/groups.hpp"
#include "dsl/core/storage.hpp"
#include "dsl/ir/access.hpp"
#include "dsl/ir/kinds.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace weft::detail {

struct Node;

/// Why a temporary is stored. The pass that gives up on computing it where it is read says so.
enum class Reason : std::uint8_t {
  unfused,
  written_in_parts,
  reduced,
  quantised,
  gathered,
  called,
  long_formula,
  other_order,
  operands_change,
  product_operand,
  epilogue,
  read_repeatedly,
  needed_backward,
  several_readers
};

struct Buffer {
  Type type = Type::f32;
  std::int64_t size = 0;
  /// Each call gives its memory. A temporary lives in the plan's arena, if it is stored at all.
  bool is_argument = false;
  /// Buffers whose memory may overlap are in one group, which has the number of the first.
  int group = 0;
  Quantisation quantisation{};
  /// It is an argument whose memory is new in each call, and so holds nothing to keep.
  bool is_new = false;
  /// It is to be computed wherever it is read, whatever that costs.
  bool is_virtual = false;
  /// It exists only within each block of a region, and `size` is that of one block.
  bool is_per_block = false;
  /// It holds exp(x - m), where m is a row's maximum in this buffer, and is only summed along its
  /// rows. So the maximum so far will do, if the sums are rescaled whenever that grows.
  int shifted_by = no_buffer;
  /// It is a table of 0, 1, 2…, so a load from it is an index.
  bool counts_up = false;
  /// It won't be in the cache of the core that uses it, so loops ask for it ahead.
  bool is_far = false;
  /// It is too large to stay in the caches, so its stores go past them.
  bool bypasses_cache = false;
  /// Its readers should ask memory for what lies this many bytes on, which the next block will
  /// read.
  std::int64_t fetches_ahead = 0;
  Reason reason = Reason::unfused;
  /// That of frozen integers. Until the planner's first pass, their type is f32.
  Grouping grouping{};
};

/// Puts it in a group of its own, and gives its number.
int add_buffer(std::vector<Buffer>& buffers, Buffer buffer);

/// What is computed at each point of a space, and what is done with it.
struct Write {
  Formula formula;
  int value = no_step;
  /// With a fold, its buffer has the value's type.
  Access target;
  std::vector<Bound> bounds;
  kind::Any kind;

  template <class Kind>
  bool is() const {
    return std::holds_alternative<Kind>(kind);
  }
  /// Null if it is of another kind.
  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&kind);
  }
  /// Whether it folds in any order, along the axes where its target stands still.
  bool reduces() const { return is<kind::Reduce>() || is<kind::Product>() || is<kind::Tuples>(); }
  /// Checks and the ends of loops have none.
  bool has_target() const { return target.buffer != no_buffer; }
  /// Each target and its value. Only tuples and loops have more than one.
  SmallVector<Store, 1> parts() const;
  /// Where it writes to this buffer, or null.
  const Access* target_in(int buffer) const;
  /// The value; or of tuples, the x that each is made from.
  int operand() const;

  /// The same write, in the kind that can say any. Tuples and scans fold by no one op there.
  kind::Scatter in_order() const;
  const Op* fold() const { return in_order().fold; }
  bool clears() const { return in_order().clears; }
  int index() const { return in_order().index; }
  /// Changes its fold, and leaves it to be classified.
  void fold_by(const Op* op, bool clears = false) { kind = kind::Scatter{op, clears, index()}; }
  /// Gives it the kind that leaves the most freedom. Whatever changes its space, its target or the
  /// top of its formula calls this afterwards.
  void classify(const Space& space);

  /// The steps that it uses, for a pass that numbers them anew.
  SmallVector<int*, 2> roots();
  /// Every access: the target's, the formula's and the bounds'.
  std::vector<Access*> accesses();
  std::vector<const Access*> accesses() const;
  /// Drops the steps that nothing needs.
  void prune();
  /// The same, and also orders and simplifies steps that were changed in place.
  void rebuild();
};

/// A node of the graph that a statement comes from. It is for printers, and no pass depends on it.
struct Origin {
  const Node* node = nullptr;
  bool backward = false;
};

struct Statement : Write {
  enum class Derivative : std::uint8_t {
    /// It is an assignment, a check or the like.
    none,
    /// It is 0 wherever the incoming gradient is, even if the values aren't finite.
    guarded,
    /// It follows IEEE there, so that the gradients of a product are products.
    unguarded
  };

  enum class Phase : std::uint8_t {
    forward,
    /// It is part of a gradient.
    backward,
    /// It repeats a forward statement, for the backward pass.
    recomputed
  };

  Space space;
  Derivative derivative = Derivative::guarded;
  Phase phase = Phase::forward;
  SmallVector<Origin, 2> origins;

  /// Whether each point writes an element of its own, unconditionally.
  bool is_pointwise() const { return is<kind::Map>() && bounds.empty(); }
  /// Turns it into a check of its value, which is an i64.
  void make_check(kind::Check check);
  /// Whether it may clear.
  bool can_clear() const;
  /// Orders the axes as the target is laid out, and joins those that it can.
  void tidy_axes();
};

/// A function of its argument buffers, of which it may write any number.
struct Program {
  std::vector<Buffer> buffers;
  std::vector<Statement> statements;
  bool has_fast_precision = false;
};

/// A pointwise statement, with no value yet, that prepares something for `reader`.
Statement map_before(const Statement& reader, Space space, Access target);

/// Rewrites a sum into overlapping windows as one over them, where their stride is 1.
void turn_windows_around(Statement& statement);
/// A sum at an index that is data, as one over the whole of that axis, if rows have one index each.
std::optional<Statement> as_one_hot(const Statement& scatter);

/// Calls `visit` with each buffer that a formula loads.
template <class Visit>
void for_each_load(const Formula& formula, Visit visit) {
  for (const Step& step : formula.steps) {
    if (step.kind == Step::load) visit(step.access.buffer);
  }
}

/// Calls `visit` with each buffer that a write changes.
template <class Visit>
void for_each_target(const Write& write, Visit visit) {
  if (write.has_target()) visit(write.target.buffer);
  if (const auto* tuples = write.as<kind::Tuples>()) {
    for (const Store& other : tuples->others) visit(other.target.buffer);
  } else if (const auto* call = write.as<kind::Call>()) {
    for (const Access& other : call->others) visit(other.buffer);
  }
}

/// Those of a call's targets, and then those of its operands.
std::vector<const Access*> call_accesses(const Write& call);
/// The place of the `End` that matches a `Begin`, or the other way round.
std::size_t other_end_of_loop(std::span<const Statement> statements, std::size_t place);

/// Copies into a formula over `space` what a pointwise statement stored where `load` reads. It
/// gives `no_step` if the load takes another order.
int copy_stored_value(Statement writer, const Access& load, const Space& space, Formula& into);

/// What `Buffer::shifted_by` subtracts: never -∞, so that a hidden score's exponential is 0.
Term finite_shift(Formula& formula, int maximum);

/// In the type's compute type. A narrow integer has limits of its own.
Cell neutral_of(const Op& fold, Type type);

/// Where nothing is reduced, rewrites a fold as an op on what the target holds.
void unfold_pointwise(const Space& space, Write& write);

}  // namespace weft::detail
