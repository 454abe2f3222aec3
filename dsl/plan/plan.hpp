// A plan: the kernels that a program is fused into, and the places of its temporaries.
#pragma once
#include "dsl/ir/statement.hpp"
#include "dsl/plan/chain.hpp"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace weft::detail {

struct Store {
  Access target;
  int value;
};

/// A statement that isn't pointwise, or pointwise stores, or the first and
/// then the second on each element that it has finished.
struct Kernel {
  Space space;
  std::optional<Write> head;
  /// Its loads see memory as it is before any of the stores.
  Formula formula;
  std::vector<Store> stores;
  std::vector<Origin> origins;

  std::vector<Access*> accesses();
  std::vector<const Access*> accesses() const;
  const Access& first_target() const { return head ? head->target : stores[0].target; }
  /// Where it last writes to this buffer, or null.
  const Access* write_to(int buffer) const;
  /// The points at which the stores happen: the space without the reduced axes.
  Space store_space() const;
  /// Drops the steps that no store needs.
  void prune();
};

struct Check {
  /// It runs before this kernel, as early as its indices are ready.
  std::size_t position;
  Statement statement;
};

/// One pass over memory: a kernel, or the kernels of a chain.
struct Sweep {
  std::size_t first, end;
  const Chain* chain;
};

struct Plan {
  std::vector<Buffer> buffers;
  std::vector<Kernel> kernels;
  std::vector<Check> checks;
  std::vector<Chain> chains;
  std::vector<const Stage*> stages;
  /// For each temporary, its place in the arena; -1 if it is never stored.
  std::vector<std::int64_t> places;
  std::int64_t arena_bytes = 0;

  std::vector<Sweep> sweeps() const;
};

/// The passes that every tuned back end shares. It has no chains, and no places yet.
Plan fuse(Program program, std::span<const int> virtual_buffers = {});

/// Without `fuses`, each statement is the head of a kernel of its own.
Plan make_plan(Program program, bool fuses, std::span<const int> virtual_buffers = {});

Kernel kernel_headed_by(Statement statement);
Kernel pointwise_kernel(const Space& space, Formula formula, std::vector<Store> stores);

// The passes, in order.
void remove_dead_statements(Program& program);
void recompute_for_gradients(Program& program);
void inline_producers(Program& program, std::span<const int> virtual_buffers);
void hoist_scalar_tables(Program& program);
void merge_into_kernels(std::vector<Statement> statements, Plan& plan);
void remove_dead_stores(Plan& plan);
void form_chains(Plan& plan);
void tabulate_indices(Plan& plan);
void overwrite_dead_values(Plan& plan);
void mark_streamed_buffers(Plan& plan);
void lay_out_arena(Plan& plan);

bool fits_index_table(const Space& space, const Access& index);
/// A buffer that `is_dead` after the kernel, and that this store could replace element by element.
int find_overwritable(const Plan& plan, const Kernel& kernel, const Store& store,
                      const std::function<bool(int buffer)>& is_dead);

/// Calls `visit` with each buffer that a formula loads.
template <class Visit>
void for_each_load(const Formula& formula, Visit visit) {
  for (const Step& step : formula.steps) {
    if (step.kind == Step::load) visit(step.access.buffer);
  }
}

}  // namespace weft::detail
