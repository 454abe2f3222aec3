#include "dsl/plan/plan.hpp"

#include <algorithm>

namespace weft::detail {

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
  return head ? head->target_in(buffer) : nullptr;
}

Space Kernel::store_space() const { return head ? moving_space(space, head->target) : space; }

Kernel Kernel::split_off_stores() {
  Kernel rest =
      pointwise_kernel(store_space(), std::exchange(formula, {}), std::exchange(stores, {}));
  rest.origins = origins;
  is_head_private = false;
  return rest;
}

void Kernel::prune() {
  SmallVector<int*, 4> roots;
  for (Store& store : stores) roots.push_back(&store.value);
  formula.prune({roots.data(), roots.size()});
}

std::int64_t Plan::bytes_reached(const Kernel& kernel, const Access& access) const {
  if (access.buffer == no_buffer) return 0;
  return bytes_for(buffers[access.buffer].type, footprint(kernel.space, access));
}

std::vector<Sweep> Plan::sweeps() const {
  std::vector<Sweep> all;
  auto region = regions.begin();
  for (std::size_t at = 0; at < kernels.size(); at = all.back().end) {
    const Region* own = region != regions.end() && region->first == at ? &*region++ : nullptr;
    all.push_back({at, own != nullptr ? own->end : at + 1, own});
  }
  return all;
}

bool Plan::has_calls() const { return std::ranges::any_of(kernels, &Kernel::call); }

bool Plan::has_checks() const {
  return !checks.empty() || std::ranges::any_of(kernels, [](const Kernel& kernel) {
    return kernel.call() != nullptr && kernel.call()->loop &&
           kernel.call()->loop->plan->has_checks();
  });
}

std::int64_t Plan::held_bytes() const {
  std::size_t bytes = buffers.size() * sizeof(Buffer);
  for (const Kernel& kernel : kernels) {
    const std::size_t steps =
        kernel.formula.steps.capacity() + (kernel.head ? kernel.head->formula.steps.capacity() : 0);
    bytes += sizeof kernel + steps * sizeof(Step) + kernel.stores.capacity() * sizeof(Store);
  }
  for (const BufferArgument& own : own_arguments.all())
    bytes += own.storage != nullptr ? own.storage->byte_count() : 0;
  return static_cast<std::int64_t>(bytes);
}

int Plan::add_own_buffer(Ref<Storage> storage, std::int64_t size) {
  const int buffer = add_buffer(buffers, {storage->type, size, true});
  own_arguments.hold(buffer, std::move(storage));
  return buffer;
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
