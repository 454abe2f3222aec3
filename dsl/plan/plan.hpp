// A plan: the kernels that a program is fused into, and the places of its temporaries.
#pragma once
#include "dsl/ir/arguments.hpp"
#include "dsl/ir/formula_writer.hpp"
#include "dsl/ir/statement.hpp"
#include "dsl/plan/machine.hpp"
#include "dsl/plan/region.hpp"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace weft::detail {

/// A statement that isn't pointwise, or pointwise stores, or the first and
/// then the second on each element that it has finished.
struct Kernel {
  Space space;
  std::optional<Write> head;
  /// Its loads see memory as it is before any of the stores.
  Formula formula;
  std::vector<Store> stores;
  std::vector<Origin> origins;
  /// Its head reduces into a temporary that only its stores read, and that a back end may leave
  /// out.
  bool is_head_private = false;

  std::vector<Access*> accesses();
  std::vector<const Access*> accesses() const;
  const Access& first_target() const { return head ? head->target : stores[0].target; }
  /// Where it last writes to this buffer, or null.
  const Access* write_to(int buffer) const;
  /// The points at which the stores happen: the space without the reduced axes.
  Space store_space() const;
  /// Whether its head folds several points of this axis into one element.
  bool folds_along(std::size_t axis) const {
    return head && head->target.strides[axis] == 0 && space[axis].extent != 1;
  }
  /// Null unless its head is one.
  const kind::Call* call() const { return head ? head->as<kind::Call>() : nullptr; }
  /// Takes its stores away, as a kernel of their own.
  Kernel split_off_stores();
  /// Drops the steps that no store needs.
  void prune();
};

struct Check {
  /// It runs before this kernel, as early as its indices are ready.
  std::size_t position;
  Statement statement;
};

/// One pass over memory: a kernel, or the kernels of a region.
struct Sweep {
  std::size_t first, end;
  const Region* region;
};

/// An argument of a loop's body that lies so many bytes further on for each count of the counter.
struct MovingArgument {
  int buffer;
  std::int64_t step;
};

struct Plan {
  std::vector<Buffer> buffers;
  std::vector<Kernel> kernels;
  std::vector<Check> checks;
  std::vector<Region> regions;
  bool is_fused = false;
  bool has_fast_precision = false;
  /// It is an array statement's, whose caller must hear of a failed check before the call returns.
  bool is_eager = false;
  // These are for the body of a loop.
  std::vector<MovingArgument> moving_arguments;
  bool runs_backward = false;
  /// Its one kernel has one point, and a step for each element of each value.
  bool is_unrolled = false;
  /// The arguments that the plan has added to its program's, and gives itself.
  Arguments own_arguments;
  /// For each temporary, its place in the arena; -1 if it is never stored.
  std::vector<std::int64_t> places;
  std::int64_t arena_bytes = 0;

  std::vector<Sweep> sweeps() const;
  bool has_calls() const;
  /// Of its own, or in a loop.
  bool has_checks() const;
  /// By one of a kernel's accesses. It is 0 without a buffer.
  std::int64_t bytes_reached(const Kernel& kernel, const Access& access) const;
  std::span<const Kernel> kernels_of(const Region& region) const {
    return std::span(kernels).subspan(region.first, region.end - region.first);
  }
  /// Roughly, and without its arena.
  std::int64_t held_bytes() const;
  /// Adds a buffer that every call finds in this storage.
  int add_own_buffer(Ref<Storage> storage, std::int64_t size);
  /// What a buffer is in a call with these arguments.
  BufferArgument argument(int buffer, const Arguments& given) const {
    const BufferArgument own = own_arguments[buffer];
    return own.storage != nullptr ? own : given[buffer];
  }
};

/// It has no places yet. Unless the machine fuses, each statement is the head of its own kernel.
Plan make_plan(Program program, const Machine& machine);

/// The nested loops of each kernel.
std::string kernels_text(const Plan& plan, const NameOf& name_of);
/// Throws if it breaks a rule of dsl/ir/verifier.hpp, or one of kernels.
void verify(const Plan& plan);

Kernel kernel_headed_by(Statement statement);
Kernel pointwise_kernel(const Space& space, Formula formula, std::vector<Store> stores);

/// Reductions that do the same as a fold into windows, if there are few enough.
std::optional<std::vector<Kernel>> without_collisions(const Kernel& kernel);

/// Gives each temporary that is stored its place.
void lay_out_arena(Plan& plan);
void remove_dead_statements(Program& program);

/// The blocks, and what a mask hides, in a few words.
std::string describe(const Region& region);

/// A buffer that `is_dead` after the kernel, and that this store could replace element by element.
int find_overwritable(const Plan& plan, const Kernel& kernel, const Store& store,
                      const std::function<bool(int buffer)>& is_dead);

}  // namespace weft::detail
