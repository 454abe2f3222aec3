// A program of statements on buffers: what every op, spec, assignment and gradient lowers to.
#pragma once
#include <weft/expr/stage.hpp>
#include "dsl/core/storage.hpp"
#include "dsl/ir/access.hpp"
#include "dsl/ir/formula.hpp"

#include <cstdint>
#include <functional>
#include <vector>

namespace weft::detail {

struct Buffer {
  Type type = Type::f32;
  std::int64_t size = 0;
  /// Null for a temporary, which lives in the plan's arena if it is stored at all.
  Ref<Storage> storage{};
  /// Buffers whose memory may overlap are in one group, which has the number of the first.
  int group = 0;
  Quantisation quantisation{};
  /// It exists only within each block of a chain, and `size` is that of one block.
  bool is_per_block = false;
  /// It is too large to stay in the caches, so its stores go past them.
  bool bypasses_cache = false;
};

/// Puts it in a group of its own, and gives its number.
int add_buffer(std::vector<Buffer>& buffers, Buffer buffer);

/// `target = fold(target, value)`, or `target = value`, at each point in row-major order.
struct Write {
  Formula formula;
  int value = no_step;
  /// With a fold, its buffer has the value's type.
  Access target;
  /// The step that scatters the target, if any.
  int index = no_step;
  const Op* fold = nullptr;
  /// The fold starts from its neutral element. The target then neither scatters nor collides, and
  /// each bound joins one axis that it moves with to one that is reduced.
  bool clears = false;
  std::vector<Bound> bounds;

  /// Every access: the target's, the formula's and the bounds'.
  std::vector<Access*> accesses();
  std::vector<const Access*> accesses() const;
  /// Drops the steps that nothing needs.
  void prune();
  /// The same, and also orders and simplifies steps that were changed in place.
  void rebuild();
};

/// A node of the graph that a statement comes from.
struct Origin {
  const Node* node = nullptr;
  bool backward = false;
};

struct Statement : Write {
  enum class Role : std::uint8_t {
    /// An assignment or a gradient: never differentiated.
    effect,
    forward,
    /// Forward, and its derivative follows IEEE where the incoming gradient is 0.
    contraction,
    /// Forward, and replaces values that earlier statements wrote.
    overwrite,
    /// Has no target, and throws unless every value is at least 0 and below `limit`.
    check
  };

  /// Throws a check's error, given a value that fails it.
  using Complaint = std::function<void(std::int64_t value)>;

  Space space;
  Role role = Role::forward;
  /// It repeats a forward statement, for the backward pass.
  bool is_recomputed = false;
  std::int64_t limit = 0;
  Complaint complaint;
  SmallVector<Origin, 2> origins;

  /// Whether each point writes an element of its own, unconditionally.
  bool is_pointwise() const {
    return fold == nullptr && index == no_step && bounds.empty() && role != Role::check &&
           !may_collide(space, target) && !stands_still(space, target);
  }
  /// Turns it into a check of its value, which is an i64.
  void make_check(std::int64_t below, Complaint why);
  /// Whether it may have `clears` set.
  bool can_clear() const;
  /// Orders the axes as the target is laid out, and joins those that it can.
  void tidy_axes();
};

struct Program {
  std::vector<Buffer> buffers;
  std::vector<Statement> statements;
  std::vector<const Stage*> stages;
};

/// Whether it is a sum of products, or a maximum or minimum of sums, of two loads that aren't both
/// read once only.
bool is_contraction(const Space& space, const Write& write);
/// Whether a contraction's target and both its operands move along some axis.
bool has_batch_axis(const Space& space, const Write& contraction);

/// Rewrites a sum into overlapping windows as one over them, where their stride is 1.
void turn_windows_around(Statement& statement);

Cell neutral_of(const Op& fold, Type compute);

/// Where nothing is reduced, rewrites a fold as an op on what the target holds.
void unfold_pointwise(const Space& space, Write& write);

}  // namespace weft::detail
