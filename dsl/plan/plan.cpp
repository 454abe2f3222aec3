#include "dsl/plan/plan.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// Now that gradients have been taken, drops what only they needed.
void normalise(Statement& statement) {
  unfold_pointwise(statement.space, statement);
  bool changed = false;
  for (Step& step : statement.formula.steps) {
    if (!step.is<ops::StopGradient>()) continue;
    step.op = op_of<ops::Id>();
    changed = true;
  }
  if (changed) statement.rebuild();
}

Plan without_kernels(Program& program) {
  Plan plan;
  plan.buffers = std::move(program.buffers);
  plan.stages = std::move(program.stages);
  return plan;
}

Plan unfused(Program program) {
  remove_dead_statements(program);
  Plan plan = without_kernels(program);
  for (Statement& statement : program.statements) {
    if (statement.role == Statement::Role::check) {
      plan.checks.push_back({plan.kernels.size(), std::move(statement)});
    } else {
      plan.kernels.push_back(kernel_headed_by(std::move(statement)));
    }
  }
  return plan;
}

}  // namespace

std::vector<Access*> Kernel::accesses() {
  std::vector<Access*> all = head ? head->accesses() : std::vector<Access*>();
  for (Store& store : stores) all.push_back(&store.target);
  for (Step& step : formula.steps) {
    if (step.has_access()) all.push_back(&step.access);
  }
  return all;
}

std::vector<const Access*> Kernel::accesses() const {
  const std::vector<Access*> all = const_cast<Kernel&>(*this).accesses();
  return {all.begin(), all.end()};
}

const Access* Kernel::write_to(int buffer) const {
  for (const Store& store : stores) {
    if (store.target.buffer == buffer) return &store.target;
  }
  return head && head->target.buffer == buffer ? &head->target : nullptr;
}

Space Kernel::store_space() const {
  Space kept = space;
  for (std::size_t axis = 0; head && axis < kept.size(); ++axis) {
    if (head->target.strides[axis] == 0) kept[axis] = {};
  }
  return kept;
}

void Kernel::prune() {
  SmallVector<int*, 4> roots;
  for (Store& store : stores) roots.push_back(&store.value);
  formula.prune({roots.data(), roots.size()});
}

std::vector<Sweep> Plan::sweeps() const {
  std::vector<Sweep> all;
  auto chain = chains.begin();
  for (std::size_t at = 0; at < kernels.size(); at = all.back().end) {
    const Chain* own = chain != chains.end() && chain->first == at ? &*chain++ : nullptr;
    all.push_back({at, own != nullptr ? own->end : at + 1, own});
  }
  return all;
}

void remove_dead_statements(Program& program) {
  std::vector<bool> read(program.buffers.size());
  std::vector<Statement>& statements = program.statements;
  auto kept = statements.end();
  for (auto statement = statements.end(); statement != statements.begin();) {
    const int target = (--statement)->target.buffer;
    if (target != no_buffer && !program.buffers[target].storage && !read[target]) continue;
    for_each_load(statement->formula, [&](int buffer) { read[buffer] = true; });
    if (--kept != statement) *kept = std::move(*statement);
  }
  statements.erase(statements.begin(), kept);
}

Plan fuse(Program program, std::span<const int> virtual_buffers) {
  remove_dead_statements(program);
  std::ranges::for_each(program.statements, normalise);
  inline_producers(program, virtual_buffers);
  remove_dead_statements(program);
  hoist_scalar_tables(program);
  Plan plan = without_kernels(program);
  merge_into_kernels(std::move(program.statements), plan);
  remove_dead_stores(plan);
  return plan;
}

Plan make_plan(Program program, bool fuses, std::span<const int> virtual_buffers) {
  if (fuses) recompute_for_gradients(program);
  Plan plan = fuses ? fuse(std::move(program), virtual_buffers) : unfused(std::move(program));
  if (fuses) {
    form_chains(plan);
    tabulate_indices(plan);
    overwrite_dead_values(plan);
    mark_streamed_buffers(plan);
  }
  lay_out_arena(plan);
  return plan;
}

Kernel pointwise_kernel(const Space& space, Formula formula, std::vector<Store> stores) {
  Kernel kernel;
  kernel.space = space;
  kernel.formula = std::move(formula);
  kernel.stores = std::move(stores);
  return kernel;
}

Kernel kernel_headed_by(Statement statement) {
  Kernel kernel;
  kernel.space = statement.space;
  kernel.origins.assign(statement.origins.begin(), statement.origins.end());
  kernel.head = std::move(static_cast<Write&>(statement));
  return kernel;
}

}  // namespace weft::detail
